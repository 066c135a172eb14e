// What the index costs and how long a search takes, in a private session. Times are CPU times unless they say otherwise.
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import type { JsonObject } from "../../../core/index.ts";
import memory from "../../../plugins/tools/memory.ts";
import { keepUp } from "../../../plugins/tools/recall/catch-up.ts";
import recall from "../../../plugins/tools/recall/index.ts";
import { recalledTalk } from "../../../plugins/tools/recall/recalled.ts";
import { checkRequest } from "../../../plugins/tools/recall/request.ts";
import { search } from "../../../plugins/tools/recall/search.ts";
import { type Chat, readSlots } from "../../../plugins/tools/recall/stored-index.ts";
import { topicsOf } from "../../../plugins/tools/recall/topics.ts";
import { openChat } from "../../support/chat.ts";
import { cleanUp } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { median, report } from "../figures.ts";
import { seeded } from "../workload.ts";
import { FACT, longChat, wordOfRank } from "./long-chat.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,100000,1000000").split(",").map(Number);
/** A longer chat is not journaled. Its index is real, and its messages are made when they are read. */
const MOST_JOURNALED = Number(process.env.BENCH_JOURNALED ?? 100_000);
const ROUNDS = 7;

const words = (...ranks: number[]) => ranks.map(wordOfRank).join(" ");
const drawn = seeded(17);
/** Where the words can differ between rounds they do, since talk's postings are kept in memory. */
const QUERIES: Record<string, (round: number) => JsonObject> = {
  "a rare word": () => ({ query: "48213" }),
  "four words, as often as they are written": () => ({
    query: words(...[1, 2, 3, 4].map(() => Math.floor(50_000 ** drawn()))),
  }),
  "a question of five words": (round) => ({
    query: `what is the ${words(...[30, 200, 900, 4000, 20_000].map((rank) => rank - round))}`,
  }),
  "the eight commonest words": () => ({ query: words(1, 2, 3, 4, 5, 6, 7, 8) }),
  "a phrase": () => ({ query: `"${words(3, 40)}"` }),
  "a rare phrase of common words": () => ({ query: `"${words(30, 20, 40)}"` }),
  "three words, by kind and date": (round) => ({
    query: words(10 + round, 100 + round, 1000 + round),
    kind: "user,talk",
    from: "2024-01-02",
  }),
};

async function timed(work: () => Promise<unknown>) {
  const [cpu, started] = [process.cpuUsage(), performance.now()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { cpu: (user + system) / 1000, wall: performance.now() - started };
}

type Opened = Awaited<ReturnType<typeof openChat>>;

/** A scripted agent makes one recall, and then the one zoom that the first hit names. */
async function findTheFact({ client, model, say, host }: Opened) {
  const lastResult = () => host.session.message(host.session.state.messages - 1).text;
  const question = "Which port does the staging proxy listen on?";
  const decoys = ["The staging database was restored.", "The proxy is down again.", "Port the parser to Rust."];
  const later = Array.from({ length: FACT.id + 1 }, (_, at) => ({ kind: "user" as const, text: decoys[at % 3]! }));
  await client.addHistory({ messages: later });
  await client.summarize();
  model.will(
    call("recall", { query: question }),
    () => {
      const [, id, page = 1] = /^(\d+) .*?(?:zoom page (\d+).*)?\n/.exec(lastResult())!;
      return call("zoom", { id: Number(id), n: 1, page: Number(page) });
    },
    () => (lastResult().includes(FACT.text) ? "found" : "not found"),
  );
  const { text, error } = await say(question);
  if (text !== "found") throw new Error(`The buried fact was not found: ${error ?? text}`);
  console.log("  a fact in the middle of a result, that many messages back, is found with one recall and one zoom");
}

/** Each question has other words, so that none has been looked up before. */
async function measureRecalledTalk(chat: Chat) {
  const recalledFor = (round: number, isAhead = false) => {
    const topics = topicsOf(`what is the ${words(...[30, 200, 900, 4000, 20_000].map((rank) => rank + round))}?`);
    return timed(() => recalledTalk(chat, { topics, bytes: 2000, isInSight: () => false, isAhead }));
  };
  const [atOnce, typed]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    atOnce.push((await recalledFor(round)).cpu);
    await recalledFor(ROUNDS + round, true);
    typed.push((await recalledFor(ROUNDS + round)).cpu);
  }
  report("  recalled talk", median(atOnce), "ms", "50");
  report("  recalled talk, after a search for the draft", median(typed), "ms", "50");
}

