// Works out which cells of some rows lie between two points, and the text that they stand for.
import type { Point } from "../terminal/screen.ts";
import { cellsOf, continues, isGutter, joinSpans, type Row, type Span } from "./rows.ts";
import { combine, type Style } from "./style.ts";

/** The cells from `from` up to `until` in every row. */
export interface Column {
  from: number;
  until: number;
}

/** Both ends are included, and may come in either order. */
export interface Range {
  ends: [Point, Point];
  column: Column;
}

const inOrder = ({ ends }: Range): Point[] => ends.toSorted((a, b) => a.y - b.y || a.x - b.x);

/** A wide character is selected if either half is. */
function cellsIn(row: Row, y: number, range: Range): (Span & { inColumn: boolean; selected: boolean })[] {
  const [first, last] = inOrder(range) as [Point, Point];
  let x = 0;
  return cellsOf(row).map(({ text, style, width }) => {
    const inColumn = x >= range.column.from && x < range.column.until;
    const isBetween = (y > first.y || x + width > first.x) && (y < last.y || x <= last.x);
    x += width;
    return { text, style, inColumn, selected: inColumn && isBetween && !isGutter({ text, style }) };
  });
}

export function markSelected(rows: Row[], range: Range, over: Style): Row[] {
  const [first, last] = inOrder(range) as [Point, Point];
  return rows.map((row, y) => {
    if (y < first.y || y > last.y) return row;
    const cells = cellsIn(row, y, range);
    return joinSpans(
      cells.map(({ text, style, selected }) => ({ text, style: selected ? combine(style, over) : style })),
    );
  });
}

/** Leaves out gutters, the breaks that wrapping made, and the blanks after each line. */
export function selectedText(rows: Row[], range: Range): string {
  const [first, last] = inOrder(range) as [Point, Point];
  const lines: string[] = [];
  for (let y = Math.max(0, first.y); y <= Math.min(last.y, rows.length - 1); y++) {
    const cells = cellsIn(rows[y]!, y, range).filter(({ inColumn }) => inColumn);
    const text = cells.map((cell) => (cell.selected ? cell.text : "")).join("");
    lines.push((continues(cells) ? (lines.pop() ?? "") : "") + text);
  }
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/^\n+|(?<!\n)\n+$/g, "");
}
