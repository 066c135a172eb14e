import type { Action, Scope } from "../keys.ts";
import { search } from "../search.ts";
import { widthOf } from "../text/cells.ts";
import { pad, span, spread } from "../text/rows.ts";
import { Field } from "./field.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";
import { Selection, selectedRow } from "./selection.ts";

export interface Option {
  label: string;
  detail?: string;
  /** Shown at the right edge. */
  key?: string;
  choose(): void;
}

export class Picker implements Pane {
  readonly scopes: Scope[] = ["list", "edit"];
  private readonly query = new Field("› ");
  private selection = new Selection();
  private shown: Option[];

  constructor(
    private readonly ui: Ui,
    private readonly title: string,
    private readonly options: Option[],
    private readonly close: () => void,
    /** Makes an option of what was typed, when nothing matches. */
    private readonly other?: (typed: string) => Option,
  ) {
    this.shown = options;
  }

  render(width: number, height: number): Rendered {
    const { theme } = this.ui.look;
    const query = this.query.render(width, "Type to search", theme);
    const visible = this.selection.visible(this.shown, height - 2);
    const labelWidth = this.shown.reduce(
      (most, { label, detail }) => (detail ? Math.max(most, widthOf(label)) : most),
      0,
    );
    const rows = visible.map(({ item: { label, detail, key }, selected }) => {
      const left = detail
        ? [...pad([span(label)], Math.min(Math.floor(width / 2), labelWidth)), span(`  ${detail}`, theme.muted)]
        : [span(label)];
      return selectedRow(spread(left, key ? [span(key, theme.user)] : [], width), width, selected, theme);
    });
    const count = [span(String(this.shown.length), theme.muted)];
    const list = rows.length > 0 ? rows : [[span("Nothing matches.", theme.muted)]];
    return {
      rows: [titleRow(this.title, count, width, true, theme), ...query.rows, ...list],
      cursor: { ...query.cursor, y: 1 },
    };
  }

  act(action: Action): boolean {
    const option = this.shown[this.selection.index];
    if (action === "open" && option) {
      this.close();
      option.choose();
      return true;
    }
    if (!this.query.act(action)) return this.selection.act(action, this.shown.length);
    this.filter();
    return true;
  }

  type(text: string): void {
    this.query.type(text);
    this.filter();
  }

  scroll(rows: number): void {
    this.selection.move(rows, this.shown.length);
  }

  heightAt(): number {
    return Math.max(1, this.options.length) + 2;
  }

  hints(): Hint[] {
    return [["open", "choose"], { key: "↑↓", does: "move" }, ["back", "close"]];
  }

  private filter(): void {
    this.shown = search(this.options, this.query.value, ({ label, detail = "" }) => [label, detail]);
    if (this.shown.length === 0 && this.other) this.shown = [this.other(this.query.value.trim())];
    this.selection = new Selection();
  }
}
