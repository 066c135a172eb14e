// Reads the diffs that the journal holds. Clipping and erasure may have cut them, so no count in them is relied on.
import { quietly } from "annal/plugin";
import { linesOf } from "../../lib/blame.ts";

export interface Hunk {
  /** Its first line in the new file, from 1. */
  start: number;
  /** Each begins with a space, `+` or `-`. */
  rows: string[];
}

/** A name is relative to the directory that the call was made in. It is missing for a file that is new, or gone. */
export interface FileDiff {
  from?: string;
  to?: string;
  hunks: Hunk[];
}

const CLIPPED = /^\[[\d,]+ characters are missing here\]$/m;

export const isClipped = (diff: string): boolean => CLIPPED.test(diff);

function nameIn(header: string): string | undefined {
  if (header.endsWith(" /dev/null")) return undefined;
  const name = header.slice("--- a/".length);
  return (name.startsWith('"') && quietly(() => JSON.parse(name) as string)) || name;
}

export function parseDiff(diff: string): FileDiff[] {
  const rows = diff.split("\n");
  const files: FileDiff[] = [];
  let file: FileDiff | undefined;
  let hunk: Hunk | undefined;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]!;
    if (/^--- (a\/|\/dev\/null$)/.test(row) && /^\+\+\+ (b\/|\/dev\/null$)/.test(rows[at + 1] ?? "")) {
      files.push((file = { from: nameIn(row), to: nameIn(rows[++at]!), hunks: [] }));
      hunk = undefined;
    } else if (row.startsWith("@@ ")) {
      file?.hunks.push((hunk = { start: Number(/\+(\d+)/.exec(row)?.[1] ?? 1), rows: [] }));
    } else if (CLIPPED.test(row)) {
      // The rows on both sides are cut, and the missing part may hold the header of another file.
      hunk?.rows.pop();
      at++;
      file = hunk = undefined;
    } else if (/^[ +-]/.test(row)) hunk?.rows.push(row);
  }
  return files;
}

export const rowsWith = (sign: "+" | "-", { hunks }: FileDiff): string[] =>
  hunks.flatMap(({ rows }) => rows.flatMap((row) => (row.startsWith(sign) ? row.slice(1) : [])));

interface Arguments {
  action?: unknown;
  path?: unknown;
  content?: unknown;
  old?: unknown;
  new?: unknown;
  changes?: unknown;
}

function changesIn(written: string): (Arguments | null)[] {
  const input = quietly(() => JSON.parse(written) as Arguments) ?? {};
  return (Array.isArray(input.changes) ? input.changes : [input]) as (Arguments | null)[];
}

/** Whether a call's arguments name each text that it replaces. */
export const replacesTexts = (written: string): boolean =>
  changesIn(written).every((change) => typeof change?.old === "string");

/**
 * Fills in a clipped diff from the arguments of its call, which the journal holds whole. They give each new file, and each
 * replaced text. They do not say which lines of a file that was written over are new.
 */
export function withArguments(files: FileDiff[], written: string): FileDiff[] {
  const changes = changesIn(written);
  const signed = (sign: string, text: unknown): string[] => linesOf(String(text)).map((line) => sign + line);
  const whole = changes.flatMap((change): FileDiff[] => {
    const { action, path, content, old } = change ?? {};
    if (typeof path !== "string") return [];
    const named = files.find(({ to }) => to !== undefined && (changes.length === 1 || `/${path}`.endsWith(`/${to}`)));
    const to = named?.to ?? path;
    if (typeof old === "string" && typeof change!.new === "string")
      return [{ from: to, to, hunks: [{ start: 1, rows: [...signed("-", old), ...signed("+", change!.new)] }] }];
    const isNew = typeof content === "string" && (named ? named.from === undefined : action === "add");
    return isNew ? [{ to, hunks: [{ start: 1, rows: signed("+", content) }] }] : [];
  });
  return [...whole, ...files.filter(({ to }) => !whole.some((each) => each.to === to))];
}
