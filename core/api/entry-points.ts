// The ways to call a plugin from outside a turn: slash commands, queries, mutations and bridges.
import type { Visibility } from "../journal/keys.ts";
import type { Settings } from "../session/settings.ts";
import type { JsonObject } from "../util/json.ts";
import type { Dialog } from "./accounts.ts";
import type { AttachedFile } from "./attachments.ts";
import type { Client, Methods } from "./client.ts";
import type { LocalCommand, SlashContext } from "./local-command.ts";
import type { Awaitable, PluginContext } from "./plugin-context.ts";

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
