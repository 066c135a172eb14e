// A real host, and a client that sends it nonsense.
import { once } from "node:events";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { history, jsonLines } from "../support/served.ts";
import { dial, serve } from "../support/socket.ts";
import { spoilBytes, spoilValue } from "./mutate.ts";
import type { Target } from "./target.ts";

const PAGE = { from: 0, limit: 5 };

/** Left out are those that write a file elsewhere, end the host, or wait without end by design. */
const CALLS: Record<string, object> = {
  submit: {
    text: "list",
    typed: [[0, 4]],
    wordsEnd: 4,
    id: "one",
    steer: true,
    outsider: true,
    call: { name: "date", input: { id: 0 } },
  },
  mutate: { name: "rules", input: { text: "Be brief.", source: { session: "a", message: 0, date: "2025" }, ends: [] } },
  report: { outcome: "merged", files: ["a"], id: "one" },
  addReport: { id: "one", text: "Done.", ownServer: { providers: ["ollama"], text: "Withheld." } },
  lendView: { bytes: 2000, forModel: "demo" },
  recalled: PAGE,
  attachment: { seq: 3 },
  suggestMentions: { start: "ol" },
  withdraw: { id: "one", once: { client: "fuzz", number: 1 } },
  claim: { inputs: ["one"] },
  cancel: { input: "one" },
  answer: { question: "1", choice: "yes", text: "so" },
  resolve: { choice: "done" },
  attend: { attended: false },
  start: { summaries: "eager" },
  set: { mode: "plan", model: "demo", compactor: "extractive", reasoning: "low", maxTurns: 5 },
  rename: { title: "A title" },
  clear: {},
  addHistory: { messages: [{ kind: "user", text: "old", date: "2025-01-01T00:00:00Z", origin: "a" }], free: true },
  rewrite: { id: 0, n: 2 },
  command: { name: "plan", args: "off" },
  sync: { action: "status" },
  fork: { at: 3, title: "A fork", visibility: "private" },
  receive: { events: [{ v: 1, seq: 0 }] },
  goodbye: { client: "fuzz" },
  zoom: { id: 0, n: 2 },
  messages: PAGE,
  events: PAGE,
  lines: { n: 2, ...PAGE, asOf: 9 },
  summaries: { n: 2, ...PAGE },
  hasOrigins: { origins: ["a"] },
  request: { seq: 9 },
  query: { name: "recall", input: { query: "parser", kind: "user", from: "2025", page: 1, limit: 3 } },
  verify: { head: "0".repeat(64), from: 0 },
};

export const socket: Target = {
  attempts: 100,
  async prepare() {
    const annal = new Annal({ "old.jsonl": jsonLines(history(12)) }, { NODE_OPTIONS: process.env.NODE_OPTIONS ?? "" });
    await annal.ok("import", "old.jsonl");
    const { session } = await serve(annal);
    const hello = { protocol: 1, cwd: annal.cwd, flags: { mode: "plan" } };
    const witness = await dial(annal, session);
    await witness.call("hello", hello);

    return async (chance) => {
      const [method, sound] = chance.pick([...Object.entries(CALLS), ["hello", hello] as const]);
      const secondary = await dial(annal, session);
      if (method !== "hello") await secondary.call("hello", hello);
      let answer;
      if (chance.below(5) > 0) answer = await secondary.call(method, spoilValue(sound, chance));
      else
        secondary.socket.write(
          spoilBytes(
            Buffer.from(`${JSON.stringify({ jsonrpc: "2.0", id: 9, method: "zoom", params: CALLS.zoom })}\n`),
            chance,
          ),
        );
      await once(secondary.socket.end(), "close").catch(() => {});

      if (answer?.error) expect(answer.error.data.code, `${method}: ${answer.error.message}`).to.match(/^[a-z-]+$/);
      for (const query of ["status", "view", "context"])
        expect(await witness.call(query), query).to.have.property("result");
      return !answer?.error;
    };
  },
};
