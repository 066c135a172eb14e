// The types of `annal/plugin`. A built-in plugin gets exactly what a user's plugin gets.
import type { JournalEvent, JsonObject } from "../journal/event.ts";
import type { Visibility } from "../journal/keys.ts";
import type { Sealer } from "../journal/seal.ts";
import type { Era } from "../memory/history.ts";
import type { Address, Line, Zoomed } from "../memory/tree.ts";
import type {
  CallDisplay,
  Confinement,
  InstructionFile,
  Kind,
  Message,
  Recalled,
  SessionEvent,
  TextRange,
} from "../session/events.ts";
import type { Attachment, AttachmentBody } from "../session/attachments.ts";
import type { Masker } from "../session/masking.ts";
import type { Effect, Entry, Part, ToolSpec } from "../session/model.ts";
import type { CallResult } from "../session/results.ts";
import type { Mode, Settings } from "../session/settings.ts";
import type { Dialog } from "./accounts.ts";
import type { AttachedFile, ConvertedFile } from "./attachments.ts";
import type { Client, Methods } from "./client.ts";
import type { SlashContext, LocalCommand } from "./local-command.ts";
import type { MainChat } from "./main-chat.ts";
import type { Mention } from "./mention.ts";
import type { PluginStore } from "./plugin-store.ts";
import type { Credential, Provider, Reply, WebSearch } from "./provider.ts";
import type { CommandRequest, SandboxDecision, SandboxLimits } from "./sandbox.ts";
import type { Transport } from "./transport.ts";
import type { Answer, Detail, PaneDetail, ProjectRecord, Question, ToolInfo } from "./types.ts";

export type Awaitable<T> = T | Promise<T>;

export type Plugin<Options = JsonObject> = (annal: PluginApi, options: Options) => Awaitable<void>;

/** Removes the registration. */
export type Unregister = () => void;

/** Its methods may be called at any time. A later registration of a name takes the place of an earlier one. */
export interface PluginApi {
  provider(provider: Provider): Unregister;
  tool<Input = JsonObject>(tool: Tool<Input>): Unregister;
  guard(guard: Guard): Unregister;
  callWrapper(wrapper: CallWrapper): Unregister;
  processWrapper(wrapper: ProcessWrapper): Unregister;
  mention(mention: Mention<PluginContext>): Unregister;
  sandbox(sandbox: Sandbox): Unregister;
  reviewer(reviewer: Reviewer): Unregister;
  compactor(compactor: Compactor): Unregister;
  converter(converter: Converter): Unregister;
  exporter(exporter: Exporter): Unregister;
  importer(importer: Importer): Unregister;
  transport(transport: Transport): Unregister;
  command(command: Command): Unregister;
  localCommand(command: LocalCommand): Unregister;
  query(query: Query): Unregister;
  mutation(mutation: Mutation): Unregister;
  bridge(bridge: Bridge): Unregister;
  /** Called with each event once it is on disk. */
  on(when: "event", listener: (event: SessionEvent, context: PluginContext) => Awaitable<void>): Unregister;
  /** Called when a host begins or ends its work on a session. */
  on(when: "open" | "close", listener: (context: PluginContext) => Awaitable<void>): Unregister;
  /**
   * Called as a turn begins, and whenever it moves to a fresh context. The text joins the system prompt. It should seldom
   * change, since the provider must then cache everything again.
   */
  on(when: "system", listener: (context: PluginContext) => Awaitable<string | void>): Unregister;
  /** Called before each request. The files join the system prompt, and a change to them opens a fresh context. */
  on(when: "instructions", listener: (context: PluginContext) => Awaitable<InstructionFile[] | void>): Unregister;
  /** Called as a context opens or goes on with a new message, and for `/context`. The turn waits, so be quick. */
  on(when: "context", listener: (context: BriefingContext) => Awaitable<Briefing | void>): Unregister;
  /** Called before each request of a turn, which waits for it. It may register tools, and advise the model. */
  on(when: "step", listener: (context: PluginContext) => Awaitable<Advice | Advice[] | void>): Unregister;
  /** Called when the model has answered. Advice sends it back to work, so a listener must bound how often it gives any. */
  on(when: "answer", listener: (context: PluginContext) => Awaitable<Pick<Advice, "tell"> | void>): Unregister;
  /** Called with a result, masked, that is about to lose its middle. The line that it returns is put before the result. */
  on(
    when: "long-result",
    listener: (context: PluginContext & { text: string }) => Awaitable<string | void>,
  ): Unregister;
  /** Called when a call names a tool that is not offered, as a resumed call may. The call waits for it. */
  on(when: "missing-tool", listener: (context: PluginContext) => Awaitable<void>): Unregister;
  /**
   * Called when an interface lists the slash commands, as at the first `/`, so be quick. `wanted` is a name that the user
   * has entered, which is worth a wait. A command that is registered keeps its name.
   */
  on(
    when: "commands",
    listener: (context: PluginContext & { wanted?: string }) => Awaitable<PromptCommand[] | void>,
  ): Unregister;
  /**
   * Reads a file in the root of the sender's project that the trust prompt covers, such as `.mcp.json`. Run nothing that
   * it names unless it is `trusted`, which is about this very text. Undefined if there is no such file.
   */
  projectFile(name: string): { text: string; trusted: boolean } | undefined;
  /** The plugin's own entries in the credentials file. Their `secrets` are masked. */
  credentials: {
    all(): Map<string, Credential>;
    /** `change` runs under the file's lock. Returning undefined removes the entry. */
    update(name: string, change: (current: Credential | undefined) => Awaitable<Credential | undefined>): Promise<void>;
  };
  /** Masks a value like a credential, until the process ends. */
  mask(secret: string): void;
}

