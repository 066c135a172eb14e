// Pushes, pulls and verifies a chat with the built program, through a folder and through `annal relay`.
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { scratch, until } from "../support/scratch.ts";
import { report, runMetered } from "./figures.ts";
import { writeChat } from "./workload.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,30000").split(",").map(Number);
const TARGET = "3000 events/s";

async function measure(name: string, events: number, annal: Annal, ...args: string[]) {
  const { seconds, cpuSeconds, heapMegabytes, peakMegabytes } = await runMetered(annal, ...args);
  report(name, events / seconds, "events/s", TARGET);
  report(`${name}: for each second of CPU`, events / cpuSeconds, "events");
  report(`${name}: peak heap and buffers`, heapMegabytes, "MB");
  report(`${name}: peak resident memory`, peakMegabytes, "MB");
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
