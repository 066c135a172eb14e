import type { Action, Keymap, Scope } from "../keys.ts";
import type { Look } from "../render/look.ts";
import type { Point } from "../terminal/screen.ts";
import { widthOf } from "../text/cells.ts";
import { fit, gutter, type Row, span, widthOfRow } from "../text/rows.ts";
import type { Column } from "../text/selected.ts";
import { BOLD, replaceLook } from "../text/style.ts";
import type { Theme } from "../theme.ts";

export interface Rendered {
  rows: Row[];
  cursor?: Point;
}

export interface RenderedPane extends Rendered {
  /** In a pane of several columns, returns the one that a selection from this point stays in. */
  columnAt?(point: Point): Column;
}

/** An action's key and what it does here, or a key given as it is shown. */
export type Hint = [action: Action, does: string] | { key: string; does: string };

export interface Pane {
  /** The scopes in which the pane's keys are looked up, before the global one. */
  readonly scopes: Scope[];
  render(width: number, height: number, focused: boolean): RenderedPane;
  /** Returns whether the pane used the action. */
  act(action: Action): boolean;
  /** A pane without this gets each typed character as a key. */
  type?(text: string, pasted: boolean): void;
  /** Gets each key that has no action here. */
  press?(key: string): void;
  click?(point: Point): void;
  scroll(rows: number): void;
  /** Returns how many rows the whole content needs. A popup is no taller. */
  heightAt?(width: number): number;
  /** Called when a popup is closed. */
  dismissed?(): void;
  /** The most useful hints come first, since the last are dropped on a narrow terminal. */
  hints(): Hint[];
}

/** What every pane may ask of the application. */
export interface Ui {
  readonly look: Look;
  readonly keymap: Keymap;
  /** Asks for a frame soon. `prepare` runs just before it, and never before the frame of a key, which must be quick. */
  invalidate(prepare?: () => void): void;
  /** Shows a failure of `work` to the user. */
  attempt(work: Promise<unknown>): void;
  /** Shows text over everything, until it is closed. */
  showText(title: string, text: string): void;
}

/** A rule with the pane's name, and a remark at its right end. */
export function titleRow(title: string, remark: Row, width: number, focused: boolean, theme: Theme): Row {
  const name = fit([span(title, focused ? BOLD : theme.muted)], width - 2);
  const shownRemark = fit(remark, width - widthOfRow(name) - 4);
  const end = shownRemark.length > 0 ? [span(" "), ...shownRemark] : [];
  const length = Math.max(0, width - widthOfRow(name) - widthOfRow(end) - 1);
  const rule = span((focused ? "━" : "─").repeat(length), focused ? theme.user : theme.rule);
  return [...name, span(" "), gutter(rule), ...end];
}

export function ruleRow(remark: string, width: number, theme: Theme): Row {
  const length = Math.max(0, width - widthOf(remark) - 1);
  return [span("─".repeat(length), theme.rule), span(remark, theme.muted), span("─", theme.rule)].map(gutter);
}

export function hintRow(hints: Hint[], width: number, { keymap, look }: Ui): Row {
  const row: Row = [];
  for (const hint of hints) {
    const { key, does } = Array.isArray(hint) ? { key: keymap.label(hint[0]), does: hint[1] } : hint;
    if (key === "" || widthOfRow(row) + widthOf(`${key} ${does}`) > width) continue;
    row.push(span(key), span(` ${does}  `, look.theme.muted));
  }
  return row;
}

/** Dims the rows of a side pane that does not have the focus. */
export function dimUnlessFocused(rows: Row[], focused: boolean, theme: Theme): Row[] {
  if (focused) return rows;
  return rows.map((row) =>
    row.map(({ text, style }) => ({
      text,
      style: replaceLook(style, style === replaceLook(style, theme.muted) ? theme.faint : theme.muted),
    })),
  );
}