export interface BriefingContext extends PluginContext {
  /** False when the message joins a warm context, which still holds all that it was told before. */
  fresh: boolean;
  /** The user's messages that the model is about to answer. There are none for `/context`. */
  words: Message[];
  /** Whether the context shows a message of this session word for word, or has recalled it already. */
  isInSight(this: void, id: number): boolean;
  /** What the texts of `recalled` may take together. Pieces past that are dropped. */
  recalledBytes: number;
}

/** What the model reads just before the user's message. It is masked, and journaled with the context. */
export interface Briefing {
  /** Facts for the status block, one topic each. A warm context is told only those that differ from its last ones. */
  status?: string[];
  /** Older talk that bears on the message, best first. */
  recalled?: Recalled[];
}

export interface Advice {
  /** The model reads it next. It is journaled, but is no message of the chat. */
  tell: string;
  /** It is not told to a context that holds it already. Return it at every step, so that a fresh context gets it too. */
  once?: boolean;
  /** The model must now answer without tools, and the user is told this reason. */
  stop?: string;
}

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
  store: PluginStore;
  /**
   * Undefined where the project's memory must not be used: with `--no-memory`, in a public, shared or read-only session,
   * in an outsider's turn, in a session of another project or of none, and in the children of these.
   */
  mainChat(this: void): MainChat | undefined;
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
  /** Shows a pane, in place of the last one. With `refresh`, it only renews one of that title, and opens none. */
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

export interface CoverContext extends PluginContext {
  /** The rules that were accepted at a prompt, not written by the owner. They should cover no more than was shown. */
  remembered: string[];
}

export interface ToolResult extends CallResult {
  failed?: boolean;
  /** Resolves when the work that the call left running has ended. Each call about that work gives the same promise. */
  running?: Promise<unknown>;
  /** Pictures and PDFs for the model: new files, which Annal checks and makes fit, or those of this session's messages. */
  attachments?: (AttachedFile | Attachment)[];
}

/** Makes an attached file into a PNG, a JPEG or a PDF that every provider takes. */
export interface Converter {
  name: string;
  /** Return undefined to leave the file to another converter. Throw to refuse it, with the reason. */
  convert(
    file: AttachedFile,
    context: PluginContext & Pick<ToolContext, "secrets">,
  ): Awaitable<Omit<ConvertedFile, "name"> | undefined>;
}

