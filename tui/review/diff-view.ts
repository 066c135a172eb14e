// Shows a diff for review: its files in a list, its lines in one column or two, and a cursor.
import { type Detail, type PaneTarget, plural } from "../../core/index.ts";
import type { Action, Scope } from "../keys.ts";
import { clamp } from "../layout.ts";
import { type Hint, type Pane, type RenderedPane, titleRow, type Ui } from "../panes/pane.ts";
import { scrolledTo, selectedRow } from "../panes/selection.ts";
import { countsRow, DiffPainter, titleOfFile } from "../render/diff-painter.ts";
import { type CodeLine, type DiffFile, type DiffPart, nameOf, parseDiff, SIGNS } from "../render/parse-diff.ts";
import type { Point } from "../terminal/screen.ts";
import { widthOf } from "../text/cells.ts";
import { continued, fit, gutter, pad, restyle, type Row, span, spread, widthOfRow, wrap } from "../text/rows.ts";
import type { Column } from "../text/selected.ts";
import { type Entry, entriesOf, indexLike, isChange, isTitle, lineOf, takesCursor } from "./entries.ts";
import { type Place, Viewport } from "./viewport.ts";

/** The least widths for a list of files beside the diff, and for the diff in two columns. */
const LIST_BESIDE_FROM = 110;
const SPLIT_FROM = 150;
const LONGEST_LINE = 5000;
const CONTEXT_ABOVE = 4;
/** A frame spends this long on colours and marks, and leaves the rest to the next one, so that no key waits for them. */
const COLOURING_MS = 3;

export class DiffView implements Pane {
  readonly scopes: Scope[] = ["diff", "list"];
  private parts: DiffPart[] = [];
  private files: DiffFile[] = [];
  private entries: Entry[] = [];
  private painter!: DiffPainter;
  private readonly rows = new Map<Entry, Row[]>();
  private readonly uncoloured = new Set<Entry>();
  private colourUntil = 0;
  private readonly viewport = new Viewport({
    count: () => this.entries.length,
    heightOf: (index) => this.rowsOf(this.entries[index]!).length,
    takesCursor: (index) => takesCursor(this.entries[index]!),
  });
  private shape = { split: false, listed: false };
  /** The user's choice, in place of what the width suggests. */
  private wantsSplit: boolean | undefined;
  /** The widths of the list with its divider, and of the lines after the cursor's column. */
  private widths = { list: 0, lines: 80 };
  private firstListed = 0;
  private shown: Place[] = [];

  constructor(
    private readonly ui: Ui,
    readonly title: string,
    detail: Detail,
  ) {
    this.renew(detail);
  }

  /** Replaces the diff, and keeps the cursor on its line. */
  renew({ text }: Detail): void {
    this.parts = parseDiff(text.toWellFormed());
    this.files = this.parts.filter((part) => part.kind === "file");
    this.painter = new DiffPainter(this.parts, this.ui.look, LONGEST_LINE);
    // The first frame makes the entries, since they depend on its width.
    if (this.shown.length > 0) this.makeEntries();
  }

  /** What the cursor is on. On a file's title, that is its first hunk. */
  target(): PaneTarget {
    const { cursor } = this.viewport;
    const entry = this.entries[cursor];
    const line = lineOf(entry);
    const hunk = (line ?? (entry && isTitle(entry) ? lineOf(this.entries[cursor + 1]) : undefined))?.hunk;
    return {
      file: entry?.file && nameOf(entry.file),
      line: line && { kind: line.kind, number: line.number, text: line.text },
      hunk: hunk?.header && [hunk.header, ...hunk.lines.map(({ kind, text }) => SIGNS[kind] + text)].join("\n"),
    };
  }

  render(width: number, height: number, focused: boolean): RenderedPane {
    this.fitTo(width);
    this.viewport.height = Math.max(1, height - 1);
    for (const entry of this.uncoloured) this.rows.delete(entry);
    this.uncoloured.clear();
    this.colourUntil = performance.now() + COLOURING_MS;
    this.shown = this.viewport.visible();
    if (this.uncoloured.size > 0) this.ui.invalidate();
    const list = this.listRows(height - 1);
    const rows = Array.from({ length: height - 1 }, (_, y): Row => {
      const place = this.shown[y];
      const line = place
        ? [this.markOf(place.index, focused), ...this.rowsOf(this.entries[place.index]!)[place.row]!]
        : [];
      return [...(list[y] ?? []), ...line];
    });
    const title = titleRow(this.title, this.position(), width, focused, this.ui.look.theme);
    return { rows: [title, ...rows], columnAt: (point) => this.columnAt(point) };
  }

