// Tells the lines that an edit really wrote or removed from those that it only formatted or moved.
import { orderClosers } from "./braces.ts";
import { type FileDiff, type Hunk, rowsWith } from "./diffs.ts";
import type { Edit } from "./edit.ts";
import { ALONE, findMatches, type Search } from "./matches.ts";
import { type Line, lineOf, streamOf, tokensIn, weightOf } from "./tokens.ts";

/** A call that removes more lines than this, as a formatter does, is searched for moves only within each file. */
const MOST_MOVED_LINES = 2000;

export interface Row extends Line {
  sign: string;
  /** It is added or removed, and its tokens are not on the other side too. */
  isChanged: boolean;
}

export interface Change {
  start: number;
  rows: Row[];
}

/** Clears `isChanged` on the rows whose tokens are on both sides. */
function keepCommon(removed: Line[], added: Row[], relation: Search["relation"]): void {
  if (removed.length === 0 || added.length === 0) return;
  const [pattern, file] = [streamOf(removed), streamOf(added)];
  const taken = new Uint8Array(file.tokens.length);
  for (const { at, to, length } of findMatches({
    pattern,
    file,
    taken,
    relation,
  })) {
    for (const line of added.slice(file.lines[to], file.lines[to + length - 1]! + 1)) line.isChanged = false;
    for (const line of removed.slice(pattern.lines[at], pattern.lines[at + length - 1]! + 1))
      Object.assign(line, { isChanged: false });
  }
}

const changed = (rows: Row[], sign: string): Row[] => rows.filter((row) => row.isChanged && row.sign === sign);

/** A targeted edit that changes no token has mended indentation or punctuation, which may well change the meaning. */
function changeOf({ start, rows: written }: Hunk, isTargeted = false): Change | undefined {
  const rows = written.map((row): Row => ({ ...lineOf(row.slice(1)), sign: row[0]!, isChanged: row[0] !== " " }));
  const [before, after] = ["+", "-"].map((other) => tokensIn(rows.filter(({ sign }) => sign !== other)));
  if (before!.length === after!.length && before!.every((token, at) => token === after![at]))
    return isTargeted ? { start, rows } : undefined;
  keepCommon(changed(rows, "-"), changed(rows, "+"), "same");
  orderClosers(rows);
  return { start, rows };
}

/** The hunks of `file` that do more than format. Code may have moved from the edit's other files. */
export function changesOf(file: FileDiff, { files, isTargeted }: Edit): Change[] {
  const changes = file.hunks.flatMap((hunk) => changeOf(hunk, isTargeted) ?? []);
  const rows = changes.flatMap((change) => change.rows);
  const added = changed(rows, "+");
  if (weightOf(tokensIn(added)) < ALONE) return changes;
  const elsewhere = files.flatMap((other) => (other === file ? [] : rowsWith("-", other)));
  keepCommon(
    [...changed(rows, "-"), ...(elsewhere.length <= MOST_MOVED_LINES ? elsewhere.map(lineOf) : [])],
    added,
    "other",
  );
  return changes;
}
