// The types of the commands that only a terminal has.
import { AnnalError, type Client, type InterfaceContext, type Question } from "../../core/index.ts";
import type { ListedCommand } from "../../plugins/lib/commands.ts";
import type { Action } from "../keys.ts";
import type { Direction } from "../layout.ts";
import type { ThemeName } from "../theme.ts";
import type { SessionChoice, Workspace } from "../workspace.ts";

export interface SlashCommand extends ListedCommand<ChatContext & { describeCommands(this: void): string }> {
  /** The action whose key does the same. */
  action?: Action;
}

/** What the screen and line mode give a line that is entered. */
export interface ChatContext extends InterfaceContext {
  client: Client;
  workspace: Workspace;
  /** The id that the line gets, if it is sent to the session. */
  inputId?: string;
  switchTo(session: SessionChoice): Promise<void>;
  /** Missing when the input is a file or a pipe. */
  person?: {
    /** Resolves to the choice, or to undefined if the question is dismissed. */
    ask(question: Question): Promise<string | undefined>;
    edit(line: string): void;
  };
  /** Stops the turn and the queue, and says whether there was anything to stop. */
  stopWork(): Promise<boolean>;
  /** Quits once the accepted work is done. */
  quit(): void;
  /** The user's next line waits until the command returns, so long work must go on in the background. */
  mustReturn?: boolean;
  /** Missing in line mode. */
  screen?: ScreenContext;
}

export interface ScreenContext {
  perform(action: Action): void;
  describeBasicKeys(): string;
  describeKeys(): string;
  split(direction: Direction, session?: string): Promise<void>;
  fork(at?: string): Promise<void>;
  showImport(this: void, progress: string | undefined): void;
  showSessions(query: string): void;
  /** Without a name, it opens a picker. */
  setTheme(name?: ThemeName): void;
  find(text: string): void;
  copy(text: string): void;
}

export function screenOf({ screen }: ChatContext, name: string): ScreenContext {
  if (screen) return screen;
  throw new AnnalError("usage", `/${name} needs the full screen; start Annal in a terminal, without --plain.`);
}
