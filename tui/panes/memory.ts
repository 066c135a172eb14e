import { formatCount, type Message, nameOf, plural, readMark, type Status } from "../../core/index.ts";
import type { Feed } from "../chat/feed.ts";
import { excerpt, kilobytes, localTime } from "../../plugins/lib/format.ts";
import type { Hit } from "../../plugins/lib/recall.ts";
import { standInNote } from "../../plugins/lib/stand-ins.ts";
import type { Action, Scope } from "../keys.ts";
import { fit, highlight, type Row, span, wrap } from "../text/rows.ts";
import type { Theme } from "../theme.ts";
import { dayRow, erasedMark, talkRow } from "./memory-rows.ts";
import { MemorySearch, patternOf } from "./memory-search.ts";
import { MemoryTree, type Node } from "./memory-tree.ts";
import { type Hint, type Pane, dimUnlessFocused, type Rendered, titleRow, type Ui } from "./pane.ts";
import { RulesPane, type Tracing } from "./rules.ts";
import { scrolledTo, selectedRow, Selection } from "./selection.ts";

const PREVIEW_CHARACTERS = 1500;
/** In a narrower pane, the mark of imported history would fill most of a row. */
const MARK_COLUMNS = 80;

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

/** The view, with its runs of steps folded and its days marked. Each line opens into its halves, down to the message. */
export class MemoryPane implements Pane {
  readonly scopes: Scope[] = ["memory", "list"];
  /** Each of these takes this pane's place while it is active. */
  readonly search: MemorySearch;
  readonly rules: RulesPane;
  private readonly tree: MemoryTree;
  private readonly selection = new Selection();
  /** The selection is a node and not an index, since the lines before it may merge. */
  private selected: Node | undefined;
  private loadedFor = "";
  private following = true;
  private top = 0;
  /** The rows of the last frame, and all that they were made from. */
  private drawn: { from: unknown[]; rows: Row[] } | undefined;
  /** The hit that was opened last. Its message is shown at the match. */
  private revealed: Hit | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly feed: Feed,
    private readonly tracing: Tracing,
  ) {
    this.rules = new RulesPane(ui, feed, tracing);
    this.tree = new MemoryTree(feed.client);
    this.search = new MemorySearch(ui, feed.client, (hit) => this.reveal(hit));
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { status } = this.feed;
    const { theme } = this.ui.look;
    const version = `${status.viewLines} ${status.viewBytes}`;
    if (version !== this.loadedFor) this.ui.attempt(this.load());
    this.loadedFor = version;

    const count = [span(plural(status.viewLines, "line") + (status.side ? " and the main chat" : ""), theme.muted)];
    const header = [
      titleRow("Memory", count, width, focused, theme),
      ...dimUnlessFocused(this.rules.renderTop(width, height), focused, theme),
      gaugeRow(status, width, theme),
      fit(summariesRow(status, theme), width),
    ];
    const empty = span("What the model remembers will gather here, a line at a time.", theme.muted);
    if (this.tree.nodes.length === 0) return { rows: [...header, [], ...wrap([empty], width)] };

    const room = Math.max(1, height - header.length);
    const from = [this.tree.nodes, this.selection.index, this.revealed, this.ui.look, width, room, focused];
    if (!this.drawn?.from.every((each, at) => each === from[at]))
      this.drawn = { from, rows: this.renderLines(width, room, focused) };
    return { rows: [...header, ...this.drawn.rows] };
  }

  act(action: Action): boolean {
    if (action === "recall") {
      this.search.resume();
      return true;
    }
    if (action === "rules" || (action === "up" && this.selection.index === 0 && !this.rules.isEmpty)) {
      this.rules.open();
      return true;
    }
    const node = this.selected;
    if (!node) return false;
    if (action === "unfold" || action === "open") this.ui.attempt(this.open(node));
    else if (action === "fold") this.selection.index = this.tree.indexOf(this.tree.close(this.selection.index) ?? node);
    else if (action === "jump") this.tracing.jumpTo(node.id);
    else if (!this.selection.act(action, this.tree.nodes.length)) return false;
    this.select(this.selection.index);
    return true;
  }

  scroll(rows: number): void {
    this.selection.move(rows, this.tree.nodes.length);
    this.select(this.selection.index);
  }

  hints(): Hint[] {
    const open = this.selected?.message ? "read it whole" : "open";
    return [
      { key: "↑↓", does: "move" },
      ["unfold", open],
      ["fold", "close"],
      ["recall", "search"],
      ["jump", "show in chat"],
      ["back", "chat"],
      ["rules", "rules"],
      ["maximise", "maximise"],
      ["memory", "hide"],
    ];
  }

  private async reveal(hit: Hit): Promise<void> {
    const { id } = hit;
    const message = await this.tree.openDownTo(id);
    if (!message) return this.showWhole(await this.feed.transcript.pages.fetch(id));
    this.revealed = hit;
    this.search.active = false;
    this.select(this.tree.indexOf({ id, n: 1, message }));
  }

  private showWhole({ id, kind, date, text, erased }: Message): void {
    this.ui.showText(`Message ${id}, ${kind}, ${localTime(date)}${standInNote({ erased })}`, text);
  }

  /** On the view's last line, the selection moves on with the chat. */
  private select(index: number): void {
    const { nodes } = this.tree;
    this.selection.index = Math.max(0, index);
    this.following = index >= nodes.length - 1 && (nodes.at(-1)?.depth ?? 0) === 0;
    this.selected = nodes[this.selection.index];
  }

  private async load(): Promise<void> {
    await this.tree.load();
    const stays = !this.following && this.selected;
    this.select(stays ? this.tree.indexOf(stays) : this.tree.nodes.length - 1);
  }

  private async open(node: Node): Promise<void> {
    if (node.message) return this.showWhole(node.message);
    await this.tree.open(node);
    this.select(this.tree.indexOf(node) + 1);
  }

  /** Without the focus, the pane is read at a glance, so it leaves out the lines' ids and marks. */
  private renderLines(width: number, room: number, focused: boolean): Row[] {
    const { theme } = this.ui.look;
    const { nodes } = this.tree;
    this.selection.window(nodes.length, room);
    const selected = nodes[this.selection.index]!;
    const opened = focused ? this.rowsOf(selected, width, Math.ceil(room / 2)) : [[]];
    let day: string | undefined;
    const items = nodes.flatMap((node): (Node | string)[] =>
      node.day === undefined || node.day === day ? [node] : [(day = node.day), node],
    );
    const height = Math.max(1, room - opened.length + 1);
    // The selection stays off the first row, which names the day even when its own row has scrolled away.
    const at = items.indexOf(selected);
    this.top = scrolledTo(at, Math.min(this.top, at - 1), height, items.length);
    const shown = items.slice(this.top, this.top + height);
    const firstDay = items.slice(0, this.top + 1).findLast((item) => typeof item === "string");
    if (firstDay && shown[0] !== selected && typeof shown[1] !== "string") shown[0] = firstDay;
    return shown.flatMap((item) => {
      if (typeof item === "string") return [dayRow(item, width, theme)];
      if (!focused) {
        const mark = erasedMark(item, theme);
        const row = item.steps ? [span(`  ↳ ${item.text}`, theme.faint)] : talkRow(item.text, width, theme);
        return [fit([...mark, ...row], width)];
      }
      return item === selected
        ? opened.map((row) => selectedRow(row, width, true, theme))
        : this.rowsOf(item, width, 1);
    });
  }

  private rowsOf(node: Node, width: number, maxRows: number): Row[] {
    const { theme } = this.ui.look;
    const margin = " ".repeat(Math.min(node.depth, Math.floor(width / 4)));
    const marker = node.message ? "· " : this.tree.isOpen(node) ? "▾ " : "▸ ";
    const name = node.message ? localTime(node.message.date) : nameOf(node);
    const hit = node.message && this.revealed?.id === node.id ? this.revealed : undefined;
    const own = maxRows === 1 && width < MARK_COLUMNS ? withShortMark(node.text) : node.text;
    const text = hit ? `${hit.kind}: ${hit.snippet}` : own;
    const shown = [span(excerpt(text, maxRows > 1 ? PREVIEW_CHARACTERS : 2 * width), node.steps && theme.muted)];
    const row = [
      ...erasedMark(node, theme),
      span(margin + marker, theme.muted),
      span(
        node.steps ? "" : `${name}${maxRows > 1 ? standInNote(node) : ""} `,
        node.message ? theme.user : theme.muted,
      ),
      ...(hit ? highlight(shown, patternOf(hit), theme.match) : shown),
    ];
    if (maxRows === 1) return [fit(row, width)];
    // The preview takes the whole width, however deep its line lies.
    const rows = wrap(row, width);
    if (rows.length <= maxRows) return rows;
    return [...rows.slice(0, maxRows - 1), fit([...rows[maxRows - 1]!, ...rows[maxRows]!], width)];
  }
}
