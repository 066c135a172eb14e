// A loopback server that plays scenes in the subject's wire format, and breaks the connection as it is told.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import type { Scene, Subject, WireRequest, WireResponse } from "./subject.ts";

export interface Step {
  scene: Scene;
  headers?: Record<string, string>;
  /** Only this many chunks are sent. */
  keep?: number;
  /** The last chunk waits for this. */
  beforeLast?(): Promise<unknown>;
  /** How the connection fails instead of ending cleanly. `mute` sends not even the headers. */
  connection?: "breaks" | "stalls" | "mute";
}

export interface Exchange extends WireRequest {
  /** The whole response, of which a step may have sent only a part. */
  chunks: string[];
  /** The response has ended, or the client has hung up. */
  closed: boolean;
}

export class SceneServer {
  readonly steps: Step[] = [];
  /** The requests for a reply. */
  readonly exchanges: Exchange[] = [];
  /** What the subject's functions threw. */
  readonly errors: unknown[] = [];
  private readonly http = createServer((request, response) => {
    this.answer(request, response).catch((error: unknown) => {
      this.errors.push(error);
      response.destroy();
    });
  });

  constructor(
    private readonly subject: Subject,
    private readonly otherwise: Scene,
  ) {}

  get host(): string {
    return `127.0.0.1:${(this.http.address() as AddressInfo).port}`;
  }

  async listen(): Promise<void> {
    await once(this.http.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.http.close().closeAllConnections();
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const text = await readText(incoming);
    const { method = "", url: path = "", headers } = incoming;
    const body: unknown = text && headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
    const request = { method, path, headers, text, body };
    const aside = this.subject.aside?.(request);
    if (aside) return send(response, aside, {});

    const step = this.steps.shift() ?? { scene: this.otherwise };
    const served = this.subject.serve(step.scene, request);
    const exchange = { ...request, chunks: served.chunks, closed: false };
    this.exchanges.push(exchange);
    response.on("close", () => (exchange.closed = true));
    if (step.connection !== "mute") await send(response, served, step);
  }
}

async function send(response: ServerResponse, served: WireResponse, step: Omit<Step, "scene">): Promise<void> {
  response.writeHead(served.status ?? 200, { ...served.headers, ...step.headers }).flushHeaders();
  const chunks = served.chunks.slice(0, step.keep);
  for (const [index, chunk] of chunks.entries()) {
    if (index === chunks.length - 1) await step.beforeLast?.();
    // A network may cut anywhere, so a character of several bytes arrives in two writes.
    const bytes = Buffer.from(chunk);
    const cut = bytes.findIndex((byte) => byte > 0x7f) + 1;
    for (const piece of cut > 0 ? [bytes.subarray(0, cut), bytes.subarray(cut)] : [bytes]) {
      if (response.destroyed) return;
      response.write(piece);
      await new Promise((resolve) => setImmediate(resolve));
    }
  }
  if (step.connection === "breaks") response.socket?.end();
  else if (step.connection !== "stalls") response.end();
}