  act(action: Action): boolean {
    const { viewport, entries } = this;
    const entry = entries[viewport.cursor];
    const page = Math.max(1, viewport.height - 1);
    const moves: Partial<Record<Action, () => void>> = {
      up: () => viewport.step(-1),
      down: () => viewport.step(1),
      "page-up": () => viewport.scroll(-page),
      "page-down": () => viewport.scroll(page),
      first: () => viewport.jump(0, Infinity),
      last: () => viewport.jump(Infinity, 0),
      open: () => entry?.type === "listed" && this.goTo(entry.file),
      "next-hunk": () => this.goToHunk(1),
      "previous-hunk": () => this.goToHunk(-1),
      "next-file": () => this.goTo(this.files[entry?.type === "listed" ? this.fileIndex : this.fileIndex + 1]),
      "previous-file": () => this.goTo(this.files[Math.max(0, this.fileIndex - 1)]),
      "diff-columns": () => (this.wantsSplit = !this.shape.split),
    };
    moves[action]?.();
    return action in moves;
  }

  click({ x, y }: Point): void {
    if (y < 1) return;
    if (x < this.widths.list) return this.goTo(this.files[this.firstListed + y - 1]);
    const index = this.shown[y - 1]?.index ?? -1;
    const entry = this.entries[index];
    if (entry && takesCursor(entry)) this.viewport.cursor = index;
  }

  scroll(rows: number): void {
    this.viewport.scroll(rows);
  }

  hints(): Hint[] {
    const files: Hint[] = this.files.length > 1 ? [["next-file", "next file"]] : [];
    return [["next-hunk", "next hunk"], ...files, ["diff-columns", this.shape.split ? "one column" : "two columns"]];
  }

  private get fileIndex(): number {
    return this.files.indexOf(this.entries[this.viewport.cursor]?.file as DiffFile);
  }

  private fitTo(width: number): void {
    const { look } = this.ui;
    const isBeside = width >= LIST_BESIDE_FROM && this.files.length > 0;
    const list = isBeside ? clamp(Math.round(width / 5), 28, 38) : 0;
    const lines = width - list - 1;
    if (lines !== this.widths.lines || look !== this.painter.look) this.rows.clear();
    if (look !== this.painter.look) this.painter = new DiffPainter(this.parts, look, LONGEST_LINE);
    this.widths = { list, lines };
    const shape = {
      split: lines >= 40 && (this.wantsSplit ?? lines >= SPLIT_FROM),
      listed: !isBeside && this.files.length > 1,
    };
    if (this.shown.length > 0 && shape.split === this.shape.split && shape.listed === this.shape.listed) return;
    this.shape = shape;
    this.makeEntries();
  }

  private makeEntries(): void {
    const { cursor, lead } = this.viewport;
    const old = this.entries[cursor];
    this.entries = entriesOf(this.parts, this.shape);
    this.rows.clear();
    const like = old ? indexLike(this.entries, old) : -1;
    this.viewport.jump(like < 0 ? cursor : like, old ? lead : Infinity);
  }

  private goTo(file: DiffFile | undefined): void {
    if (file)
      this.viewport.jump(
        this.entries.findIndex((entry) => isTitle(entry) && entry.file === file),
        0,
      );
  }

  private goToHunk(direction: 1 | -1): void {
    const { entries, viewport } = this;
    const hunkAt = (index: number): unknown => lineOf(entries[index])?.hunk;
    const current = hunkAt(viewport.cursor);
    let at = viewport.cursor;
    while (entries[at] && (!isChange(entries[at]!) || hunkAt(at) === current)) at += direction;
    if (!entries[at]) return;
    const hunk = hunkAt(at);
    viewport.jump(
      entries.findIndex((entry) => isChange(entry) && lineOf(entry)!.hunk === hunk),
      CONTEXT_ABOVE,
    );
  }

  /** Names the cursor's file, whose title may have scrolled away. */
  private position(): Row {
    const { theme } = this.ui.look;
    const { files, fileIndex } = this;
    const sum = (side: "added" | "removed"): number => files.reduce((total, file) => total + file[side], 0);
    const name = files[fileIndex] ? `${nameOf(files[fileIndex])} · ${fileIndex + 1} of ` : "";
    const counts = countsRow({ added: sum("added"), removed: sum("removed") }, theme);
    return files.length > 0 ? [span(`${name}${plural(files.length, "file")} `, theme.muted), ...counts] : [];
  }

