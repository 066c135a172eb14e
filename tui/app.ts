// The screen: it hands input to the focused pane, and draws a frame when something has changed.
import { type Client, messageOf, type Notice } from "../core/index.ts";
import type { Dialog } from "./accounts.ts";
import { ACTIONS, OVER_POPUP } from "./actions.ts";
import { SPINNER_MS } from "./chat/activity.ts";
import type { ChatPane } from "./chat/chat-pane.ts";
import type { ForkPoint } from "./chat/fork-picker.ts";
import { Chats } from "./chats.ts";
import { CommandRegistry, type Offer, parseLine } from "./commands/registry.ts";
import { FileFinder } from "./composer/files.ts";
import { History } from "./composer/history.ts";
import { composeFrame } from "./frame.ts";
import { KeyReader } from "./key-reader.ts";
import { type Action, Keymap, type Scope } from "./keys.ts";
import { LoginPane } from "./panes/login.ts";
import { Pager } from "./panes/pager.ts";
import type { Hint, Pane, Ui } from "./panes/pane.ts";
import { type Option, Picker } from "./panes/picker.ts";
import { SessionsPane } from "./panes/sessions.ts";
import { describeBasicKeys, describeKeys, splitOptions, themeOptions } from "./popups.ts";
import { Remembered } from "./remembered.ts";
import { Highlighter } from "./render/highlight.ts";
import type { Look } from "./render/look.ts";
import { describeFork, titleOf } from "./reports.ts";
import type { Input } from "./terminal/input.ts";
import { Terminal } from "./terminal/terminal.ts";
import { type ThemeName, themeOf } from "./theme.ts";
import { Windows } from "./windows.ts";
import { adopt, type SessionChoice, type Workspace } from "./workspace.ts";

const FRAME_MS = 25;
const WHEEL_ROWS = 3;
/** Longer output of a command opens in a pager. */
const NOTE_LINES = 6;

export class App implements Ui {
  look: Look;
  readonly keymap: Keymap;
  readonly commands = new CommandRegistry();
  readonly history: History;
  readonly chats: Chats;
  readonly windows: Windows;
  readonly terminal: Terminal;
  /** Resolves when the user has quit. */
  readonly finished: Promise<void>;
  quitNow: () => void = () => {};
  private readonly keys: KeyReader;
  private readonly remembered: Remembered;
  private lightBackground = /;(7|15)$/.test(process.env.COLORFGBG ?? "");
  private leaving = false;
  private nextFrame: { timer: NodeJS.Timeout; at: number } | undefined;
  private drawnPopup: Pane | undefined;

  constructor(readonly workspace: Workspace) {
    const { home, project, cwd, preferences } = workspace;
    this.finished = new Promise((resolve) => (this.quitNow = resolve));
    this.keymap = new Keymap(preferences.keys);
    this.keys = new KeyReader(this.keymap);
    this.remembered = new Remembered(home, project);
    this.history = new History(workspace, (text) => this.note({ level: "warning", text }));
    const highlighter = new Highlighter((loaded) => this.attempt(loaded.then(() => this.changeLook({}))));
    this.look = { theme: this.theme(), highlighter, expanded: false };

    const sessions = new SessionsPane(this, {
      project,
      list: () => workspace.list(),
      isOpen: (session) => this.chats.find(session) !== undefined,
      open: (session) => this.switchTo(session),
      openInSplit: (session) => this.split(this.remembered.layout.direction, session),
      create: (title) => this.switchTo({ title }),
      rename: (session, title) => this.chats.rename(session, title),
    });
    const parts = { cwd, history: this.history, finder: new FileFinder(cwd), commands: () => this.commands.all };
    this.chats = new Chats(
      this,
      workspace,
      { ...parts, enter: (pane, line) => this.enter(pane, line), fork: (pane, point) => this.fork(pane, point) },
      {
        pluginPane: () => this.windows.show("plugin"),
        jumped: () => this.windows.rects.has(this.windows.slot) || this.windows.focusOn(this.windows.slot),
        changed: () => sessions.forget(),
      },
    );
    this.windows = new Windows(this, this.chats, sessions, this.remembered);
    this.terminal = new Terminal(preferences.mouse !== false, {
      input: (inputs) => this.take(inputs),
      reset: () => this.draw(),
      closed: () => this.quitNow(),
    });
  }

  async start(client: Client): Promise<void> {
    this.chats.shown.push(await this.chats.attach(client));
    await this.commands.loadFromPlugins(client);
    this.terminal.enter();
    this.terminal.askForBackground();
    this.draw();
    const { split } = this.remembered;
    const stillExists = split !== undefined && this.workspace.list().some(({ session }) => session === split);
    if (stillExists) this.attempt(this.chats.show(split, 1));
    await this.workspace.onWarning((text) => this.note({ level: "warning", text }));
  }

