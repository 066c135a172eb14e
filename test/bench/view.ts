// What the view is spent on. docs/internals/performance.md has the method.
import { byteLength, type CompactorJob, type Line, type Plugin, startOf } from "../../core/index.ts";
import extractive from "../../plugins/compactors/extractive/index.ts";
import { type Chat, openChat } from "../support/chat.ts";
import { FakeWorld } from "../support/fake-world.ts";
import { report } from "./figures.ts";
import { seeded, textSource, wordOfRank, workload, type WorkloadTurn } from "./workload.ts";

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 8000);
const WARM_UP = 2000;
const CACHE_SECONDS = 300;
const SUMMARY_BYTES = 450;

/** Stands in for a model that ignores what it is told to prefer: it keeps the start of each part of its source. */
function keepInProportion({ source }: CompactorJob) {
  const parts =
    "message" in source ? [`${source.message.kind}: ${source.message.text}`] : source.halves.map(({ text }) => text);
  const share = SUMMARY_BYTES / byteLength(parts.join(""));
  return parts.map((part) => startOf(part, Math.floor(byteLength(part) * share))).join(" ");
}

/** The bytes behind each tag. Addresses, days and text behind no tag are in none of them. */
export function bytesByTag(lines: readonly Line[]) {
  const bytes = { user: 0, talk: 0, calls: 0 };
  for (const item of lines.flatMap(({ text }) => text.split(/(?=\b(?:user|talk|tool|echo|calls|result): )/))) {
    const tag = /^(\w+): /.exec(item)?.[1];
    if (tag) bytes[tag === "user" || tag === "talk" ? tag : "calls"] += byteLength(item);
  }
  return bytes;
}

/** Adds turns to a chat as an agent would. A short call reads a file, and a longer one edits it or runs a command. */
export function turnWriter({ host: { session } }: Chat) {
  const [textOf, random] = [textSource(), seeded(17)];
  const pathOf = () =>
    `src/${wordOfRank(100 + Math.floor(random() * 8))}/${wordOfRank(5000 + Math.floor(random() * 40))}.ts`;
  function callOf(bytes: number): [string, object] {
    if (bytes < 90) return ["read", { path: pathOf() }];
    if (random() < 0.5) return ["shell", { command: textOf(bytes - 20) }];
    return ["edit", { path: pathOf(), old: textOf(bytes / 2 - 25), new: textOf(bytes / 2 - 25) }];
  }
  return ({ prompt, steps, reply }: WorkloadTurn) => {
    session.addMessage({ kind: "user", text: textOf(prompt) });
    for (const step of steps) {
      const [name, input] = callOf(step.call);
      const { id } = session.addMessage({
        kind: "tool",
        text: `${name} ${JSON.stringify(input)}`,
        call: { id: "c", name },
      });
      const outcome = random() < 0.05 ? "failed" : "done";
      const lines = name === "edit" && outcome === "done" ? { added: 3, removed: 1 } : undefined;
      session.addMessage({ kind: "echo", text: textOf(step.result), result: { call: id, name, outcome, lines } });
    }
    session.addMessage({ kind: "talk", text: textOf(reply) });
  };
}

async function measure(compactor: string, cacheSeconds: number) {
  const world = new FakeWorld();
  let modelCalls = 0;
  const standIn: Plugin = (annal) =>
    void annal.compactor({ name: "stand-in", write: (job) => (modelCalls++, keepInProportion(job)) });
  const chat = await openChat({ world, plugins: { extractive, standIn }, flags: { compactor } });
  const { view, session } = chat.host;
  const addTurn = turnWriter(chat);
  const sums = { turns: 0, view: 0, user: 0, talk: 0, calls: 0 };
  for (const turn of workload(MESSAGES)) {
    world.advance(turn.pause * 1000);
    if (turn.pause > cacheSeconds) view.merge("cold");
    if (session.state.messages >= WARM_UP) {
      const { lines, bytes } = view.current();
      const sample = { turns: 1, view: bytes, ...bytesByTag(lines) };
      for (const key of Object.keys(sums) as (keyof typeof sums)[]) sums[key] += sample[key];
    }
    addTurn(turn);
    await chat.client.summarize();
  }
  console.log(`${compactor}, ${cacheSeconds < Infinity ? "merged after a pause too" : "merged only when full"}`);
  report("  mean view at a turn's start", sums.view / sums.turns / 1000, "KB");
  report("  calls and results", (100 * sums.calls) / sums.view, "%", "at most 25");
  report("  the user's words", (100 * sums.user) / sums.view, "%");
  report("  replies", (100 * sums.talk) / sums.view, "%");
  report("  talk: the user's words and replies", (sums.user + sums.talk) / sums.turns / 1000, "KB");
  if (modelCalls > 0) report("  model calls for 100 messages", (100 * modelCalls) / session.state.messages, "calls");
  await chat.client.close();
}

export async function measureView() {
  if (!(MESSAGES > WARM_UP)) throw new Error(`For view, BENCH_MESSAGES is one number above ${WARM_UP}.`);
  for (const compactor of ["extractive", "stand-in"]) {
    for (const cacheSeconds of [CACHE_SECONDS, Infinity]) await measure(compactor, cacheSeconds);
  }
}
