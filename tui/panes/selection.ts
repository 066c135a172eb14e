import type { Action } from "../keys.ts";
import { clamp } from "../layout.ts";
import { fit, pad, restyle, type Row } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

/** Returns how many rows an action moves by, if it is a movement. */
export function stepOf(action: Action, page: number): number | undefined {
  const steps: Partial<Record<Action, number>> = {
    up: -1,
    down: 1,
    "page-up": -page,
    "page-down": page,
    first: -Infinity,
    last: Infinity,
  };
  return steps[action];
}

/** Returns the first row to show, of `count`. It is the nearest to `top` that keeps the row `at` visible. */
export function scrolledTo(at: number, top: number, height: number, count: number): number {
  return clamp(Math.max(top, at - height + 1), 0, Math.min(at, count - height));
}

/** Tracks the selected item of a list, and which part of the list is visible. */
export class Selection {
  index = 0;
  /** True once the user has moved the selection from its default. */
  moved = false;
  private top = 0;
  private page = 10;

  act(action: Action, count: number): boolean {
    const step = stepOf(action, this.page);
    if (step !== undefined) this.move(step, count);
    return step !== undefined;
  }

  move(step: number, count: number): void {
    this.index = clamp(this.index + step, 0, count - 1);
    this.moved = true;
  }

  /** Returns the visible indexes, scrolled so that the selected one is among them. */
  window(count: number, height: number): number[] {
    this.page = Math.max(1, height - 1);
    this.index = clamp(this.index, 0, count - 1);
    this.top = scrolledTo(this.index, this.top, height, count);
    return Array.from({ length: clamp(count - this.top, 0, height) }, (_, at) => this.top + at);
  }

  visible<Item>(items: readonly Item[], height: number): { item: Item; selected: boolean }[] {
    return this.window(items.length, height).map((at) => ({ item: items[at]!, selected: at === this.index }));
  }
}

export function selectedRow(row: Row, width: number, selected: boolean, theme: Theme): Row {
  return selected ? restyle(pad(fit(row, width), width), theme.selected) : fit(row, width);
}
