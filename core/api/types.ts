// The boundary. An interface holds only this, and everything that crosses it is plain JSON.
import { randomBytes } from "node:crypto";
import type { JsonObject } from "../journal/event.ts";
import type { Visibility } from "../journal/keys.ts";
import type { Verified } from "../journal/verify.ts";
import type { Address, Line, Zoomed } from "../memory/tree.ts";
import type { Effect, HistoryMessage } from "./plugin.ts";
import type { Entry, ToolSpec } from "./provider.ts";
import type { UsageRow } from "../session/usage.ts";
import type { PluginInfo } from "../agent/registry.ts";
import type { InstructionFile, Message, Parent, Resolution, SessionEvent, TurnOutcome } from "../session/events.ts";
import type { PendingCall, State } from "../session/fold.ts";
import type { Settings, SettingsChange } from "../session/settings.ts";
import type { SyncRequest, SyncResult, SyncStatus } from "./sync.ts";

export type * from "./sync.ts";

export interface Detail {
  text: string;
  format: "text" | "command" | "diff";
}

export interface Question {
  id: string;
  kind: "approval" | "recovery" | "question";
  title: string;
  detail?: Detail;
  /** `yes`, `turn`, `no` and perhaps `always` for an approval; `retry`, `done` and `failed` for a recovery. */
  choices: string[];
  /** What `always` would allow in this project from now on. */
  rules?: string[];
}

/** Whether a number that the user types means a place in the list. Beside a choice that is a number, it cannot. */
export const areNumbered = (choices: string[]): boolean => !choices.some((choice) => /^\d+$/.test(choice));

export interface Answer {
  choice: string;
  /** A reason, which the model reads. */
  text?: string;
}

export type Activity =
  | { doing: "nothing" | "waiting-for-model" | "thinking" | "writing" | "asking" | "waiting-for-summaries" }
  | { doing: "tool"; name: string; call: number }
  | { doing: "reviewing"; by: string }
  | { doing: "retrying"; at: string; attempt: number; error: string };

export interface Notice {
  level: "info" | "warning" | "error";
  text: string;
}

/** What is happening now. None of it is stored. */
export interface Live {
  activity: Activity;
  /** The reply so far. */
  streamed: string;
  questions: Question[];
}

export type Notification =
  /** `received`: it was written elsewhere, and has just arrived. */
  | { type: "event"; event: SessionEvent; received?: true }
  | { type: "delta"; of: "text" | "thinking"; text: string }
  /** The reply streamed so far is over: it became a message, or was dropped. */
  | { type: "stream-ended" }
  /** The latest output of the running call whose `tool` message has this id. */
  | { type: "progress"; call: number; text: string }
  | { type: "activity"; activity: Activity }
  | { type: "questions"; questions: Question[] }
  | ({ type: "notice" } & Notice)
  | { type: "pane"; plugin: string; title: string; detail: Detail; refresh?: boolean }
  /** How many events a long call of some client has gone through. `doing` is a word to show, such as "Verifying". */
  | { type: "work"; doing: string; done: number; total: number }
  /** The view or the state of the summaries changed. */
  | { type: "memory" }
  /** The status's `sync` changed. */
  | { type: "sync" }
  /** Another branch has taken the session's id, so nothing that was read of it still holds. */
  | { type: "replaced"; messages: number };

