// Where a line's end has a meaning, a wrapped row is marked. The mark has a column of its own, so no text can forge it.
import { indent, linesOf, type Row, type Span, span, widthOfRow, wrap, wrapIndented } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

const GUTTER = 2;
const MARK = "↳";

/** The rows of one line: `first` stands before it, and the mark in that place before each row that goes on. */
export function markWrapped(rows: Row[], first: Span, theme: Theme): Row[] {
  return indent(rows, first, span(MARK.padEnd(first.text.length), theme.muted));
}

export function renderCodeBlock(code: Row, width: number, theme: Theme): Row[] {
  return linesOf(code).flatMap((line) => markWrapped(wrapIndented(line, width - GUTTER), span("  "), theme));
}

/** Rows are filled to their end, so that no break passes for a space. */
export function renderCommand(command: string, width: number, theme: Theme): Row[] {
  const lines = linesOf([span(command)]);
  if (!command.includes(MARK) && lines.every((line) => widthOfRow(line) <= width)) return lines;
  return lines.flatMap((line) => markWrapped(wrap(line, width - GUTTER, "anywhere"), span("  "), theme));
}
