// The one list of slash commands, behind help, completion, the palette and line mode.
import { AnnalError, type Client } from "../../core/index.ts";
import type { Dialog } from "../accounts.ts";
import { table } from "../format.ts";
import type { Action } from "../keys.ts";
import type { Direction } from "../layout.ts";
import type { ThemeName } from "../theme.ts";
import type { SessionChoice, Workspace } from "../workspace.ts";
import { EXPORT_COMMAND } from "./export.ts";
import { IMPORT_COMMAND } from "./import.ts";
import { INTERFACE_COMMANDS } from "./interface.ts";
import { MEMORY_COMMANDS } from "./memory.ts";
import { MODEL_COMMANDS } from "./models.ts";
import { SESSION_COMMANDS } from "./sessions.ts";
import { SYNC_COMMANDS } from "./sync.ts";
import { TURN_COMMANDS } from "./turn.ts";

export interface CommandInfo {
  name: string;
  /** Its arguments, in brackets if they are optional. */
  usage?: string;
  description: string;
  /** For completing the argument. */
  choices?: readonly string[];
  /** The action whose key does the same. */
  action?: Action;
}

export interface SlashCommand extends CommandInfo {
  /** What it returns is shown to the user. */
  run(args: string, context: CommandContext): Promise<string | void> | string | void;
}

export interface CommandContext {
  client: Client;
  workspace: Workspace;
  commands: CommandRegistry;
  /** The id that the line gets, if it is sent to the session. */
  inputId?: string;
  /** Shows a session in this chat's place. */
  switchTo(session: SessionChoice): Promise<void>;
  /** Once the accepted work is done. */
  quit(): void;
  /** Runs `work` with a dialog whose answers never reach the chat or its history. */
  converse<Result>(title: string, work: (dialog: Dialog) => Promise<Result>): Promise<Result>;
  /** Tells the user something at any time, also after the command has returned. */
  note(this: void, text: string): void;
  /** Somebody's next line waits until the command returns, so long work must go on behind it. */
  mustReturn?: boolean;
  /** Missing in line mode. */
  screen?: ScreenContext;
}

export interface Offer {
  label: string;
  detail?: string;
  key?: string;
  /** What it returns is shown to the user. */
  run(): Promise<string | void>;
}

export interface ScreenContext {
  /** A searchable list. `other` makes an offer of what was typed, when nothing matches. */
  offer(title: string, offers: Offer[], other?: (typed: string) => Offer): void;
  perform(action: Action): void;
  describeBasicKeys(): string;
  describeKeys(): string;
  split(direction: Direction, session?: string): Promise<void>;
  fork(at?: string): Promise<void>;
  showImport(this: void, progress: string | undefined): void;
  showSessions(): void;
  /** Without a name, it offers the choice. */
  setTheme(name?: ThemeName): void;
  find(text: string): void;
  copy(text: string): void;
}

export const BUILT_IN_COMMANDS: SlashCommand[] = [
  ...INTERFACE_COMMANDS,
  ...MEMORY_COMMANDS,
  ...TURN_COMMANDS,
  ...MODEL_COMMANDS,
  ...SESSION_COMMANDS,
  ...SYNC_COMMANDS,
  EXPORT_COMMAND,
  IMPORT_COMMAND,
];

type ParsedLine =
  | { type: "command"; name: string; args: string }
  | { type: "shell"; command: string }
  | { type: "message"; text: string };

/** A line that starts with a path is a message. So is one that starts with a space, which is the way to escape. */
export function parseLine(line: string): ParsedLine {
  const [, name, args = ""] = /^\/([\w-]+)(?:\s+(.*))?$/s.exec(line) ?? [];
  if (name !== undefined) return { type: "command", name, args: args.trim() };
  if (/^![^!]/.test(line) && line.slice(1).trim()) return { type: "shell", command: line.slice(1).trim() };
  return { type: "message", text: line };
}

export class CommandRegistry {
  private fromPlugins: SlashCommand[] = [];

  get all(): SlashCommand[] {
    return [...BUILT_IN_COMMANDS, ...this.fromPlugins];
  }

  /** A plugin cannot take the name of a built-in command. */
  async loadFromPlugins(client: Client): Promise<void> {
    const offered = (await client.commands()).filter(({ name }) => !BUILT_IN_COMMANDS.some((own) => own.name === name));
    this.fromPlugins = offered.map((info) => ({
      ...info,
      run: async (args, context) => (await context.client.command({ name: info.name, args })).text,
    }));
  }

  isFromPlugin(name: string): boolean {
    return this.fromPlugins.some((command) => command.name === name);
  }

  describe(): string {
    return table(this.all.map(({ name, usage = "", description }) => [`/${name} ${usage}`, description]));
  }

  /** Runs a command and returns its output, or else sends the line to the session. */
  async enter(line: string, context: CommandContext): Promise<string | void> {
    const parsed = parseLine(line);
    if (parsed.type === "command") return this.find(parsed.name).run(parsed.args, context);
    const input = { id: context.inputId, text: line };
    if (parsed.type === "message") await context.client.submit({ ...input, steer: true });
    else await context.client.submit({ ...input, call: { name: "shell", input: { command: parsed.command } } });
  }

  private find(name: string): SlashCommand {
    const command =
      this.all.find((each) => each.name === name) ??
      this.all.find((each) => each.name === (ALIASES[name] ?? name.toLowerCase()));
    if (command) return command;
    throw new AnnalError(
      "usage",
      `There is no command /${name}; /help lists them, and a space before it sends it as a message.`,
    );
  }
}

/** What people type out of habit. */
const ALIASES: Record<string, string> = { exit: "quit", q: "quit", resume: "sessions", cost: "usage" };
