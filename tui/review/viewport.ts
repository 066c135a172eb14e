// Scrolls through entries of any height with a cursor, and measures only those that are near the screen.
import { clamp } from "../layout.ts";

/** A row of an entry. */
export interface Place {
  index: number;
  row: number;
}

export interface Scrolled {
  count(): number;
  heightOf(index: number): number;
  takesCursor(index: number): boolean;
}

export class Viewport {
  cursor = 0;
  private room = 20;
  private top: Place = { index: 0, row: 0 };

  constructor(private readonly list: Scrolled) {}

  get height(): number {
    return this.room;
  }

  set height(rows: number) {
    const hasShrunk = rows < this.room;
    this.room = rows;
    if (hasShrunk) this.reveal();
  }

  /** How many entries lie between the top and the cursor. */
  get lead(): number {
    return this.cursor - this.top.index;
  }

  visible(): Place[] {
    this.top = this.moved(this.top, 0);
    const rows = this.rowsFrom(this.top);
    if (rows.length === this.height) return rows;
    this.top = this.moved(this.top, rows.length - this.height);
    return this.rowsFrom(this.top);
  }

  /** Puts the cursor on an entry, or on the nearest that takes it, with up to `lead` entries above it. */
  jump(index: number, lead: number): void {
    const at = clamp(index, 0, this.list.count() - 1);
    this.cursor = this.stopFrom(at, 1) ?? this.stopFrom(at, -1) ?? 0;
    this.top = { index: clamp(this.cursor - lead, 0, this.cursor), row: 0 };
    this.reveal();
  }

  /** It scrolls instead while there is more to read before the next entry, as of a line that is taller than the screen. */
  step(direction: 1 | -1): void {
    const next = this.stopFrom(this.cursor + direction, direction);
    const rows = this.visible();
    const edge = direction > 0 ? rows.at(-1) : rows[0];
    const isCut = edge?.index === this.cursor && this.moved(edge, direction).index === this.cursor;
    if (next === undefined || (isCut && this.list.heightOf(this.cursor) > this.height)) return this.scroll(direction);
    this.cursor = next;
    this.reveal();
  }

  /** The cursor is taken along when it would leave the screen. */
  scroll(rows: number): void {
    this.top = this.moved(this.top, rows);
    const stops = this.visible().filter(({ index }) => this.list.takesCursor(index));
    if (stops.length > 0) this.cursor = clamp(this.cursor, stops[0]!.index, stops.at(-1)!.index);
  }

  private reveal(): void {
    const { cursor } = this;
    if (cursor >= this.list.count()) return;
    const isAbove = cursor < this.top.index || (cursor === this.top.index && this.top.row > 0);
    if (isAbove) return void (this.top = { index: cursor, row: 0 });
    const lowest = this.moved(
      { index: cursor, row: Math.min(this.list.heightOf(cursor), this.height) - 1 },
      1 - this.height,
    );
    if ((lowest.index - this.top.index || lowest.row - this.top.row) > 0) this.top = lowest;
  }

  private stopFrom(index: number, direction: number): number | undefined {
    for (let at = index; at >= 0 && at < this.list.count(); at += direction) if (this.list.takesCursor(at)) return at;
    return undefined;
  }

  private rowsFrom({ index, row }: Place): Place[] {
    const rows: Place[] = [];
    for (; index < this.list.count() && rows.length < this.height; index++, row = 0) {
      for (; row < this.list.heightOf(index) && rows.length < this.height; row++) rows.push({ index, row });
    }
    return rows;
  }

  private moved(from: Place, rows: number): Place {
    const { list } = this;
    if (list.count() === 0) return { index: 0, row: 0 };
    let { index, row } = { index: Math.min(from.index, list.count() - 1), row: from.row + rows };
    while (row < 0 && index > 0) row += list.heightOf(--index);
    while (row >= list.heightOf(index) && index < list.count() - 1) row -= list.heightOf(index++);
    return { index, row: clamp(row, 0, list.heightOf(index) - 1) };
  }
}
