// A strict Responses API on loopback, in this process. It plays a script, and bills as the prompt cache would.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import type { Usage } from "../../core/index.ts";
import type { OAuthServer } from "./oauth-server.ts";
import { PromptCache } from "./openai/cache.ts";
import { chunkOf, closingEvent, errorBody, openingEvents, outputOf } from "./openai/events.ts";
import { checkBody, partsOf, Refusal, resultsOf, servedModels, tokensOf } from "./openai/rules.ts";
import { afterTest } from "./scratch.ts";
import { Script } from "./script.ts";

export { call, calls } from "./scripted.ts";

const UNVERIFIED =
  "Your organization must be verified. Go to https://platform.openai.com/settings/organization/general.";

export interface Answer {
  thinking?: string;
  /** The reasoning comes with no encrypted form, as from some gateways. */
  unencrypted?: boolean;
  /** Several are a message each. */
  text?: string | string[];
  /** As `call` and `calls` of scripted.ts make them. */
  calls?: { name: string; arguments: string }[];
  /** Why the reply is incomplete, such as `max_output_tokens`. */
  incomplete?: string;
  /** Sent after the content, in place of the last event. A string is sent as it is. */
  ending?: object | string;
  /** An HTTP error in place of a reply. */
  status?: number;
  error?: { message?: string; code?: string };
}

export type Step = string | Answer | ((request: Received) => string | Answer | Promise<string | Answer>);

export interface Received {
  body: any;
  headers: IncomingMessage["headers"];
  /** A request without tools counts as the compactor's. */
  from: "agent" | "compactor";
  billedTo: "key" | "plan";
  /** All the text and tool results of its input. */
  text: string;
  results: string[];
  usage: Usage;
}

export class OpenAIServer extends Script<Step, Received> {
  key = "sk-proj-made-up-for-tests";
  models = servedModels();
  compactor: Step = "A summary.";
  /** Only a verified organization may ask for summaries of the reasoning. */
  isVerified = true;
  readonly refused: { status: number; message: string; headers: IncomingMessage["headers"] }[] = [];
  /** With `/v1`. */
  url = "";

  private readonly errors: unknown[] = [];
  private readonly cache = new PromptCache();
  /** For each call that was made, the items of its reply. */
  private readonly replyOfCall = new Map<string, any[]>();
  private readonly http = createServer((request, response) => void this.serve(request, response));

  private constructor(private readonly issuer?: OAuthServer) {
    super();
  }

  /** With an issuer, it takes that one's access tokens too. It closes after the current test. */
  static async start(issuer?: OAuthServer) {
    const server = new OpenAIServer(issuer);
    await once(server.http.listen(0, "127.0.0.1"), "listening");
    server.url = `http://127.0.0.1:${(server.http.address() as AddressInfo).port}/v1`;
    afterTest(() => {
      server.http.close().closeAllConnections();
      if (server.errors.length > 0) throw server.errors[0];
    });
    return server;
  }

  /** Stops insisting that earlier reasoning comes back, as a server that did not write it would. */
  forgetReasoning() {
    this.replyOfCall.clear();
  }

  get env() {
    return { OPENAI_API_KEY: this.key, OPENAI_BASE_URL: this.url };
  }

  /** For the `chatgpt` provider. */
  get planEnv() {
    return { ANNAL_CHATGPT_BASE_URL: this.url, ANNAL_CHATGPT_ISSUER: this.issuer!.url };
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const json = await readText(request).catch(() => undefined);
    if (json === undefined) return;
    const { method, url, headers } = request;
    try {
      const billedTo = this.payerOf(headers.authorization);
      if (method === "GET" && url === "/v1/models") return sendJson(response, 200, this.listing(billedTo));
      if (method !== "POST" || url !== "/v1/responses") throw new Refusal(`Invalid URL (${method} ${url})`, 404);
      const body = JSON.parse(json);
      checkBody(body, billedTo === "plan", this.models);
      if (body.reasoning?.summary && !this.isVerified)
        throw new Refusal(UNVERIFIED, 400, "unsupported_value", "reasoning.summary");
      this.checkReplay(body.input);
      await this.answer(this.receive(body, headers, billedTo), response);
    } catch (error) {
      const { status, message, code, param } = error instanceof Refusal ? error : new Refusal(String(error));
      if (error instanceof Refusal) this.refused.push({ status, message, headers });
      else this.errors.push(error);
      sendJson(response, status, errorBody(status, message, code, param));
    }
  }

