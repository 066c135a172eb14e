// Builds rows of styled text. Style is kept apart from the text, so no text can set its own.
import { graphemesOf, rowStarts, widthOf, widthOfGrapheme } from "./cells.ts";
import { sanitize } from "./sanitize.ts";
import { combine, CONTINUED, GUTTER, hasFlag, PLAIN, type Style } from "./style.ts";

export interface Span {
  text: string;
  style: Style;
}

export type Row = Span[];

/**
 * Every text enters a row through this function. It may keep newlines, which `wrap` breaks at and `fit` turns into
 * spaces.
 */
export function span(text: string, style: Style = PLAIN): Span {
  return { text: sanitize(text).replaceAll("\t", "    "), style };
}

export const widthOfRow = (row: Row): number => row.reduce((sum, { text }) => sum + widthOf(text), 0);

export const textOfRow = (row: Row): string => row.map(({ text }) => text).join("");

export const restyle = (row: Row, over: Style): Row =>
  row.map(({ text, style }) => ({ text, style: combine(style, over) }));

/** Marks a span as layout, such as a bar or a line number, which is never copied. */
export const gutter = ({ text, style }: Span): Span => ({ text, style: combine(style, GUTTER) });

export const isGutter = ({ style }: Span): boolean => hasFlag(style, GUTTER);

/** Marks a row as the rest of the line above it. */
export const continued = (row: Row): Row => [...restyle(row.slice(0, 1), CONTINUED), ...row.slice(1)];

export function continues(row: Row): boolean {
  const first = row.find((each) => !isGutter(each) || hasFlag(each.style, CONTINUED));
  return first !== undefined && hasFlag(first.style, CONTINUED);
}

export function cellsOf(row: Row): (Span & { width: number })[] {
  return row.flatMap(({ text, style }) =>
    graphemesOf(text).map((each) => ({ text: each, style, width: widthOfGrapheme(each) })),
  );
}

export function joinSpans(spans: Span[]): Row {
  const row: Row = [];
  for (const { text, style } of spans) {
    if (row.at(-1)?.style === style) row.at(-1)!.text += text;
    else row.push({ text, style });
  }
  return row;
}

export function linesOf(row: Row): Row[] {
  const lines: Row[] = [[]];
  for (const { text, style } of row) {
    for (const [at, piece] of text.split("\n").entries()) {
      if (at > 0) lines.push([]);
      if (piece) lines.at(-1)!.push({ text: piece, style });
    }
  }
  return lines;
}

export function wrap(row: Row, width: number, breaks: "at-words" | "anywhere" = "at-words"): Row[] {
  return linesOf(row).flatMap((line) => {
    if (widthOfRow(line) <= width) return [line];
    const cells = cellsOf(line);
    const starts = rowStarts(cells, Math.max(2, width), breaks === "at-words");
    return starts.map((start, at) => {
      const piece = joinSpans(cells.slice(start, starts[at + 1]));
      return at > 0 ? continued(piece) : piece;
    });
  });
}

/** Wraps one line so that all its rows keep its indentation, unless that takes over half of the width. */
export function wrapIndented(line: Row, width: number): Row[] {
  if (widthOfRow(line) <= width) return [line];
  const depth = textOfRow(line).search(/[^ ]/);
  if (depth <= 0 || depth > width / 2) return wrap(line, width);
  const cells = cellsOf(line);
  return indentAsText(wrap(joinSpans(cells.slice(depth)), width - depth), { ...cells[0]!, text: " ".repeat(depth) });
}

/** A word-wrapped row may end in one space that hangs past its width. */
export function withoutHangingSpace(row: Row): Row {
  return row.map((each, at) => (at === row.length - 1 ? { ...each, text: each.text.replace(/ $/, "") } : each));
}

/** One row of at most `width` cells, with an ellipsis where it is cut. */
export function fit(row: Row, width: number): Row {
  const short = row.map(({ text, style }) => ({ text: text.slice(0, 16 * (width + 1)).replaceAll("\n", " "), style }));
  if (widthOfRow(short) <= width) return short;
  const trimmed = withoutHangingSpace(short);
  if (widthOfRow(trimmed) <= width) return trimmed;
  const kept: Span[] = [];
  let used = 0;
  for (const { text, style } of short) {
    for (const grapheme of graphemesOf(text)) {
      used += widthOfGrapheme(grapheme);
      if (used >= width) return width > 0 ? joinSpans([...kept, { text: "…", style }]) : [];
      kept.push({ text: grapheme, style });
    }
  }
  return joinSpans(kept);
}

export function pad(row: Row, width: number): Row {
  return [...row, { text: " ".repeat(Math.max(0, width - widthOfRow(row))), style: PLAIN }];
}

/** Aligns `left` and `right` to the two edges. `left` is cut if both do not fit. */
export function spread(left: Row, right: Row, width: number): Row {
  const shownRight = fit(right, Math.floor((width * 2) / 3));
  const room = width - widthOfRow(shownRight);
  return [...pad(fit(left, room - (right.length > 0 ? 1 : 0)), room), ...shownRight];
}

/** Puts a gutter before each row. */
export function indent(rows: Row[], first: Span, rest: Span = first): Row[] {
  return rows.map((row, at) => [gutter(at === 0 ? first : rest), ...row]);
}

/** Like `indent`, but the spans are copied with the text, except before a continued row or a gutter. */
export function indentAsText(rows: Row[], first: Span, rest: Span = first): Row[] {
  const isLayout = (row: Row): boolean => continues(row) || (row[0] !== undefined && isGutter(row[0]));
  return rows.map((row, at) => [at === 0 ? first : isLayout(row) ? gutter(rest) : rest, ...row]);
}

export function separate(rows: Row[], separator: Span): Row {
  return rows.flatMap((row, at) => (at > 0 ? [separator, ...row] : row));
}

/** Matches each of the texts as it is written, the longest first. */
export function anyOf(texts: string[], flags: "g" | "gi"): RegExp {
  const escaped = texts
    .toSorted((a, b) => b.length - a.length)
    .map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(escaped.join("|") || "(?!)", flags);
}

/** Marks each match of `pattern`, which is global, within a row. */
export function highlight(row: Row, pattern: RegExp, over: Style): Row {
  const matches = [...textOfRow(row).matchAll(pattern)];
  if (matches.length === 0) return row;
  let offset = 0;
  const marked = cellsOf(row).map(({ text, style }) => {
    const isMatch = matches.some((match) => offset >= match.index && offset < match.index + match[0].length);
    offset += text.length;
    return { text, style: isMatch ? combine(style, over) : style };
  });
  return joinSpans(marked);
}
