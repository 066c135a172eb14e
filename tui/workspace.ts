import type { Accounts, Client, SessionInfo } from "../core/index.ts";
import type { Exported, ExportRequest } from "./commands/export.ts";
import type { ImportListener, ImportRequest } from "./commands/import.ts";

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

/** What an interface knows beyond its clients: where it runs, and how to get a client for another session. */
export interface Workspace {
  /** Annal's folder, where the interface keeps its layout. */
  home: string;
  project: string;
  cwd: string;
  /** Whether `--plain` was given. */
  plain: boolean;
  history: HistoryStore;
  preferences: Preferences;
  accounts: Accounts;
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
  export(client: Client, request: ExportRequest): Promise<Exported>;
  /** Resolves with the import's result, or with its question. */
  import(client: Client, request: ImportRequest, listener: ImportListener): Promise<string | void>;
  /** Hears what was passed over in loading plugins, and their later stray errors. */
  onWarning(listener: (text: string) => void): Promise<void>;
}

/** A title asks for a new session. */
export type SessionChoice = string | { title: string };

export function openChoice(workspace: Workspace, choice: SessionChoice): Promise<Client> {
  return typeof choice === "string" ? workspace.open(choice) : workspace.create(choice.title);
}

/** Bare `annal` resumes the session that the user last turned to, unless that is another project's or a child agent's. */
export async function adopt(workspace: Workspace, session: string): Promise<void> {
  const info = workspace.list().find((each) => each.session === session);
  if (info?.project === workspace.project && info.parent?.relation !== "child") await workspace.makeCurrent(session);
}
