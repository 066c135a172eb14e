// Imports the workload with the built program and the extractive compactor, and then a second time.
import { join } from "node:path";
import { Annal } from "../support/cli.ts";
import { report, runMetered } from "./figures.ts";
import { writeChat } from "./workload.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,100000").split(",").map(Number);

export async function measureImport() {
  for (const messages of SIZES) {
    const annal = new Annal();
    writeChat(join(annal.cwd, "history.jsonl"), messages);
    for (const name of [`import ${messages}`, `import ${messages} again`]) {
      const used = await runMetered(annal, "import", "history.jsonl", "--compactor", "extractive");
      report(name, messages / used.seconds, "messages/s", "4000 messages/s");
      report(`${name}: for each second of CPU`, messages / used.cpuSeconds, "messages");
      report(`${name}: peak heap and buffers`, used.heapMegabytes, "MB");
      report(`${name}: peak resident memory`, used.peakMegabytes, "MB", "400 MB");
    }
  }
}
