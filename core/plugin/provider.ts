// What a provider is given and returns. No vendor's framing appears here.
import type { JsonObject } from "../journal/event.ts";
import type { Reasoning } from "../session/settings.ts";

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  input: JsonObject;
}

/** The parts of an entry, joined with nothing between them, are its text. None is blank. */
export interface Part {
  text: string;
  /** A cache point follows this part. Two more are implied: after the system prompt, and at the request's end. */
  cache?: true;
}

export interface Call {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. Core checks it. */
  arguments: string;
}

export type Entry =
  | { role: "user"; parts: Part[] }
  | { role: "assistant"; text: string; calls: Call[]; replay?: unknown }
  | { role: "tool"; callId: string; text: string; failed: boolean };

export interface ModelRequest {
  /** Without the provider's name. */
  model: string;
  system: string;
  tools: ToolSpec[];
  /** The first is the user's; every call is followed by its result. */
  entries: Entry[];
  /** The model must answer in words. The tools stay listed, since earlier entries use them. */
  noCalls?: boolean;
  /** The turn began in an earlier context. */
  continued?: boolean;
  /** Nothing will be appended to this request, so its end is not worth caching. */
  oneOff?: boolean;
  reasoning?: Reasoning;
  session: string;
}

/** In tokens. `input` leaves out what was read from or written to the cache. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** In US dollars, if known. */
  cost?: number;
}

export interface Reply {
  text: string;
  calls: Call[];
  /** `length`: cut at the output limit, so no call runs. `pause`: the model wants to be asked again as it is. */
  stop: "end" | "length" | "refusal" | "pause";
  usage?: Usage;
  /** Anything, such as reasoning. It returns on this reply's entry within the same context, and is never stored. */
  replay?: unknown;
}

/** `passing` is tried again, `lasting` ends the turn, and `overflow` goes on in a fresh context. */
export type Fault = "passing" | "lasting" | "overflow";

/** Throw any error with these fields; one without them is lasting. Its message is journaled, so name no endpoint. */
export interface ProviderFailure extends Error {
  fault: Fault;
  retryAfterMs?: number;
}

export interface ReplyStream {
  signal: AbortSignal;
  /** Ends with the signal, and tells the idle timer of every byte. Hand it to the SDK. */
  fetch: typeof fetch;
  /** The response has begun, so its cache entry can be read. Like the next two, it resets the idle timer. */
  started(): void;
  text(delta: string): void;
  thinking(delta: string): void;
  /** What has been billed so far, to be journaled if the reply fails or is cancelled. */
  usage(usage: Usage): void;
}

export interface ModelInfo {
  /** In tokens. */
  window: number;
  /** A low estimate; 3 unless given. */
  bytesPerToken?: number;
  /** How long an unused cache entry lasts, if it expires. */
  cacheSeconds?: number;
}

export interface Provider {
  name: string;
  /** With these, and `ready`, the provider is chosen when the user names no model. */
  defaults?: { agent: string; compactor?: string };
  /** Whether it has a credential. */
  ready?(): boolean;
  /** Not a language model: chosen last, and always labelled. */
  standIn?: boolean;
  /** Values to mask wherever they would enter the journal. */
  secrets?(): (string | undefined)[];
  describe(model: string): ModelInfo | Promise<ModelInfo>;
  /** One attempt; core retries. Resolve only with a reply whose end was seen. */
  respond(request: ModelRequest, stream: ReplyStream): Promise<Reply>;
}
