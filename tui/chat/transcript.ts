// Lays out the chat's history as rows. Only the visible messages are loaded and laid out.
import { type Message, type Notice, plural, type Status } from "../../core/index.ts";
import type { Action } from "../keys.ts";
import type { Ui } from "../panes/pane.ts";
import type { Look } from "../render/look.ts";
import { agentBar, type CallState, renderCard, renderMessage, renderNote } from "../render/messages.ts";
import { renderRecalled } from "../render/recalled.ts";
import { StreamingMarkdown } from "../render/streaming.ts";
import { fit, gutter, highlight, type Row, span, textOfRow } from "../text/rows.ts";
import type { MessagePages } from "./message-pages.ts";

const MAX_NOTES = 200;
const FOLDED_FROM_MESSAGES = 20;

/** A position in the chat, `offset` rows after the start of message `id`. The offset may lie outside that message. */
interface Position {
  id: number;
  offset: number;
}

/** A range of consecutive messages. `until` is exclusive. */
interface Range {
  from: number;
  until: number;
}

interface Block {
  width: number;
  look: Look;
  state: CallState | undefined;
  opened: boolean;
  said: string | undefined;
  rows: Row[];
}

const holds = ({ from, until }: Range, id: number): boolean => from <= id && id < until;

export class Transcript {
  stream = new StreamingMarkdown();
  /** The top row, unless the transcript follows its end. */
  private anchor: Position | undefined;
  private top: Position = { id: 0, offset: 0 };
  private notes: (Notice & { before: number })[] = [];
  /** History that was imported while this chat was open. A long range folds to one row, so that the chat stays visible. */
  private imports: Range[] = [];
  private marked: { id: number; pattern?: RegExp; placed: boolean } | undefined;
  private readonly blocks = new WeakMap<Message, Block>();
  private width = 80;
  private height = 20;

  constructor(
    private readonly ui: Ui,
    readonly pages: MessagePages,
    private readonly status: () => Status,
  ) {}

  get following(): boolean {
    return this.anchor === undefined;
  }

  get markedId(): number | undefined {
    return this.marked?.id;
  }

  add(message: Message): void {
    const { id, imported } = message;
    if (!imported) return this.pages.add(message);
    this.pages.count = Math.max(this.pages.count, id + 1);
    const last = this.imports.at(-1);
    if (last?.until === id) last.until += 1;
    else this.imports.push({ from: id, until: id + 1 });
  }

  note(level: Notice["level"], text: string, before = this.pages.count): void {
    const last = this.notes.at(-1);
    if (last?.before === before && last.text === text) return;
    this.notes = [...this.notes.slice(1 - MAX_NOTES), { level, text, before }];
  }

  act(action: Action): boolean {
    const page = Math.max(1, this.height - 2);
    const moves: Partial<Record<Action, () => void>> = {
      "scroll-up": () => this.scroll(-page),
      "scroll-down": () => this.scroll(page),
      "scroll-line-up": () => this.scroll(-1),
      "scroll-line-down": () => this.scroll(1),
      "scroll-start": () => (this.anchor = { id: 0, offset: 0 }),
      "scroll-end": () => this.follow(),
    };
    moves[action]?.();
    return action in moves;
  }

  scroll(rows: number): void {
    if (this.following && rows > 0) return;
    const { id, offset } = this.anchor ?? this.top;
    this.anchor = { id, offset: offset + rows };
  }

  follow(): void {
    this.anchor = undefined;
    this.marked = undefined;
  }

  /** Scrolls to a message and marks it. With a `pattern`, it is opened and its matches are marked too. */
  async reveal(id: number, pattern?: RegExp): Promise<void> {
    const shownAt = (await this.pages.fetch(id)).result?.call ?? id;
    await this.pages.fetch(shownAt);
    this.imports = this.imports.filter((run) => !holds(run, shownAt));
    this.marked = { id: shownAt, pattern, placed: false };
  }

  unmark(): void {
    this.marked = undefined;
  }

  /** `greeting` is shown before the first message of a new chat. */
  render(width: number, height: number, greeting: Row[]): Row[] {
    [this.width, this.height] = [width, height];
    this.placeMarked();
    this.top = this.normalize(this.anchor ?? { id: this.pages.count + 1, offset: -height });
    // What came before a `/clear` is shown only to someone who scrolls back.
    const { cleared = 0 } = this.status();
    if (!this.anchor && this.top.id <= cleared && cleared > 0) this.top = this.topAfter(cleared);
    this.pages.forgetFarFrom(this.top.id);
    if (this.anchor) this.anchor = this.top;

    const rows: Row[] = [];
    let { id } = this.top;
    for (
      let skip = Math.max(0, this.top.offset);
      id <= this.pages.count && rows.length <= height;
      id = this.after(id), skip = 0
    ) {
      const block = this.rowsOf(id);
      if (!block) break;
      rows.push(...block.slice(skip, skip + height + 1));
    }
    if (
      this.anchor &&
      id > this.pages.count &&
      rows.length <= height &&
      this.top.offset >= 0 &&
      this.top.id >= cleared
    ) {
      this.anchor = undefined;
      return this.render(width, height, greeting);
    }
    const pattern = this.marked?.pattern;
    const shown = this.pages.count === 0 ? [...greeting, ...rows].slice(-height) : rows.slice(0, height);
    return pattern ? shown.map((row) => highlight(row, pattern, this.ui.look.theme.match)) : shown;
  }

