import type { SessionInfo } from "../../core/index.ts";
import type { Action, Scope } from "../keys.ts";
import { matchingSessions } from "../search.ts";
import type { SessionList } from "../session-list.ts";
import { span, wrap } from "../text/rows.ts";
import type { SessionChoice } from "../workspace.ts";
import { Field } from "./field.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";
import { Selection, selectedRow } from "./selection.ts";
import { rowsPerSession, sessionRows } from "./session-rows.ts";

const HEADER_ROWS = 2;

interface SessionActions {
  open(session: SessionChoice): Promise<void>;
  openInSplit(session: string): Promise<void>;
  rename(session: string, title: string): Promise<void>;
}

export class SessionsPane implements Pane {
  readonly scopes: Scope[] = ["sessions", "list", "edit"];
  private query = new Field("› ");
  private renaming: { session: string; field: Field } | undefined;
  private selection = new Selection();
  /** The sessions that matched, and what they were chosen from and by. */
  private found: { among: SessionInfo[]; query: string; sessions: SessionInfo[] } | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly list: SessionList,
    private readonly actions: SessionActions,
  ) {}

  /** Drops the cached list, so that it is read again when it is next shown. */
  forget(): void {
    this.list.forget();
  }

  searchFor(query: string): void {
    this.query = new Field("› ", query);
    this.selection = new Selection();
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { theme } = this.ui.look;
    const shown = this.shown();
    const field = (this.renaming?.field ?? this.query).render(width, this.renaming ? "" : "Type to search", theme);
    const room = Math.max(1, Math.floor((height - HEADER_ROWS) / rowsPerSession(width)));
    const rows = this.selection.visible(shown, room).flatMap(({ item, selected }) => {
      const lines = sessionRows(this.list.describe(item), width, theme);
      return lines.map((row) => selectedRow(row, width, focused && selected, theme));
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
      ["next-waiting", "next that needs you"],
      ["create", "new"],
      ["rename", "rename"],
      ["back", "chat"],
      ["sessions", "hide"],
    ];
  }

  private shown(): SessionInfo[] {
    const { found } = this;
    const [among, query] = [this.list.all(), this.query.value];
    if (found?.among === among && found.query === query) return found.sessions;
    const sessions = matchingSessions(among, query, (info) => this.list.nameOf(info));
    // The order changes as sessions work, and Enter must open the one that the user chose.
    const chosen = this.selection.moved ? found?.sessions[this.selection.index]?.session : undefined;
    if (chosen)
      this.selection.index = Math.max(
        0,
        sessions.findIndex(({ session }) => session === chosen),
      );
    this.found = { among, query, sessions };
    return sessions;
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