  async stop(): Promise<void> {
    this.terminal.leave();
    // A draft that was never sent can be had again with the up arrow.
    for (const { pane } of this.chats.all) if (!pane.composer.empty) pane.composer.take();
    await Promise.all([
      this.history.saved(),
      this.remembered.saved(),
      ...this.chats.all.map(({ feed }) => feed.close()),
    ]);
  }

  /** The frame waits, so that a tool step can send its next request first. */
  invalidate(): void {
    this.drawIn(FRAME_MS);
  }

  attempt(work: Promise<unknown>): void {
    void work
      .catch((error: unknown) => this.note({ level: "error", text: messageOf(error) }))
      .finally(() => this.invalidate());
  }

  note(notice: Notice): void {
    this.windows.chat.feed.transcript.note(notice);
    this.invalidate();
  }

  showText(title: string, text: string): void {
    this.windows.popup = { pane: new Pager(this, title, { text, format: "text" }), size: "large" };
  }

  pick(title: string, options: Option[], other?: (typed: string) => Option): void {
    this.windows.popup = {
      pane: new Picker(this, title, options, () => (this.windows.popup = undefined), other),
      size: "small",
    };
  }

  changeLook(changes: Partial<Look>): void {
    this.look = { ...this.look, ...changes };
    this.invalidate();
  }

  setTheme(name: ThemeName): void {
    this.remembered.theme = name;
    this.changeLook({ theme: themeOf(name, this.lightBackground) });
    this.attempt(this.remembered.save());
  }

  /** Without a session, an open split only turns, and otherwise the user is asked for one. */
  async split(direction: "right" | "below", session?: SessionChoice): Promise<void> {
    const { shown } = this.chats;
    if (session === undefined && shown.length === 1)
      return this.pick("Open in the split", splitOptions(this, direction));
    if (session !== undefined)
      this.windows.focusOn(await this.chats.show(session, shown.length === 1 ? 1 : 1 - this.windows.slot));
    this.windows.change({ direction });
  }

  async enter(pane: ChatPane, line: string): Promise<void> {
    const { client, transcript, status } = pane.feed;
    if (status.readOnly && parseLine(line).type !== "command") return this.offerFork(pane, line);
    const show = (output: string | void): void => {
      if (parseLine(line).type === "command") pane.feed.refresh();
      if (!output) return;
      if (output.split("\n").length > NOTE_LINES || output.length > 120 * NOTE_LINES) this.showText(line, output);
      // The command may have put another chat in this one's place.
      else
        (this.chats.shown.some((chat) => chat.pane === pane) ? transcript : this).note({ level: "info", text: output });
    };
    const optionOf = (offer: Offer): Option => ({ ...offer, choose: () => this.attempt(offer.run().then(show)) });
    const output = await this.commands.enter(line, {
      client,
      workspace: this.workspace,
      commands: this.commands,
      switchTo: (session) => this.switchTo(session),
      quit: () => this.attempt(this.quitWhenDone()),
      note: (text) => transcript.note({ level: "info", text }),
      converse: (title, work) => this.converse(title, work),
      screen: {
        offer: (title, offers, other) =>
          this.pick(title, offers.map(optionOf), other && ((typed) => optionOf(other(typed)))),
        perform: (action) => this.performOnChat(action),
        describeBasicKeys: () => describeBasicKeys(this.keymap),
        describeKeys: () => describeKeys(this.keymap),
        split: (direction, session) => this.split(direction, session),
        showSessions: () => this.windows.focusOn("sessions"),
        setTheme: (name) => (name ? this.setTheme(name) : this.pick("Theme", themeOptions(this))),
        find: (text) => pane.startFind(text),
        copy: (text) => this.terminal.copy(text),
      },
    });
    show(output);
  }

  /** For an action that was chosen from a list, whichever pane has the focus. */
  performOnChat(action: Action): void {
    if (!this.windows.chat.pane.act(action)) this.perform(action);
  }

  async quitWhenDone(): Promise<void> {
    this.leaving = true;
    await Promise.all(this.chats.all.map(({ client }) => client.idle()));
    this.quitNow();
  }

  private async fork({ feed: { client }, composer }: ChatPane, { at, draft }: ForkPoint): Promise<void> {
    const typed = composer.editor.value;
    await this.switchTo(await this.workspace.fork(client, { at }));
    this.windows.chat.pane.restoreDraft(draft ?? typed);
    this.note({ level: "info", text: describeFork(client.session) });
  }

