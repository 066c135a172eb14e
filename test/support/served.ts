import { AnthropicServer } from "./anthropic-server.ts";
import { Annal } from "./cli.ts";

/** The built program, with a made-up key for a loopback Anthropic server of its own. */
export async function served(files: Record<string, string | Uint8Array> = {}, env: Record<string, string> = {}) {
  const server = await AnthropicServer.start();
  return { server, annal: new Annal(files, { ...server.env, ...env }) };
}

export const jsonLines = (items: object[]) => items.map((item) => `${JSON.stringify(item)}\n`).join("");

/** A chat of `count` messages, a third of them too long to be their own line. */
export function history(count: number) {
  return Array.from({ length: count }, (_, id) => ({
    kind: id % 2 ? "talk" : "user",
    text: `Message number ${id} is here.${" More about the parser and its tests.".repeat(id % 3 ? 2 : 20)}`,
  }));
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
