// A strict Messages API on loopback, in this process. It plays a script, and bills as the prompt cache would.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { type Answer, closingEvents, contentFor, errorBody, openingEvents } from "./anthropic/answer.ts";
import { contentOf, tokensOf } from "./anthropic/blocks.ts";
import { type InputUsage, PromptCache } from "./anthropic/cache.ts";
import { checkBody, type Issued, parseBody, Refusal, type ServedModel } from "./anthropic/rules.ts";
import { afterTest } from "./scratch.ts";
import { Script } from "./script.ts";

export type { Answer };
export { call, calls } from "./scripted.ts";

/** A reply's text, an answer, or a function that gives either. The response begins when the function returns. */
export type Step = string | Answer | ((request: Received) => string | Answer | Promise<string | Answer>);

export interface Received {
  body: any;
  headers: IncomingMessage["headers"];
  /** A request without tools counts as the compactor's. */
  from: "agent" | "compactor";
  /** All the text and tool results of its messages. */
  text: string;
  /** The tool results in its last message. */
  results: string[];
  usage: InputUsage & { output_tokens: number };
  /** The response has ended, or the client has hung up. */
  closed: boolean;
}

const LARGE = { window: 1_000_000, output: 128_000 };

const textOfBlock = (block: any): string => block.text ?? contentOf(block.content).map(textOfBlock).join("");

/** The start of a leaf's source, or of each of two halves, so that the first words of a span survive its merges. */
function keepStarts({ body }: Received) {
  const task = textOfBlock(contentOf(body.messages[0].content).at(-1));
  const source = /^<(source-\w+)>\n(.*)\n<\/\1>/s.exec(task)?.[2] ?? task;
  const halves = /^\d+\+\d+\|(.*)\n\d+\+\d+\|(.*)$/.exec(source)?.slice(1) ?? [source];
  const start = (text: string) => text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(200)).read);
  return halves.map(start).join(" / ").trim() || "nothing";
}

export class AnthropicServer extends Script<Step, Received> {
  key = "sk-ant-made-up-for-tests";
  models: Record<string, ServedModel> = {
    "claude-fable-5-2": { ...LARGE, thinking: ["adaptive"] },
    "claude-opus-5-6": { ...LARGE, thinking: ["adaptive"] },
    "claude-sonnet-5-6": { ...LARGE, thinking: ["adaptive"] },
    "claude-haiku-5-5": { ...LARGE, thinking: ["adaptive", "disabled"] },
    "claude-opus-5-5": { ...LARGE, thinking: ["adaptive", "disabled"] },
    "claude-haiku-4-5": { window: 200_000, output: 64_000, thinking: ["enabled", "disabled"] },
  };
  compactor: Step = keepStarts;
  /** Makes the key one of several workspaces, of which a request must name this one. */
  workspace?: string;
  /** Every request that holds this text gets the stop reason `refusal`. */
  refuses?: string;
  /** Acts as an older gateway, which has no Models API and refuses `eager_input_streaming`. */
  isGateway = false;
  /** The paths of the requests to the Models API. */
  readonly lookUps: string[] = [];
  /** The cache's clock, in milliseconds. */
  now: () => number = Date.now;
  readonly refused: { status: number; message: string; body: any }[] = [];
  /** What the script's own functions threw. `start` fails the test with the first. */
  readonly errors: unknown[] = [];
  url = "";

  private readonly cache = new PromptCache(() => this.now());
  private readonly issued: Issued = { thinkingOfCall: new Map(), pauses: new Set() };
  private readonly http = createServer((request, response) => void this.serve(request, response));

  /** It closes after the current test. Outside mocha, call `close`. */
  static async start() {
    const server = new AnthropicServer();
    await once(server.http.listen(0, "127.0.0.1"), "listening");
    server.url = `http://127.0.0.1:${(server.http.address() as AddressInfo).port}`;
    afterTest(async () => {
      await server.close();
      if (server.errors.length > 0) throw server.errors[0];
    });
    return server;
  }

  async close() {
    const closed = new Promise((resolve) => this.http.close(resolve));
    this.http.closeAllConnections();
    await closed;
  }

  /** Stops insisting that earlier thinking comes back, as a server that did not write it would. */
  forgetThinking() {
    this.issued.thinkingOfCall.clear();
  }

  get env() {
    return { ANTHROPIC_API_KEY: this.key, ANTHROPIC_BASE_URL: this.url };
  }

