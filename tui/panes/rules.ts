// The standing rules at the top of the memory pane, and the list in which they are read, edited, removed and traced.
import { AnnalError, type Client, type Message, paged, plural, shortId } from "../../core/index.ts";
import { excerpt, localTime } from "../../plugins/lib/format.ts";
import { type Change, changeRules, describeRoom, listRules, type Rule, type Source } from "../../plugins/lib/rules.ts";
import type { Feed } from "../chat/feed.ts";
import type { Action, Scope } from "../keys.ts";
import { fit, indent, type Row, span, spread, wrap } from "../text/rows.ts";
import { Field } from "./field.ts";
import { dimUnlessFocused, type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";
import { selectedRow, Selection } from "./selection.ts";

const MOST_AT_TOP = 4;
/** The rules take at most this share of the memory pane's height. */
const TOP_SHARE = 0.2;

export interface Tracing {
  jumpTo(this: void, id: number): void;
  open(this: void, session: string): Promise<Client>;
}

/** A fork keeps a message's id and date. After a divergence its copy has the same date, and a later id. */
async function findMessage(client: Client, { message, date }: Source, until: number): Promise<Message | undefined> {
  for await (const page of paged(client.messages, message, until)) {
    const found = page.find((each) => each.date === date && each.kind === "user");
    if (found) return found;
  }
  return undefined;
}

export class RulesPane implements Pane {
  active = false;
  /** Undefined until they are read, and in a session that has none of its project's memory. */
  private rules: Rule[] | undefined;
  private readonly selection = new Selection();
  /** The rule that is being written, with the one that it is to replace. */
  private editing: { field: Field; old?: Rule } | undefined;
  private removing: Rule | undefined;
  private loadedFor = "";

  constructor(
    private readonly ui: Ui,
    private readonly feed: Feed,
    private readonly tracing: Tracing,
  ) {}

  get scopes(): Scope[] {
    return this.editing ? ["edit", "list"] : ["rules", "list"];
  }

  /** Only a rule that is being written takes text. Otherwise each letter is a key. */
  get type(): Pane["type"] {
    return this.editing && ((text: string) => this.editing?.field.type(text));
  }

  get isEmpty(): boolean {
    return !this.rules?.length;
  }

  /** Another session may have changed the rules, so they are read again. */
  open(): void {
    this.active = true;
    this.loadedFor = "";
  }

  /** The newest rules, a row each, for the top of the memory pane. */
  renderTop(width: number, height: number): Row[] {
    const { theme } = this.ui.look;
    const rules = this.current();
    if (rules.length === 0) return [];
    const shown = rules.slice(-Math.max(1, Math.min(MOST_AT_TOP, Math.floor(height * TOP_SHARE))));
    const more = rules.length > shown.length ? [span(`${shown.length} shown`, theme.muted)] : [];
    const heading = spread([span(plural(rules.length, "standing rule"), theme.user)], more, width);
    return [heading, ...shown.map((rule) => this.rowOf(rule, width)), []];
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { theme } = this.ui.look;
    const rules = this.current();
    const title = titleRow("Rules", [span(describeRoom(rules), theme.muted)], width, focused, theme);
    if (this.editing) {
      const { rows, cursor } = this.editing.field.render(width, "What should always hold", theme, height - 1);
      return { rows: [title, ...rows], cursor: { x: cursor.x, y: cursor.y + 1 } };
    }
    const selected = rules[Math.min(this.selection.index, rules.length - 1)];
    const none = this.rules ? "Say what should always hold, and it is kept here." : "This session is given no rules.";
    if (!selected) return { rows: [title, ...wrap([span(none, theme.muted)], width)] };

    const text = indent(wrap([span(selected.text)], width - 2), span("• ", theme.muted), span("  "));
    const origin = selected.source ? `message ${selected.source.message}` : "by command";
    const about = this.removing
      ? span(`  Remove it? ${this.ui.keymap.label("open")} does.`, theme.bad)
      : span(`  ${selected.id} · ${localTime(selected.date).slice(0, 10)} · ${origin}`, theme.muted);
    const opened = [...text.slice(0, Math.max(1, height - 4)), ...wrap([about], width)];
    const rows = this.selection
      .visible(rules, Math.max(1, height - opened.length))
      .flatMap(({ item }) =>
        item === selected ? opened.map((row) => selectedRow(row, width, focused, theme)) : [this.rowOf(item, width)],
      );
    return { rows: [title, ...dimUnlessFocused(rows, focused, theme)] };
  }

  act(action: Action): boolean {
    if (this.editing) return this.actOnEditing(this.editing, action);
    const { removing, rules = [] } = this;
    this.removing = undefined;
    if (removing && action === "open") this.ui.attempt(this.change({ ends: [removing.id] }));
    if (removing && (action === "open" || action === "back")) return true;

    const rule = rules[this.selection.index];
    if (action === "back") this.active = false;
    else if (action === "add-rule") this.editing = { field: new Field("› ") };
    else if (!rule) return false;
    else if (action === "edit-rule") this.editing = { field: new Field("› ", rule.text), old: rule };
    else if (action === "remove-rule") this.removing = rule;
    else if (action === "trace-rule") this.ui.attempt(this.trace(rule));
    else if (action === "open") this.ui.showText(`Rule ${rule.id}, ${localTime(rule.date)}`, rule.text);
    else return this.selection.act(action, rules.length);
    return true;
  }

  scroll(rows: number): void {
    this.removing = undefined;
    this.selection.move(Math.sign(rows), this.rules?.length ?? 0);
  }

  hints(): Hint[] {
    if (this.editing ?? this.removing)
      return [
        ["open", this.editing ? "keep" : "remove"],
        ["back", "leave it"],
      ];
    return [
      { key: "↑↓", does: "move" },
      ["edit-rule", "edit"],
      ["remove-rule", "remove"],
      ["trace-rule", "show its message"],
      ["add-rule", "add"],
      ["back", "memory"],
    ];
  }

  /** Reads the rules again after whatever may have changed them. */
  private current(): Rule[] {
    const version = `${this.feed.pluginChanges} ${this.feed.status.lastTurn?.ended}`;
    if (version !== this.loadedFor) this.ui.attempt(this.load());
    this.loadedFor = version;
    return this.rules ?? [];
  }

  private async load(): Promise<void> {
    // A failure is reported when a turn needs the rules, and the plugin may be switched off.
    this.rules = await listRules(this.feed.client).catch(() => undefined);
  }

  private rowOf({ text }: Rule, width: number): Row {
    return fit([span("• ", this.ui.look.theme.muted), span(excerpt(text, 2 * width))], width);
  }

  /** What was written stays in the field until it is kept. */
  private actOnEditing({ field, old }: NonNullable<typeof this.editing>, action: Action): boolean {
    if (action === "back") this.editing = undefined;
    else if (action === "open")
      this.ui.attempt(this.change({ text: field.value, source: old?.source, ends: old && [old.id] }));
    else return field.act(action);
    return true;
  }

  private async change(change: Change): Promise<void> {
    const { kept, full } = await changeRules(this.feed.client, change);
    if (full) throw new AnnalError("input", "The standing rules are full; shorten this one, or remove another first.");
    this.editing = undefined;
    await this.load();
    if (kept) this.selection.index = Math.max(0, this.rules?.findIndex(({ id }) => id === kept.id) ?? 0);
  }

  private async trace({ id, source, date }: Rule): Promise<void> {
    const { client, status, transcript } = this.feed;
    if (!source)
      return transcript.note("info", `Rule ${id} was kept by a command on ${localTime(date)}, not from a message.`);
    const isOwn = source.session === client.session;
    const here = await findMessage(client, source, isOwn ? status.messages : source.message + 1);
    if (here) return this.tracing.jumpTo(here.id);
    const name = `session ${shortId(source.session)}`;
    const other = await this.tracing.open(source.session).catch(() => undefined);
    const message = other && (await findMessage(other, source, Infinity).finally(() => other.close()));
    if (!message) throw new AnnalError("not-found", `Rule ${id} came from ${name}, which cannot be read here.`);
    this.ui.showText(`Message ${message.id} of ${name}, ${localTime(message.date)}`, message.text);
  }
}
