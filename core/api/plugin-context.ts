// The contexts through which a plugin uses a session.
import type { JournalEvent } from "../journal/event.ts";
import type { Sealer } from "../journal/seal.ts";
import type { Address, Zoomed } from "../memory/tree.ts";
import type { Attachment, AttachmentBody } from "../session/attachments.ts";
import type { CallDisplay, Confinement, Message, SessionEvent, TextRange } from "../session/events.ts";
import type { Masker } from "../session/masking.ts";
import type { Entry } from "../session/model.ts";
import type { CallResult } from "../session/results.ts";
import type { Mode } from "../session/settings.ts";
import type { JsonObject } from "../util/json.ts";
import type { AttachedFile } from "./attachments.ts";
import type { MainChat } from "./main-chat.ts";
import type { OtherSession } from "./other-sessions.ts";
import type { PluginStore } from "./plugin-store.ts";
import type { Reply, WebSearch } from "./provider.ts";
import type { CommandRequest } from "./sandbox.ts";
import type { Answer, Detail, PaneDetail, ProjectRecord, Question, ToolInfo } from "./types.ts";

export type Awaitable<T> = T | Promise<T>;

export interface PluginContext {
  session: string;
  /** For a running child, the session at the top of its parents. Otherwise `session`. */
  root: string;
  /** Someone can answer questions. */
  attended: boolean;
  /** Only the owner can read this session, and the turn is not an outsider's. Otherwise keep personal text out of it. */
  ownerOnly: boolean;
  /** The working directory and Annal's home, with links resolved. */
  cwd: string;
  home: string;
  /**
   * Where the agent may work, with links resolved. The first holds `cwd`, and is usually its repository's root. The rest
   * are from the sender's `--add-dir` and `/add-dir`. Annal's home stays out of bounds even inside one of them.
   */
  folders: string[];
  /** Where logins are kept, which may be outside the home. No tool should read or change either. */
  credentialsFile: string;
  mode: Mode;
  /** Set in `plan` mode, except in a working child or an outsider's turn, whose mode cannot be changed from within. */
  planMode?: {
    /** The modes to offer the user for the work. The first is never freer than the one they had before. */
    modesAfter(): Promise<Mode[]>;
    /** Call it only with the user's consent. */
    leave(mode: Mode): Promise<void>;
  };
  /** Set while a stand-in answers the turn: the user has `chosen` it, or it answers by `default` for want of a key. */
  demo?: "chosen" | "default";
  /** The running turn, by the id of its first message. */
  turn?: number;
  /** The user's messages in this turn, each with the parts of it that the owner typed into the chat. */
  typedInTurn(this: void): { message: Message; typed: TextRange[] }[];
  /** What the owner wrote or pasted in this turn: no piped or expanded text, no child's task and no outsider's words. */
  ownWords(this: void): string[];
  /** Aborts when the turn is cancelled or the host closes. */
  signal: AbortSignal;
  /** The plugin's own events: signed, and part of every copy of the session. */
  events: {
    append(type: string, body: JsonObject): Promise<void>;
    read(range?: { after?: number; limit?: number; newestFirst?: boolean }): Promise<JournalEvent<JsonObject>[]>;
  };
  /** Every event of the session, by its seq. Unlike `messages`, it does not mark what a model must not be shown. */
  journal: {
    count(): number;
    get(seq: number): SessionEvent;
    /** No turn has ended from this seq on, so what follows is history, plugins' events, or the running turn. */
    idleFrom(): number;
    /** The seqs of any plugin's events, from `from` on. */
    seqsOf(plugin: string, from: number): Promise<number[]>;
  };
  store: PluginStore;
  /**
   * Undefined where the project's memory must not be used: with `--no-memory`, in a public, shared or read-only session,
   * in an outsider's turn, in a session of another project or of none, and in the children of these.
   */
  mainChat(this: void): MainChat | undefined;
  /**
   * The project's other sessions on this machine, and the children of those and of this one. Set `forModel` if their text
   * is to be shown to this session's model. There are then only the owner's private ones, and none without `mainChat`.
   */
  otherSessions(this: void, options: { forModel: boolean }): OtherSession[];
  /** The home's records of projects, by `worktreeKeyOf(root)`. They tell where a repository has been moved. */
  projects: { find(key: string): ProjectRecord | undefined; all(): ProjectRecord[] };
  /** Seals a file of the plugin's own with a session's key, for what other sessions must read too. */
  sealerOf(this: void, session: string): Sealer;
  messages: {
    count(): number;
    /** In a tool, `leftOut` marks a message that the model must not be shown: the demo's talk, or what was refused. */
    get(id: number): Message & { leftOut?: true };
    /** What a call is about, such as its paths, as its tool describes it. */
    display(id: number): CallDisplay | undefined;
    /** Opens a line into its halves, or a leaf into its message. */
    zoom(id: number, n: number): Zoomed;
    /** The content of one of a message's `attachments`, by its `seq`. */
    attachment(seq: number): AttachmentBody;
    /** The line of the view that holds a message, if the view has reached it. */
    lineOf(id: number): Address | undefined;
    /** Adds a `note`, which later turns see. A turn that is open sees it only if it starts a fresh context. */
    add(text: string): Promise<void>;
  };
  /** Asks the session's model, or `model`. The usage is journaled. */
  complete(request: Completion & { model?: string; search?: boolean }): Promise<Reply>;
  /** Undefined unless the session's model can search the web, as `complete` has it do with `search`. */
  webSearch(this: void): (WebSearch & { model: string }) | undefined;
  /** Resolves to undefined when nobody is there to ask, or it is dismissed, as by the start of a turn. */
  ask(
    question: Pick<Question, "title" | "choices" | "inWords" | "edit" | "grants"> & { detail?: string | Detail },
  ): Promise<Answer | undefined>;
  notify(text: string): void;
  /** Has the interfaces list the slash commands again. */
  commandsChanged(this: void): void;
  /** What the mode and the overrides do with a tool. One that is not registered is `off`. */
  permissionOf(this: void, tool: string): ToolInfo["permission"];
  /** Shows a pane, in place of the last one. With `refresh`, it only renews one of that title, or closes it if the text is empty. */
  show(title: string, detail: string | PaneDetail, options?: { refresh?: boolean }): void;
  /** Passes a process through every process wrapper. Start the one that comes back, and none if this throws. */
  wrapProcess(process: ProcessSpec, purpose: ProcessPurpose): Promise<WrappedProcess>;
  /**
   * Gives a command of the plugin's own what a command of the model's gets: the sandbox, and the call wrappers, so that
   * /undo covers it. `run` starts it through its context's `wrapProcess`. If it needs more than the sandbox allows, or the
   * sandbox cannot start, the user is asked once, and without a yes this throws.
   */
  runCommand(
    this: void,
    command: PluginCommand,
    run: (context: ToolContext) => Promise<ToolResult>,
  ): Promise<ToolResult>;
  /** How many more levels of children there may be. */
  depthLeft: number;
  /** In a child session that is working on its task, this plugin's context in the session that set the task. */
  parent?: PluginContext;
  /** Runs one turn in a new session tied to this one, with the same model and mode, and by default the same directory. */
  child(task: { prompt: string; title?: string; cwd?: string }): Promise<{ session: string; answer: string }>;
}

