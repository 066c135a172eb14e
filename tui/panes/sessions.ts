import { basename } from "node:path";
import { plural, type SessionInfo, shortId } from "../../core/index.ts";
import { age, titleOf } from "../../plugins/lib/format.ts";
import type { Action, Scope } from "../keys.ts";
import { matchingSessions } from "../search.ts";
import { span, spread, wrap } from "../text/rows.ts";
import type { SessionChoice, Workspace } from "../workspace.ts";
import { Field } from "./field.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";
import { Selection, selectedRow } from "./selection.ts";

const HEADER_ROWS = 2;

interface SessionActions {
  isOpen(session: string): boolean;
  open(session: SessionChoice): Promise<void>;
  openInSplit(session: string): Promise<void>;
  rename(session: string, title: string): Promise<void>;
}

export class SessionsPane implements Pane {
  readonly scopes: Scope[] = ["sessions", "list", "edit"];
  private query = new Field("› ");
  private renaming: { session: string; field: Field } | undefined;
  private selection = new Selection();
  private sessions: SessionInfo[] | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly workspace: Workspace,
    private readonly actions: SessionActions,
  ) {}

  /** Drops the cached list, so that it is read again when it is next shown. */
  forget(): void {
    this.sessions = undefined;
  }

  searchFor(query: string): void {
    this.query = new Field("› ", query);
    this.selection = new Selection();
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { theme } = this.ui.look;
    const shown = this.shown();
    const field = (this.renaming?.field ?? this.query).render(width, this.renaming ? "" : "Type to search", theme);
    const room = Math.max(1, Math.floor((height - HEADER_ROWS) / 2));
    const rows = this.selection.visible(shown, room).flatMap(({ item, selected }) => {
      const { session, title, updated, messages = 0, parent, project = "", problem } = item;
      const mark = span(this.actions.isOpen(session) ? "● " : "  ", theme.user);
      const facts = [plural(messages, "message"), parent?.relation, basename(project), title && shortId(session)];
      return [
        spread([mark, span(titleOf(item))], [span(updated ? age(updated) : "", theme.muted)], width),
        [span(`  ${problem ?? facts.filter(Boolean).join(" · ")}`, problem ? theme.bad : theme.muted)],
      ].map((row) => selectedRow(row, width, focused && selected, theme));
    });
    const title = titleRow("Sessions", [span(String(shown.length), theme.muted)], width, focused, theme);
    const none = `No match. ${this.ui.keymap.label("create")} starts a session with this title.`;
    return {
      rows: [title, ...field.rows, ...(shown.length > 0 ? rows : wrap([span(none, theme.muted)], width))],
      cursor: { ...field.cursor, y: 1 },
    };
  }

  act(action: Action): boolean {
    if (this.renaming) return this.actOnRenaming(this.renaming, action);
    const shown = this.shown();
    const selected = shown[this.selection.index];
    if (action === "create") this.finish(this.actions.open({ title: this.query.value }));
    else if (action === "open" && selected) this.finish(this.actions.open(selected.session));
    else if (action === "open-split" && selected) this.finish(this.actions.openInSplit(selected.session));
    else if (action === "rename" && selected)
      this.renaming = { session: selected.session, field: new Field("title: ", selected.title) };
    else return this.selection.act(action, shown.length) || this.query.act(action);
    return true;
  }

  type(text: string): void {
    (this.renaming?.field ?? this.query).type(text);
    if (!this.renaming) this.selection = new Selection();
  }

  scroll(rows: number): void {
    this.selection.move(Math.sign(rows), this.shown().length);
  }

  hints(): Hint[] {
    if (this.renaming)
      return [
        ["open", "rename"],
        ["back", "leave it"],
      ];
    return [
      ["open", "open"],
      ["open-split", "in a split"],
      ["create", "new"],
      ["rename", "rename"],
      ["back", "chat"],
      ["sessions", "hide"],
    ];
  }

  private shown(): SessionInfo[] {
    const isHere = ({ project }: SessionInfo): number => Number(project === this.workspace.project);
    this.sessions ??= this.workspace.list().toSorted((a, b) => isHere(b) - isHere(a));
    return matchingSessions(this.sessions, this.query.value);
  }

  private actOnRenaming({ session, field }: NonNullable<typeof this.renaming>, action: Action): boolean {
    if (action !== "open" && action !== "back") return field.act(action);
    if (action === "open") this.finish(this.actions.rename(session, field.value.trim()));
    this.renaming = undefined;
    return true;
  }

  private finish(work: Promise<void>): void {
    this.searchFor("");
    this.ui.attempt(work.finally(() => this.forget()));
  }
}
