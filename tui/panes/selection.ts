import type { Action } from "../keys.ts";
import { clamp } from "../layout.ts";
import { fit, pad, restyle, type Row } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

/** How many rows an action moves by, if it is one of moving. */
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

/** The first of `count` rows to show, as near to `top` as keeps the row `at` in sight. */
export function scrolledTo(at: number, top: number, height: number, count: number): number {
  return clamp(Math.max(top, at - height + 1), 0, Math.min(at, count - height));
}

/** A place in a list, and the part of the list that is in sight. */
export class Selection {
  index = 0;
  /** The user has chosen the place, so it is more than a default. */
  moved = false;
  private top = 0;
  private page = 10;

  /** Says whether the action is one of moving. */
  act(action: Action, count: number): boolean {
    const step = stepOf(action, this.page);
    if (step !== undefined) this.move(step, count);
    return step !== undefined;
  }

  move(step: number, count: number): void {
    this.index = clamp(this.index + step, 0, count - 1);
    this.moved = true;
  }

  /** The indexes in sight, scrolled so that the selected one is among them. */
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
