// Finds the edit that wrote each line of a file. It goes back through the edits, and takes each one out of the text, so
// that the one before it finds its lines and their neighbours as it left them. docs/internals/blame.md has the rules.
import type { Change, Row } from "./changes.ts";
import { findMatches, type Match, placesOf } from "./matches.ts";
import { type Line, type Stream, streamOf, tokensIn } from "./tokens.ts";

/** Replaces `length` tokens from `to` on with some lines. */
interface Splice {
  to: number;
  length: number;
  lines: Line[];
}

const isBlank = ({ text }: Line): boolean => text.trim() === "";

export class Attribution<Edit> {
  /** By line. */
  readonly authors: (Edit | undefined)[];
  /** The lines whose author stands only until an older edit shows that they were there before, with what then follows. */
  private readonly doubted = new Map<number, () => void>();
  /** The text before the edits so far. A line that they removed has a negative index. */
  private text: Stream;
  private restoredLines = 0;
  private taken = new Uint8Array();

  constructor(private readonly lines: Line[]) {
    this.authors = lines.map(() => undefined);
    this.text = streamOf(lines);
  }

  isSettled(line: number): boolean {
    return this.authors[line] !== undefined && !this.doubted.has(line);
  }

  /** Call it with each edit, newest first. For changes to another file, `isCopy` says whether some tokens are still there. */
  goBack(edit: Edit, changes: Change[], isCopy?: (tokens: Int32Array) => boolean): void {
    if (changes.length === 0) return;
    if (this.taken.length < this.text.tokens.length) this.taken = new Uint8Array(2 * this.text.tokens.length);
    const taken = this.taken.fill(0);
    const splices: Splice[] = [];
    for (const { start, rows } of changes) {
      const after = rows.filter(({ sign }) => sign !== "-");
      const pattern = streamOf(after);
      const found = findMatches({
        pattern,
        file: this.text,
        taken,
        near: start - 1,
        relation: isCopy ? "other" : "likely",
        isContext: (line) => after[line]!.sign === " ",
      });
      const longest = Math.max(...found.map(({ length }) => length));
      const isCopied = found.some(
        ({ at, length }) => length === longest && isCopy?.(pattern.tokens.subarray(at, at + length)),
      );
      const matches = isCopied ? [] : found;
      for (const match of matches) this.credit(edit, match, after, pattern);
      const sure = matches.filter(({ isWeak }) => !isWeak);
      for (const splice of splicesThatUndo(rows, sure, pattern.tokens.length)) splices.push(splice);
    }
    this.apply(splices);
  }

  /** Call it after the oldest edit. */
  finish(): void {
    for (const creditNeighbours of this.doubted.values()) creditNeighbours();
  }

  private credit(edit: Edit, { at, to, length, isWeak }: Match, rows: Row[], pattern: Stream): void {
    for (let first = 0, end = 0; first < length; first = end) {
      const line = this.text.lines[to + first]!;
      while (end < length && this.text.lines[to + end] === line) end++;
      if (line < 0 || this.isSettled(line)) continue;
      const [firstRow, lastRow] = [pattern.lines[at + first]!, pattern.lines[at + end - 1]!];
      const own = rows.slice(firstRow, lastRow + 1).filter(({ tokens }) => tokens.length > 0);
      const reachesBeyond =
        own.some(({ sign }) => sign === " ") && (at + first === 0 || at + end === pattern.tokens.length);
      if (end - first < this.lines[line]!.tokens.length && !reachesBeyond) continue;
      if (!own.some(({ isChanged }) => isChanged)) {
        if (!isWeak && this.doubted.delete(line)) this.authors[line] = undefined;
        continue;
      }
      if (isWeak && this.doubted.has(line)) continue;
      this.authors[line] = edit;
      const [isFirst, isLast] = [pattern.lines[at + first - 1] !== firstRow, pattern.lines[at + end] !== lastRow];
      const creditNeighbours = (): void => {
        if (isFirst) this.creditBeside(edit, line, rows, firstRow, -1);
        if (isLast) this.creditBeside(edit, line, rows, lastRow, 1);
        else this.creditClosers(edit, line);
      };
      this.doubted.delete(line);
      if (isWeak) this.doubted.set(line, creditNeighbours);
      else creditNeighbours();
    }
  }

  private isFreeWithoutTokens(line: number): boolean {
    return this.lines[line]?.tokens.length === 0 && this.authors[line] === undefined;
  }

