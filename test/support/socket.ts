// A client of a host's socket that shares no code with Annal's own.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import type { Annal } from "./cli.ts";
import { afterTest, until } from "./scratch.ts";

/** Starts `annal serve`, and waits until it takes clients. */
export async function serve(annal: Annal, ...flags: string[]) {
  const running = annal.start("serve", "--json", ...flags);
  await until(
    () => running.output.stdout.includes("\n"),
    () => `annal serve: ${running.output.stderr}`,
  );
  return { ...running, ...(JSON.parse(running.output.stdout) as { session: string; pid: number; socket: string }) };
}

export async function dial({ home }: Annal, session: string) {
  const socket = createConnection(JSON.parse(readFileSync(join(home, "run", `${session}.json`), "utf8")).socket);
  afterTest(() => socket.destroy());
  await once(
    socket.on("error", () => {}),
    "connect",
  );
  const messages: any[] = [];
  let unfinished = "";
  socket.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    messages.push(...lines.map((line) => JSON.parse(line)));
  });
  let last = 0;
  async function call(method: string, params: object = {}) {
    const id = ++last;
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return until(() => messages.find((message) => message.id === id));
  }
  return { socket, messages, call };
}