  private offerFork(pane: ChatPane, line: string): void {
    pane.restoreDraft(line);
    const choose = (): void => this.attempt(this.fork(pane, {}));
    this.pick("This session is read-only here", [{ label: "Fork it, and go on in the copy", choose }]);
  }

  private async converse<Result>(title: string, work: (dialog: Dialog) => Promise<Result>): Promise<Result> {
    const pane = new LoginPane(this, title, (text) => this.terminal.copy(text));
    this.windows.popup = { pane, size: "small" };
    this.draw();
    try {
      return await work(pane);
    } finally {
      if (this.windows.popup?.pane === pane) this.windows.popup = undefined;
    }
  }

  private async switchTo(session: SessionChoice): Promise<void> {
    this.windows.focusOn(await this.chats.show(session, this.windows.slot));
    this.windows.change({});
    if (this.windows.slot === 0) await adopt(this.workspace, this.windows.chat.client.session);
  }

  private theme(): Look["theme"] {
    const chosen = this.remembered.theme ?? this.workspace.preferences.theme ?? "auto";
    return themeOf(process.env.NO_COLOR ? "none" : chosen, this.lightBackground);
  }

  private get scopes(): Scope[] {
    return [...this.windows.focused.scopes, "global"];
  }

  /** A key is answered at once, ahead of any frame that was due. */
  private take(inputs: Input[]): void {
    for (const input of inputs) {
      if (input.type === "key") this.press(input.name);
      else if (input.type === "text") this.typeText(input.text);
      else if (input.type === "paste") this.windows.focused.type?.(input.text, true);
      else if (input.type === "mouse") this.point(input);
      else if (input.type === "background") {
        this.lightBackground = input.light;
        this.changeLook({ theme: this.theme() });
      }
    }
    this.draw();
  }

  private typeText(text: string): void {
    let rest = text;
    while (rest) {
      const [character] = rest;
      if (!this.keys.wants(character!, this.scopes) && this.windows.focused.type)
        return this.windows.focused.type(rest, false);
      this.press(character === " " ? "space" : character!);
      rest = rest.slice(character!.length);
    }
  }

  private press(key: string): void {
    const action = this.keys.read(key, this.scopes);
    if (action && !this.windows.focused.act(action)) this.perform(action);
  }

  private perform(action: Action): void {
    const run = ACTIONS[action];
    if (!run) return;
    if (!OVER_POPUP.includes(action)) this.windows.popup = undefined;
    this.attempt((async () => run(this))());
  }

  private point(mouse: Extract<Input, { type: "mouse" }>): void {
    const { popup } = this.windows;
    const id = this.windows.paneAt(mouse);
    const pane = popup?.pane ?? (id === undefined ? undefined : this.windows.paneOf(id));
    if (mouse.action !== "click") pane?.scroll(mouse.action === "wheel-up" ? -WHEEL_ROWS : WHEEL_ROWS);
    else if (!popup && id !== undefined) this.windows.focusOn(id);
  }

  private drawIn(milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (this.nextFrame && this.nextFrame.at <= at + 1) return;
    clearTimeout(this.nextFrame?.timer);
    this.nextFrame = { at, timer: setTimeout(() => this.draw(), milliseconds) };
  }

  private draw(): void {
    clearTimeout(this.nextFrame?.timer);
    this.nextFrame = undefined;
    if (this.drawnPopup !== this.windows.popup?.pane) this.drawnPopup?.dismissed?.();
    this.drawnPopup = this.windows.popup?.pane;
    if (!this.terminal.active) return;
    const { screen } = this.terminal;
    const { shown, all } = this.chats;
    for (const { pane } of shown) pane.titled = shown.length > 1;

    const waiting = all.find(({ pane }) => pane.asking && pane !== this.windows.focused);
    const leavingHints: Hint[] = [{ key: "Quitting", does: "when the work is done" }, ["interrupt", "quit now"]];
    const extras = {
      alert: waiting && `${titleOf(waiting.feed.status)} needs you`,
      chord: this.keys.chord(this.scopes),
      hints: this.leaving ? leavingHints : undefined,
    };
    const { panels, cursor } = composeFrame(this, this.windows, extras, screen.width, screen.height);
    screen.show(panels, cursor);

    // An idle screen has no timer at all.
    const working = shown.filter(({ feed }) => feed.status.activity.doing !== "nothing");
    if (working.length > 0) this.drawIn(working.every(({ pane }) => pane.asking) ? 1000 : SPINNER_MS);
  }
}
