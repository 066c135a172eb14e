// Connects the terminal, the chats and the windows, and draws a frame when something has changed.
import { type Client, messageOf, type Notice, plural, type TextRange } from "../core/index.ts";
import { Attention } from "./attention.ts";
import { SPINNER_MS } from "./chat/activity.ts";
import type { ChatPane, ChatParts } from "./chat/chat-pane.ts";
import type { ForkPoint } from "./chat/fork-point.ts";
import { Chats } from "./chats.ts";
import { CommandRegistry } from "./commands/registry.ts";
import { editExternally } from "./composer/external-editor.ts";
import { FileFinder } from "./composer/files.ts";
import { History } from "./composer/history.ts";
import { Controls } from "./controls.ts";
import { age } from "../plugins/lib/format.ts";
import { composeFrame } from "./frame.ts";
import { type Action, Keymap } from "./keys.ts";
import type { Direction } from "./layout.ts";
import { Pager } from "./panes/pager.ts";
import type { Ui } from "./panes/pane.ts";
import { type Option, Picker } from "./panes/picker.ts";
import { SessionsPane } from "./panes/sessions.ts";
import { SavedLayout } from "./saved-layout.ts";
import { REREAD_MS, SessionList } from "./session-list.ts";
import { relationOf } from "./session-text.ts";
import { Highlighter } from "./render/highlight.ts";
import type { Look } from "./render/look.ts";
import { copy } from "./terminal/copy.ts";
import { afterOutput, isOutputWaiting, writeOut } from "./terminal/output.ts";
import { Terminal } from "./terminal/terminal.ts";
import { type ThemeName, themeOf } from "./theme.ts";
import { Windows } from "./windows.ts";
import type { SessionChoice, Workspace } from "./workspace.ts";

const FRAME_MS = 25;
/** A frame that scrolls a reply rewrites most of the screen, and a key must wait for that. So typing makes them rarer. */
const FRAME_WHILE_TYPING_MS = 100;
const TYPING_MS = 400;

/** What the user's lines and keys do. These functions use the app, so it is given them and does not import them. */
export interface Handlers {
  enterLine(app: App, pane: ChatPane, line: string, typed?: TextRange[]): Promise<void>;
  forkChat(app: App, pane: ChatPane, point: ForkPoint): Promise<void>;
  perform(app: App, action: Action): void;
}

async function untilAsked(client: Client): Promise<void> {
  const asked = new Promise<void>((resolve) => {
    client.subscribe((notification) => {
      if (notification.type === "questions" && notification.questions.length > 0) resolve();
    });
  });
  if ((await client.status()).questions.length === 0) await asked;
}

export class App implements Ui {
  look: Look;
  readonly keymap: Keymap;
  readonly commands = new CommandRegistry();
  readonly history: History;
  readonly chats: Chats;
  readonly windows: Windows;
  readonly terminal: Terminal;
  readonly finished: Promise<void>;
  quitNow: () => void = () => {};
  readonly controls: Controls;
  readonly sessionList: SessionList;
  private readonly savedLayout: SavedLayout;
  private lightBackground = /;(7|15)$/.test(process.env.COLORFGBG ?? "");
  private leaving = false;
  private lastInputAt = -Infinity;
  private readonly preparations = new Set<() => void>();
  private nextFrame: { timer: NodeJS.Timeout; at: number } | undefined;

