// Tracks which panes are on the screen, and which has the focus.
import type { Chat, Chats } from "./chats.ts";
import { arrange, holds, type Layout, type PaneId, resize, type SidePane } from "./layout.ts";
import { MouseSelection } from "./mouse-selection.ts";
import type { Pane, Ui } from "./panes/pane.ts";
import type { SessionsPane } from "./panes/sessions.ts";
import type { SavedLayout } from "./saved-layout.ts";
import type { Point, Rect } from "./terminal/screen.ts";

export interface Popup {
  pane: Pane;
  size: "small" | "large";
}

export class Windows {
  /** A popup covers the panes and takes every key until it is closed. */
  popup: Popup | undefined;
  /** Where the last frame put each pane. */
  rects = new Map<PaneId, Rect>();
  readonly selection = new MouseSelection();
  private focus: PaneId = 0;
  private maximised = false;
  /** True while the plugin's pane fills the screen as it opened. It closes when it loses the focus. */
  private pluginNeedsRoom = false;
  private lastChat = 0;

  constructor(
    private readonly ui: Ui,
    private readonly chats: Chats,
    private readonly sessions: SessionsPane,
    private readonly savedLayout: SavedLayout,
  ) {}

  /** The chat that last had the focus. The side panes and the status line show its session. */
  get chat(): Chat {
    return this.chats.shown[this.slot]!;
  }

  get slot(): number {
    return Math.min(this.lastChat, this.chats.shown.length - 1);
  }

  get focused(): Pane {
    return this.popup?.pane ?? this.paneOf(this.focusedId);
  }

  paneOf(id: PaneId): Pane {
    if (typeof id === "number") return this.chats.shown[id]!.pane;
    if (id === "memory" && this.chat.memory.search.active) return this.chat.memory.search;
    if (id === "memory" && this.chat.memory.rules.active) return this.chat.memory.rules;
    return id === "sessions" ? this.sessions : this.chat[id]!;
  }

  arrange(area: Rect): Map<PaneId, Rect> {
    this.rects = arrange(area, this.layout, this.chats.shown.length, this.focusedId, this.maximised);
    return this.rects;
  }

  paneAt(point: Point): PaneId | undefined {
    return [...this.rects].find(([, rect]) => holds(rect, point))?.[0];
  }

  openPopup(pane: Pane, size: Popup["size"]): void {
    this.closePopup();
    this.popup = { pane, size };
  }

  closePopup(): void {
    this.popup?.pane.dismissed?.();
    this.popup = undefined;
  }

  focusOn(id: PaneId): void {
    if (id !== this.focus) this.maximised = false;
    if (id !== "plugin" && this.pluginNeedsRoom) {
      this.pluginNeedsRoom = false;
      return this.hide("plugin", id);
    }
    this.chat.pane.blur();
    this.focus = id;
    if (typeof id === "number") this.lastChat = id;
    else this.show(id);
    if (id === "sessions") this.sessions.forget();
  }

  showSessions(query: string): void {
    this.sessions.searchFor(query);
    this.focusOn("sessions");
  }

  focusNext(): void {
    const order: PaneId[] = [...this.chats.shown.keys(), ...this.layout.side];
    this.focusOn(order[(order.indexOf(this.focusedId) + 1) % order.length]!);
  }

  show(pane: SidePane): void {
    const { side } = this.savedLayout.layout;
    if (!side.includes(pane)) this.change({ side: [...side, pane] });
  }

  /** With `needsRoom`, the pane fills the screen until the user goes back to the chat. */
  showPlugin(needsRoom: boolean): void {
    this.show("plugin");
    if (!needsRoom || !this.chat.plugin) return;
    this.focusOn("plugin");
    this.maximised = true;
    this.pluginNeedsRoom = true;
  }

  toggle(pane: SidePane): void {
    if (this.focusedId === pane) this.hide(pane);
    else this.focusOn(pane);
  }

  toggleMaximised(): void {
    this.maximised = !this.maximised;
    this.pluginNeedsRoom = false;
  }

  resize(sign: 1 | -1): void {
    this.maximised = false;
    this.change(resize(this.savedLayout.layout, this.chats.shown.length, this.focusedId, sign));
  }

  async closeFocused(): Promise<void> {
    const id = this.focusedId;
    if (typeof id === "string") return this.hide(id);
    const closed = this.chats.close(id);
    this.focusOn(0);
    await closed;
    this.change({});
  }

  /** Changes the layout and saves it, together with the session that the second chat shows. */
  change(changes: Partial<Layout>): void {
    this.savedLayout.layout = { ...this.savedLayout.layout, ...changes };
    this.savedLayout.split = this.chats.shown[1]?.client.session;
    this.ui.attempt(this.savedLayout.save());
  }

  /** A plugin's pane is there only for the session whose plugin showed it. */
  private get layout(): Layout {
    const { layout } = this.savedLayout;
    return { ...layout, side: layout.side.filter((pane) => pane !== "plugin" || this.chat.plugin) };
  }

  private get focusedId(): PaneId {
    return typeof this.focus === "string" && this.layout.side.includes(this.focus) ? this.focus : this.slot;
  }

  private hide(pane: SidePane, next: PaneId = this.slot): void {
    this.change({ side: this.savedLayout.layout.side.filter((each) => each !== pane) });
    this.focusOn(next);
  }
}
