// Pushes, pulls and verifies a chat with the built program, through a folder and through `annal relay`.
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { report } from "./figures.ts";
import { writeChat } from "./workload.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,30000").split(",").map(Number);
const TARGET = "3000 events/s";

/** Resident memory counts the files that LevelDB maps, which grow with the session. The heap does not count them. */
export const USAGE = `
  let heap = 0;
  const sample = ({ heapTotal, external } = process.memoryUsage()) => (heap = Math.max(heap, heapTotal + external));
  setInterval(sample, 100).unref();
  process.on("exit", () => process.stderr.write(JSON.stringify({ ...process.resourceUsage(), heap })));`;

async function measure(name: string, events: number, annal: Annal, ...args: string[]) {
  writeFiles(annal.cwd, { "usage.cjs": USAGE });
  annal.env.NODE_OPTIONS = "--require ./usage.cjs";
  const started = performance.now();
  const { status, stderr } = await annal.run(...args);
  if (status !== 0) throw new Error(stderr);
  report(name, events / ((performance.now() - started) / 1000), "events/s", TARGET);
  const { userCPUTime, systemCPUTime, maxRSS, heap } = JSON.parse(stderr.slice(stderr.lastIndexOf("{")));
  report(`${name}: for each second of CPU`, events / ((userCPUTime + systemCPUTime) / 1e6), "events");
  report(`${name}: peak heap and buffers`, heap / 2 ** 20, "MB");
  report(`${name}: peak resident memory`, maxRSS / 1024, "MB");
}

async function startRelay() {
  const { output } = new Annal().start("relay", "--port", "0", "--open");
  return (await until(() => /ws:\/\/[\d.:]+/.exec(output.stdout + output.stderr)))![0];
}

export async function measureSync() {
  for (const messages of SIZES) {
    const a = new Annal();
    writeChat(join(a.cwd, "history.jsonl"), messages);
    await a.ok("import", "history.jsonl", "--compactor", "extractive");
    const { events, projection } = await a.json("status");
    console.log(`${messages} messages, ${events} events`);
    await measure("verify", events, a, "verify");
    for (const [kind, url] of Object.entries({ folder: scratch(), relay: await startRelay() })) {
      await measure(`push, ${kind}`, events, a, "sync", "push", url);
      const b = new Annal();
      await measure(`pull, ${kind}`, events, b, "sync", "pull", await a.ok("sync", "link", "--write"));
      if ((await b.json("status")).projection !== projection) throw new Error("The pulled session differs.");
      await a.ok("sync", "forget", url);
    }
  }
}