  constructor(
    readonly workspace: Workspace,
    private readonly handlers: Handlers,
  ) {
    const { home, project, cwd, preferences } = workspace;
    this.finished = new Promise((resolve) => (this.quitNow = resolve));
    this.keymap = new Keymap(preferences.keys);
    this.savedLayout = new SavedLayout(home, project);
    this.history = new History(workspace.history, (text) => this.note("warning", text));
    const highlighter = new Highlighter((loaded) => this.attempt(loaded.then(() => this.changeLook({}))));
    this.look = { theme: this.theme(), highlighter, expanded: false };

    this.sessionList = new SessionList(workspace, (session) => this.chats.find(session)?.feed.status);
    const sessions = new SessionsPane(this, this.sessionList, {
      open: (session) => this.switchTo(session),
      openInSplit: (session) => this.split(this.savedLayout.layout.direction, session),
      rename: (session, title) => this.chats.rename(session, title),
    });
    const attention = new Attention(workspace, (text) => writeOut(text));
    const parts: ChatParts = {
      cwd,
      history: this.history,
      finder: new FileFinder(cwd),
      commands: () => this.commands.all,
      withAllCommands: (use) => this.withAllCommands(use),
      suggest: (start, session) =>
        this.chats
          .find(session)
          ?.client.suggestMentions({ start })
          .catch(() => []),
      enter: (pane, line, typed) => handlers.enterLine(this, pane, line, typed),
      edit: (text) => this.edit(text),
      fork: (pane, point) => handlers.forkChat(this, pane, point),
    };
    this.chats = new Chats(this, workspace, parts, {
      pluginPane: (needsRoom) => this.windows.showPlugin(needsRoom),
      jumped: () => this.windows.rects.has(this.windows.slot) || this.windows.focusOn(this.windows.slot),
      changed: () => sessions.forget(),
      replaced: () => {
        const popup = this.windows.popup?.pane;
        if (popup instanceof Pager || popup instanceof Picker) this.windows.closePopup();
      },
      focused: () => this.windows.chat,
      watch: (status) => attention.watch(status),
      commands: (client) => void this.commands.listAgain(client).catch(() => {}),
    });
    this.windows = new Windows(this, this.chats, sessions, this.savedLayout);
    this.controls = new Controls(this.keymap, this.windows, {
      action: (action) => handlers.perform(this, action),
      copy: (text) => this.copy(text),
      background: (light) => {
        this.lightBackground = light;
        this.changeLook({ theme: this.theme() });
      },
    });
    this.terminal = new Terminal(preferences.mouse !== false, {
      input: (inputs) => {
        for (const input of inputs) {
          if (input.type === "focus") attention.setFocus(input.focused);
          else attention.noteUser();
        }
        this.lastInputAt = performance.now();
        this.controls.take(inputs);
        // A key is drawn at once, ahead of any frame that was due.
        this.draw();
      },
      reset: () => this.draw(),
      closed: () => this.quitNow(),
      owned: (isOwned) => (isOwned ? attention.takeTitle() : attention.restoreTitle()),
    });
  }

  async start(client: Client): Promise<void> {
    this.chats.shown.push(await this.chats.attach(client));
    await this.commands.load(client, this.workspace);
    this.terminal.enter();
    this.terminal.askForBackground();
    this.draw();
    const { split } = this.savedLayout;
    const stillExists = split !== undefined && this.workspace.list().some(({ session }) => session === split);
    if (stillExists) this.attempt(this.chats.show(split, 1));
    await this.workspace.onWarning((text) => this.note("warning", text));
    this.workspace.onFindings((text, isOffer) => {
      const key = this.keymap.label("bring-in");
      this.note(
        "info",
        isOffer ? `${text}\n${key || "/bring-in yes"} brings that in, at no cost. /bring-in lists it again.` : text,
      );
    });
  }

  async stop(): Promise<void> {
    this.terminal.leave();
    for (const { pane } of this.chats.all) pane.composer.moveToHistory();
    const closed = this.chats.all.map(({ feed }) => feed.close());
    await Promise.all([this.history.saved(), this.savedLayout.saved(), ...closed]);
  }

  /** The frame waits, so that a tool step can send its next request first. */
  invalidate(prepare?: () => void): void {
    if (!prepare) return this.drawIn(FRAME_MS);
    if (this.preparations.size === 0)
      setTimeout(() => this.drawPrepared(), this.isTyping ? FRAME_WHILE_TYPING_MS : FRAME_MS);
    this.preparations.add(prepare);
  }

  attempt(work: Promise<unknown>): void {
    void work.catch((error: unknown) => this.note("error", messageOf(error))).finally(() => this.invalidate());
  }

  note(level: Notice["level"], text: string): void {
    this.windows.chat.feed.transcript.note(level, text);
    this.invalidate();
  }

  showText(title: string, text: string): void {
    this.windows.openPopup(new Pager(this, title, { text, format: "text" }), "large");
  }

  pick(title: string, options: Option[], other?: (typed: string) => Option): void {
    this.windows.openPopup(new Picker(this, title, options, () => this.windows.closePopup(), other), "small");
  }

  /** Returns the text as the user saves it in their editor. */
  async edit(text: string): Promise<string> {
    await this.terminal.handOver(async () => void (text = await editExternally(text)));
    return text;
  }

  copy(text: string): void {
    copy(text, [this.workspace.project, this.workspace.cwd]);
  }

  changeLook(changes: Partial<Look>): void {
    this.look = { ...this.look, ...changes };
    this.invalidate();
  }

  setTheme(name: ThemeName): void {
    this.savedLayout.theme = name;
    this.changeLook({ theme: themeOf(name, this.lightBackground) });
    this.attempt(this.savedLayout.save());
  }

  /** Shows a session in the place of the chat that has the focus. */
  switchTo(session: SessionChoice): Promise<void> {
    return this.controls.bufferDuring(async () => {
      this.windows.focusOn(await this.chats.show(session, this.windows.slot));
      this.windows.change({});
      if (this.windows.slot === 0) await this.workspace.makeCurrent(this.windows.chat.client.session);
    });
  }

