// Turns a diff into the list that the cursor moves through.
import { replacementsIn } from "../render/changed-words.ts";
import { shownParts } from "../render/diff.ts";
import { type CodeLine, type DiffFile, type DiffPart, type Hunk, isCode, nameOf } from "../render/parse-diff.ts";

export type Entry = {
  file: DiffFile | undefined;
} & (
  | { type: "part"; part: DiffPart }
  /** Two lines side by side. An unchanged line is on both sides. */
  | { type: "pair"; old: CodeLine | undefined; new: CodeLine | undefined }
  /** A row of the list of files, where there is no room for that beside the diff. */
  | { type: "listed"; file: DiffFile }
  | { type: "gap" }
);

/** The line that an action on the entry is about. */
export function lineOf(entry: Entry | undefined): CodeLine | undefined {
  if (entry?.type === "pair") return entry.new ?? entry.old;
  return entry?.type === "part" && isCode(entry.part) ? entry.part : undefined;
}

export const isTitle = (entry: Entry): boolean => entry.type === "part" && entry.part.kind === "file";

export const takesCursor = (entry: Entry): boolean => entry.type === "listed" || isTitle(entry) || !!lineOf(entry);

export function isChange(entry: Entry): boolean {
  return (lineOf(entry)?.kind ?? "same") !== "same";
}

export function entriesOf(parts: DiffPart[], { split, listed }: { split: boolean; listed: boolean }): Entry[] {
  const entries: Entry[] = [];
  const files = parts.filter((part) => part.kind === "file");
  let known: { hunk: Hunk; replacements: ReturnType<typeof replacementsIn> } | undefined;

  function addPairs(line: CodeLine, file: DiffFile | undefined): void {
    if (known?.hunk !== line.hunk) known = { hunk: line.hunk, replacements: replacementsIn(line.hunk.lines) };
    const { removed, added } = known.replacements.get(line) ?? { removed: [line], added: [line] };
    if (line !== (removed[0] ?? added[0])) return;
    for (let at = 0; at < Math.max(removed.length, added.length); at++)
      entries.push({ type: "pair", file, old: removed[at], new: added[at] });
  }

  for (const part of shownParts(parts)) {
    const file = part.kind === "file" ? part : isCode(part) ? part.hunk.file : part.file;
    if (part === files[0] && listed) for (const each of files) entries.push({ type: "listed", file: each });
    if (part.kind === "file" && entries.length > 0) entries.push({ type: "gap", file: undefined });
    if (split && isCode(part) && file?.before && file.after) addPairs(part, file);
    else entries.push({ type: "part", file, part });
  }
  return entries;
}

/** Returns the index of the entry that is most like one of an earlier list, or -1 if its file is gone. */
export function indexLike(entries: Entry[], old: Entry): number {
  const line = lineOf(old);
  const name = old.file && nameOf(old.file);
  let [best, least] = [-1, Infinity];
  for (const [at, entry] of entries.entries()) {
    if (!takesCursor(entry) || (entry.file && nameOf(entry.file)) !== name) continue;
    const other = lineOf(entry);
    // The same text some way off is a better match than another text at the same number.
    const unlike = line ? (other?.text === line.text ? 0 : 50) : Number(entry.type !== old.type);
    const distance = Math.abs((other?.number ?? 0) - (line?.number ?? 0)) + unlike;
    if (distance < least) [best, least] = [at, distance];
  }
  return best;
}
