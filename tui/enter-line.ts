// A line that the user enters on the screen: what its command may do there, and where its output goes.
import type { Dialog } from "../core/index.ts";
import type { App } from "./app.ts";
import type { ChatPane } from "./chat/chat-pane.ts";
import { type Offer, type ScreenContext } from "./commands/registry.ts";
import { forkChat } from "./fork-chat.ts";
import { describeBasicKeys, describeKeys } from "./help.ts";
import { LoginPane } from "./panes/login.ts";
import type { Option } from "./panes/picker.ts";
import { parseLine } from "./parse-line.ts";
import { THEME_NAMES } from "./theme.ts";

/** Longer output opens in a pager. */
const NOTE_LINES = 6;
const NOTE_CHARACTERS = 120 * NOTE_LINES;

export async function enterLine(app: App, pane: ChatPane, line: string): Promise<void> {
  const { feed } = pane;
  const parsed = parseLine(line);
  const isCommand = parsed.type === "command";
  if (feed.status.readOnly && !isCommand) return offerFork(app, pane, line);

  function note(text: string): void {
    // The command may have put another chat in this one's place.
    const inSight = app.chats.shown.some((chat) => chat.pane === pane);
    (inSight ? feed : app.windows.chat.feed).transcript.note({ level: "info", text });
    app.invalidate();
  }
  function show(output: string | void): void {
    if (isCommand) feed.refresh();
    if (!output) return;
    if (output.length > NOTE_CHARACTERS || output.split("\n").length > NOTE_LINES) app.showText(line, output);
    else note(output);
  }
  const isFromPlugin = isCommand && app.commands.isFromPlugin(parsed.name.toLowerCase());
  if (isFromPlugin) feed.pluginCommands += 1;
  const entered = app.commands.enter(line, {
    client: feed.client,
    workspace: app.workspace,
    commands: app.commands,
    inputId: isCommand ? undefined : feed.newInput(line),
    person: { ask: (question) => pane.ask(question), edit: (text) => pane.restoreDraft(text) },
    stopWork: () => pane.stopWork(),
    switchTo: (session) => app.switchTo(session),
    quit: () => app.attempt(app.quitWhenDone()),
    note,
    converse: (title, work) => converse(app, title, work),
    screen: screenContext(app, pane, show),
  });
  show(await entered.finally(() => isFromPlugin && (feed.pluginCommands -= 1)));
}

function screenContext(app: App, pane: ChatPane, show: (output: string | void) => void): ScreenContext {
  const optionOf = (offer: Offer): Option => ({ ...offer, choose: () => app.attempt(offer.run().then(show)) });
  return {
    offer: (title, offers, other) =>
      app.pick(title, offers.map(optionOf), other && ((typed) => optionOf(other(typed)))),
    perform: (action) => app.performOnChat(action),
    describeBasicKeys: () => describeBasicKeys(app.keymap),
    describeKeys: () => describeKeys(app.keymap),
    split: (direction, session) => app.split(direction, session),
    fork: (at) => forkChat(app, pane, { at }),
    showImport(progress) {
      if (progress === pane.feed.importing) return;
      pane.feed.importing = progress;
      app.invalidate();
    },
    showSessions: (query) => app.windows.showSessions(query),
    setTheme: (name) => (name ? app.setTheme(name) : app.pick("Theme", themeOptions(app))),
    find: (text) => pane.startFind(text),
    copy: (text) => app.terminal.copy(text),
  };
}

function themeOptions(app: App): Option[] {
  const details = {
    auto: "Follow the terminal's background",
    dark: "For a dark background",
    light: "For a light background",
    none: "No colour",
  };
  return THEME_NAMES.map((name) => ({ label: name, detail: details[name], choose: () => app.setTheme(name) }));
}

function offerFork(app: App, pane: ChatPane, line: string): void {
  pane.restoreDraft(line);
  const choose = (): void => app.attempt(forkChat(app, pane, {}));
  app.pick("This session is read-only here", [{ label: "Fork it, and go on in the copy", choose }]);
}

async function converse<Result>(app: App, title: string, work: (dialog: Dialog) => Promise<Result>): Promise<Result> {
  const pane = new LoginPane(app, title, (text) => app.terminal.copy(text));
  app.windows.openPopup(pane, "small");
  app.invalidate();
  try {
    return await work(pane);
  } finally {
    if (app.windows.popup?.pane === pane) app.windows.closePopup();
  }
}