  /** A line with no token, such as a blank one or `);`, is the edit's if the edit put one like it in that place. */
  private creditBeside(edit: Edit, from: number, rows: Row[], fromRow: number, step: 1 | -1): void {
    let [line, row] = [from + step, fromRow + step];
    const isCloser = (at: number): boolean => rows[at]?.tokens.length === 0 && !isBlank(rows[at]);
    if (step === 1 && !isCloser(row) && /\)[\s,;]*$/.test(rows[fromRow]!.text.slice(-80)))
      line = this.creditClosers(edit, from);
    while (this.isFreeWithoutTokens(line) && rows[row]?.tokens.length === 0) {
      if (isBlank(this.lines[line]!) === isBlank(rows[row]!)) {
        if (!rows[row]!.isChanged) return;
        this.authors[line] = edit;
        line += step;
      } else if (isBlank(rows[row]!)) return;
      row += step;
    }
  }

  /** Credits the closing parentheses that a formatter has put on lines of their own, and returns the line after them. */
  private creditClosers(edit: Edit, from: number): number {
    let line = from + 1;
    while (this.isFreeWithoutTokens(line) && /^\s*\)/.test(this.lines[line]!.text)) this.authors[line++] = edit;
    return line;
  }

  /** It works in place and from the end, since a long file may have thousands of edits. */
  private apply(splices: Splice[]): void {
    const restored = splices.reduce((sum, { lines }) => sum + tokensIn(lines).length, 0);
    let { length } = this.text.tokens;
    const withRoom = (old: Int32Array): Int32Array => {
      const whole = new Int32Array(old.buffer);
      if (whole.length >= length + restored) return whole;
      const larger = new Int32Array(2 * (length + restored));
      larger.set(old);
      return larger;
    };
    const [tokens, lines] = [withRoom(this.text.tokens), withRoom(this.text.lines)];
    for (const splice of joinSplices(splices).reverse()) {
      const added = streamOf(splice.lines);
      for (const each of [tokens, lines])
        each.copyWithin(splice.to + added.tokens.length, splice.to + splice.length, length);
      tokens.set(added.tokens, splice.to);
      lines.set(
        added.lines.map((line) => -2 - this.restoredLines - line),
        splice.to,
      );
      this.restoredLines += splice.lines.length;
      length += added.tokens.length - splice.length;
    }
    this.text = { tokens: tokens.subarray(0, length), lines: lines.subarray(0, length) };
  }
}

/** Sorts them, and makes one of those that touch. */
function joinSplices(splices: Splice[]): Splice[] {
  const joined: Splice[] = [];
  for (const splice of splices.sort((a, b) => a.to - b.to)) {
    const last = joined.at(-1);
    if (last && splice.to <= last.to + last.length) {
      last.length = Math.max(last.length, splice.to + splice.length - last.to);
      if (splice.lines.length > 0) last.lines = last.lines.concat(splice.lines);
    } else joined.push(splice);
  }
  return joined;
}

/** Takes out the added rows that were found, and puts the removed ones back wherever the edit still stands. */
function splicesThatUndo(rows: Row[], matches: Match[], patternLength: number): Splice[] {
  const places = placesOf(matches, patternLength);
  const splices: Splice[] = [];
  let removed: Row[] = [];
  let removedAt = 0;
  let at = 0;
  function restore(to: number | undefined): void {
    if (removed.length > 0 && to !== undefined && to >= 0) splices.push({ to, length: 0, lines: removed });
    removed = [];
  }
  /** Rows that were only removed are still gone if nothing stands between their neighbours. */
  function restoreBetween(): void {
    const [before, after] = [places[at - 1], places[at]];
    const isGone =
      removedAt === at && before !== -1 && (before === undefined || after === undefined || before + 1 === after);
    restore(isGone ? (after ?? (before ?? -1) + 1) : undefined);
  }
  for (const row of rows.filter(({ tokens }) => tokens.length > 0)) {
    if (row.sign === "-") {
      if (row.isChanged && removed.push(row) === 1) removedAt = at;
      continue;
    }
    const [to, { length }] = [places[at]!, row.tokens];
    if (row.sign === " ") restoreBetween();
    else if (to >= 0 && places[at + length - 1] === to + length - 1) {
      restore(to);
      if (row.isChanged) splices.push({ to, length, lines: [] });
    }
    at += length;
  }
  if (patternLength > 0) restoreBetween();
  return splices;
}
