import {
  formatCount,
  type Line,
  type Message,
  nameOf,
  sourceOf,
  type Status,
  type Unsummarized,
} from "../../core/index.ts";
import type { Feed } from "../chat/feed.ts";
import type { Action, Scope } from "../keys.ts";
import { excerpt, kilobytes, localTime, plural } from "../reports.ts";
import { fit, type Row, span, wrap } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { type Hint, type Pane, quiet, type Rendered, titleRow, type Ui } from "./pane.ts";
import { Selection, selectedRow } from "./selection.ts";

const HEADER_ROWS = 3;
const PREVIEW_CHARACTERS = 1500;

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
  readonly scopes: Scope[] = ["memory", "list"];
  private lines: Line[] = [];
  private nodes: Node[] = [];
  private readonly opened = new Map<string, Opened>();
  private readonly selection = new Selection();
  private loadedFor = "";
  private following = true;

  constructor(
    private readonly ui: Ui,
    private readonly feed: Feed,
    private readonly jumpTo: (id: number) => void,
  ) {}

  render(width: number, height: number, focused: boolean): Rendered {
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
    this.selection.move(rows, this.nodes.length);
    this.noteWhetherFollowing();
  }

  hints(): Hint[] {
    const open = this.nodes[this.selection.index]?.message ? "read it whole" : "open";
    return [
      { key: "↑↓", does: "move" },
      ["unfold", open],
      ["fold", "close"],
      ["jump", "show in chat"],
      ["back", "chat"],
      ["maximise", "maximise"],
      ["memory", "hide"],
    ];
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
    const { message } = node;
    if (message)
      return this.ui.showText(`Message ${message.id}, ${message.kind}, ${localTime(message.date)}`, message.text);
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
      return [node, { ...node, depth: depth + 1, text: sourceOf(inside), message: inside }];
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
    const row = [
      span(margin + marker, theme.muted),
      span(`${name} `, node.message ? theme.user : theme.muted),
      span(excerpt(node.text, maxRows > 1 ? PREVIEW_CHARACTERS : 2 * width), PLAIN),
    ];
    if (maxRows === 1) return [fit(row, width)];
    // The preview takes the whole width, however deep its line lies.
    const rows = wrap(row, width);
    if (rows.length <= maxRows) return rows;
    return [...rows.slice(0, maxRows - 1), fit([...rows[maxRows - 1]!, ...rows[maxRows]!], width)];
  }
}