  /** Without a session, this changes the direction of an open split, or else asks which session to open. */
  async split(direction: Direction, session?: SessionChoice): Promise<void> {
    const alone = this.chats.shown.length === 1;
    if (session === undefined && alone) return this.pick("Open in the split", this.splitOptions(direction));
    if (session === undefined) return this.windows.change({ direction });
    await this.controls.bufferDuring(async () => {
      this.windows.focusOn(await this.chats.show(session, 1 - this.windows.slot));
      this.windows.change({ direction });
    });
  }

  /** Performs an action that was chosen from a list on the chat, whichever pane has the focus. */
  performOnChat(action: Action): void {
    if (!this.windows.chat.pane.act(action)) this.handlers.perform(this, action);
  }

  /** Work that waits for an answer is suspended, and asks again at the next opening. */
  async quitWhenDone(): Promise<void> {
    this.leaving = true;
    for (const { pane } of this.chats.all) await pane.forking?.ended;
    for (const { pane } of this.chats.all) await pane.sent;
    await Promise.all(this.chats.all.map(({ client }) => Promise.race([client.idle(), untilAsked(client)])));
    this.quitNow();
  }

  private splitOptions(direction: Direction): Option[] {
    const shown = this.chats.shown.map(({ client }) => client.session);
    const others = this.workspace.list().filter(({ session, problem }) => !shown.includes(session) && !problem);
    return [
      {
        label: "A new session",
        detail: "knows the main chat, and reports to it",
        choose: () => this.attempt(this.split(direction, { title: "", side: true })),
      },
      ...others.map((info) => ({
        label: this.sessionList.nameOf(info),
        detail: `${plural(info.messages ?? 0, "message")} · ${info.parent ? relationOf(info.parent) : (info.project ?? "")}`,
        key: info.updated && age(info.updated),
        choose: () => this.attempt(this.split(direction, info.session)),
      })),
    ];
  }

  /** Calls `use` once the list has the project's skills and commands, which are read at its first use. */
  private withAllCommands(use: () => void): void {
    if (this.commands.hasPrompts) use();
    else this.attempt(this.controls.holdKeysDuring(this.commands.addPrompts(this.windows.chat.client).then(use)));
  }

  private theme(): Look["theme"] {
    const chosen = this.savedLayout.theme ?? this.workspace.preferences.theme ?? "auto";
    return themeOf(process.env.NO_COLOR ? "none" : chosen, this.lightBackground);
  }

  private drawIn(milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (this.nextFrame && this.nextFrame.at <= at + 1) return;
    clearTimeout(this.nextFrame?.timer);
    this.nextFrame = { at, timer: setTimeout(() => this.draw(), milliseconds) };
  }

  private get isTyping(): boolean {
    return performance.now() - this.lastInputAt < TYPING_MS;
  }

  /** A frame that scrolls two chats overfills the terminal's buffer, and writing it blocks. So they take turns while the user types. */
  private drawPrepared(): void {
    const due = [...this.preparations];
    this.preparations.clear();
    const [now = [], ...later] = this.isTyping ? due.map((prepare) => [prepare]) : [due];
    const drawAfter = (preparations: typeof due): void => {
      for (const prepare of preparations) prepare();
      this.draw();
    };
    for (const [at, each] of later.entries())
      setTimeout(() => drawAfter(each), ((at + 1) * FRAME_WHILE_TYPING_MS) / due.length);
    drawAfter(now);
  }

  private readonly draw = (): void => {
    clearTimeout(this.nextFrame?.timer);
    this.nextFrame = undefined;
    if (!this.terminal.active) return;
    // A terminal that has fallen behind gets only the latest frame.
    if (isOutputWaiting()) return afterOutput(this.draw);
    const { screen } = this.terminal;
    const { shown } = this.chats;
    for (const { pane, feed } of shown)
      pane.title = shown.length > 1 ? this.sessionList.nameOf(feed.status) : undefined;

    const waiting = this.chats.all.find(({ pane }) => pane.asking && pane !== this.windows.focused);
    const others = this.chats.all.filter((chat) => chat !== this.windows.chat && chat.feed.busy && !chat.pane.asking);
    const key = this.keymap.label("next-waiting");
    const extras = {
      elsewhere: {
        waiting: waiting && { title: this.sessionList.nameOf(waiting.feed.status), key },
        working: others.length,
      },
      chord: this.controls.chord,
      leaving: this.leaving,
    };
    const { panels, cursor } = composeFrame(this, this.windows, extras, screen.width, screen.height);
    screen.show(panels, cursor);

    // An idle screen has no timer at all.
    const working = shown.filter(
      ({ feed, pane }) => feed.status.activity.doing !== "nothing" || feed.importing || pane.forking,
    );
    if (working.length > 0) this.drawIn(working.every(({ pane }) => pane.asking) ? 1000 : SPINNER_MS);
    if (!this.windows.rects.has("sessions")) return;
    if (others.length > 0 || this.sessionList.hasOthersAtWork) this.drawIn(others.length > 0 ? SPINNER_MS : REREAD_MS);
  };
}
