// Gives each lone `}` of a hunk the brace that closes the same block in the file, since any of them matches any other.
import { type Line, type Stream, tokensOf } from "./tokens.ts";

const [OPEN, CLOSE] = tokensOf("{}");

const isAlone = ({ lines }: Stream, at: number): boolean => lines[at - 1] !== lines[at] && lines[at + 1] !== lines[at];

/** The brace that closes the block in which the token after `from` stands, or -1. */
function closerAfter({ tokens }: Stream, from: number): number {
  for (let at = from + 1, depth = 0; at < tokens.length; at++) {
    if (tokens[at] === OPEN) depth++;
    if (tokens[at] === CLOSE && depth-- === 0) return at;
  }
  return -1;
}

/**
 * Of several lone `}` in a row, a diff may show any as the new one. This reorders `rows`, which are a hunk's, so that a new
 * block has a new brace.
 */
export function orderClosers(rows: (Line & { sign: string; isChanged: boolean })[]): void {
  const areNew: boolean[] = [];
  let run: { at: number; closesNew: boolean }[] = [];
  function endRun(): void {
    const kept = run.filter(({ at, closesNew }) => closesNew && !rows[at]!.isChanged);
    const added = run.filter(({ at, closesNew }) => !closesNew && rows[at]!.isChanged);
    for (const [index, { at }] of kept.slice(0, added.length).entries())
      [rows[at], rows[added[index]!.at]] = [rows[added[index]!.at]!, rows[at]!];
    run = [];
  }
  for (const [at, { sign, tokens, isChanged }] of rows.entries()) {
    if (sign === "-") continue;
    if (tokens.length === 1 && tokens[0] === CLOSE) {
      run.push({ at, closesNew: areNew.pop() === true });
      continue;
    }
    endRun();
    for (const token of tokens) {
      if (token === OPEN) areNew.push(isChanged);
      if (token === CLOSE) areNew.pop();
    }
  }
  endRun();
}

/** `places` has the place in the file of each token of the pattern, or -1. It is changed, and `taken` with it. */
export function pairBraces(pattern: Stream, file: Stream, places: Int32Array, taken: Uint8Array): void {
  /** The open blocks, each with its opening brace and the last of its own tokens that was found. */
  const blocks: { opener?: number; last?: number }[] = [{}];
  const holders = new Map<number, number>();
  for (const [at, to] of places.entries()) if (to >= 0 && pattern.tokens[at] === CLOSE) holders.set(to, at);

  function place(at: number, to: number): void {
    const holder = holders.get(to);
    if (holder === at) return;
    if (holder !== undefined) place(holder, -1);
    if (holders.delete(places[at]!)) taken[places[at]!] = 0;
    places[at] = to >= 0 && !taken[to] && isAlone(file, to) ? to : -1;
    if (places[at] >= 0) taken[places[at]] = 1;
    if (places[at] >= 0) holders.set(to, at);
  }

  for (const [at, token] of pattern.tokens.entries()) {
    if (token === CLOSE) {
      const { opener, last } = blocks.pop()!;
      if (blocks.length === 0) blocks.push({});
      const anchor = opener !== undefined && places[opener]! >= 0 ? opener : last;
      const isInOneRun = anchor !== undefined && places[at]! - places[anchor]! === at - anchor;
      // A block that began before the hunk, and of which nothing was found, gives no clue.
      if (isAlone(pattern, at) && !isInOneRun && (opener ?? last) !== undefined)
        place(at, anchor === undefined ? -1 : closerAfter(file, places[anchor]!));
    }
    if (token === OPEN) blocks.push({ opener: at });
    else if (places[at]! >= 0) blocks.at(-1)!.last = at;
  }
}
