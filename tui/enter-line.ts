// Runs or sends a line that the user enters on the screen, and shows its output.
import type { CommandOption, Dialog } from "../core/index.ts";
import { textOf } from "../plugins/lib/commands.ts";
import type { App } from "./app.ts";
import type { ChatPane } from "./chat/chat-pane.ts";
import type { ScreenContext } from "./commands/command.ts";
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
  const optionOf = (option: CommandOption): Option => ({
    label: option.label,
    detail: option.details?.join(" · "),
    key: option.inUse ? "in use" : undefined,
    choose: () => app.attempt(option.run().then(textOf).then(show)),
  });
  const runsInHost = isCommand && app.commands.runsInHost(parsed.name.toLowerCase());
  if (runsInHost) feed.pluginCommands += 1;
  const entered = app.commands.enter(line, {
    client: feed.client,
    workspace: app.workspace,
    inputId: isCommand ? undefined : feed.newInput(line),
    person: { ask: (question) => pane.ask(question), edit: (text) => pane.restoreDraft(text) },
    stopWork: () => pane.stopWork(),
    switchTo: (session) => app.switchTo(session),
    quit: () => app.attempt(app.quitWhenDone()),
    note,
    withDialog: (title, work) => withDialog(app, title, work),
    screen: screenContext(app, pane),
    pick: (title, options, other) =>
      app.pick(title, options.map(optionOf), other && ((typed) => optionOf(other(typed)))),
  });
  show(await entered.finally(() => runsInHost && (feed.pluginCommands -= 1)));
}

function screenContext(app: App, pane: ChatPane): ScreenContext {
  return {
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

async function withDialog<Result>(app: App, title: string, work: (dialog: Dialog) => Promise<Result>): Promise<Result> {
  const pane = new LoginPane(app, title, (text) => app.terminal.copy(text));
  app.windows.openPopup(pane, "small");
  app.invalidate();
  try {
    return await work(pane);
  } finally {
    if (app.windows.popup?.pane === pane) app.windows.closePopup();
  }
}
