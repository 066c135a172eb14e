// The one list of slash commands, behind help, completion, the palette and line mode.
import { AnnalError, type Client, type Dialog, type Question } from "../../core/index.ts";
import { table } from "../../plugins/lib/format.ts";
import type { Action } from "../keys.ts";
import type { Direction } from "../layout.ts";
import { parseLine } from "../parse-line.ts";
import { SECRET_CHOICES, secretQuestion } from "../secret-question.ts";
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
  /** It only shows something or stops work, so it may run from a file. With `bare`, that holds only with no arguments. */
  harmless?: true | "bare";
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
  /** Missing where no person types. */
  person?: {
    /** Resolves to the choice, or to undefined if the question is dismissed. */
    ask(question: Question): Promise<string | undefined>;
    /** Hands a line back to be edited. */
    edit(line: string): void;
  };
  /** Stops the turn and the queue, and says whether there was anything to stop. */
  stopWork(): Promise<boolean>;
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
  showSessions(query: string): void;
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
    if (parsed.type === "command") return this.run(this.find(parsed.name), parsed.args, context);
    const { client, workspace, person, inputId: id } = context;
    if (parsed.type === "shell") {
      await client.submit({ id, text: line, call: { name: "shell", input: { command: parsed.command } } });
      return;
    }
    // With nobody to ask, the host masks the message and says so.
    const masked = person ? workspace.mask(line) : line;
    const choice = masked === line ? undefined : await person?.ask(secretQuestion(masked));
    if (masked === line || choice === SECRET_CHOICES.masked) await client.submit({ id, text: masked, steer: true });
    else if (choice === SECRET_CHOICES.typed) await client.submit({ id, text: line, steer: true, keepSecrets: true });
    else person?.edit(line);
  }

  /** A command that does not exist is harmless too. */
  isHarmless(name: string, args: string): boolean {
    const command = this.lookUp(name);
    return !command || command.harmless === true || (command.harmless === "bare" && !args);
  }

  private run(command: SlashCommand, args: string, context: CommandContext): ReturnType<SlashCommand["run"]> {
    // A plugin's command need not state its usage, so it checks its own arguments.
    if (args && command.usage === undefined && !this.isFromPlugin(command.name))
      throw new AnnalError(
        "usage",
        `/${command.name} takes nothing after it; a space before it sends the line as a message.`,
      );
    return command.run(args, context);
  }

  private lookUp(name: string): SlashCommand | undefined {
    return (
      this.all.find((each) => each.name === name) ??
      this.all.find((each) => each.name === (ALIASES[name] ?? name.toLowerCase()))
    );
  }

  private find(name: string): SlashCommand {
    const command = this.lookUp(name);
    if (command) return command;
    throw new AnnalError(
      "usage",
      `There is no command /${name}; /help lists them, and a space before it sends it as a message.`,
    );
  }
}

/** What people type out of habit. */
const ALIASES: Record<string, string> = { exit: "quit", q: "quit", resume: "sessions", cost: "usage" };
