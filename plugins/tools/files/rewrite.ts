// read shows neither a byte order mark, nor line endings, nor bytes that are not UTF-8. A rewritten file keeps them.
import { isAscii, isUtf8 } from "node:buffer";
import { groupBy } from "../../lib/collections.ts";
import { binaryError, isBinary, isUtf16 } from "./binary.ts";
import { linesOf } from "./diff.ts";

const BOM = "\xef\xbb\xbf";

/** Text is held here as latin1, one character a byte. */
const bytesOf = (text: string): Buffer => Buffer.from(text, "latin1");
const endingOf = (line: string): string => /\r?\n$/.exec(line.slice(-2))?.[0] ?? "";
const bodyOf = (line: string): string => line.slice(0, line.length - endingOf(line).length);
const shownAs = (line: string): string => bytesOf(bodyOf(line)).toString();

/** The bytes to save when `content` replaces the file `before`. Content that has a CRLF keeps its own endings. */
export function rewritten(name: string, before: Buffer, content: string): Buffer {
  if (isUtf16(before)) throw binaryError(name, before, before.length);
  const file = before.toString("latin1");
  const [hasBom, isUnicode] = [file.startsWith(BOM), isUtf8(before)];
  if (isBinary(before) || (!hasBom && isUnicode && !file.includes("\r\n"))) return Buffer.from(content);

  const oldLines = linesOf(file.slice(hasBom ? BOM.length : 0));
  const crlfs = oldLines.filter((line) => line.endsWith("\r\n")).length;
  const usualEnding = crlfs > oldLines.filter(endingOf).length / 2 ? "\r\n" : "\n";
  const keepsEndings = !content.includes("\r\n");
  // Each group has the lines that read shows as the same text, the last first.
  const byText = groupBy(oldLines.toReversed(), shownAs);
  const newLines = linesOf(hasBom ? content.replace(/^\ufeff/, "") : content);
  const lines = newLines.map((line, at) => {
    const same = byText.get(bodyOf(line));
    const old = same && (same.length > 1 ? same.pop() : same[0]);
    const bytes = Buffer.from(bodyOf(line));
    if (old === undefined && !isUnicode && !isAscii(bytes)) {
      throw new Error(
        `${name} is not UTF-8, and line ${at + 1} is changed and not ASCII, so saving it would damage letters; ` +
          "use edit on the text around them, or convert the file first.",
      );
    }
    const ending = keepsEndings && endingOf(line) ? endingOf(old ?? "") || usualEnding : endingOf(line);
    return (old === undefined ? bytes.toString("latin1") : bodyOf(old)) + ending;
  });
  if (!isUnicode) checkLettersAreKnown(name, oldLines, newLines);
  return bytesOf((hasBom ? BOM : "") + lines.join(""));
}

/** Lines that differ only in such letters look alike. They can be told apart by their order only if all of them stay. */
function checkLettersAreKnown(name: string, oldLines: string[], newLines: string[]): void {
  const kept = groupBy(newLines, bodyOf);
  for (const [text, lines] of groupBy(oldLines.toReversed(), shownAs)) {
    if (!kept.has(text) || kept.get(text)!.length === lines.length || new Set(lines.map(bodyOf)).size === 1) continue;
    throw new Error(`${name} is not UTF-8, and has different lines that all show as "${text}"; change it with shell.`);
  }
}
