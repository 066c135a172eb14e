// What a plugin can register. A built-in plugin gets exactly what a user's plugin gets.
import type { InstructionFile, Message, Recalled, SessionEvent } from "../session/events.ts";
import type { JsonObject } from "../util/json.ts";
import type { Bridge, Command, Mutation, PromptCommand, Query } from "./entry-points.ts";
import type { Erasing } from "./erasure.ts";
import type { Compactor, Exporter, Importer } from "./formats.ts";
import type { LocalCommand } from "./local-command.ts";
import type { Mention } from "./mention.ts";
import type { Awaitable, PluginContext } from "./plugin-context.ts";
import type { Credential, Provider } from "./provider.ts";
import type { CallWrapper, Converter, Guard, ProcessWrapper, Reviewer, Sandbox, Tool } from "./tool.ts";
import type { Transport } from "./transport.ts";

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
  /** Called with each event once it is on disk, or only with those of `types`, which spares an import many calls. */
  on(
    when: "event",
    listener: (event: SessionEvent, context: PluginContext) => Awaitable<void>,
    types?: string[],
  ): Unregister;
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
  /**
   * Called in each session of the project when text is erased, after `close`, and again if a crash comes between. Remove
   * the text from your files, and from values that encode it. Annal then erases it from the plain values of your store.
   */
  on(when: "erase", listener: (context: PluginContext & { erasing: Erasing }) => Awaitable<void>): Unregister;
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