  /** The row of a `/clear`, without the notes that came before it. */
  private topAfter(id: number): Position {
    const offset = this.noteRows({ from: id, until: id + 1 }).length;
    return { id, offset: Math.max(offset, this.top.id === id ? this.top.offset : 0) };
  }

  private placeMarked(): void {
    const { marked } = this;
    if (!marked || marked.placed) return;
    const { id, pattern } = marked;
    const match = pattern ? this.rowsOf(id)?.findIndex((row) => textOfRow(row).search(pattern) >= 0) : 0;
    this.anchor = { id, offset: Math.max(0, match ?? 0) - Math.floor(this.height / 3) };
    marked.placed = true;
  }

  /** Restates a position relative to the message that contains its row, as far as the messages between are loaded. */
  private normalize({ id, offset }: Position): Position {
    id = this.startOf(id);
    while (offset < 0 && id > 0) {
      const before = this.rowsOf(this.startOf(id - 1));
      if (!before) return { id, offset };
      [id, offset] = [this.startOf(id - 1), offset + before.length];
    }
    for (let rows = this.rowsOf(id); rows && id < this.pages.count && offset >= rows.length; rows = this.rowsOf(id)) {
      [id, offset] = [this.after(id), offset - rows.length];
    }
    return { id, offset: Math.max(0, offset) };
  }

  private foldAt(id: number): Range | undefined {
    if (this.ui.look.expanded) return undefined;
    return this.imports.find((run) => holds(run, id) && run.until - run.from >= FOLDED_FROM_MESSAGES);
  }

  /** A folded range is addressed by its first message. */
  private startOf(id: number): number {
    return this.foldAt(id)?.from ?? id;
  }

  private after(id: number): number {
    return this.foldAt(id)?.until ?? id + 1;
  }

  private noteRows(run: Range): Row[] {
    return this.notes
      .filter(({ before }) => holds(run, before))
      .flatMap((note) => [[], ...renderNote(note, this.width, this.ui.look.theme)]);
  }

  private foldRows({ from, until }: Range): Row[] {
    const { look, keymap } = this.ui;
    const text = `┆ ${plural(until - from, "imported message")}; ${keymap.label("expand")} shows them`;
    return [[], fit([span(text, look.theme.muted)], this.width), ...this.noteRows({ from: from + 1, until })];
  }

  /** Returns a message's rows, after the notes that precede it. The id after the last message means the streaming reply. */
  private rowsOf(id: number): Row[] | undefined {
    const { width } = this;
    const { look } = this.ui;
    const notes = this.noteRows({ from: id, until: id + 1 });
    const fold = this.foldAt(id);
    if (fold) return notes.concat(this.foldRows(fold));
    if (id >= this.pages.count) {
      if (this.stream.empty) return notes;
      return notes.concat(
        [[]],
        this.stream.render(width - 2, look, (rows) => agentBar(rows, look.theme)),
      );
    }
    const message = this.pages.get(id);
    if (!message) return undefined;
    if (message.result) return notes;
    const previous = message.call && id > 0 ? this.pages.get(id - 1) : undefined;
    // Consecutive cards have no gap between them.
    const gap = previous?.call || previous?.result ? [] : [[]];
    const recalled = this.pages.recalled.get(id);
    const below = recalled?.length ? renderRecalled(recalled, width, look, this.ui.keymap.label("expand")) : [];
    return notes.concat(gap, this.blockOf(message), below);
  }

  /** What a command has just told the user, if that stands right beside a note or report that says the same. */
  private noticeBeside({ id, kind, text, imported, clears }: Message): string | undefined {
    if (imported || clears !== undefined || (kind !== "note" && kind !== "work")) return undefined;
    const beside = this.notes.filter(({ level, before }) => level === "info" && (before === id || before === id + 1));
    // A note words its start for the model, as in "The user ran /undo on" for "Undid".
    return beside.find((note) => text.includes(kind === "note" ? note.text.replace(/^\S+/, "") : `: ${note.text}`))
      ?.text;
  }

  private blockOf(message: Message): Row[] {
    const { width } = this;
    const { look } = this.ui;
    const state = message.call ? this.stateOf(message.id) : undefined;
    const opened = this.marked?.id === message.id;
    const said = opened || look.expanded ? undefined : this.noticeBeside(message);
    const known = this.blocks.get(message);
    const isKnown = known?.width === width && known.look === look && known.state === state && known.opened === opened;
    if (isKnown && known.said === said) return known.rows;

    const shown = said
      ? { ...message, text: message.kind === "note" ? "" : message.text.replace(`: ${said}`, ".") }
      : message;
    const ownLook = opened ? { ...look, expanded: true } : look;
    const plain = state ? renderCard(message, state, width, ownLook) : renderMessage(shown, width, ownLook);
    const rows = opened ? plain.map(([, ...rest]) => [gutter(span("▌ ", look.theme.accent)), ...rest]) : plain;
    this.blocks.set(message, { width, look, state, opened, said, rows });
    return rows;
  }

  private stateOf(call: number): CallState {
    const phase = this.status().turn?.calls.find((pending) => pending.call === call)?.phase;
    const unfinished = phase === "started" ? "running" : phase === "outcome-unknown" ? phase : "waiting";
    return this.pages.resultOf(call) ?? unfinished;
  }
}
