// The view builder: pure functions over a list of lines that covers the chat from message 0.
import type { Part } from "../session/model.ts";
import { byteLength } from "../util/text.ts";
import { dayRows } from "./days.ts";
import { type Address, type Line, printLine } from "./tree.ts";

/** A view grows to `high` bytes, and then one batch merges it down to `low`. */
export interface ViewSizes {
  high: number;
  low: number;
}

const OPENING = "<chat>\n";
const CLOSING = "</chat>";
const FRAME = { opening: OPENING, closing: CLOSING, prefix: "" };

/** How a view is cut into blocks, and how many blocks before the last whole one each cache point lies. */
interface Blocking {
  lines: number;
  points: number[];
}

/** A cache point finds an entry up to 20 blocks back, so these two bridge the lines that a long turn adds. */
export const FOR_TURNS: Blocking = { lines: 4, points: [0, 20] };
export const LINES_IN_REACH = 160;
/** The compactor's calls come a line or two apart, and a parent's view ends earlier than its leaves' did. */
export const FOR_COMPACTOR: Blocking = { lines: 1, points: [0, 10, 30] };

const sizes = new WeakMap<Line, number>();

export function bytesOfLine(line: Line): number {
  if (!sizes.has(line)) sizes.set(line, byteLength(printLine(line)));
  return sizes.get(line)!;
}

/** The size of `printView(lines)`. */
export function bytesOfView(lines: readonly Line[]): number {
  return lines.reduce((sum, line) => sum + bytesOfLine(line), (OPENING + dayRows(lines).join("") + CLOSING).length);
}

/** How many messages the lines cover. */
export function endOf(lines: readonly Address[]): number {
  const last = lines.at(-1);
  return last ? last.id + last.n : 0;
}

export function addressesOf(spans: readonly number[]): Address[] {
  let next = 0;
  return spans.map((n) => ({ id: (next += n) - n, n }));
}

export function printView(lines: readonly Line[]): string {
  return OPENING + printLines(lines).join("") + CLOSING;
}

type Printable = Omit<Line, "sources">;

function printLines(lines: readonly Printable[], utcOffset?: number, prefix = ""): string[] {
  return dayRows(lines, utcOffset).map((day, at) => day + prefix + printLine(lines[at]!));
}

/** `printView` in blocks that stay the same as the view grows, with its cache points. */
export function viewParts(
  lines: readonly Printable[],
  utcOffset?: number,
  blocking = FOR_TURNS,
  frame = FRAME,
): Part[] {
  const { opening, closing, prefix } = frame;
  const all = printLines(lines, utcOffset, prefix);
  const wholeBlocks = Math.floor(lines.length / blocking.lines);
  const marked = blocking.points.map((back) => wholeBlocks - 1 - back);
  return Array.from({ length: wholeBlocks + 1 }, (_, block) => {
    const printed = all.slice(block * blocking.lines, (block + 1) * blocking.lines);
    const text = (block === 0 ? opening : "") + printed.join("") + (block === wholeBlocks ? `${closing}\n` : "");
    return marked.includes(block) ? { text, cache: true } : { text };
  });
}

/**
 * One batch. Until the view fits `target` or no parent is left, merges the sibling pair with the largest
 * `(total - last) / n`, the oldest on a tie. Among pairs of one span the oldest always wins, so only those are compared.
 */
export function mergeView(
  lines: readonly Line[],
  total: number,
  target: number,
  parentOf: (address: Address) => Line | undefined,
): Line[] {
  const byId = new Map(lines.map((line) => [line.id, line]));
  /** For each span, the ids at which a sibling pair starts, oldest first. */
  const pairs = new Map<number, number[]>();

  function notePair(id: number, n: number): void {
    if (byId.get(id)?.n !== n || byId.get(id + n)?.n !== n) return;
    const ids = pairs.get(n) ?? [];
    ids.splice(ids.findLastIndex((other) => other < id) + 1, 0, id);
    pairs.set(n, ids);
  }

  function takeMostDue(): Address | undefined {
    let best: (Address & { due: number }) | undefined;
    for (const [n, [id]] of pairs) {
      if (id === undefined) continue;
      const due = (total - (id + 2 * n - 1)) / n;
      if (!best || due > best.due || (due === best.due && id < best.id)) best = { id, n, due };
    }
    if (best) pairs.get(best.n)!.shift();
    return best;
  }

  for (const { id, n } of lines) if (id % (2 * n) === 0) notePair(id, n);
  // A merge may also save the row of a day. That is not counted, so the result can be a little under the target.
  let bytes = bytesOfView(lines);
  while (bytes > target) {
    const pair = takeMostDue();
    if (!pair) break;
    const { id, n } = pair;
    const parent = parentOf({ id, n: 2 * n });
    if (!parent) continue;
    bytes += bytesOfLine(parent) - bytesOfLine(byId.get(id)!) - bytesOfLine(byId.get(id + n)!);
    byId.set(id, parent);
    byId.delete(id + n);
    notePair(id - (id % (4 * n)), 2 * n);
  }
  return [...byId.values()];
}

/** A batch breaks the cache, so one that lacks parents waits until it can free most of what it should. */
export function freesEnough(before: number, after: number, target: number): boolean {
  return before - after >= 0.75 * (before - target);
}
