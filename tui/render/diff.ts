import { type Row, span, wrap, wrapIndented } from "../text/rows.ts";
import { BOLD, PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { markWrapped } from "./code.ts";

/** `names` is the pair of lines that opens a file. */
type DiffLine = { kind: "added" | "removed" | "same" | "remark"; text: string } | { kind: "names"; pair: string[] };

const KINDS: Record<string, "added" | "removed" | "same"> = { "+": "added", "-": "removed", " ": "same" };
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** A removed line may begin with "-- " too, so file names are recognised only outside a hunk. */
function parse(diff: string): DiffLine[] {
  const lines = diff.trimEnd().split(/\r?\n/);
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const parsed: DiffLine[] = [];
  let toCome = 0;
  for (let at = 0; at < lines.length; at++) {
    const text = lines[at]!;
    if (toCome <= 0 && text.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      parsed.push({ kind: "names", pair: [text, lines[++at]!] });
      continue;
    }
    const kind = (at < firstHunk ? undefined : KINDS[text.charAt(0)]) ?? "remark";
    if (kind !== "remark") toCome -= kind === "same" ? 2 : 1;
    else if (!text.startsWith("\\")) toCome = linesOfHunk(text);
    parsed.push({ kind, text });
  }
  return parsed;
}

/** Returns a hunk's line count, for both sides together. Any other remark, such as one on omitted lines, gives none. */
function linesOfHunk(remark: string): number {
  const counts = HUNK.exec(remark);
  return counts ? Number(counts[1] ?? 1) + Number(counts[2] ?? 1) : 0;
}

function renderLine(line: DiffLine, width: number, theme: Theme): Row[] {
  if (line.kind === "names") return line.pair.flatMap((text) => renderLine({ kind: "remark", text }, width, theme));
  const { kind, text } = line;
  if (kind === "remark") return wrap([span(text, theme.muted)], width);
  const style = kind === "same" ? PLAIN : theme[kind];
  return markWrapped(wrapIndented([span(text.slice(1), style)], width - 1), span(text[0]!, style), theme);
}

function titleOf(pair: string[], theme: Theme): Row {
  const [before, after] = pair.map((line) =>
    line.slice(4) === "/dev/null" ? undefined : line.slice(4).replace(/^[ab]\//, ""),
  );
  if (before && after) return [span(before === after ? after : `${before} → ${after}`, BOLD)];
  return [span(after ?? before ?? "", BOLD), span(after ? " (new)" : " (deleted)", theme.muted)];
}

/** Returns the diff of one file without its header. */
export function hunksOf(diff: string): string {
  const start = diff.search(/^@@/m);
  return diff.slice(Math.max(0, start));
}

export function renderDiff(diff: string, width: number, theme: Theme): Row[] {
  return parse(diff).flatMap((line) => renderLine(line, width, theme));
}

/** Renders the diff with a title in place of each file's header. */
export function renderChanges(diff: string, width: number, theme: Theme): Row[] {
  return parse(diff).flatMap((line) =>
    line.kind === "names" ? wrap(titleOf(line.pair, theme), width, "anywhere") : renderLine(line, width, theme),
  );
}

export function countChanges(diff: string): { added: number; removed: number } {
  const kinds = parse(diff).map(({ kind }) => kind);
  const count = (wanted: DiffLine["kind"]): number => kinds.filter((kind) => kind === wanted).length;
  return { added: count("added"), removed: count("removed") };
}
