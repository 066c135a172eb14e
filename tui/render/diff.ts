// Renders a whole diff, as cards, questions and replies show it.
import { type Row, span, wrap, wrapIndented } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { markWrapped } from "./code.ts";
import { DiffPainter } from "./diff-painter.ts";
import type { Look } from "./look.ts";
import { type DiffPart, isCode, parseDiff, SIGNS } from "./parse-diff.ts";

/** A diff that is laid out all at once has syntax colours only this far, since they take most of the time. */
const COLOURED_ROWS = 1000;

/** Leaves out the header of each file's first hunk, which the line numbers make needless. */
export const shownParts = (parts: DiffPart[]): DiffPart[] =>
  parts.filter(
    (part, at) => part.kind !== "hunk" || (parts[at - 1]?.kind ?? "file") !== "file" || !part.header!.endsWith("@@"),
  );

/** Renders a diff in a reply as it is written, since a model's line numbers are seldom right. */
export function renderDiff(diff: string, width: number, theme: Theme): Row[] {
  return parseDiff(diff).flatMap((part) => {
    if (!isCode(part)) {
      const text = part.kind === "remark" ? part.text : [part.header].flat().join("\n");
      return wrap([span(text, theme.muted)], width);
    }
    const style = part.kind === "same" ? PLAIN : theme[part.kind];
    const [first, ...rest] = wrapIndented([span(part.text, style)], width - 1);
    return [[span(SIGNS[part.kind], style), ...first!], ...markWrapped([first!, ...rest], span(" "), theme).slice(1)];
  });
}

/**
 * Renders a diff with line numbers, syntax colours and its changed words marked. It stops after `mostRows`, and says how
 * many lines are left. `untitled` leaves out the name of its first file.
 */
export function renderChanges(
  diff: string,
  width: number,
  look: Look,
  { mostRows = Infinity, untitled = false } = {},
): { rows: Row[]; hidden: number } {
  const all = parseDiff(diff);
  const parts = shownParts(
    untitled
      ? all.slice(
          Math.max(
            0,
            all.findIndex(({ kind }) => kind === "hunk"),
          ),
        )
      : all,
  );
  const painter = new DiffPainter(parts, look, (mostRows + 2) * width);
  const rows: Row[] = [];
  let at = 0;
  for (; at < parts.length && rows.length <= mostRows; at++) {
    painter.colours = rows.length < COLOURED_ROWS;
    for (const row of painter.rowsOf(parts[at]!, width)) rows.push(row);
  }
  const hidden = Math.max(0, rows.length - mostRows) + parts.length - at;
  // The row that says how much is hidden would take the space of one hidden line.
  return hidden > 1 ? { rows: rows.slice(0, mostRows), hidden } : { rows, hidden: 0 };
}

export function countChanges(diff: string): { added: number; removed: number } {
  const parts = parseDiff(diff);
  const count = (wanted: DiffPart["kind"]): number => parts.filter(({ kind }) => kind === wanted).length;
  return { added: count("added"), removed: count("removed") };
}
