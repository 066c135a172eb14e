// The types of a command that is written once for the screen, line mode, editors and the shell.
import type { Accounts, TerminalDialog } from "./accounts.ts";
import type { Client, Methods } from "./client.ts";

/**
 * A slash command that works through a client alone, and runs in the process where it was typed. It writes and waits
 * only as the methods that it calls do, so one that reads works on a read-only session and during a pull.
 */
export interface LocalCommand<Context = LocalContext> {
  name: string;
  description: string;
  /** Its arguments, as help shows them, in brackets if they are optional. Without it, the slash command takes none. */
  usage?: string;
  /** The words that the screen completes its argument with. */
  choices?: readonly string[];
  /** It only shows something or stops work, so it may run from a file or a paste. `bare` means only with no arguments. */
  harmless?: true | "bare";
  /** It runs a command in the host, which may ask questions, so a script's next lines are read meanwhile. */
  callsHost?: true;
  /** It is no slash command, and only the shell has it. */
  hidden?: boolean;
  /** Makes it the subcommand `annal NAME` too. */
  cli?: Subcommand;
  /** In the shell, `args` are the positional arguments, joined by spaces. */
  run(args: string, context: Context): Promise<CommandOutput> | CommandOutput;
}

export interface Subcommand {
  /** The positional arguments after the name, such as `<id> [n]`. */
  usage?: string;
  /** For the shell's help, in place of the command's own. */
  description?: string;
  positionals?: Record<string, Parameter>;
  flags?: Record<string, Parameter>;
  example?: [typed: string, meaning: string];
  /** It is about the installation and not a session, so the shell first reports any plugin that did not load. */
  aboutSetup?: boolean;
}

export interface Parameter {
  type?: "string" | "boolean";
  describe?: string;
  choices?: readonly string[];
  /** The name of a flag that cannot be given with this one. */
  conflicts?: string;
}

/** With `--json`, the shell prints `json`, or else `{text}` if there is output. Only the shell prints `remark`, on standard error. */
export type CommandOutput = string | void | { text: string; json?: unknown; remark?: string };

/** What an interface gives a local command. */
export interface InterfaceContext {
  /** The shell opens the session at the first call. */
  client: Methods;
  /** Relative paths in the arguments start here. */
  cwd: string;
  /** The positional arguments and flags, by name. Only the shell sets it. */
  flags?: Record<string, string | boolean | undefined>;
  /** Tells the user something while the command runs. */
  note(this: void, text: string): void;
  /** Stops the turn and the queue, and says whether there was anything to stop. Only a terminal's chat sets it. */
  stopWork?(this: void): Promise<boolean>;
  /** Lets the user choose, where the interface can. `other` makes an option of text that matches none. Return its result. */
  pick?(
    this: void,
    title: string,
    options: CommandOption[],
    other?: (typed: string) => CommandOption,
  ): Promise<CommandOutput> | void;
  /** Shows `text`, and opens a session at a message. The screen sets it, and so does a terminal's shell, which asks first. */
  showMessage?(this: void, place: { session: string; message: number }, text: string): Promise<void>;
  /** Runs `work` with a dialog whose answers never reach the chat or its history. An editor has none. */
  withDialog?<Result>(this: void, title: string, work: (dialog: TerminalDialog) => Promise<Result>): Promise<Result>;
}

/** What a chat or an editor gives a slash command. */
export interface SlashContext extends InterfaceContext {
  client: Client;
}

export interface LocalContext extends InterfaceContext {
  accounts: Accounts;
}

export interface CommandOption {
  label: string;
  details?: string[];
  inUse?: boolean;
  run(): Promise<CommandOutput>;
}
