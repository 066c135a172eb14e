import type { Client, InterfaceContext, LocalCommand, SessionInfo } from "../core/index.ts";

/** The configuration's `ui`. */
export interface Preferences {
  theme?: "auto" | "dark" | "light" | "none";
  keys?: Record<string, string | string[]>;
  mouse?: boolean;
}

/** Keeps what the user has typed in each chat. */
export interface HistoryStore {
  /** The entries of a session and of this project's other sessions, oldest first. */
  read(session: string, warn: (text: string) => void): string[];
  add(session: string, text: string): Promise<void>;
}

export interface ImportListener {
  note(this: void, text: string): void;
  /** Called often with the progress, and with `undefined` at a question or the end. Without it, `note` gets the progress. */
  progress?(this: void, text: string | undefined): void;
}

/** What an interface knows beyond its clients: where it runs, and how to get a client for another session. */
export interface Workspace {
  /** Annal's folder, where the interface keeps its layout. */
  home: string;
  project: string;
  cwd: string;
  plain: boolean;
  history: HistoryStore;
  preferences: Preferences;
  /** The local commands of this process's plugins. */
  commands(): Promise<LocalCommand<InterfaceContext>[]>;
  /** Hides every secret that Annal knows or can recognise. */
  mask(text: string): string;
  list(): SessionInfo[];
  /** A session's id, by its start or the title. */
  find(match: string): string;
  open(session: string): Promise<Client>;
  create(title?: string): Promise<Client>;
  /** Copies a chat up to the event `at` into a new session, and returns its id. */
  fork(client: Client, options: { at?: number | string; title?: string }, signal?: AbortSignal): Promise<string>;
  makeCurrent(session: string): Promise<void>;
  /** Carries out /export, and returns its output. */
  export(client: Client, args: string): Promise<string>;
  /** Carries out /import, and resolves with the import's result or its question. */
  import(client: Client, args: string, listener: ImportListener): Promise<string | void>;
  /** Reports plugins and files that did not load, and later any uncaught error of a plugin. */
  onWarning(listener: (text: string) => void): Promise<void>;
}

/** A session's id, or the title of a new session to create. */
export type SessionChoice = string | { title: string };

export function openChoice(workspace: Workspace, choice: SessionChoice): Promise<Client> {
  return typeof choice === "string" ? workspace.open(choice) : workspace.create(choice.title);
}

/** Makes the session the one that bare `annal` resumes, unless it is another project's or a child agent's. */
export async function rememberAsCurrent(workspace: Workspace, session: string): Promise<void> {
  const info = workspace.list().find((each) => each.session === session);
  if (info?.project === workspace.project && info.parent?.relation !== "child") await workspace.makeCurrent(session);
}
