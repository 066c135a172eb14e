import type { Client, LocalCommand, Question, SessionInfo, SlashContext } from "../core/index.ts";

/** The configuration's `ui`. */
export interface Preferences {
  theme?: "auto" | "dark" | "light" | "none";
  keys?: Record<string, string | string[]>;
  mouse?: boolean;
  notify?: "auto" | "bell" | "off";
  title?: boolean;
}

/** Keeps what the user has typed in each chat. */
export interface HistoryStore {
  /** The entries of a session and of this project's other sessions, oldest first. */
  read(session: string, warn: (text: string) => void): string[];
  add(session: string, text: string): Promise<void>;
}

/** What a terminal adds to the context of a slash command. An editor has none of it. */
export interface SessionContext extends SlashContext {
  switchTo?(this: void, session: SessionChoice): Promise<void>;
  /** Shows a session in the split. With a `task`, it sends that there, and the focus stays in the first chat. */
  openBeside?(this: void, session: string, task?: string): Promise<void>;
  /** Takes a session off the screen. It resolves to false, and only focuses it, if the project's chat must take its place. */
  closeChat?(this: void, session: string): Promise<boolean>;
  /** Missing when the input is a file or a pipe. */
  person?: {
    /** Resolves to the choice, or to undefined if the question is dismissed. */
    ask(question: Question): Promise<string | undefined>;
    edit(line: string): void;
  };
  /** The user's next line waits until the command returns, so long work must go on in the background. */
  mustReturn?: boolean;
  /** Called often with an import's progress, and with `undefined` at a question or the end. Without it, `note` gets it. */
  showImport?(this: void, text: string | undefined): void;
}

/** What an interface knows beyond its clients: where it runs, and how to get a client for another session. */
export interface Workspace {
  /** Annal's folder, where the interface keeps its layout. */
  home: string;
  project: string;
  cwd: string;
  plain: boolean;
  /** The message that the screen opens at, in place of the end of the chat. */
  opensAt?: number;
  history: HistoryStore;
  preferences: Preferences;
  /** The commands that run in this process and need no terminal. */
  commands(): Promise<LocalCommand<SessionContext>[]>;
  /** Hides every secret that Annal knows or can recognise. */
  mask(text: string): string;
  /** Every session, or those of `ids`. */
  list(ids?: string[]): SessionInfo[];
  /** The project's main chat, if it has one. */
  mainChat(): string | undefined;
  /** A session's id, by its start or the title. */
  find(match: string): string;
  open(session: SessionChoice): Promise<Client>;
  /** Makes the session the one that bare `annal` resumes, unless it is another project's, a child or a split. */
  makeCurrent(session: string): Promise<void>;
  /** Reports plugins and files that did not load, and later any uncaught error of a plugin. */
  onWarning(listener: (text: string) => void): Promise<void>;
  /** At a project's first launch, reports other agents' files a little later. `/bring-in yes` accepts what `isOffer`. */
  onFindings(listener: (text: string, isOffer: boolean) => void): void;
}

/** A session's id, or a new session to create. With `side`, that starts from the main chat's view. */
export type SessionChoice = string | { title: string; side?: boolean };