export interface Status extends Live {
  session: string;
  title?: string;
  visibility: Visibility;
  /** The writer key is not here. A fork can go on. */
  readOnly: boolean;
  parent?: Parent;
  events: number;
  messages: number;
  head: string;
  projection: string;
  /** Messages that the view does not cover yet. */
  unsummarized: number;
  viewBytes: number;
  viewLines: number;
  /** The size at which a batch merges the view. */
  viewLimit: number;
  summaries: { running: number; failure?: string };
  cwd: string;
  settings: Settings & { model: string; compactor: string };
  /** The compactor of an import or a rebuild by this client. */
  ownCompactor: string;
  /** Those of them that were set in this session. */
  saved: Partial<Settings>;
  /** Why the model is `none`, if it is. */
  noModel?: string;
  /** The model is a stand-in, such as the demo. */
  standIn: boolean;
  queue: { id: string; text: string; steer: boolean }[];
  turn?: { started: string; inputs: string[]; steps: number; calls: (PendingCall & { text: string })[] };
  usage: State["usage"];
  /** Tokens in the last request and its reply; 0 if they are not known. */
  contextTokens: number;
  contextWindow?: number;
  lastTurn?: State["lastTurn"];
  /** Missing if the session has no remote. */
  sync?: SyncStatus;
}

export interface DatedLine extends Address {
  /** Missing if the line is not written yet. */
  text?: string;
  /** Of its first and last message. */
  dates: [string, string];
}

export interface SummaryInfo extends Address {
  /** The compactor that wrote it, or `imported`. */
  author: string;
  /** A line that it was written from has been replaced since. */
  outdated: boolean;
  sourceBytes: number;
}

export interface History {
  /** `summaries` are the lines that end with the message. They are kept only if its id here is its `position`. */
  messages: (Omit<HistoryMessage, "key" | "conversation"> & {
    origin?: string;
    summaries?: { n: number; text: string }[];
  })[];
  /** Keeps a compactor that costs money from their lines, also after a restart and on other machines. */
  free?: boolean;
}

export interface ContextReport {
  model: string;
  /** In tokens. */
  window: number;
  system: string;
  tools: ToolSpec[];
  entries: Entry[];
}

export interface TurnResult {
  /** `suspended`: the host closed, or a call's outcome is unknown and nobody is there to ask. */
  outcome: TurnOutcome | "withdrawn" | "suspended";
  text: string;
  error?: string;
}

export interface Input {
  /** An id acts once, however often it is sent. */
  id?: string;
  text: string;
  /** A running turn takes it at its next tool boundary. Otherwise it waits for a turn of its own. */
  steer?: boolean;
  /** The user's own call. It is the whole turn: it runs unasked in any mode, and no model answers. */
  call?: { name: string; input: JsonObject };
  /** The words are not the owner's. No reviewer takes them for consent, and another client resumes them in `chat` mode. */
  outsider?: boolean;
  /** The user chose to send the secrets in it as typed. Annal's own credentials are masked even so. */
  keepSecrets?: boolean;
}

export interface Commands {
  /** Durable once it resolves. */
  submit(input: Input): Promise<{ id: string }>;
  /** Takes back an input that is still queued. Its text is missing if it was too late. */
  withdraw(input: { id: string }): Promise<{ text?: string }>;
  /** After a change of host: those of its inputs that are still pending get this client's directory and flags again. */
  claim(own: { inputs: string[] }): Promise<{ pending: string[] }>;
  /**
   * With `input`, only if the running turn has taken that one. With `queue`, it also takes back every queued input, so
   * that nothing starts next. With no turn to cancel, it dismisses a command's question.
   */
  cancel(options?: {
    input?: string;
    queue?: boolean;
  }): Promise<{ cancelled: boolean; withdrawn?: { id: string; text: string }[] }>;
  answer(answer: Answer & { question: string }): Promise<void>;
  /** Settles a call whose outcome is unknown, and returns its result. It calls no model. */
  resolve(resolution: { choice: Resolution }): Promise<{ text: string; failed: boolean }>;
  /** Resumes what was pending, and lets the summaries catch up. Until then the host only answers queries. */
  start(options: { summaries: "eager" | "needed" }): Promise<void>;
  /** Whether someone at this client can answer questions. Without that, what needs an answer is refused. */
  attend(options: { attended: boolean }): Promise<void>;
  set(change: SettingsChange): Promise<void>;
  rename(options: { title: string }): Promise<void>;
  /** Leaves out each message whose `origin` is here already. */
  addHistory(history: History): Promise<{ added: number }>;
  /** Resolves when every line that can be written is written. With `free`, the extractive compactor writes them. */
  summarize(options?: { free?: boolean }): Promise<void>;
  /** Has this client's compactor write a line's summary again. It may decline. */
  rewrite(line: Address): Promise<{ rewritten: boolean }>;
  compact(): Promise<{ before: number; after: number }>;
  /** Loads the plugins again, for every session of this process. Returns what was passed over. */
  reload(): Promise<{ notices: string[] }>;
  sync(request: SyncRequest): Promise<SyncResult>;
  /** Runs a plugin's slash command. */
  command(command: { name: string; args: string }): Promise<{ text?: string }>;
}

