// blessed keeps the screen, its boxes, their borders and the cell buffer. Text is painted and drawn here, by grapheme.
import { PassThrough } from "node:stream";
import type { Widgets } from "blessed";
import neoBlessed from "neo-blessed";
import { graphemesOf, isNarrow, widthOfGrapheme } from "../text/cells.ts";
import type { Row } from "../text/rows.ts";
import { escapeFor, PLAIN, type Style } from "../text/style.ts";
import { useBundledTerminfo } from "./terminfo.ts";

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

/** Later panels cover earlier ones. With a `frame`, the rows go inside a border of that style. */
export interface Panel {
  rect: Rect;
  rows: Row[];
  frame?: Style;
}

type Cell = [style: Style, text: string];

/** The parts of blessed's screen that its types leave out. */
interface Internals {
  lines: Cell[][];
  program: { cols: number; rows: number; flush(): void };
  draw(): void;
  alloc(): void;
  enter(): void;
  leave(): void;
}

/** The second cell of a wide glyph. */
const CONTINUATION = "";

const toColumn = (x: number): string => `\x1b[${x + 1}G`;

function paint(line: Cell[], row: Row, from: number, until: number): void {
  let x = from;
  for (const { text, style } of row) {
    for (const grapheme of graphemesOf(text)) {
      const width = widthOfGrapheme(grapheme);
      if (x + width > until) return;
      // Cells are changed in place, since new ones would be most of a frame's garbage.
      for (let part = 0; part < width; part++) {
        const cell = line[x + part]!;
        cell[0] = style;
        cell[1] = part === 0 ? grapheme : CONTINUATION;
      }
      x += width;
    }
  }
}

const SHORTEST_GAP = 12;

function blanksAfter(line: Cell[], x: number): number {
  let end = x + 1;
  while (line[end]?.[1] === " " && line[end]![0] === PLAIN) end++;
  return end - x - 1;
}

/** Terminals disagree on the width of many glyphs, so the column is set again after each. `line` begins at `left`. */
function encode(line: Cell[], left: number): string {
  let output = "";
  let current = PLAIN;
  for (let x = 0; x < line.length; x++) {
    const [style, text] = line[x]!;
    if (style !== current) output += escapeFor((current = style));
    if (text.length === 1 && (text <= "~" || isNarrow(text))) {
      output += text;
      // Writing blocks until the terminal has read, so the inside of a long gap is erased and skipped.
      const gap = text === " " && style === PLAIN ? blanksAfter(line, x) - 1 : 0;
      if (gap < SHORTEST_GAP) continue;
      output += `\x1b[${gap}X\x1b[${gap}C`;
      x += gap;
      continue;
    }
    const width = text === CONTINUATION ? 0 : widthOfGrapheme(text);
    // A popup's edge may have cut a wide glyph in two.
    const isWhole = width === 1 || (width === 2 && line[x + 1]?.[1] === CONTINUATION);
    output += isWhole ? `\x1b[${width}X${text}${toColumn(left + x + width)}` : " ";
    if (isWhole) x += width - 1;
  }
  return `${output}\x1b[m`;
}

/**
 * Encodes a line in pieces that end at the `edges` of panels, so that a pane which scrolls does not redraw its neighbours.
 * A terminal may draw an unusual glyph too wide, so no piece ends in one.
 */
function piecesOf(line: Cell[], y: number, edges: number[]): string[] {
  const isPlain = ([, text]: Cell): boolean => text.length === 1 && isNarrow(text);
  const starts = edges.filter((x) => x === 0 || (x < line.length && isPlain(line[x - 1]!)));
  return starts.map((x, at) => `\x1b[${y + 1};${x + 1}H${encode(line.slice(x, starts[at + 1]), x)}`);
}

const isSameRow = (a: Row = [], b: Row = []): boolean =>
  a.length === b.length && a.every(({ text, style }, at) => text === b[at]!.text && style === b[at]!.style);

/** The lines of the screen that differ between two frames, or undefined if a panel has come, gone or moved. */
function changedLines(before: Panel[], after: Panel[]): Set<number> | undefined {
  const placesOf = (panels: Panel[]): string => JSON.stringify(panels.map(({ rect, frame }) => [rect, frame]));
  if (placesOf(before) !== placesOf(after)) return undefined;
  const changed = new Set<number>();
  for (const [index, { rect, rows, frame }] of after.entries()) {
    const top = rect.y + (frame === undefined ? 0 : 1);
    for (let at = 0; at < rect.height; at++) if (!isSameRow(rows[at], before[index]!.rows[at])) changed.add(top + at);
  }
  return changed;
}

