// Marks wrapped rows in text where line ends matter. The mark has a column of its own, so no text can forge it.
import { indent, linesOf, type Row, type Span, span, widthOfRow, wrap, wrapIndented } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

const GUTTER = 2;
export const WRAP_MARK = "↳";

/** Puts `first` before a line's first row, and the wrap mark before each later row. */
export function markWrapped(rows: Row[], first: Span, theme: Theme): Row[] {
  return indent(rows, first, span(WRAP_MARK.padEnd(first.text.length), theme.muted));
}

export function renderCodeBlock(code: Row, width: number, theme: Theme): Row[] {
  return linesOf(code).flatMap((line) => markWrapped(wrapIndented(line, width - GUTTER), span("  "), theme));
}

/** Each row is filled to its end, so that a wrap cannot be mistaken for a space. */
export function renderCommand(command: string, width: number, theme: Theme): Row[] {
  const lines = linesOf([span(command)]);
  if (!command.includes(WRAP_MARK) && lines.every((line) => widthOfRow(line) <= width)) return lines;
  return lines.flatMap((line) => markWrapped(wrap(line, width - GUTTER, "anywhere"), span("  "), theme));
}
