import { oneLine } from "../../core/index.ts";
import { DraftLayout } from "../composer/draft-layout.ts";
import { Editor } from "../composer/editor.ts";
import type { Action } from "../keys.ts";
import { widthOf } from "../text/cells.ts";
import { fit, type Row, span } from "../text/rows.ts";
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
}
