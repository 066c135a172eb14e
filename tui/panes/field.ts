import { oneLine } from "../../core/index.ts";
import { DraftLayout } from "../composer/draft-layout.ts";
import { Editor } from "../composer/editor.ts";
import type { Action } from "../keys.ts";
import { widthOf } from "../text/cells.ts";
import { fit, indent, span } from "../text/rows.ts";
import type { Theme } from "../theme.ts";
import type { Rendered } from "./pane.ts";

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

  /** A longer text scrolls, so that the cursor stays in sight. */
  render(width: number, placeholder: string, theme: Theme, maxRows = 1): Required<Rendered> {
    const start = widthOf(this.label);
    const layout = new DraftLayout(this.editor, width - start, theme);
    const { x, y } = layout.cursor;
    const first = Math.max(0, y - maxRows + 1);
    const text = this.editor.text
      ? layout.rows(first, maxRows)
      : [fit([span(placeholder, theme.muted)], width - start)];
    const rows = indent(text, span(this.label, theme.user), span(" ".repeat(start)));
    return { rows, cursor: { x: start + x, y: y - first } };
  }
}
