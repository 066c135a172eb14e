// A loopback server that sends exactly what a test gives it, and a chat that talks to it.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import type { WireRequest, WireResponse } from "../../../bin/services/conformance/index.ts";
import type { Plugin } from "../../../core/index.ts";
import { afterTest } from "../scratch.ts";

/** `finally` replaces the clean end. */
export type Canned = WireResponse & { finally?: "lingers" | "breaks" };

export function json(body: unknown, status = 200): WireResponse {
  return { status, headers: { "content-type": "application/json" }, chunks: [JSON.stringify(body)] };
}

/** Each path's responses are sent in order, and the last one from then on. Any other path is not found. */
export async function loopback(byPath: Record<string, (Canned | ((request: WireRequest) => Canned))[]>) {
  const requests: WireRequest[] = [];
  const http = createServer((request, response) => {
    void readText(request).then((text) => {
      const { method = "", url: path = "", headers } = request;
      requests.push({ method, path, headers, text, body: text && JSON.parse(text) });
      const queue = byPath[path] ?? [{ status: 404, chunks: ["404 page not found"] }];
      const next = queue.length > 1 ? queue.shift()! : queue[0]!;
      const canned: Canned = typeof next === "function" ? next(requests.at(-1)!) : next;
      response.writeHead(canned.status ?? 200, canned.headers).write(canned.chunks.join(""), () => {
        if (canned.finally === "breaks") response.socket?.end();
        else if (!canned.finally) response.end();
      });
    });
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const close = () => http.close().closeAllConnections();
  afterTest(close);
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  return { url, byPath, requests, close, to: (path: string) => requests.filter((each) => each.path === path) };
}

/** For the current test. */
export function setVariables(variables: Record<string, string>) {
  Object.assign(process.env, variables);
  afterTest(() => Object.keys(variables).forEach((name) => delete process.env[name]));
}

/** One tool, `echo`, which takes anything and returns it as JSON. */
export const echo: Plugin = (annal) => {
  const input = { type: "object", properties: { a: true } };
  annal.tool({ name: "echo", description: "Echo.", input, effect: "read", run: (given) => JSON.stringify(given) });
};
