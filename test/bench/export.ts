// Exports a long chat with the built program, and opens the page in Chromium.
import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findChromium, launchChromium, NO_CHROMIUM } from "../support/browser.ts";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { median, report } from "./figures.ts";
import { writeChat } from "./workload.ts";

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 20_000);
const LINKS = 100;

const PEAK_MEMORY = `process.on("exit", () => process.stderr.write(String(process.resourceUsage().maxRSS)));`;

/** In the page: clicks a link, and times the frame that shows its target. */
const follow = (id: string) => `(async () => {
  const started = performance.now();
  Object.assign(document.createElement("a"), { href: "#${id}" }).click();
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const { top } = document.getElementById("${id}").getBoundingClientRect();
  if (top < 0 || top > innerHeight) throw new Error("#${id} is not on the screen");
  return performance.now() - started;
})()`;

async function measurePage(path: string) {
  const chromium = findChromium();
  if (!chromium) return console.log(NO_CHROMIUM);
  const browser = await launchChromium(chromium);
  try {
    const page = await browser.newPage();
    const started = performance.now();
    await page.goto(pathToFileURL(path).href, { timeout: 0 });
    report("page loaded", (performance.now() - started) / 1000, "s");
    report("first paint", await page.evaluate(`performance.getEntriesByType("paint").at(-1).startTime`), "ms");
    const times: number[] = [];
    for (let count = 0; count < LINKS; count++) {
      const [id, n] = [(count * 7919) % (MESSAGES - 128), 2 ** (count % 7)];
      times.push(await page.evaluate(follow(count % 2 === 0 ? `m${id}` : `l${id - (id % n)}-${n}`)));
    }
    report("following a link, median", median(times), "ms");
    report("following a link, slowest", Math.max(...times), "ms");
  } finally {
    await browser.close();
  }
}

export async function measureExport() {
  const annal = new Annal();
  writeChat(join(annal.cwd, "history.jsonl"), MESSAGES);
  await annal.ok("import", "history.jsonl", "--compactor", "extractive");
  writeFiles(annal.cwd, { "peak.cjs": PEAK_MEMORY });
  annal.env.NODE_OPTIONS = "--require ./peak.cjs";
  for (const file of ["chat.html", "chat.md", "chat.jsonl", "chat.events"]) {
    const started = performance.now();
    const { status, stderr } = await annal.run("export", "--output", file);
    if (status !== 0) throw new Error(stderr);
    report(`${file}: time`, (performance.now() - started) / 1000, "s");
    report(`${file}: size`, statSync(join(annal.cwd, file)).size / 1e6, "MB");
    report(`${file}: peak resident memory`, Number(stderr) / 1024, "MB");
  }
  await measurePage(join(annal.cwd, "chat.html"));
}
