// Reverses one hunk of a file's diff, byte for byte.
import { AnnalError } from "annal/plugin";
import { isBinary } from "./binary.ts";
import { type Content, contentOf, type FileChange } from "./content.ts";
import { hunksOf, linesOf, textOf } from "./diff.ts";

const HEADER = /^@@ -(\d+),(\d+) \+(\d+),(\d+) @@$/;

const isText = (side: Content | undefined): side is Content =>
  side !== undefined && !side.kind && !isBinary(side.bytes);

/**
 * Returns what the file holds without the hunk, and words for its place that go before the file's name. Undefined
 * unless the diff has that very hunk at that very place.
 */
export async function withoutHunk(
  { before, after }: FileChange<Content>,
  hunk: string,
): Promise<{ content: Content | undefined; place: string } | undefined> {
  const [header = "", ...lines] = hunk.split("\n");
  const [oldStart = 0, oldCount, newStart = 0, newCount] = HEADER.exec(header)?.slice(1).map(Number) ?? [];
  const countWithout = (sign: string): number => lines.filter((line) => !line.startsWith(sign)).length;
  const isWhole = countWithout("+") === oldCount && countWithout("-") === newCount;
  if (!isWhole || before?.kind === "unread" || after?.kind === "unread")
    throw new AnnalError("usage", "That hunk is too large to take back alone; /undo takes back its turn.");
  const current = (await hunksOf(textOf(before), textOf(after)))
    .split(/\r?\n/)
    .filter((line) => !line.startsWith("\\"));
  const start = current.indexOf(header) + 1;
  if (start === 0 || lines.some((line, at) => line !== current[start + at])) return undefined;
  if (!isText(before) || !isText(after)) return { content: before, place: "the change to" };

  // As latin1, each byte is one character, so no byte that is not UTF-8 is altered.
  const [oldLines, newLines] = [linesOf(before.bytes.toString("latin1")), linesOf(after.bytes.toString("latin1"))];
  let [old, now] = [Math.max(0, oldStart - 1), Math.max(0, newStart - 1)];
  const kept = newLines.slice(0, now);
  const changed: number[] = [];
  for (const [sign] of lines) {
    if (sign === "+" || (sign === "-" && changed.length === 0)) changed.push(now + 1);
    if (sign !== "+") kept.push(sign === "-" ? oldLines[old]! : newLines[now]!);
    if (sign !== "+") old += 1;
    if (sign !== "-") now += 1;
  }
  const bytes = Buffer.from(kept.concat(newLines.slice(now)).join(""), "latin1");
  const [first, last] = [changed[0], changed.at(-1)];
  return {
    content: contentOf(bytes, after),
    place: `the change at ${first === last ? `line ${first}` : `lines ${first} to ${last}`} of`,
  };
}
