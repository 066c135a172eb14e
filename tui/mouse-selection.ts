// Follows a drag of the mouse over the text of one pane.
import type { Pane, RenderedPane } from "./panes/pane.ts";
import { holds } from "./layout.ts";
import type { Point, Rect } from "./terminal/screen.ts";
import type { Row } from "./text/rows.ts";
import { markSelected, type Range, selectedText } from "./text/selected.ts";
import type { Style } from "./text/style.ts";

/** What a frame drew of a pane. `origin` is where its first row starts, inside any border. */
interface Drawn {
  pane: Pane;
  rect: Rect;
  origin: Point;
  rendered: RenderedPane;
}

const within = ({ origin }: Drawn, { x, y }: Point): Point => ({ x: x - origin.x, y: y - origin.y });

export class MouseSelection {
  /** Says what was copied, until the next key or click. */
  report: string | undefined;
  private readonly drawn = new Map<Pane, Drawn>();
  private drag: { over: Drawn; range: Range; moved: boolean } | undefined;

  startFrame(): void {
    this.drawn.clear();
  }

  /** Returns the rows to draw. They hold still during a drag, so that a streaming reply cannot move away under it. */
  rowsOf(drawn: Drawn, over: Style): Row[] {
    const { drag } = this;
    this.drawn.set(drawn.pane, drawn);
    if (drag?.over.pane !== drawn.pane || !drag.moved) return drawn.rendered.rows;
    return markSelected(drag.over.rendered.rows, drag.range, over);
  }

  /** Returns the point as the pane counts it, if it lies in the pane. */
  press(pane: Pane, point: Point): Point | undefined {
    const over = this.drawn.get(pane);
    if (!over || !holds(over.rect, point)) return undefined;
    const start = within(over, point);
    const column = over.rendered.columnAt?.(start) ?? { from: 0, until: Infinity };
    this.drag = { over, range: { ends: [start, start], column }, moved: false };
    return start;
  }

  move(point: Point): void {
    if (!this.drag) return;
    const { ends } = this.drag.range;
    ends[1] = within(this.drag.over, point);
    this.drag.moved = ends[0].x !== ends[1].x || ends[0].y !== ends[1].y;
  }

  /** Ends the drag, and returns its text. A click has none. */
  release(point: Point): string {
    if (this.drag?.moved) this.move(point);
    const { drag } = this;
    this.clear();
    return drag?.moved ? selectedText(drag.over.rendered.rows, drag.range) : "";
  }

  clear(): void {
    this.drag = undefined;
    this.report = undefined;
  }
}
