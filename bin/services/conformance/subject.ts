// What a provider's author hands to the suite: the plugin, and how its server would put each scene on the wire.
import type { IncomingHttpHeaders } from "node:http";
import type { Call, Credential, JsonObject, Plugin } from "../../../core/index.ts";

export interface ReplyScene {
  kind: "reply";
  /** In the pieces that it is streamed in, like `text`. It comes first, and may be empty. */
  thinking: string[];
  /** Stands for the signed or encrypted form of the thinking. Send it if the wire has one, and there is thinking. */
  signature: string;
  text: string[];
  calls: Call[];
  /** `input` leaves out what was read from or written to the cache. */
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number };
  /** `error`: the server fails after the content, with `message`. `none`: nothing at all follows the content. */
  ending: "end" | "length" | "refusal" | "error" | "none";
  message: string;
}

/** An HTTP error in the server's usual form. The suite adds `retry-after` itself. */
export interface ErrorScene {
  kind: "error";
  status: number;
  message: string;
}

/** Whatever the server answers to a request that is too long for the model's window. */
export interface OverflowScene {
  kind: "overflow";
}

export type Scene = ReplyScene | ErrorScene | OverflowScene;

export interface WireRequest {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** The body as it was sent, and parsed if it is JSON. */
  text: string;
  // oxlint-disable-next-line typescript/no-explicit-any -- its shape is the author's to know
  body: any;
}

export interface WireResponse {
  /** 200 unless given. */
  status?: number;
  headers?: Record<string, string>;
  /** One for each event of a stream. */
  chunks: string[];
}

/** What a wire may lack. The case that needs it then checks the nearest thing. */
export type Gap =
  /** A key. None is stored, and none is expected. */
  | "key"
  /** Ids on calls. Results must go back in the order of the calls. */
  | "callIds"
  /** Reasoning. The scenes have none. */
  | "reasoning"
  /** Taking reasoning back. It must stay out of the next request. */
  | "replay"
  /** These counts. The scenes count the tokens as input. */
  | "cacheRead"
  | "cacheWrite"
  /** A mark on a refusal. Its words must arrive as an ordinary answer. */
  | "refusal"
  /** An error after the headers. The connection breaks instead. */
  | "streamError"
  /** Arguments that are not JSON. They are an object that fails the tool's schema instead. */
  | "malformedArguments";

export interface Subject {
  plugin: Plugin<never>;
  pluginOptions?: JsonObject;
  /** `PROVIDER/MODEL`. The provider is reached through a profile whose endpoint is the suite's loopback server. */
  model: string;
  /** Appended to that endpoint, such as `/v1`. */
  basePath?: string;
  /** What is stored for the provider, given a made-up secret that must reach the server. By default, an API key. */
  credential?(secret: string): Credential;
  /** Throw if the real server would refuse the request: that fails the case. */
  serve(scene: Scene, request: WireRequest): WireResponse;
  /** Answers a request that does not ask for a reply, such as one for a model's window. Otherwise returns nothing. */
  aside?(request: WireRequest): WireResponse | undefined;
  /** The tool results in a request, in their order, each with the id of its call. */
  resultsIn(request: WireRequest): { id?: string; text: string }[];
  /** Each with the reason, which becomes part of the case's name. */
  lacks?: Partial<Record<Gap, string>>;
}

export interface Case {
  name: string;
  /** Rejects if the provider does not conform. */
  run: () => Promise<void>;
}
