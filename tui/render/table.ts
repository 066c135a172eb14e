import {
  linesOf,
  pad,
  restyle,
  type Row,
  separate,
  span,
  widthOfRow,
  withoutHangingSpace,
  wrap,
} from "../text/rows.ts";
import { BOLD, CONTINUED, withoutFlag } from "../text/style.ts";
import type { Theme } from "../theme.ts";

type Alignment = "left" | "center" | "right" | null;

const GAP = 2;
const NARROWEST_COLUMN = 6;

/** Narrow columns keep their width, and the wide ones share what is left. */
function fitColumns(natural: number[], room: number): number[] {
  let limit = room;
  while (limit > 1 && natural.reduce((sum, width) => sum + Math.min(width, limit), 0) > room) limit -= 1;
  return natural.map((width) => Math.min(width, limit));
}

const widthOfCell = (cell: Row): number => Math.max(...linesOf(cell).map(widthOfRow));

function align(row: Row, width: number, alignment: Alignment | undefined): Row {
  const spare = Math.max(0, width - widthOfRow(row));
  const before = { left: 0, center: Math.floor(spare / 2), right: spare }[alignment ?? "left"];
  // The other cells of the table's row lie between a wrapped cell's rows, so those cannot be joined.
  const own = row.map(({ text, style }) => ({ text, style: withoutFlag(style, CONTINUED) }));
  return pad([span(" ".repeat(before)), ...own], width);
}

export function renderTable(header: Row[], body: Row[][], alignments: Alignment[], width: number, theme: Theme): Row[] {
  const natural = header.map((title, at) =>
    body.reduce((most, cells) => Math.max(most, widthOfCell(cells[at] ?? [])), widthOfCell(title)),
  );
  const widths = fitColumns(natural, width - GAP * (header.length - 1));
  if (widths.some((each, at) => each < Math.min(NARROWEST_COLUMN, natural[at]!)))
    return renderRecords(header, body, width, theme);

  const gap = span(" ".repeat(GAP));
  function renderCells(cells: Row[]): Row[] {
    const wrapped = widths.map((each, at) => wrap(cells[at] ?? [], each).map(withoutHangingSpace));
    const height = Math.max(...wrapped.map((rows) => rows.length));
    const rowAt = (y: number): Row[] => wrapped.map((rows, at) => align(rows[y] ?? [], widths[at]!, alignments[at]));
    return Array.from({ length: height }, (_, y) => separate(rowAt(y), gap));
  }
  const rule = separate(
    widths.map((each) => [span("─".repeat(each), theme.rule)]),
    gap,
  );
  return [...renderCells(header.map((title) => restyle(title, BOLD))), rule, ...body.flatMap(renderCells)];
}

/** Renders each row as a list of its cells, for a table with more columns than fit. */
function renderRecords(header: Row[], body: Row[][], width: number, theme: Theme): Row[] {
  const field = (cell: Row, at: number): Row[] =>
    wrap([...restyle(header[at] ?? [], theme.muted), span(": ", theme.muted), ...cell], width);
  return body.flatMap((cells, at) => [...(at > 0 ? [[]] : []), ...cells.flatMap(field)]);
}