async function measureIndexing(chat: Chat, count: number) {
  const reading = await timed(async () => {
    for (let id = 0; id < count; id++) chat.messages.get(id);
  });
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const before = process.memoryUsage.rss();
  let peak = before;
  const watcher = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 50);
  delays.enable();
  const indexing = await timed(() => keepUp(chat, 1));
  delays.disable();
  clearInterval(watcher);
  report("  indexing, for each message", (1000 * indexing.cpu) / count, "µs", "about 150");
  report("    of which reading it", (1000 * reading.cpu) / count, "µs");
  report("  resident memory that it adds", (peak - before) / 1e6, "MB");
  report("  a key's wait meanwhile, 99th percentile, by the clock", delays.percentile(99) / 1e6, "ms");
}

/** With BENCH_KEEP, an index of messages that are not journaled lasts between runs. */
function keptFolders(count: number) {
  if (!process.env.BENCH_KEEP || count <= MOST_JOURNALED) return {};
  const folder = join(resolve(process.env.BENCH_KEEP), `annal-recall-${count}`);
  const folders = { home: join(folder, "home"), cwd: join(folder, "project") };
  for (const path of Object.values(folders)) mkdirSync(path, { recursive: true, mode: 0o700 });
  return folders;
}

async function measureAt(count: number) {
  const journaled = count <= MOST_JOURNALED;
  console.log(`${count.toLocaleString("en")} messages${journaled ? "" : ", index alone"}`);
  const opened = await openChat({ plugins: { memory, recall }, summaries: false, ...keptFolders(count) });
  const messageOf = longChat(count);
  let textBytes = 0;
  for (let from = 0; from < count; from += 500) {
    const messages = Array.from({ length: Math.min(500, count - from) }, (_, at) => messageOf(from + at));
    textBytes += messages.reduce((sum, { text }) => sum + text.length, 0);
    if (journaled) await opened.client.addHistory({ messages });
  }
  const { host } = opened;
  const chat: Chat = host.contextFor("recall", { cwd: opened.cwd, flags: {}, attended: false }, host.signal);
  if (!journaled)
    chat.messages = { ...chat.messages, count: () => count, get: (id) => ({ id, seq: id, ...messageOf(id) }) };

  if ((await readSlots(chat)).length === 0) await measureIndexing(chat, count);
  else await keepUp(chat, 1);
  const { store } = host.session.journal;
  const keys = await store.keys({ gte: "k", lt: "l" });
  const indexBytes = keys.reduce((sum, key) => sum + key.length + store.get(key)!.length, 0);
  report("  the index, as a share of the text", (100 * indexBytes) / textBytes, "%", "well under 50");

  for (const [name, inputOf] of Object.entries(QUERIES)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      times.push(await timed(() => search(chat, checkRequest(inputOf(round)), { resultBytes: 30_000 })));
    }
    const wall = median(times.map((each) => each.wall)).toFixed(0);
    report(
      `  ${name} (${wall} ms by the clock)`,
      median(times.map(({ cpu }) => cpu)),
      "ms",
      count > 100_000 ? "200" : "60",
    );
  }
  await measureRecalledTalk(chat);
  if (journaled) await findTheFact(opened);
}

export async function measureRecall() {
  for (const count of SIZES) await measureAt(count).finally(cleanUp);
}
