// The plain JSON that passes between a host and its clients.

import type { Visibility } from "../journal/keys.ts";
import type { Address } from "../memory/tree.ts";
import type { CallDisplay, Kind, Parent, SessionEvent, TextRange, TurnOutcome } from "../session/events.ts";
import type { PendingCall, State } from "../session/fold.ts";
import type { Effect, Entry, ToolSpec } from "../session/model.ts";
import type { Settings } from "../session/settings.ts";
import type { UsageTotal } from "../session/usage.ts";
import type { JsonObject } from "../util/json.ts";
import type { SyncStatus } from "./sync.ts";

export interface Detail {
  text: string;
  format: "text" | "command" | "diff";
}

/** What a plugin's pane shows. Line mode and editors show only its text. */
export interface PaneDetail extends Detail {
  actions?: PaneAction[];
  /**
   * A query that the screen asks a few times a second while the pane is in sight, and after each action. It returns a
   * new `PaneDetail`, or nothing if this one still holds.
   */
  renew?: { query: string; input?: JsonObject };
}

export interface PaneAction {
  /** One character. A key that the pane or the user has bound keeps its meaning. */
  key: string;
  /** A word or two for the row of hints. */
  label: string;
  /** The command that runs, usually a hidden one. Its arguments are a `PaneTarget` as JSON. The pane shows its output. */
  command: string;
  /** What the cursor must be on, in a diff. */
  on?: "file" | "hunk" | "line";
  /** The user is first asked for a line of text, with this as the placeholder. */
  prompt?: string;
  /** The user is first asked this, and confirms with Enter. */
  confirm?: string;
}

/** What the user chose an action on. */
export interface PaneTarget {
  /** Its name as the diff has it, without `a/` or `b/`. */
  file?: string;
  /** A removed line has its number in the old file. A line that follows a cut in the diff has none. */
  line?: { kind: "added" | "removed" | "same"; number?: number; text: string };
  /** For an action on a hunk: its `@@` line and its lines, joined by LF, with no CR at their ends and no `\` lines. */
  hunk?: string;
  /** The answer to `prompt`. */
  text?: string;
  /** The `renew.input` of the detail that was shown. */
  input?: JsonObject;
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
  /** The rules allow just what they say. Otherwise each is the start of what it allows. */
  exact?: true;
  /** The choice that the user gives by answering in their own words, which come as the answer's `text`. */
  inWords?: string;
  /** The choice that opens the detail in the user's editor. What they save comes as the answer's `text`. */
  edit?: string;
  /** A choice gives the agent more rights, so no program may pick one for the user. */
  grants?: boolean;
}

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
  /** `received`: it was written elsewhere, and has just arrived. `display` is that of a call's or result's message. */
  | { type: "event"; event: SessionEvent; received?: true; display?: CallDisplay }
  | { type: "delta"; of: "text" | "thinking"; text: string }
  /** The reply streamed so far is over: it became a message, or was dropped. */
  | { type: "stream-ended" }
  /** The latest output of the running call whose `tool` message has this id. */
  | { type: "progress"; call: number; text: string }
  | { type: "activity"; activity: Activity }
  | { type: "questions"; questions: Question[] }
  | ({ type: "notice" } & Notice)
  | { type: "pane"; plugin: string; title: string; detail: PaneDetail; refresh?: boolean }
  /** How many events a long call of some client has gone through. `doing` is a word to show, such as "Verifying". */
  | { type: "work"; doing: string; done: number; total: number }
  /** The view or the state of the summaries changed. */
  | { type: "memory" }
  /** The list of slash commands changed. */
  | { type: "commands" }
  /** The status's `sync` changed. */
  | { type: "sync" }
  /** The status's `sandbox` is now known. */
  | { type: "sandbox" }
  /** Another branch has taken the session's id, so nothing that was read of it still holds. */
  | { type: "replaced"; messages: number; erased?: true };

/** What a list shows of a session, beside its names. */
export interface Overview {
  /** The user's first message, and its first words, which stand for a title. */
  first?: number;
  opening?: string;
  /** The branch that it last worked on. */
  branch?: string;
  state?: "working" | "waiting" | "suspended" | TurnOutcome;
  /** The process that runs its turn. */
  pid?: number;
  /** The lines that its calls have added and removed. */
  added?: number;
  removed?: number;
  spent?: Pick<UsageTotal, "cost" | "unpriced" | "estimated">;
}

