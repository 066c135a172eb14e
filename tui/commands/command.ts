// The commands that only a terminal has.
import { AnnalError, type CommandOutput, type TextRange } from "../../core/index.ts";
import type { ListedCommand } from "../../plugins/lib/commands.ts";
import { THEME_NAMES } from "../theme.ts";
import type { SessionContext, Workspace } from "../workspace.ts";

export type SlashCommand = ListedCommand<ChatContext & { describeCommands(this: void): string }>;

/** What the screen and line mode give a line that is entered. */
export interface ChatContext extends SessionContext {
  workspace: Workspace;
  /** The id that the line gets, if it is sent to the session. */
  inputId?: string;
  /** The parts of the line that were typed at the keyboard. */
  typed?: TextRange[];
  /** Quits once the accepted work is done. */
  quit(): void;
  /** Like `note`, for text that quotes nothing from the chat, and so may outlast an erasure. Missing in line mode. */
  report?(this: void, text: string): void;
  /** Lets the user pick a message in the chat, to do `verb` with it, and gives its id. Missing in line mode. */
  pickMessage?(this: void, verb: string): Promise<number | undefined>;
  /** The screen's own ways to run some commands, by name. Missing in line mode. */
  screen?: Record<string, (args: string) => Promise<CommandOutput> | CommandOutput>;
}

function screenOnly(command: Omit<SlashCommand, "run">): SlashCommand {
  const message = `/${command.name} needs the full screen; start Annal in a terminal, without --plain.`;
  return { ...command, run: () => Promise.reject(new AnnalError("usage", message)) };
}

export const INTERFACE_COMMANDS: SlashCommand[] = [
  {
    name: "help",
    harmless: true,
    description: "Show the commands and keys",
    run: (_, chat) => chat.describeCommands(),
  },
  screenOnly({ name: "find", usage: "[TEXT]", description: "Find in the whole chat" }),
  screenOnly({ name: "copy", description: "Copy the last reply" }),
  screenOnly({ name: "editor", description: "Write a message in $VISUAL or $EDITOR" }),
  screenOnly({ name: "theme", usage: "[NAME]", description: "Choose the colours", choices: THEME_NAMES }),
  { name: "quit", harmless: true, description: "Quit when the accepted work is done", run: (_, { quit }) => quit() },
];

export const SESSION_COMMANDS: SlashCommand[] = [
  {
    name: "session",
    harmless: "bare",
    usage: "[MATCH]",
    description: "Open a session by its title or the start of its id",
    run: (match, { workspace, switchTo, client }) =>
      match ? switchTo!(workspace.find(match)) : `This is session ${client.session}.`,
  },
  screenOnly({
    name: "split",
    usage: "[below] [MATCH]",
    description: "Open a second chat, to the right or below",
    choices: ["right", "below"],
  }),
];