export class Screen {
  private readonly screen: Widgets.Screen;
  private readonly internals: Internals;
  private readonly boxes: Widgets.BoxElement[] = [];
  private panels: Panel[] = [];
  private cursor: Point | undefined;
  /** Only these lines are painted and drawn in this frame. Undefined means all. */
  private changed: Set<number> | undefined;
  private drawn: string[][] = [];
  private drawnCursor = "";

  constructor(
    private readonly output: NodeJS.WriteStream,
    private readonly blessed = neoBlessed,
  ) {
    const terminal = useBundledTerminfo(blessed);
    const options = { input: new PassThrough(), output, terminal, forceUnicode: true, extended: false, buffer: true };
    const program = blessed.program(options);
    program.output.removeAllListeners("resize");
    this.screen = blessed.screen({ program, forceUnicode: true });
    this.internals = this.screen as unknown as Internals;
    this.internals.draw = () => this.draw();
    this.internals.program.flush();
  }

  get width(): number {
    return this.internals.program.cols;
  }

  get height(): number {
    return this.internals.program.rows;
  }

  /** Reads the terminal's size again, and forgets what was drawn. */
  reset(): void {
    const { program } = this.internals;
    program.cols = this.output.columns || 80;
    program.rows = this.output.rows || 24;
    this.internals.enter();
    this.internals.alloc();
    program.flush();
    // blessed sets a scrolling region, which would outlive a resize.
    this.output.write("\x1b[r");
    this.drawn = [];
    this.panels = [];
    this.drawnCursor = "";
  }

  leave(): void {
    this.internals.leave();
  }

  /** The panels must cover the screen. Without a `cursor`, it is hidden. */
  show(panels: Panel[], cursor: Point | undefined): void {
    const before = this.panels;
    this.panels = panels.filter(({ rect }) => rect.width > 0 && rect.height > 0);
    this.changed = changedLines(before, this.panels);
    this.cursor = cursor;
    for (let at = this.boxes.length; at < this.panels.length; at++) {
      const box = this.blessed.box({ parent: this.screen, tags: false, style: { border: {} } });
      box.on("render", () => this.paintPanel(this.panels[at]!));
      this.boxes.push(box);
    }
    for (const [at, box] of this.boxes.entries()) {
      const panel = this.panels[at];
      box.hidden = !panel;
      if (!panel) continue;
      const { x: left, y: top, width, height } = panel.rect;
      Object.assign(box.position, { left, top, width, height });
      const sides = { type: "line", left: true, top: true, right: true, bottom: true };
      Object.assign(box, { border: panel.frame === undefined ? undefined : sides });
    }
    this.screen.render();
  }

  private paintPanel({ rect, rows, frame }: Panel): void {
    const { x, y, width, height } = rect;
    const inset = frame === undefined ? 0 : 1;
    for (const [at, line] of this.internals.lines.slice(y, y + height).entries()) {
      if (this.changed?.has(y + at) === false) continue;
      if (frame !== undefined) for (const cell of line.slice(x, x + width)) if (cell[1] !== " ") cell[0] = frame;
      const row = at < height - inset ? rows[at - inset] : undefined;
      if (row) paint(line, row, x + inset, Math.min(line.length, x + width - inset));
    }
  }

  /** This replaces blessed's own drawing, which loses its column at a wide glyph and has no italic or dim. */
  private draw(): void {
    let changes = "";
    const edges = [...new Set([0, ...this.panels.map(({ rect }) => rect.x)])].sort((a, b) => a - b);
    for (const [y, line] of this.internals.lines.entries()) {
      if (this.changed?.has(y) === false) continue;
      const pieces = piecesOf(line, y, edges);
      for (const piece of pieces) if (!this.drawn[y]?.includes(piece)) changes += piece;
      this.drawn[y] = pieces;
    }
    const cursor = this.cursor ? `\x1b[${this.cursor.y + 1};${this.cursor.x + 1}H\x1b[?25h` : "";
    if (changes || cursor !== this.drawnCursor) this.output.write(`\x1b[?2026h\x1b[?25l${changes}${cursor}\x1b[?2026l`);
    this.drawnCursor = cursor;
  }
}
