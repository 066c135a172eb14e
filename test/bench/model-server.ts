// A Messages API on loopback that checks and keeps nothing, so that it can take a hundred thousand requests.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { closingEvents, openingEvents } from "../support/anthropic/answer.ts";
import type { InputUsage } from "../support/anthropic/cache.ts";
import { afterTest } from "../support/scratch.ts";

export interface Served {
  block: { type: "text"; text: string } | { type: "tool_use"; id: string; name: string; json: string };
  usage?: InputUsage;
  outputTokens?: number;
}

const NO_USAGE = { input_tokens: 1, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

let calls = 0;

/** A call of `list` whose message, the tool's name and its arguments, has that size. */
export function callBlock(bytes: number, textOf: (bytes: number) => string): Served["block"] {
  const glob = textOf(bytes - 'list {"glob":""}'.length).replaceAll("\n", " ");
  return { type: "tool_use", id: `toolu_${++calls}`, name: "list", json: JSON.stringify({ glob }) };
}

/** `answer` is told when the request's last byte arrived. Returns the variables that point Annal at the server. */
export async function serveModel(answer: (body: any, arrived: number) => Served | Promise<Served>) {
  async function serve(request: IncomingMessage, response: ServerResponse) {
    const bytes = await buffer(request);
    const arrived = performance.now();
    const body = JSON.parse(bytes.toString());
    const { block, usage = NO_USAGE, outputTokens = 1 } = await answer(body, arrived);
    const [delta, stop] = closingEvents({}, [block]);
    const closing = [{ ...delta, usage: { output_tokens: outputTokens } }, stop];
    const events: any[] = [...openingEvents(body.model, usage, [block]), ...closing];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  }
  const http = createServer((request, response) => void serve(request, response));
  http.keepAliveTimeout = 0;
  await once(http.listen(0, "127.0.0.1"), "listening");
  afterTest(() => http.close().closeAllConnections());
  const { port } = http.address() as AddressInfo;
  return { ANTHROPIC_API_KEY: "sk-ant-made-up", ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}` };
}
