// Tools, and what stands around their calls: guards, wrappers, the sandbox and reviewers.
import type { CallDisplay, Confinement } from "../session/events.ts";
import type { Effect, ToolSpec } from "../session/model.ts";
import type { JsonObject } from "../util/json.ts";
import type { AttachedFile, ConvertedFile } from "./attachments.ts";
import type {
  Awaitable,
  Consent,
  PluginContext,
  ProcessEnding,
  ProcessPurpose,
  ProcessSpec,
  ToolContext,
  ToolResult,
} from "./plugin-context.ts";
import type { CommandRequest, SandboxDecision, SandboxLimits } from "./sandbox.ts";
import type { Detail } from "./types.ts";

export interface CoverContext extends PluginContext {
  /** The rules that were accepted at a prompt, not written by the owner. They should cover no more than was shown. */
  remembered: string[];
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
