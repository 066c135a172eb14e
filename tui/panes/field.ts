import { oneLine } from "../../core/index.ts";
import { DraftLayout } from "../composer/draft-layout.ts";
import { Editor } from "../composer/editor.ts";
import type { Action } from "../keys.ts";
import { widthOf } from "../text/cells.ts";
import { fit, indent, type Row, span } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

/** One line of text to type into: a search, a title or a reason. */
export class Field {
  private readonly editor = new Editor();

  constructor(
    private readonly label: string,
    initial = "",
  ) {
    this.editor.set(initial);
  }

  get value(): string {
    return this.editor.value;
  }

  type(text: string): void {
    this.editor.type(oneLine(text));
  }

  act(action: Action): boolean {
    return this.editor.act(action);
  }

  /** `x` is the cursor's column. */
  render(width: number, placeholder: string, theme: Theme): { row: Row; x: number } {
    const start = widthOf(this.label);
    const layout = new DraftLayout(this.editor, width - start, theme);
    const { x, y } = layout.cursor;
    const text = this.editor.text ? layout.rows(y, 1)[0]! : fit([span(placeholder, theme.muted)], width - start);
    return { row: [span(this.label, theme.user), ...text], x: start + x };
  }

  /** For a narrow pane: it takes up to `most` rows. */
  renderWrapped(width: number, most: number, placeholder: string, theme: Theme): { rows: Row[]; x: number; y: number } {
    const { row, x } = this.render(width, placeholder, theme);
    if (!this.editor.text) return { rows: [row], x, y: 0 };
    const start = widthOf(this.label);
    const layout = new DraftLayout(this.editor, width - start, theme);
    const first = Math.max(0, layout.cursor.y - most + 1);
    const rows = indent(layout.rows(first, most), span(this.label, theme.user), span(" ".repeat(start)));
    return { rows, x, y: layout.cursor.y - first };
  }
}