export interface PluginCommand extends Omit<CommandRequest, "running"> {
  /** What the user is shown it as, such as "the hook `npm test`". */
  title: string;
  /** The files that it is meant to rewrite. The plugin tells the model how they changed. */
  changes?: string[];
}

/** What the user must agree to. */
export interface Consent {
  ask: string;
  /** After a yes, `rulesOf` has this rule until Annal exits. After "always", it has it in this project for good. */
  rule?: string;
  /** "Yes for this turn" then answers the tool's other questions that have this too. So may the reviewer. */
  isOrdinary?: boolean;
}

export interface Completion {
  system: string;
  entries: Entry[];
}

export interface ToolContext extends PluginContext {
  /** A result of up to this many UTF-8 bytes reaches the model whole. Page by it. */
  resultBytes: number;
  /** Shows the user the latest output of a running call, in place of the last. It is not stored. */
  progress(text: string): void;
  /** Results are masked anyway. This is for a tool that shows part of a file, or saves text that holds masks. */
  secrets: Pick<Masker, "find" | "learn">;
  /** Whether the mode and the overrides let that tool run unasked. Check it before showing what that tool would show. */
  runsUnasked(tool: string): boolean;
  /** The owner's rules for a tool, or for `sandbox` its grants. An outsider's turn has only those accepted during it. */
  rulesOf(this: void, tool: string): string[];
  /** Asks while the call runs, and resolves to whether the user agrees. */
  request(this: void, consent: Consent, detail: string): Promise<boolean>;
  /** How the call's command runs, if the tool declares one. It is known once the call is approved. */
  sandbox?: Confinement;
}

export interface ToolResult extends CallResult {
  failed?: boolean;
  /** Resolves when the work that the call left running has ended. Each call about that work gives the same promise. */
  running?: Promise<unknown>;
  /** Pictures and PDFs for the model: new files, which Annal checks and makes fit, or those of this session's messages. */
  attachments?: (AttachedFile | Attachment)[];
}

export interface ProcessSpec {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface ProcessEnding {
  failed: boolean;
  /** The end of what it printed. */
  output: string;
}

export interface WrappedProcess extends ProcessSpec {
  /** Call it once, when a command has ended or could not start. It returns the wrappers' notes for the result. */
  exited(this: void, ending: ProcessEnding): Promise<string[]>;
}

/** A shell command that its call waits for, one that outlives its call, a search of files, or a tool server. */
export type ProcessPurpose = "command" | "background" | "search" | "server";