  private payerOf(authorization = ""): Received["billedTo"] {
    const token = authorization.replace(/^Bearer /, "");
    if (token === this.key) return "key";
    if (this.issuer?.accepts(token)) return "plan";
    throw new Refusal(
      `Incorrect API key provided: ${token.slice(0, 8)}*****${token.slice(-4)}.`,
      401,
      "invalid_api_key",
    );
  }

  private listing(billedTo: Received["billedTo"]) {
    const ids = Object.keys(this.models);
    const data = [...ids, "text-embedding-3-small", "whisper-1"].map((id) => ({ id, object: "model" }));
    const models = ids.map((slug) => ({ slug, visibility: this.models[slug]!.old ? "hide" : "list" }));
    return JSON.stringify(billedTo === "key" ? { object: "list", data } : { models });
  }

  /** Stricter than the API, which answers worse and says nothing: a call comes back with its reasoning and phase. */
  private checkReplay(input: any[]) {
    for (const { call_id: id } of input.filter(({ type }) => type === "function_call")) {
      const reply = this.replyOfCall.get(id) ?? [];
      // An invalid name or invalid arguments may be mended.
      const fixedPart = (item: any) => JSON.parse(JSON.stringify({ ...item, name: undefined, arguments: undefined }));
      const isKept = (item: any) => input.some((each) => isDeepStrictEqual(fixedPart(each), fixedPart(item)));
      const isReplayable = reply.every((item) => item.type !== "reasoning" || item.encrypted_content);
      if (isReplayable && !reply.every(isKept)) throw new Refusal(`The reply that made ${id} came back changed.`);
      if (!isReplayable && reply.some(isKept)) throw new Refusal("An item came without its required reasoning item.");
    }
  }

  private receive(body: any, headers: Received["headers"], billedTo: Received["billedTo"]) {
    const textOf = (item: any) => item.output ?? partsOf(item).reduce((all, { text = "" }) => all + text, "");
    const received: Received = {
      body,
      headers,
      billedTo,
      from: body.tools?.length ? "agent" : "compactor",
      text: body.input.map(textOf).join("\n"),
      results: resultsOf(body).map(({ text }) => text),
      usage: { ...this.cache.bill(body), output: 0 },
    };
    this.requests.push(received);
    return received;
  }

  private async answer(received: Received, response: ServerResponse) {
    const step = received.from === "agent" ? (this.steps.shift() ?? this.otherwise) : this.compactor;
    const played = typeof step === "function" ? await step(received) : step;
    const answer: Answer = typeof played === "string" ? { text: played } : played;
    const { status, error, thinking, ending } = answer;
    if (status) return sendJson(response, status, errorBody(status, error?.message, error?.code));

    const encrypted = answer.unencrypted ? undefined : `encrypted-${randomUUID()}`;
    const texts = [answer.text ?? []].flat();
    const output = [
      { thinking: thinking ? [thinking] : [], encrypted },
      ...texts.slice(0, -1).map((text) => ({ text: [text] })),
      { text: texts.slice(-1), calls: answer.calls },
    ].flatMap((content) => outputOf(content, received.body));
    const items = output.map(({ item }) => item);
    for (const { call_id: id } of items) if (id) this.replyOfCall.set(id, items);
    received.usage.output = tokensOf(items);

    // A plan's last event lists no output.
    const last = ending ?? closingEvent(received.billedTo === "key" ? items : [], received.usage, answer.incomplete);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(openingEvents(output).map(chunkOf).join("") + (typeof last === "string" ? last : chunkOf(last)));
  }
}

function sendJson(response: ServerResponse, status: number, json: string) {
  response.writeHead(status, { "content-type": "application/json" }).end(json);
}