  /** Points this process at the server for the current test. `changes` may unset a variable. */
  useInProcess(changes: Record<string, string | undefined> = {}) {
    for (const [name, value] of Object.entries({ ...this.env, ...changes })) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
      afterTest(() => delete process.env[name]);
    }
    return this;
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const json = await readText(request).catch(() => undefined);
    if (json === undefined) return;
    let body: any;
    try {
      this.checkHead(request);
      if (request.method === "GET") return this.lookUp(request.url!, response);
      body = parseBody(json);
      if (this.isGateway && body.tools?.some((tool: any) => "eager_input_streaming" in tool)) {
        throw new Refusal("tools.0.custom.eager_input_streaming: Extra inputs are not permitted");
      }
      checkBody(body, this.models, this.issued);
      await this.answer(body, request, response);
    } catch (error) {
      const { status, message } = error instanceof Refusal ? error : { status: 400, message: String(error) };
      if (error instanceof Refusal) this.refused.push({ status, message, body });
      else this.errors.push(error);
      sendError(response, { status, error: { message } });
    }
  }

  private checkHead({ method, url, headers }: IncomingMessage) {
    const isLookUp = method === "GET" && url?.startsWith("/v1/models") && !this.isGateway;
    if (!isLookUp && (method !== "POST" || url?.split("?")[0] !== "/v1/messages")) throw new Refusal("Not found", 404);
    const key = headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /, "");
    if (key !== this.key) throw new Refusal("invalid API key", 401);
    if (!headers["anthropic-version"]) throw new Refusal("anthropic-version: header is required");
    const workspace = headers["anthropic-workspace-id"];
    if (workspace === "") throw new Refusal("anthropic-workspace-id header must be a valid workspace ID.");
    if (this.workspace && !workspace) throw new Refusal("anthropic-workspace-id is required for this API key.");
    if (workspace !== this.workspace) throw new Refusal("Workspace not found.", 404);
  }

  private lookUp(url: string, response: ServerResponse) {
    this.lookUps.push(url);
    const id = /^\/v1\/models\/([^?]+)/.exec(url)?.[1];
    const data = Object.entries(this.models).map(([name, model]) => listingOf(name, model));
    const found = id ? data.find((model) => model.id === id) : { data, has_more: false };
    if (!found) throw new Refusal(`model: ${id}`, 404);
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(found));
  }

  private async answer(body: any, { headers }: IncomingMessage, response: ServerResponse) {
    const { usage, publish } = this.cache.bill(body);
    const messages: any[][] = body.messages.map(({ content }: any) => contentOf(content));
    const results = messages.at(-1)!.filter(({ type }) => type === "tool_result");
    const received: Received = {
      body,
      headers,
      from: body.tools?.length ? "agent" : "compactor",
      text: messages.map((blocks) => blocks.map(textOfBlock).join("")).join("\n"),
      results: results.map(textOfBlock),
      usage: { ...usage, output_tokens: 0 },
      closed: false,
    };
    this.requests.push(received);
    response.on("close", () => (received.closed = true));

    const scripted = () => (received.from === "agent" ? (this.steps.shift() ?? this.otherwise) : this.compactor);
    const step = this.refuses && JSON.stringify(body).includes(this.refuses) ? { stop: "refusal" } : scripted();
    const played = typeof step === "function" ? await step(received) : step;
    const answer = typeof played === "string" ? { text: played } : played;
    if (answer.breaks === "never" || received.closed) return;
    if (answer.status) return sendError(response, answer);

    const content = contentFor(answer, body, this.issued);
    const send = (events: any[], sent?: () => void) =>
      response.write(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""), sent);
    publish();
    response.writeHead(200, { "content-type": "text/event-stream" });
    const opening = openingEvents(body.model, usage, content);
    if (answer.breaks === "socket") return void send(opening, () => response.destroy());
    if (answer.writingMs) await writeSlowly(opening, answer.writingMs, body.tools, send);
    else if (answer.drip) await drip(opening, answer.drip, (event) => !received.closed && (send([event]), true));
    else send(opening);
    if (answer.breaks === "error") send([errorBody(529, answer.error)]);
    if (answer.breaks === "garbage") response.write('event: message_delta\ndata: {"type": \n\n');
    if (!answer.breaks || answer.breaks === "linger") {
      received.usage.output_tokens = tokensOf(content);
      send(closingEvents(answer, content));
    }
    if (answer.breaks !== "stall" && answer.breaks !== "linger") response.end();
  }
}

function listingOf(id: string, { window, output, thinking }: ServedModel) {
  const support = (names: string[], has: (name: string) => boolean) =>
    Object.fromEntries(names.map((name) => [name, { supported: has(name) }]));
  const capabilities = {
    thinking: {
      supported: true,
      types: support(["adaptive", "enabled", "disabled"], (type) => thinking.includes(type)),
    },
    effort: support(["low", "medium", "high", "xhigh", "max"], () => thinking.includes("adaptive")),
  };
  return { type: "model", id, max_input_tokens: window, max_tokens: output, capabilities };
}

async function writeSlowly(events: any[], milliseconds: number, tools: any[], send: (events: object[]) => void) {
  const start = events.findIndex(({ content_block: block }) => block?.type === "tool_use");
  const { index, content_block: block } = events[start];
  const isEager = tools.some((tool) => tool.name === block.name && tool.eager_input_streaming);
  send(events.slice(0, start + 1));
  for (let waited = 0; waited < milliseconds; waited += 50) {
    await new Promise((resolve) => setTimeout(resolve, 50));
    if (isEager) send([{ type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json: " " } }]);
  }
  send(events.slice(start + 1));
}

function sendError(response: ServerResponse, { status = 500, error, retryAfter, rawBody }: Answer) {
  if (retryAfter !== undefined) response.setHeader("retry-after", retryAfter);
  response.writeHead(status, { "content-type": rawBody === undefined ? "application/json" : "text/html" });
  response.end(rawBody ?? JSON.stringify(errorBody(status, error)));
}

/** `send` says whether the client is still there. */
async function drip(
  events: any[],
  { characters, milliseconds }: NonNullable<Answer["drip"]>,
  send: (event: object) => boolean,
) {
  for (const event of events) {
    const pieces: string[] | undefined = event.delta?.text?.match(new RegExp(`[^]{1,${characters}}`, "gu"));
    if (!pieces) send(event);
    for (const text of pieces ?? []) {
      if (!send({ ...event, delta: { ...event.delta, text } })) return;
      await new Promise((resolve) => setTimeout(resolve, milliseconds));
    }
  }
}
