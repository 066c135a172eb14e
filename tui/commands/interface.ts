import { AnnalError, type Client, plural } from "../../core/index.ts";
import { THEME_NAMES } from "../theme.ts";
import { screenOf, type SlashCommand } from "./command.ts";

const LOOK_BACK_MESSAGES = 2000;

async function lastReply(client: Client): Promise<string> {
  const { messages } = await client.status();
  for (let id = messages - 1; id >= Math.max(0, messages - LOOK_BACK_MESSAGES); id--) {
    const [message] = await client.messages({ from: id, limit: 1 });
    if (message?.kind === "talk") return message.text;
  }
  throw new AnnalError("not-found", "There is no reply to copy yet.");
}

export const INTERFACE_COMMANDS: SlashCommand[] = [
  {
    name: "help",
    harmless: true,
    description: "Show the commands and keys",
    action: "help",
    run: (_, { describeCommands, screen }) =>
      [
        screen?.describeBasicKeys(),
        describeCommands(),
        "!COMMAND runs a shell command into the chat.",
        screen?.describeKeys(),
      ]
        .filter(Boolean)
        .join("\n\n"),
  },
  {
    name: "find",
    usage: "[TEXT]",
    description: "Find in the whole chat",
    action: "find",
    run: (text, context) => screenOf(context, "find").find(text),
  },
  {
    name: "copy",
    description: "Copy the last reply",
    action: "copy",
    async run(_, context) {
      const screen = screenOf(context, "copy");
      const text = await lastReply(context.client);
      screen.copy(text);
      return `Sent ${plural(text.length, "character")} to the terminal's clipboard.`;
    },
  },
  {
    name: "editor",
    description: "Write a message in $VISUAL or $EDITOR",
    action: "editor",
    run: (_, context) => screenOf(context, "editor").perform("editor"),
  },
  {
    name: "theme",
    usage: "[NAME]",
    description: "Choose the colours",
    choices: THEME_NAMES,
    run(typed, context) {
      const name = THEME_NAMES.find((each) => each === typed.toLowerCase());
      if (typed && !name)
        throw new AnnalError("usage", `The theme is one of ${THEME_NAMES.join(", ")}, not "${typed}".`);
      screenOf(context, "theme").setTheme(name);
    },
  },
  {
    name: "quit",
    harmless: true,
    description: "Quit when the accepted work is done",
    action: "quit",
    run: (_, { quit }) => quit(),
  },
];
