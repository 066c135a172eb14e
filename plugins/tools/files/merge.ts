// Joins two sets of changes to one text, line by line. Texts are latin1, one character a byte, so no byte is altered.
import { isBinary } from "./binary.ts";
import { linesOf } from "./diff.ts";

const MAX_COMPARE_MS = 1000;

/** The base's lines from `start` up to `end` become `lines`. */
interface Replacement {
  start: number;
  end: number;
  lines: string[];
}

/** Undefined if both change the same lines, or insert at the same place, or are too far apart to compare. */
export async function merge(base: Buffer, first: Buffer, second: Buffer): Promise<Buffer | undefined> {
  if ([base, first, second].some(isBinary)) return undefined;
  const lines = linesOf(base.toString("latin1"));
  const [ofFirst, ofSecond] = [await replacements(lines, first), await replacements(lines, second)];
  if (!ofFirst || !ofSecond) return undefined;

  const pieces: string[][] = [];
  let previous: Replacement | undefined;
  for (const next of [...ofFirst, ...ofSecond].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (previous && JSON.stringify(previous) === JSON.stringify(next)) continue;
    if (previous && (next.start < previous.end || next.end === previous.start)) return undefined;
    pieces.push(lines.slice(previous?.end ?? 0, next.start), next.lines);
    previous = next;
  }
  const merged = [...pieces, lines.slice(previous?.end ?? 0)].flat();
  // A last line that has no ending would run into whatever now follows it.
  if (merged.slice(0, -1).some((line) => !line.endsWith("\n"))) return undefined;
  return Buffer.from(merged.join(""), "latin1");
}

async function replacements(base: string[], changed: Buffer): Promise<Replacement[] | undefined> {
  const { diffArrays } = await import("diff");
  const parts = diffArrays(base, linesOf(changed.toString("latin1")), { timeout: MAX_COMPARE_MS });
  if (!parts) return undefined;
  const found: Replacement[] = [];
  let position = 0;
  for (const { added, removed, value } of parts) {
    const end = added ? position : position + value.length;
    if (added || removed) {
      if (found.at(-1)?.end !== position) found.push({ start: position, end, lines: [] });
      Object.assign(found.at(-1)!, added ? { end, lines: value } : { end });
    }
    position = end;
  }
  return found;
}