export interface Tool<Input = JsonObject> extends ToolSpec {
  /** Decides the approval. The default is `execute`. A `read` may run again after a crash. */
  effect?: Effect;
  /** Another tool, whose overrides and rules hold for this one too. */
  partOf?: string;
  /** It touches nothing but the chat's memory, so `chat` mode offers it too. */
  chat?: boolean;
  /** Consecutive reads in one response run at the same time, unless they have this. */
  alone?: boolean;
  /** The tool never saves a mask in place of a secret. Otherwise a call with a mask is refused, unless it reads. */
  restoresMasks?: boolean;
  /** How interfaces show its calls. `about` gets the input unchecked, and what it throws is ignored. */
  display?: Pick<CallDisplay, "kind" | "output"> & { about?(input: Input): Omit<CallDisplay, "kind" | "output"> };
  /** Asked before each request, for the description in this session. Undefined hides the tool. */
  describe?(context: PluginContext): string | undefined;
  /** True keeps the tool out of the model's list, where it would take room. A tool that `forwards` still reaches it. */
  deferred?(context: PluginContext): boolean;
  /**
   * Makes a call stand for a call of a deferred tool. That tool's schema, guards, overrides, rules and `run` are then used
   * in place of this one's.
   */
  forwards?(input: Input): { name: string; input: JsonObject };
  /** Every path that a call would create, change, move or delete: absolute, or from the working directory. */
  changes?(input: Input): string[];
  /** The call does nothing but run this through `wrapProcess`, so a sandbox may take the place of its approval. */
  command?(input: Input, context: PluginContext): CommandRequest;
  /**
   * For "always allow". True if `rules`, the owner's for this tool, cover the call. Otherwise the rules to offer that
   * would cover it with them, or none. The user is shown each rule, as the start of what it allows.
   */
  cover?(input: Input, rules: string[], context: CoverContext): Awaitable<true | string[]>;
  /**
   * For a `read` that sends something out of the machine, in place of `cover`: what the user must agree to, if anything.
   * It is asked in every mode. `permissionOf` says `runs` where the mode or an override would spare the usual question.
   */
  consent?(input: Input, context: ToolContext): Awaitable<Consent | undefined>;
  /** True if another tool's call does this tool's job. An `ask` or `deny` override of this tool then holds for it. */
  overlaps?(call: CheckedCall, context: PluginContext): Awaitable<boolean>;
  /** What the user is asked to approve. Throwing fails the call without a question. */
  preview?(input: Input, context: ToolContext): Awaitable<string | Detail>;
  /** The input has passed its schema. Throwing fails the call, and the model reads the message. */
  run(input: Input, context: ToolContext): Awaitable<string | ToolResult>;
  /** After a crash during a call: its result, if the tool can find that out. Otherwise the user is asked. */
  recover?(context: PluginContext): Awaitable<string | ToolResult | undefined>;
}

export interface CheckedCall {
  name: string;
  input: JsonObject;
  effect: Effect;
  /** What the tool's `changes` says, if it has one. */
  changes?: string[];
  /** What the tool's `command` says, if it has one. */
  command?: CommandRequest;
  /** It stands for a plugin's `runCommand`, and `name` is the plugin's. A guard can give it limits, but not stop it. */
  byPlugin?: true;
}

export interface GuardContext extends PluginContext {
  /** The entry file of each plugin that is not built in, and each file or package that the project's trust covers. */
  pluginFiles: string[];
  /** What the user would be shown of the call, such as its diff. It throws if the tool's preview does. */
  preview(): Promise<Detail>;
  /** The `scope` of each question of this guard that the user has answered with "yes for this turn". */
  allowedScopes: string[];
}

/** May block a call or force a question, each with a reason, and never allow one. Throwing blocks. */
export interface Guard {
  name: string;
  check(
    call: CheckedCall,
    context: GuardContext,
  ): Awaitable<{ block: string } | { ask: string; scope?: string } | SandboxLimits | undefined>;
}