export interface Status extends Live {
  session: string;
  title?: string;
  overview: Overview;
  /** The note of the latest `/clear`. */
  cleared?: number;
  /** It was made as a side session, which has the main chat's memory. */
  side?: boolean;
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
  /** Where this client's messages may work. The first holds `cwd`. */
  folders: string[];
  settings: Settings & { model: string; compactor: string };
  /** The compactor of an import or a rebuild by this client. */
  ownCompactor: string;
  /** The settings that were saved in this session. */
  saved: Partial<Settings>;
  /** Why the model is `none`, if it is. */
  noModel?: string;
  /** The model is a stand-in, such as the demo. */
  standIn: boolean;
  /** A `text` is cut after 2,000 bytes. */
  queue: { id: string; text: string; steer: boolean }[];
  turn?: { started: string; inputs: string[]; steps: number; calls: (PendingCall & { text: string })[] };
  usage: State["usage"];
  /** Tokens in the last request and its reply; 0 if they are not known. */
  contextTokens: number;
  contextWindow?: number;
  lastTurn?: State["lastTurn"];
  /** Whether commands run in a sandbox. Missing in `chat` mode, and until the sandbox has been tried. */
  sandbox?: "on" | "off" | "unavailable";
  /** Missing if the session has no remote. */
  sync?: SyncStatus;
}

export interface DatedLine extends Address {
  /** Missing if the line is not written yet. */
  text?: string;
  /** The dates of its first and last message. */
  dates: [string, string];
  /** Its text comes from a stand-in. */
  erased?: true;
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
  /** It failed at the spending cap, with nobody to ask. */
  atCap?: true;
}

export interface ToolInfo extends ToolSpec {
  plugin: string;
  effect: Effect;
  /** What the current mode does with a call. */
  permission: "runs" | "asks" | "off";
  /** The key of the configuration's `permissions.tools` that decides it instead. */
  override?: string;
  /** Its commands run in a sandbox, and ask only for what they need beyond it. */
  sandboxed?: true;
  /** The owner's rules, whose calls run although the tool asks. */
  rules?: string[];
}

export interface PluginSource {
  name: string;
  origin: "built-in" | "user" | "project";
  path?: string;
}

export interface PluginInfo extends PluginSource {
  /** Such as `tool read`. */
  provides: string[];
  /** Why it is not loaded. */
  problem?: string;
}

/** What a method knows of the client that calls it. */
export interface Caller {
  /** With links resolved. */
  cwd: string;
  /** Those of `--add-dir` and `/add-dir`, with links resolved. */
  folders?: string[];
  /** From the environment and the command line. */
  flags: Partial<Settings>;
  /** Someone can answer questions. */
  attended: boolean;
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
  /** The parts of the text that the owner typed at a keyboard just now. Pasted, piped or attached text is not typed. */
  typed?: TextRange[];
  /** The slash command that the user entered, if the text is what a plugin made of it. */
  expandedFrom?: string;
  /** Where the sender's own words end, if piped or attached text follows. An `@` after that is plain text. */
  wordsEnd?: number;
  /** The user chose to send the secrets in it as typed. Annal's own credentials stay masked. */
  keepSecrets?: boolean;
  /** Pictures and PDFs, in base64. One that is broken or too large refuses the message. */
  attachments?: { name: string; data: string }[];
}

export interface EnteredCommand {
  name: string;
  args: string;
  /** For a command that sends a prompt: the input's id, and piped or attached text that follows it, and its files. */
  id?: string;
  data?: string;
  attachments?: Input["attachments"];
}

export interface CommandInfo {
  name: string;
  description: string;
  usage?: string;
  /** It only sends the model a message. */
  prompt?: true;
}

export interface History {
  messages: {
    kind: Kind;
    text: string;
    date?: string;
    origin?: string;
    /** The origin also covers other messages' text, so it is stored under the writer's key. */
    chained?: boolean;
    position?: number;
    /** The lines that end with the message. They are kept only if its id here is its `position`. */
    summaries?: { n: number; text: string }[];
  }[];
  /** No paid compactor may summarise these messages, even after a restart or on another machine. */
  free?: boolean;
}

export interface ForkOptions {
  /** The last event that the fork takes: a seq, or a hash or its start. By default, the head. */
  at?: number | string;
  title?: string;
  project?: string;
  /** By default, the parent's. */
  visibility?: Visibility;
}

export interface BundleRequest {
  /** An absolute path. An existing file is replaced. */
  file: string;
  password: string;
  /** `share` leaves out the writer key, and the reader key unless it is shared. `backup` holds the child sessions too. */
  kind: "share" | "backup";
}

export interface BundleResult {
  events: number;
  head: string;
  children: number;
  damagedChildren: string[];
}

export interface ProjectRecord {
  /** A worktree's key, or the key of a bridge's own chat. */
  project: string;
  session?: string;
  /** The main chat, while `session` is public, shared or read-only. */
  mainChat?: string;
  /** Where the worktree was last seen. */
  path?: string;
  /** Outside git: when the folder was made, which tells it from a later one at the same path. */
  born?: number;
  /** The path that was its key before it had a repository or an id. */
  was?: string;
  /** What became of the offer to bring in other agents' files. */
  otherAgents?: {
    /** A launch has searched for them. */
    searched?: true;
    /** The user said no to `annal doctor`. */
    declined?: true;
    /** The files and folders of instructions that were brought in, from the project's root or absolute. */
    instructions?: string[];
    /** Conversations that were last written before this time, in milliseconds, have been imported. */
    importedAt?: number;
  };
}
