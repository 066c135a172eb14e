import type { StructuredPatchHunk } from "diff";
import { clipMiddle, formatCount } from "annal/plugin";
import { isBinary } from "./binary.ts";
import { type Content, type FileChange, touchesFile, unlessFolder, type Version } from "./content.ts";
import { nameIn, printName } from "./resolve-path.ts";

const CONTEXT_LINES = 3;
/** Past either limit, the changed region is shown as removed and added whole. That diff is longer, but correct. */
const MAX_COMPARED_LINES = 50_000;
const MAX_COMPARE_MS = 250;
const MAX_DIFF_CHARACTERS = 1_000_000;
/** A diff of many files may be longer, up to `most`, so that each of them gets `each`. */
const MANY_FILES = { each: 4000, most: 8_000_000 };

export interface LineCounts {
  added: number;
  removed: number;
}

/**
 * One unified diff, with names relative to `directory`. A move is one file with two names. The changed lines are added
 * to `counts`, including those that a long diff leaves out.
 */
export async function diffOfChanges(
  changes: FileChange<Content>[],
  directory: string,
  counts: LineCounts = { added: 0, removed: 0 },
): Promise<string> {
  const shown = pairMoves(changes);
  const diffs: string[] = [];
  // Each file gets an equal share of the limit, so that a large one hides no other.
  const share = Math.floor(
    Math.max(MAX_DIFF_CHARACTERS / shown.length, Math.min(MANY_FILES.each, MANY_FILES.most / shown.length)),
  );
  for (const change of shown) {
    const { before, after } = change;
    const own = { added: 0, removed: 0 };
    const hunks = before?.digest === after?.digest ? "" : await hunksOf(textOf(before), textOf(after), own);
    const isCut = hunks.length > share || Math.max(own.added, own.removed) > MAX_COMPARED_LINES;
    const total = isCut ? `[+${own.added} -${own.removed} lines in all]\n` : "";
    diffs.push(headerOf(change, directory) + clipMiddle(hunks, share) + total);
    counts.added += own.added;
    counts.removed += own.removed;
  }
  return diffs.join("");
}

/** Leaves out folders, and joins the two halves of each move into one change. Only such a change has `from`. */
export function pairMoves<Side extends Version>(changes: FileChange<Side>[]): FileChange<Side>[] {
  const files = changes
    .filter(touchesFile)
    .map((change) => ({ ...change, before: unlessFolder(change.before), after: unlessFolder(change.after) }));
  const deleted = new Map(files.filter(({ after }) => !after).map((change) => [change.path, change]));
  const moved = new Set<FileChange<Side>>();
  for (const change of files) {
    const source = change.before || change.from === undefined ? undefined : deleted.get(change.from);
    change.from = source?.path;
    if (!source) continue;
    change.before = source.before;
    moved.add(source);
    deleted.delete(source.path);
  }
  return files.filter((change) => !moved.has(change));
}

/** The library's own headers would spell a name that is not ASCII in octal. */
export function headerOf({ path, from = path, before, after }: FileChange, directory: string): string {
  const oldName = before ? `a/${nameIn(directory, from)}` : "/dev/null";
  const newName = after ? `b/${nameIn(directory, path)}` : "/dev/null";
  const [oldMode, newMode] = [before?.mode?.toString(8), after?.mode?.toString(8)];
  const modes = oldMode && newMode && oldMode !== newMode ? `[mode ${oldMode} → ${newMode}]\n` : "";
  return `--- ${oldName}\n+++ ${newName}\n${modes}`;
}

export function textOf(content: Content | undefined): string {
  if (!content) return "";
  const { kind, bytes, size, digest } = content;
  if (kind === "link") return `[a link to ${printName(bytes.toString())}]\n`;
  if (kind === "unread") return "[a file that is too large to keep, or cannot be read]\n";
  return isBinary(bytes) ? `[${formatCount(size)} bytes of binary data, ${digest.slice(0, 8)}]\n` : bytes.toString();
}

/** Adds the changed lines to `counts`. */
export async function hunksOf(
  before: string,
  after: string,
  counts: LineCounts = { added: 0, removed: 0 },
): Promise<string> {
  if (before === after) return "";
  const { formatPatch, OMIT_HEADERS, structuredPatch } = await import("diff");
  const { skipped, removed, added } = changedRegion(linesOf(before), linesOf(after));
  const options = { context: CONTEXT_LINES, timeout: MAX_COMPARE_MS };
  const compared =
    removed.length + added.length <= MAX_COMPARED_LINES
      ? structuredPatch("", "", removed.join(""), added.join(""), undefined, undefined, options)
      : undefined;
  const hunks = compared?.hunks ?? [wholeHunk(removed, added)];
  for (const hunk of hunks) {
    const unchanged = hunk.lines.filter((line) => line.startsWith(" ")).length;
    counts.added += hunk.newLines - unchanged;
    counts.removed += hunk.oldLines - unchanged;
    hunk.oldStart += skipped;
    hunk.newStart += skipped;
  }
  const patch = { oldFileName: "", newFileName: "", oldHeader: undefined, newHeader: undefined, hunks };
  return formatPatch(patch, OMIT_HEADERS);
}

export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** How many lines both sides begin with, and end with. */
function sharedEnds(before: string[], after: string[]): { head: number; tail: number } {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { head, tail };
}

/** Leaves out the lines that both sides begin and end with, but for some context. */
function changedRegion(before: string[], after: string[]): { skipped: number; removed: string[]; added: string[] } {
  const { head, tail } = sharedEnds(before, after);
  const skipped = Math.max(0, head - CONTEXT_LINES);
  const cut = (lines: string[]): string[] => lines.slice(skipped, lines.length - tail + CONTEXT_LINES);
  return { skipped, removed: cut(before), added: cut(after) };
}

/** One hunk that replaces everything between the lines that both sides begin and end with. */
function wholeHunk(removed: string[], added: string[]): StructuredPatchHunk {
  const { head, tail } = sharedEnds(removed, added);
  const lines = [
    mark(" ", removed.slice(0, head)),
    mark("-", removed.slice(head, removed.length - tail)),
    mark("+", added.slice(head, added.length - tail)),
    mark(" ", removed.slice(removed.length - tail)),
  ].flat();
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

function mark(sign: " " | "-" | "+", lines: string[]): string[] {
  const marked = lines
    .slice(0, MAX_COMPARED_LINES)
    .map((line) => sign + (line.endsWith("\n") ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`));
  const missing = lines.length - marked.length;
  return missing > 0 ? [...marked, `[${formatCount(missing)} more "${sign}" lines are not shown]`] : marked;
}
