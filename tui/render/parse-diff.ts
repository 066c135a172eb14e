// Reads a unified diff, as Annal or git writes it, into files, hunks and numbered lines.

export interface DiffFile {
  kind: "file";
  /** Each is missing on the side where there is no such file. */
  before: string | undefined;
  after: string | undefined;
  /** The lines of its header, as written. */
  header: string[];
  added: number;
  removed: number;
}

export interface Hunk {
  kind: "hunk";
  file: DiffFile | undefined;
  /** Its `@@` line, which lines that follow a cut do not have. */
  header: string | undefined;
  lines: CodeLine[];
}

export interface CodeLine {
  kind: "added" | "removed" | "same";
  /** Without its sign and its line ending. */
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number: number | undefined;
  oldNumber: number | undefined;
  hunk: Hunk;
  /** Its index in the hunk. */
  at: number;
}

export type DiffPart = DiffFile | Hunk | CodeLine | { kind: "remark"; text: string; file: DiffFile | undefined };

export const SIGNS = { added: "+", removed: "-", same: " " };

const KINDS: Record<string, CodeLine["kind"]> = { "+": "added", "-": "removed", " ": "same" };
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** Follows a file whose diff was cut. */
const TOTAL = /^\[\+(\d+) -(\d+) lines in all\]$/;
const GIT_HEADER = /^(index |(new|deleted) file mode |(dis)?similarity index |rename (from|to) )/;

export const isCode = (part: DiffPart): part is CodeLine => part.kind in SIGNS;

export const nameOf = ({ before, after }: DiffFile): string => after ?? before ?? "";

/** git ends a name that has a space with a tab. */
const nameIn = (line: string): string | undefined =>
  line.slice(4) === "/dev/null" ? undefined : line.slice(4).replace(/^("?)[ab]\/|\t$/g, "$1");

function fileOfGit(line: string): DiffFile {
  const [before = "", after = before] = line.slice("diff --git ".length).split(/ (?="?b\/)/);
  return {
    kind: "file",
    before: nameIn(`--- ${before}`),
    after: nameIn(`+++ ${after}`),
    header: [line],
    added: 0,
    removed: 0,
  };
}

/** A removed line may begin with "-- " too, so file names are recognised only outside a hunk. */
export function parseDiff(diff: string): DiffPart[] {
  const lines = diff.split(/\r?\n/);
  while (lines.at(-1) === "") lines.pop();
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const parts: DiffPart[] = [];
  let file: DiffFile | undefined;
  let hunk: Hunk | undefined;
  let next: { old: number; new: number } | undefined;
  let toCome = 0;
  /** A file that git's header has opened, and whose names may still follow. */
  let unnamed: DiffFile | undefined;

  for (let at = 0; at < lines.length; at++) {
    const text = lines[at]!;
    const kind = at < firstHunk ? undefined : KINDS[text.charAt(0)];
    if (toCome <= 0 && text.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      file = unnamed ?? { kind: "file", before: "", after: "", header: [], added: 0, removed: 0 };
      if (!unnamed) parts.push(file);
      file.header.push(text, lines[++at]!);
      [file.before, file.after] = [nameIn(text), nameIn(lines[at]!)];
      hunk = next = unnamed = undefined;
    } else if (kind) {
      hunk ??= { kind: "hunk", file, header: undefined, lines: [] };
      const oldNumber = next && kind !== "added" ? next.old++ : undefined;
      const number = next && kind !== "removed" ? next.new++ : oldNumber;
      hunk.lines.push({ kind, text: text.slice(1), number, oldNumber, hunk, at: hunk.lines.length });
      parts.push(hunk.lines.at(-1)!);
      if (file && kind !== "same") file[kind] += 1;
      toCome -= kind === "same" ? 2 : 1;
    } else if (text.startsWith("@@")) {
      const [isValid, oldStart, oldCount = 1, newStart, newCount = 1] = HUNK.exec(text) ?? [];
      parts.push((hunk = { kind: "hunk", file, header: text, lines: [] }));
      next = isValid ? { old: Number(oldStart), new: Number(newStart) } : undefined;
      toCome = isValid ? Number(oldCount) + Number(newCount) : 0;
      unnamed = undefined;
    } else if (text.startsWith("diff --git ")) {
      parts.push((file = unnamed = fileOfGit(text)));
      hunk = next = undefined;
      toCome = 0;
    } else if (unnamed && GIT_HEADER.test(text)) {
      unnamed.header.push(text);
      if (text.startsWith("new ")) unnamed.before = undefined;
      if (text.startsWith("deleted ")) unnamed.after = undefined;
    } else {
      parts.push({ kind: "remark", text, file });
      if (text.startsWith("\\")) continue;
      const [, added, removed] = TOTAL.exec(text) ?? [];
      if (file && added) [file.added, file.removed] = [Number(added), Number(removed)];
      // Any other remark may stand for lines that were left out, so the numbers are not known after it.
      hunk = next = undefined;
      toCome = 0;
    }
  }
  return parts;
}