  /** A bar marks the cursor, and a thinner one the rest of its hunk. */
  private markOf(index: number, focused: boolean): Row[number] {
    const { theme } = this.ui.look;
    const { cursor } = this.viewport;
    const hunk = lineOf(this.entries[index])?.hunk;
    const inHunk = hunk !== undefined && hunk === lineOf(this.entries[cursor])?.hunk;
    const isCursor = index === cursor && takesCursor(this.entries[index]!);
    return gutter(focused && (isCursor || inHunk) ? span(isCursor ? "█" : "│", theme.user) : span(" "));
  }

  private listRows(height: number): Row[] {
    const { theme } = this.ui.look;
    const { files, fileIndex } = this;
    const width = this.widths.list - 2;
    if (width <= 0) return [];
    this.firstListed = scrolledTo(Math.max(0, fileIndex), this.firstListed, height, files.length);
    return Array.from({ length: height }, (_, y) => {
      const at = this.firstListed + y;
      const row = files[at] ? this.listedRow(files[at], width) : [];
      return [...pad(selectedRow(row, width, at === fileIndex, theme), width), gutter(span("  "))];
    });
  }

  /** A long path loses its start, since its end tells the files apart. */
  private listedRow(file: DiffFile, width: number): Row {
    const { theme } = this.ui.look;
    const counts = countsRow(file, theme);
    const letter = !file.before
      ? span("A ", theme.added)
      : !file.after
        ? span("D ", theme.removed)
        : span(file.before === file.after ? "M " : "R ", theme.muted);
    const room = width - widthOfRow(counts) - 3;
    const folders = span(nameOf(file)).text.split("/");
    const name = folders.pop()!;
    let folder = folders.map((each) => `${each}/`).join("");
    while (widthOf(folder + name) > room && folders.shift() !== undefined) folder = ["…", ...folders, ""].join("/");
    return spread([gutter(letter), span(folder, theme.muted), span(name)], counts, width);
  }

  private rowsOf(entry: Entry): Row[] {
    if (!this.rows.has(entry)) {
      this.painter.colours = this.painter.marks = performance.now() < this.colourUntil;
      if (!this.painter.colours) this.uncoloured.add(entry);
      this.rows.set(entry, this.draw(entry));
    }
    return this.rows.get(entry)!;
  }

  private draw(entry: Entry): Row[] {
    const { theme } = this.ui.look;
    const width = this.widths.lines;
    if (entry.type === "gap") return [[]];
    if (entry.type === "listed") return [[gutter(span(" ")), ...this.listedRow(entry.file, Math.min(width - 1, 70))]];
    if (entry.type === "pair") return this.pairRows(entry.old, entry.new);
    if (entry.part.kind !== "file") return this.painter.rowsOf(entry.part, width);
    const title = [...titleOfFile(entry.part, theme), span("  "), ...countsRow(entry.part, theme)];
    return wrap(title, width - 1, "anywhere").map((row) =>
      restyle(pad([gutter(span(" ")), ...row], width), theme.band),
    );
  }

  private get half(): number {
    return Math.floor((this.widths.lines - 1) / 2);
  }

  private pairRows(old: CodeLine | undefined, now: CodeLine | undefined): Row[] {
    const { half, painter } = this;
    const left = old ? painter.lineRows(old, half, old.oldNumber) : [];
    const right = now ? painter.lineRows(now, half, now.number) : [];
    // A side with no line here adds no line to a selection.
    const blank = continued([gutter(span(" ".repeat(half)))]);
    return Array.from({ length: Math.max(left.length, right.length) }, (_, y) => [
      ...fit(left[y] ?? blank, half),
      gutter(span(" ")),
      ...(right[y] ?? blank),
    ]);
  }

  private columnAt({ x, y }: Point): Column {
    const { list } = this.widths;
    const middle = list + 1 + this.half;
    if (x < list) return { from: 0, until: list };
    if (this.entries[this.shown[y - 1]?.index ?? -1]?.type !== "pair") return { from: list, until: Infinity };
    return x < middle ? { from: list, until: middle } : { from: middle, until: Infinity };
  }
}
