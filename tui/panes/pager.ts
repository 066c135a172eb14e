import { type Detail, formatCount } from "../../core/index.ts";
import type { Action, Scope } from "../keys.ts";
import { clamp } from "../layout.ts";
import type { Look } from "../render/look.ts";
import { linesOf, type Row, span, wrapIndented } from "../text/rows.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";
import { stepOf } from "./selection.ts";

const MAX_CHARACTERS = 1_000_000;

/** A text to scroll through: a report, a whole message, or a plugin's pane. */
export class Pager implements Pane {
  readonly scopes: Scope[] = ["list"];
  private top = 0;
  private page = 10;
  private layout: { width: number; look: Look; rows: Row[] } | undefined;

  constructor(
    private readonly ui: Ui,
    readonly title: string,
    private detail: Detail,
  ) {}

  /** Replaces the text, and keeps the scroll position. */
  renew(detail: Detail): void {
    this.detail = detail;
    this.layout = undefined;
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const rows = this.rowsAt(width);
    const room = Math.max(0, height - 1);
    this.page = Math.max(1, room - 1);
    this.top = clamp(this.top, 0, rows.length - room);
    const { theme } = this.ui.look;
    const position = `${formatCount(this.top + 1)}–${formatCount(this.top + room)} of ${formatCount(rows.length)}`;
    const title = titleRow(this.title, rows.length > room ? [span(position, theme.muted)] : [], width, focused, theme);
    return { rows: [title, ...rows.slice(this.top, this.top + room)] };
  }

  act(action: Action): boolean {
    const step = stepOf(action, this.page);
    this.scroll(step ?? 0);
    return step !== undefined;
  }

  scroll(rows: number): void {
    this.top = clamp(this.top + rows, 0, this.layout?.rows.length ?? 0);
  }

  heightAt(width: number): number {
    return this.rowsAt(width).length + 1;
  }

  hints(): Hint[] {
    return [["back", "close"], { key: "↑↓", does: "scroll" }, ["page-down", "next page"], ["last", "end"]];
  }

  private rowsAt(width: number): Row[] {
    const { look } = this.ui;
    if (this.layout?.width === width && this.layout.look === look) return this.layout.rows;
    const { text } = this.detail;
    const shown = text.slice(0, MAX_CHARACTERS).toWellFormed().trimEnd();
    const rows = linesOf([span(shown)]).flatMap((line) => wrapIndented(line, width));
    if (text.length > MAX_CHARACTERS)
      rows.push([span(`… ${formatCount(text.length - MAX_CHARACTERS)} more characters`, look.theme.muted)]);
    this.layout = { width, look, rows };
    return rows;
  }
}