export interface Queries {
  status(): Promise<Status>;
  /** Waits for the turn that takes an input. */
  result(input: { id: string }): Promise<TurnResult>;
  /** Waits until no turn is running or can start. */
  idle(): Promise<void>;
  view(): Promise<{ text: string; lines: Line[] }>;
  zoom(line: { id: number; n: number }): Promise<Zoomed>;
  /** A page, which ends early after about a megabyte. It is empty only past the end. */
  messages(page: { from: number; limit: number }): Promise<Message[]>;
  events(page: { from: number; limit: number }): Promise<SessionEvent[]>;
  /** A page of the lines that span `n` messages, as they stood at event `asOf`. It counts lines: `from` is `id / n`. */
  lines(page: { n: number; from: number; limit: number; asOf?: number }): Promise<DatedLine[]>;
  /** The summaries among a page of lines, counted as in `lines`. */
  summaries(page: { n: number; from: number; limit: number }): Promise<SummaryInfo[]>;
  /** For each origin, whether a message here has it. */
  hasOrigins(query: { origins: string[] }): Promise<boolean[]>;
  /** What the model saw in a request, rebuilt from the journal and checked against its digest. */
  request(request: { seq: number }): Promise<Omit<ContextReport, "window"> & { digest: string }>;
  /** What the next turn would see. */
  context(): Promise<ContextReport>;
  usage(): Promise<UsageRow[]>;
  instructions(): Promise<InstructionFile[]>;
  tools(): Promise<ToolInfo[]>;
  plugins(): Promise<PluginInfo[]>;
  commands(): Promise<{ name: string; description: string; usage?: string }[]>;
  /** Asks a plugin's query. */
  query(query: { name: string; input?: JsonObject }): Promise<{ result: unknown }>;
  /** With `from`, it checks only the signatures and links of the events from there on, and gives no projection. */
  verify(options: { head?: string; from?: number }): Promise<Verified & { projection?: string }>;
}

export interface ToolInfo extends ToolSpec {
  plugin: string;
  effect: Effect;
  /** What the current mode does with a call. */
  permission: "runs" | "asks" | "off";
  /** The key of the configuration's `permissions.tools` that decides it instead. */
  override?: string;
  /** The owner's rules, whose calls run although the tool asks. */
  rules?: string[];
}

export interface Client extends Commands, Queries {
  readonly session: string;
  /** Returns the function that ends the subscription. */
  subscribe(listener: (notification: Notification) => void): () => void;
  /** The last client to close suspends the work, which the next opening resumes. */
  close(): Promise<void>;
}

/** It names this process, so that the next host can tell whether there is a claim to wait for. */
export const newInputId = (): string => `${process.pid}-${randomBytes(8).toString("hex")}`;

/** Yields every item of `client.events` or `client.messages` in a range, a page at a time. */
export async function* paged<Item>(
  readPage: (page: { from: number; limit: number }) => Promise<Item[]>,
  from: number,
  until: number,
): AsyncGenerator<Item[]> {
  for (let next = from; next < until;) {
    const page = await readPage({ from: next, limit: Math.min(500, until - next) });
    if (page.length === 0) return;
    yield page;
    next += page.length;
  }
}
