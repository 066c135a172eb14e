// Imports the workload with the built program and the extractive compactor, and then a second time.
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { report } from "./figures.ts";
import { USAGE } from "./sync.ts";
import { writeChat } from "./workload.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,100000").split(",").map(Number);

export async function measureImport() {
  for (const messages of SIZES) {
    const annal = new Annal({ "usage.cjs": USAGE }, { NODE_OPTIONS: "--require ./usage.cjs" });
    writeChat(join(annal.cwd, "history.jsonl"), messages);
    for (const name of [`import ${messages}`, `import ${messages} again`]) {
      const started = performance.now();
      const { status, stderr } = await annal.run("import", "history.jsonl", "--compactor", "extractive");
      if (status !== 0) throw new Error(stderr);
      report(name, messages / ((performance.now() - started) / 1000), "messages/s", "2000 messages/s");
      const { userCPUTime, systemCPUTime, maxRSS, heap } = JSON.parse(stderr.slice(stderr.lastIndexOf("{")));
      report(`${name}: for each second of CPU`, messages / ((userCPUTime + systemCPUTime) / 1e6), "messages");
      report(`${name}: peak heap and buffers`, heap / 2 ** 20, "MB");
      report(`${name}: peak resident memory`, maxRSS / 1024, "MB", "400 MB");
    }
  }
}
