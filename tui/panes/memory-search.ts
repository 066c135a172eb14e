import { type Client, formatCount, messageOf, plural } from "../../core/index.ts";
import { localTime } from "../../plugins/lib/format.ts";
import { awaitIndex, type Found, type Hit } from "../../plugins/lib/recall.ts";
import type { Action, Scope } from "../keys.ts";
import { anyOf, fit, highlight, type Row, span, wrap } from "../text/rows.ts";
import { Field } from "./field.ts";
import { erasedMark } from "./memory-rows.ts";
import { type Hint, type Pane, dimUnlessFocused, type Rendered, titleRow, type Ui } from "./pane.ts";
import { selectedRow, Selection } from "./selection.ts";

const MOST_QUERY_ROWS = 3;
const PAGE_HITS = 30;
/** A hit that is not selected has a heading and one row of its snippet. */
const HIT_ROWS = 2;
const LEAD_CHARACTERS = 12;

export const patternOf = ({ matched }: Hit): RegExp => anyOf(matched, "g");

/** Runs recall in the memory pane as the query is typed. */
export class MemorySearch implements Pane {
  readonly scopes: Scope[] = ["edit", "list"];
  active = false;
  private readonly field = new Field("recall: ");
  private readonly selection = new Selection();
  private hits: Hit[] = [];
  private more = false;
  private remark = "";
  /** The query that the current hits belong to. */
  private answered = "";
  private working: Promise<void> | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly client: Client,
    private readonly choose: (hit: Hit) => Promise<void>,
  ) {}

  type(text: string): void {
    this.field.type(text);
    this.update();
  }

  /** The chat may have grown since the hits were found. */
  resume(): void {
    this.active = true;
    this.work(() => this.ask(this.field.value, 1, Math.max(PAGE_HITS, this.hits.length)));
  }

  act(action: Action): boolean {
    if (action === "back") this.active = false;
    else if (action === "open") this.ui.attempt(this.open());
    else if (!this.field.act(action) && !this.selection.act(action, this.hits.length)) return false;
    this.update();
    return true;
  }

  scroll(rows: number): void {
    this.selection.move(rows, this.hits.length);
    this.update();
  }

  hints(): Hint[] {
    return [{ key: "↑↓", does: "move" }, ["open", "open in the tree"], ["back", "tree"], ["maximise", "maximise"]];
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { theme } = this.ui.look;
    const query = this.field.render(width, "words, or kind: from: to:", theme, MOST_QUERY_ROWS);
    const header = [titleRow("Memory", [], width, focused, theme), ...query.rows];
    const cursor = { x: query.cursor.x, y: 1 + query.cursor.y };
    const remark = [span(this.remark, theme.muted)];
    const selected = this.hits[this.selection.index];
    if (!selected) return { rows: [...header, ...wrap(remark, width)], cursor };

    const room = Math.max(HIT_ROWS, height - header.length - 1);
    const selectedRows = this.rowsOf(selected, width, Math.max(HIT_ROWS, Math.ceil(room / 2)));
    const rows = this.selection
      .visible(this.hits, 1 + Math.floor((room - selectedRows.length) / HIT_ROWS))
      .flatMap(({ item }) =>
        item === selected
          ? selectedRows.map((each) => selectedRow(each, width, focused, theme))
          : this.rowsOf(item, width, HIT_ROWS),
      );
    return { rows: [...header, fit(remark, width), ...dimUnlessFocused(rows, focused, theme)], cursor };
  }

  private rowsOf(hit: Hit, width: number, maxRows: number): Row[] {
    const { theme } = this.ui.look;
    const [name, time, line] = [`${hit.id} ${hit.kind} `, localTime(hit.date), hit.line ? ` in ${hit.line}` : ""];
    const day = time.split(" ")[0]!;
    const location = [time + line, day + line].find((each) => name.length + each.length <= width) ?? day;
    const heading = fit([...erasedMark(hit, theme), span(name, theme.user), span(location, theme.muted)], width);
    const pattern = patternOf(hit);
    const marked = (text: string): Row => highlight([span(text)], pattern, theme.match);
    const whole = maxRows > HIT_ROWS ? wrap(marked(hit.snippet), width) : undefined;
    if (whole && whole.length < maxRows) return [heading, ...whole];
    // Where the snippet has to be cut, the match stays in sight.
    const start = hit.snippet.search(pattern) - LEAD_CHARACTERS;
    const fromMatch = marked(start > 0 ? `…${hit.snippet.slice(start).toWellFormed()}` : hit.snippet);
    return [heading, ...(whole ? wrap(fromMatch, width).slice(0, maxRows - 1) : [fit(fromMatch, width)])];
  }

  private async open(): Promise<void> {
    while (this.working) await this.working;
    const hit = this.hits[this.selection.index];
    if (hit) await this.choose(hit);
  }

  private update(): void {
    const typed = this.field.value;
    if (typed !== this.answered) this.work(() => this.ask(typed, 1, PAGE_HITS));
    else if (this.more && this.selection.index === this.hits.length - 1) {
      this.work(() => this.ask(typed, this.hits.length / PAGE_HITS + 1, PAGE_HITS));
    }
  }

  /** Runs one query at a time. What is typed meanwhile is searched next. */
  private work(question: () => Promise<void>): void {
    this.working ??= question().finally(() => {
      this.working = undefined;
      this.update();
      this.ui.invalidate();
    });
  }

  private async ask(typed: string, page: number, limit: number): Promise<void> {
    const kept = page > 1 ? this.hits : [];
    try {
      const { hits, more } = typed.trim() ? await this.find(typed, page, limit) : { hits: [], more: false };
      this.hits = [...kept, ...hits];
      this.more = more && this.hits.length % PAGE_HITS === 0;
      const count = more ? `the best ${formatCount(this.hits.length)} hits` : plural(this.hits.length, "hit");
      this.remark = typed.trim() ? count : "";
    } catch (error) {
      // A half-typed filter fails too, so the error is shown in the pane and not in the chat.
      this.hits = kept;
      this.more = false;
      this.remark = messageOf(error);
    }
    if (typed !== this.answered) this.selection.index = 0;
    this.selection.move(0, this.hits.length);
    this.answered = typed;
  }

  private async find(typed: string, page: number, limit: number): Promise<Found> {
    await awaitIndex(this.client, ({ indexed, messages }) => {
      this.remark = `indexing, ${formatCount(indexed)} of ${formatCount(messages)}`;
      this.ui.invalidate();
    });
    return (await this.client.query({ name: "recall", input: { typed, page, limit } })).result as Found;
  }
}
