import {
  formatCount,
  type Line,
  type Message,
  nameOf,
  readMark,
  sourceOf,
  type Status,
  type Unsummarized,
} from "../../core/index.ts";
import type { Feed } from "../chat/feed.ts";
import type { Action, Scope } from "../keys.ts";
import { excerpt, kilobytes, localTime, plural } from "../reports.ts";
import { fit, highlight, type Row, span, wrap } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { type Hit, MemorySearch, patternOf } from "./memory-search.ts";
import { type Hint, type Pane, quiet, type Rendered, titleRow, type Ui } from "./pane.ts";
import { Selection, selectedRow } from "./selection.ts";

const HEADER_ROWS = 3;
const PREVIEW_CHARACTERS = 1500;
/** In a narrower pane, the mark of imported history would fill most of a row. */
const MARK_COLUMNS = 80;

/** What a line was opened into. */
type Opened = (Line | Unsummarized)[] | Message;

interface Node {
  id: number;
  n: number;
  depth: number;
  text: string;
  /** Set on the row that shows an opened leaf's message. */
  message?: Message;
}

const keyOf = (node: Node): string => `${nameOf(node)}${node.message ? " message" : ""}`;

function withShortMark(text: string): string {
  const { era, body } = readMark(text);
  return era === "history" ? `↓ ${body.replace(/^• /, "")}` : body;
}

function gaugeRow({ viewBytes, viewLimit }: Status, width: number, theme: Theme): Row {
  const size = ` ${kilobytes(viewBytes).replace(" KB", "")}/${kilobytes(viewLimit)}`;
  const length = Math.max(0, width - size.length);
  const filled = Math.min(length, Math.round((length * viewBytes) / viewLimit));
  return [
    span("■".repeat(filled), theme.agent),
    span("·".repeat(length - filled), theme.rule),
    span(size, theme.muted),
  ];
}

function summariesRow({ summaries, unsummarized }: Status, theme: Theme): Row {
  const behind = `${formatCount(unsummarized)} to go`;
  if (summaries.failure) return [span(`✗ failing, ${behind}: ${summaries.failure}`, theme.bad)];
  if (unsummarized > 0) return [span("● ", theme.user), span(`summarising, ${behind}`, theme.muted)];
  if (summaries.running > 0) return [span("● ", theme.user), span("merging lines", theme.muted)];
  return [span("✓ ", theme.good), span("up to date", theme.muted)];
}