/** Goes around every call that has been approved, and may add to its result. Later wrappers go around earlier ones. */
export interface CallWrapper {
  name: string;
  /** `id` is that of the call's `tool` message. Call `run` once. Throwing fails the call. */
  wrap(call: CheckedCall & { id: number }, run: () => Promise<ToolResult>, context: ToolContext): Awaitable<ToolResult>;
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

export interface ProcessContext extends PluginContext {
  purpose: ProcessPurpose;
  /** The call that starts the process, with the id of its `tool` message. A server has none. */
  call?: CheckedCall & { id: number; sandbox?: Confinement };
  /** The listener is called when a command has ended, and may return a note for its result. */
  onExit(this: void, listener: (ending: ProcessEnding) => Awaitable<string | void>): void;
}

/** May change a process before it starts. Later wrappers go around earlier ones. */
export interface ProcessWrapper {
  name: string;
  /** Returning undefined leaves the process as it is. Throwing keeps it from starting. */
  wrap(process: ProcessSpec, context: ProcessContext): Awaitable<ProcessSpec | undefined>;
}

export interface SandboxContext extends PluginContext, SandboxLimits {
  /** The user's rules for the sandbox. Only a sandbox knows what they mean. */
  grants: string[];
  /** As a guard is given them. */
  pluginFiles: string[];
  secrets: ToolContext["secrets"];
}

export interface SandboxProcessContext extends SandboxContext, ProcessContext {
  confinement: Confinement;
  /** Asks for a grant while the command runs, and resolves to whether it has it. `signal` withdraws the question. */
  request(this: void, grant: string, title: string, signal: AbortSignal): Promise<boolean>;
}

/** It takes the place of approval for commands in `review` and `plan` mode. The last one counts, and goes around every wrapper. */
export interface Sandbox {
  name: string;
  /** Why it cannot start here, and how to mend that. It is asked before each command, with the agent's folders. */
  problem(folders: string[]): Awaitable<string | undefined>;
  /** Tells the model what commands may do. */
  describe(context: PluginContext): string;
  /** Throwing fails the call. */
  decide(command: CommandRequest, context: SandboxContext): Awaitable<SandboxDecision>;
  /** Throwing keeps the process from starting. */
  wrap(process: ProcessSpec, context: SandboxProcessContext): Awaitable<ProcessSpec>;
}

export interface ReviewerContext extends PluginContext {
  /** What the user wrote in this turn. In a child it is still the user's words, never the task. */
  words: string[];
  /** The chosen model, if the `reviewer` setting names one. */
  model?: string;
}

/** The configured reviewer sees what `review` mode would ask. It approves the call, or leaves it to the user. */
export interface Reviewer {
  name: string;
  review(call: CheckedCall, context: ReviewerContext): Awaitable<{ approve: boolean; reason: string }>;
}

export interface CompactorJob {
  id: number;
  n: number;
  source: { message: Message } | { halves: [Line, Line] };
  /**
   * Whether the source is imported. Annal puts the mark with the days in front. In a `mixed` line, the compactor puts
   * `[history]` or `[live]` before each stretch.
   */
  era: Era;
  /** The size to aim at, in bytes. A line of over 1,024 is declined. */
  limit: number;
  signal: AbortSignal;
  /** The tools of the kinds `read` and `search`, whose output can be had again. */
  lookupTools: string[];
  /** Only for the compactor named `model`, which a setting of `PROVIDER/MODEL` chooses. */
  model?: {
    /** The bytes of source that its window has room for. */
    room: number;
    /** A smaller copy of the view, up to this line, with its cache points. */
    view(): Part[];
    complete(request: Completion): Promise<Reply>;
  };
}

export interface Compactor {
  name: string;
  /** It costs nothing, so an import asks no question, and even `annal run` lets it keep up. */
  free?: boolean;
  /** Return undefined to leave the line to the extractive compactor. Throw to have it tried again later. */
  write(job: CompactorJob): Awaitable<string | undefined>;
}

/** The messages to export, both ends included. An exporter writes no message outside them. */
export interface ExportOptions {
  from: number;
  to: number;
  /** No range was asked for, so these are all the messages. In an empty session `to` is -1. */
  whole: boolean;
}

export interface Exporter {
  name: string;
  description: string;
  /** File endings that choose this format, such as `.md`. The first is given to new files. */
  endings?: string[];
  export(client: Client, options: ExportOptions): AsyncIterable<string | Uint8Array>;
}

export interface HistoryMessage {
  kind: Kind;
  text: string;
  /** ISO 8601. Without it, the message gets the time of the import. */
  date?: string;
  /**
   * With its kind and text, tells it from every other message of this format, in any file. Without it, a message is
   * known by everything before it in its file.
   */
  key?: string;
  /** Other keys, kinds or texts under which it may have been imported, as by an earlier version of the importer. */
  aliases?: Partial<Pick<HistoryMessage, "key" | "kind" | "text">>[];
  /** For a file that holds many. Conversations are put in order of time. */
  conversation?: string;
  /** Its id in a chat that numbers messages as Annal does. An empty session keeps ids that run from 0 with no gap. */
  position?: number;
}

/** A line of the source's own tree, over messages by their `position`. It comes after them, and is kept if their ids are. */
export interface HistorySummary {
  id: number;
  n: number;
  text: string;
}

export interface ImportFile {
  /** Its path. For a file in a zip, the zip's path and then its own. */
  name: string;
  size: number;
  bytes(this: void): AsyncIterable<Uint8Array>;
}

/** A folder or zip is offered whole, with no bytes. If no importer takes it, each file and folder in it is offered. */
export interface ImportSource extends ImportFile {
  /** Its first 256 KB or so. */
  start: string;
  /** The user named this very file. */
  named: boolean;
  /** The files of a folder or zip, at any depth, sorted by name. Each name begins with the source's and a slash. */
  files: ImportFile[];
}

export interface ImportContext {
  /** Counts a skipped record under a short reason, such as "subagent". */
  passOver(this: void, sort: string): void;
}

export interface Importer {
  /** Do not change it: a second import recognises messages by the importer's name too. */
  name: string;
  description: string;
  /** Asked only about a named file that no other importer accepts. */
  fallback?: boolean;
  /** Its calls and results are taken uncut, even without `--with-tools`. */
  whole?: boolean;
  accepts(source: ImportSource): Awaitable<boolean>;
  /** Where the file's conversation took place, if it says. Of a folder or zip, only this project's are read. */
  directoryOf?(source: ImportSource): Awaitable<string | undefined>;
  /** Nothing is written until it has ended. On a fault, throw an error that says where it is and why. */
  read(source: ImportSource, context: ImportContext): AsyncIterable<HistoryMessage | HistorySummary>;
}

export interface CommandContext extends PluginContext {
  client: Methods;
}

/** A slash command. */
export interface Command {
  name: string;
  description: string;
  /** Its arguments, as help shows them. */
  usage?: string;
  /** It is not listed and cannot be typed. It is how a bridge reaches its plugin's events and store in the host. */
  hidden?: boolean;
  /** What it returns is shown to the user, and not to the model. */
  run(args: string, context: CommandContext): Awaitable<string | void>;
}

/** A slash command that stands for a message, such as a saved prompt. A `commands` listener offers it. */
export interface PromptCommand extends Pick<Command, "name" | "description" | "usage"> {
  /** `@` mentions in its text are expanded. Leave it off for text that is not the user's own. */
  mentions?: boolean;
  /** Its text is sent to the model, and is marked as expanded: the user did not type it. */
  expand(args: string, context: CommandContext): Awaitable<string | { text: string; attachments?: AttachedFile[] }>;
}

/** Answers `client.query`, also where the session is read-only or was never started. It must append no event. */
export interface Query {
  name: string;
  /** The input comes from a client, unchecked. The result travels as JSON. */
  run(input: JsonObject, context: PluginContext): Awaitable<unknown>;
}

/** Answers `client.mutate`. It is like a query, but may append events and messages, and so waits for a pull. */
export type Mutation = Query;

/** A subcommand of `annal`. The clients that it opens are closed when it returns. */
export interface Bridge {
  name: string;
  description: string;
  /** Its forms, as help shows them after `annal NAME`, and what each does. */
  usage?: Record<string, string>;
  /** What `annal NAME --help` shows: each flag as typed, such as `--port N`, and what it does. */
  flags?: Record<string, string>;
  /** The end of that help: a command line, and what it does. */
  example?: [typed: string, meaning: string];
  /** Standard input and output carry a protocol. It gets them as `peer`, and all that is printed goes to standard error. */
  protocol?: boolean;
  /** `args` lack the common flags, up to a `--`. What it returns is printed. */
  run(args: string[], context: BridgeContext): Awaitable<string | void>;
}

export interface BridgeContext {
  home: string;
  cwd: string;
  /** `--json` was given. */
  json: boolean;
  /** Asks without an echo, or takes the next line of a pipe. Undefined at the end of input. */
  askHidden(question: string): Promise<string | undefined>;
  /** For a sign-in at this terminal. */
  dialog(): Dialog;
  /** Aborts when Annal is told to stop. The bridge then has two seconds to return. */
  signal: AbortSignal;
  /** The `installation` secret that the transport of this name is given. */
  installation(transport: string): Promise<Uint8Array>;
  /** For a bridge with `protocol`. */
  peer?: { readable: ReadableStream<Uint8Array>; writable: WritableStream<Uint8Array> };
  /** By an id's start or a title; with neither, the project's current session. */
  open(match?: string, placement?: Placement): Promise<Client>;
  create(options?: Placement & { title?: string; visibility?: Visibility }): Promise<Client>;
  /** This bridge's session for `key` on this installation, made if need be. It belongs to no project. */
  openOwn(key: string, placement?: Placement): Promise<Client>;
  /** The local commands of a session that this bridge has opened. `client.commands` lists those that run in the host. */
  commands(session: string): Promise<LocalCommand<SlashContext>[]>;
}

/** Overrides of the working directory and flags, for one client. */
export interface Placement {
  /** It decides the project too, with its configuration and plugins. */
  cwd?: string;
  /** They outweigh the command line, the session's settings and the configuration. */
  flags?: Partial<Settings>;
}
