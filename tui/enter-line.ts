// Runs or sends a line that the user enters on the screen, and shows its output.
import {
  AnnalError,
  type Client,
  type CommandOption,
  plural,
  type TerminalDialog,
  type TextRange,
} from "../core/index.ts";
import { textOf } from "../plugins/lib/commands.ts";
import type { App } from "./app.ts";
import { besideOf } from "./beside.ts";
import type { ChatPane } from "./chat/chat-pane.ts";
import type { ChatContext } from "./commands/command.ts";
import { forkChat } from "./fork-chat.ts";
import { describeBasicKeys, describeKeys } from "./help.ts";
import { LoginPane } from "./panes/login.ts";
import type { Option } from "./panes/picker.ts";
import { parseLine } from "./parse-line.ts";
import { showMessage } from "./show-message.ts";
import { THEME_NAMES } from "./theme.ts";

/** Longer output opens in a pager. */
const NOTE_LINES = 6;
const NOTE_CHARACTERS = 120 * NOTE_LINES;
const LOOK_BACK_MESSAGES = 2000;

export async function enterLine(app: App, pane: ChatPane, line: string, typed?: TextRange[]): Promise<void> {
  const { feed } = pane;
  const parsed = parseLine(line);
  const isCommand = parsed.type === "command";
  if (feed.status.readOnly && !isCommand) return offerFork(app, pane, line);

  function note(text: string): void {
    // The command may have put another chat in this one's place.
    const inSight = app.chats.shown.some((chat) => chat.pane === pane);
    (inSight ? feed : app.windows.chat.feed).transcript.note("info", text);
    app.invalidate();
  }
  function report(text: string): void {
    const before = feed.transcript.pages.count;
    note(text);
    // An erasure replaces the transcript, and with it the notes, since they may quote the text.
    feed.client.subscribe(
      (told) => told.type === "replaced" && feed.transcript.note("info", text, Math.min(before, told.messages)),
    );
  }
  function show(output: string | void): void {
    if (isCommand) feed.pluginChanges += 1;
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
    cwd: feed.status.cwd,
    inputId: isCommand ? undefined : feed.newInput(line),
    typed,
    person: { ask: (question) => pane.ask(question), edit: (text) => pane.restoreDraft(text) },
    stopWork: () => pane.stopWork(),
    switchTo: (session) => app.switchTo(session),
    ...besideOf(app),
    quit: () => app.attempt(app.quitWhenDone()),
    note,
    async showMessage(place, text) {
      await showMessage(app, place);
      app.showText(line, text);
    },
    withDialog: (title, work) => withDialog(app, title, work),
    report,
    pickMessage: (verb) => pane.pickMessage(verb),
    screen: screenCommands(app, pane),
    showImport(progress) {
      if (progress !== feed.importing) app.invalidate();
      feed.importing = progress;
    },
    pick: (title, options, other) => app.pick(title, options.map(optionOf), other && ((text) => optionOf(other(text)))),
  });
  show(await entered.finally(() => runsInHost && (feed.pluginCommands -= 1)));
}

function screenCommands(app: App, pane: ChatPane): ChatContext["screen"] {
  return {
    help: () => [describeBasicKeys(app.keymap), app.commands.describe(), describeKeys(app.keymap)].join("\n\n"),
    find: (text) => pane.startFind(text),
    editor: () => app.performOnChat("editor"),
    fork: (at) => forkChat(app, pane, { at: at || undefined }),
    sessions: (query) => app.windows.showSessions(query),
    async copy() {
      const text = await lastReply(pane.feed.client);
      app.copy(text);
      return `Sent ${plural(text.length, "character")} to the terminal's clipboard.`;
    },
    theme(typed) {
      if (!typed) return app.pick("Theme", themeOptions(app));
      const name = THEME_NAMES.find((each) => each === typed.toLowerCase());
      if (!name) throw new AnnalError("usage", `The theme is one of ${THEME_NAMES.join(", ")}, not "${typed}".`);
      app.setTheme(name);
    },
    split(args) {
      const [, direction, match] = /^(?:(right|below)(?:\s+|$))?(.*)$/s.exec(args)!;
      return app.split(direction === "below" ? "below" : "right", match ? app.workspace.find(match) : undefined);
    },
  };
}

async function lastReply(client: Client): Promise<string> {
  const { messages } = await client.status();
  for (let id = messages - 1; id >= Math.max(0, messages - LOOK_BACK_MESSAGES); id--) {
    const [message] = await client.messages({ from: id, limit: 1 });
    if (message?.kind === "talk") return message.text;
  }
  throw new AnnalError("not-found", "There is no reply to copy yet.");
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

async function withDialog<Result>(
  app: App,
  title: string,
  work: (dialog: TerminalDialog) => Promise<Result>,
): Promise<Result> {
  const pane = new LoginPane(app, title, (text) => app.copy(text));
  app.windows.openPopup(pane, "small");
  app.invalidate();
  try {
    return await work(pane);
  } finally {
    if (app.windows.popup?.pane === pane) app.windows.closePopup();
  }
}
