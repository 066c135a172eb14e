// Works out where each grapheme of a draft falls on the screen.
import { kilobytes, lineCount } from "../../plugins/lib/format.ts";
import { plural } from "../../core/index.ts";
import type { Point } from "../terminal/screen.ts";
import { graphemesOf, rowStarts, widthOf } from "../text/cells.ts";
import { continued, joinSpans, type Row, type Span, span } from "../text/rows.ts";
import type { Theme } from "../theme.ts";
import type { Editor } from "./editor.ts";

interface Cell extends Span {
  width: number;
  /** Its index in the editor's text. */
  at: number;
}

function labelOfPaste(text: string): string {
  const lines = lineCount(text);
  return `[pasted ${lines > 1 ? plural(lines, "line") : kilobytes(text.length)}]`;
}

export class DraftLayout {
  /** Every line ends in a blank cell, where the cursor can stand. */
  private readonly cells: Cell[][] = [];

  constructor(
    private readonly editor: Editor,
    width: number,
    theme: Theme,
  ) {
    let at = 0;
    for (const line of editor.text.split("\n")) {
      const cells = [...graphemesOf(line), " "].map((grapheme) => {
        const pasted = editor.folded(grapheme);
        const shown = pasted === undefined ? span(grapheme) : span(labelOfPaste(pasted), theme.code);
        const cell = { ...shown, width: widthOf(shown.text), at };
        at += grapheme.length;
        return cell;
      });
      // One column is kept for the space that may hang at a row's end.
      const starts = rowStarts(cells, Math.max(2, width - 1), true);
      for (const [row, start] of starts.entries()) this.cells.push(cells.slice(start, starts[row + 1]));
    }
  }

  get height(): number {
    return this.cells.length;
  }

  get cursor(): Point {
    const y = this.cells.findLastIndex((row) => row[0]!.at <= this.editor.cursor);
    const before = this.cells[y]!.filter(({ at }) => at < this.editor.cursor);
    return { x: before.reduce((sum, { width }) => sum + width, 0), y };
  }

  rows(from: number, count: number): Row[] {
    const startsLine = ([first]: Cell[]): boolean => (this.editor.text[first!.at - 1] ?? "\n") === "\n";
    return this.cells
      .slice(from, from + count)
      .map((row) => (startsLine(row) ? joinSpans(row) : continued(joinSpans(row))));
  }

  /** Returns the index in the text nearest to a point, or undefined above the first row or below the last. */
  indexAt({ x, y }: Point): number | undefined {
    const row = this.cells[y];
    let used = 0;
    return row && (row.find(({ width }) => (used += width) > x) ?? row.at(-1)!).at;
  }
}
