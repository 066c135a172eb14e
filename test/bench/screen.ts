// How the screen answers while a long reply streams through the Anthropic SDK, and what it costs when idle.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { served } from "../support/served.ts";
import { ctrl, TestTerminal } from "../support/terminal.ts";
import { median, percentile, report } from "./figures.ts";
import { residentMegabytes } from "./launch.ts";
import { replySection } from "./workload.ts";

const KEYS_TYPED = 1000;
const IDLE_SECONDS = 10;

/** Until the end of the frame that holds the draft. */
function timeKey(terminal: TestTerminal, key: string, draft: string) {
  return new Promise<number>((resolve) => {
    let output = "";
    const began = performance.now();
    const listening = terminal.pty.onData((data) => {
      const at = (output += data).indexOf(draft);
      if (at < 0 || !output.includes("\x1b[?2026l", at)) return;
      listening.dispose();
      resolve(performance.now() - began);
    });
    terminal.type(key);
  });
}

function cpuMilliseconds(pid: number) {
  const threads = readdirSync(`/proc/${pid}/task`).map((thread) =>
    readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"),
  );
  return threads.reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e6;
}

export async function measureScreen() {
  const { server, annal } = await served();
  const text = Array.from({ length: 140 }, (_, at) => replySection(at)).join("");
  server.will({ text: `${text}The end.`, drip: { characters: 16, milliseconds: 4 } });
  const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
  terminal.send("write at length");
  await terminal.shows("Part 0");

  const times: number[] = [];
  for (let draft = ""; times.length < KEYS_TYPED;) {
    const key = "QWXZJ"[times.length % 5]!;
    times.push(await timeKey(terminal, key, `${(draft += key)} `));
    if (draft.length === 100) {
      terminal.type(ctrl("u"));
      draft = "";
    }
    await sleep(10 + (times.length % 13));
  }
  if (server.last.closed) throw new Error("The reply ended before the typing did.");
  report("key to paint at 200×50, while a reply streams: median", median(times), "ms");
  report("  99th percentile", percentile(times, 0.99), "ms", "under 16");
  report("  worst", Math.max(...times), "ms");
  report("  memory meanwhile", residentMegabytes(terminal.pty.pid), "MB");

  await terminal.shows("The end.");
  // V8 tidies its heap for a while after work ends.
  await sleep(20_000);
  if (!existsSync(`/proc/${terminal.pty.pid}/schedstat`)) return console.log("Idle CPU is measured on Linux only.");
  const before = cpuMilliseconds(terminal.pty.pid);
  await sleep(IDLE_SECONDS * 1000);
  report(
    "CPU when idle",
    (cpuMilliseconds(terminal.pty.pid) - before) / (10 * IDLE_SECONDS),
    "% of a core",
    "next to none",
  );
  report("  memory then", residentMegabytes(terminal.pty.pid), "MB");
}