/** The view as the model gets it. Each line opens into its halves, down to the message. */
export class MemoryPane implements Pane {
  private lines: Line[] = [];
  private nodes: Node[] = [];
  private readonly opened = new Map<string, Opened>();
  private readonly selection = new Selection();
  private loadedFor = "";
  private following = true;
  private search: MemorySearch | undefined;
  private searching = false;
  /** The hit that was opened last. Its message shows the place that matched. */
  private revealed: Hit | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly feed: Feed,
    private readonly jumpTo: (id: number) => void,
  ) {}

  get scopes(): Scope[] {
    return [this.searching ? "edit" : "memory", "list"];
  }

  /** In the tree, letters are keys. */
  get type(): Pane["type"] {
    return this.searching ? (text) => this.search!.type(text) : undefined;
  }

  render(width: number, height: number, focused: boolean): Rendered {
    if (this.searching) return this.search!.render(width, height, focused);
    const { status } = this.feed;
    const { theme } = this.ui.look;
    const version = `${status.viewLines} ${status.viewBytes}`;
    if (version !== this.loadedFor) this.ui.attempt(this.load());
    this.loadedFor = version;

    const count = [span(plural(status.viewLines, "line"), theme.muted)];
    const header = [
      titleRow("Memory", count, width, focused, theme),
      gaugeRow(status, width, theme),
      fit(summariesRow(status, theme), width),
    ];
    if (this.nodes.length === 0) {
      return {
        rows: [
          ...header,
          [],
          ...wrap([span("What the model remembers will gather here, a line at a time.", theme.muted)], width),
        ],
      };
    }

    const room = Math.max(1, height - HEADER_ROWS);
    const selected = this.nodes[Math.min(this.selection.index, this.nodes.length - 1)]!;
    const selectedRows = this.rowsOf(selected, width, focused ? Math.ceil(room / 2) : 1);
    const rows = this.selection
      .visible(this.nodes, room - selectedRows.length + 1)
      .flatMap(({ item }) =>
        item === selected
          ? selectedRows.map((row) => selectedRow(row, width, focused, theme))
          : this.rowsOf(item, width, 1),
      );
    return { rows: [...header, ...quiet(rows, focused, theme)] };
  }

  act(action: Action): boolean {
    if (action === "recall" || (this.searching && action === "back")) return this.toggleSearch();
    if (this.searching) return this.search!.act(action);
    const node = this.nodes[this.selection.index];
    if (!node) return false;
    if (action === "unfold" || action === "open") this.ui.attempt(this.open(node));
    else if (action === "fold") this.close(node);
    else if (action === "jump") this.jumpTo(node.id);
    else if (!this.selection.act(action, this.nodes.length)) return false;
    this.noteWhetherFollowing();
    return true;
  }

  scroll(rows: number): void {
    if (this.searching) return this.search!.scroll(rows);
    this.selection.move(rows, this.nodes.length);
    this.noteWhetherFollowing();
  }

  hints(): Hint[] {
    if (this.searching) return this.search!.hints();
    const open = this.nodes[this.selection.index]?.message ? "read it whole" : "open";
    return [
      { key: "↑↓", does: "move" },
      ["unfold", open],
      ["fold", "close"],
      ["recall", "search"],
      ["jump", "show in chat"],
      ["back", "chat"],
      ["maximise", "maximise"],
      ["memory", "hide"],
    ];
  }

  private toggleSearch(): true {
    this.searching = !this.searching;
    this.search ??= new MemorySearch(this.ui, this.feed.client, (hit) => this.reveal(hit));
    if (this.searching) this.search.resume();
    return true;
  }

  /** Opens every line from the view down to the hit's message. */
  private async reveal(hit: Hit): Promise<void> {
    await this.load();
    const holds = ({ id, n }: Line | Unsummarized): boolean => id <= hit.id && hit.id < id + n;
    let inside: Opened = this.lines;
    while (Array.isArray(inside)) {
      const line: Line | Unsummarized | undefined = inside.find(holds);
      const { id, n } = line ?? { id: hit.id, n: 1 };
      const zoomed = await this.feed.client.zoom({ id, n });
      inside = "message" in zoomed ? zoomed.message : zoomed.lines;
      // The view has not reached it, so there is no tree to open.
      if (!line) return this.showWhole(inside as Message);
      this.opened.set(nameOf(line), inside);
    }
    this.revealed = hit;
    this.searching = false;
    this.following = false;
    this.rebuild({ id: hit.id, n: 1, depth: 0, text: "", message: inside });
  }

  private showWhole({ id, kind, date, text }: Message): void {
    this.ui.showText(`Message ${id}, ${kind}, ${localTime(date)}`, text);
  }

  private noteWhetherFollowing(): void {
    const last = this.nodes.at(-1);
    this.following = this.selection.index >= this.nodes.length - 1 && last?.depth === 0;
  }

  private async load(): Promise<void> {
    this.lines = (await this.feed.client.view()).lines;
    this.rebuild();
  }

  private async open(node: Node): Promise<void> {
    if (node.message) return this.showWhole(node.message);
    const zoomed = await this.feed.client.zoom({ id: node.id, n: node.n });
    this.opened.set(nameOf(node), "message" in zoomed ? zoomed.message : zoomed.lines);
    this.following = false;
    this.rebuild(node);
    this.selection.move(1, this.nodes.length);
  }

  /** Closes the line, or else the one that it lies in. */
  private close(node: Node): void {
    const isOpen = !node.message && this.opened.has(nameOf(node));
    const closed = isOpen
      ? node
      : this.nodes.slice(0, this.selection.index).findLast(({ depth }) => depth < node.depth);
    if (!closed) return;
    this.opened.delete(nameOf(closed));
    this.rebuild(closed);
  }

  private rebuild(selected = this.nodes[this.selection.index]): void {
    const nodesOf = (line: Line | Unsummarized, depth: number): Node[] => {
      const node = { id: line.id, n: line.n, depth, text: "text" in line ? line.text : `${line.kind}: ${line.start}…` };
      const inside = this.opened.get(nameOf(line)) ?? [];
      if (Array.isArray(inside)) return [node, ...inside.flatMap((half) => nodesOf(half, depth + 1))];
      return [node, { ...node, depth: depth + 1, text: sourceOf({ ...inside, imported: undefined }), message: inside }];
    };
    this.nodes = this.lines.flatMap((line) => nodesOf(line, 0));
    const same = this.nodes.findIndex((node) => selected && keyOf(node) === keyOf(selected));
    // A batch may have merged the selected line into another.
    const holder = this.nodes.findLastIndex(({ id, depth }) => depth === 0 && id <= (selected?.id ?? 0));
    this.selection.index = this.following ? this.nodes.length - 1 : Math.max(0, same >= 0 ? same : holder);
  }

  private rowsOf(node: Node, width: number, maxRows: number): Row[] {
    const { theme } = this.ui.look;
    const margin = " ".repeat(Math.min(node.depth, Math.floor(width / 4)));
    const marker = node.message ? "· " : this.opened.has(nameOf(node)) ? "▾ " : "▸ ";
    const name = node.message ? localTime(node.message.date) : nameOf(node);
    const hit = node.message && this.revealed?.id === node.id ? this.revealed : undefined;
    const own = maxRows === 1 && width < MARK_COLUMNS ? withShortMark(node.text) : node.text;
    const text = hit ? `${hit.kind}: ${hit.snippet}` : own;
    const shown = [span(excerpt(text, maxRows > 1 ? PREVIEW_CHARACTERS : 2 * width), PLAIN)];
    const row = [
      span(margin + marker, theme.muted),
      span(`${name} `, node.message ? theme.user : theme.muted),
      ...(hit ? highlight(shown, patternOf(hit), theme.match) : shown),
    ];
    if (maxRows === 1) return [fit(row, width)];
    // The preview takes the whole width, however deep its line lies.
    const rows = wrap(row, width);
    if (rows.length <= maxRows) return rows;
    return [...rows.slice(0, maxRows - 1), fit([...rows[maxRows - 1]!, ...rows[maxRows]!], width)];
  }
}
