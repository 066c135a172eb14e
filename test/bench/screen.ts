// How the screen answers while long replies stream through the Anthropic SDK, and what it costs when idle.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";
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

const LONG_REPLY = {
  text: `${Array.from({ length: 140 }, (_, at) => replySection(at)).join("")}The end.`,
  drip: { characters: 16, milliseconds: 4 },
};

async function timeKeys(terminal: TestTerminal, count: number) {
  const times: number[] = [];
  for (let draft = ""; times.length < count;) {
    const key = "QWXZJ"[times.length % 5]!;
    times.push(await timeKey(terminal, key, `${(draft += key)} `));
    if (draft.length === 50) {
      terminal.type(ctrl("u"));
      draft = "";
    }
    await sleep(10 + (times.length % 13));
  }
  return times;
}

function reportKeys(when: string, times: number[], terminal: TestTerminal) {
  report(`key to paint at 200×50, ${when}: median`, median(times), "ms");
  report("  99th percentile", percentile(times, 0.99), "ms", "under 16");
  report("  worst", Math.max(...times), "ms");
  report("  memory meanwhile", residentMegabytes(terminal.pty.pid), "MB");
}

/** Two of the agents are in sight, and all four are in the sessions pane. */
async function measureFourAgents() {
  const { server, annal } = await served();
  const titles = ["first", "second", "third", "fourth"];
  for (const title of titles) await annal.ok("new", "--title", title);
  server.otherwise = LONG_REPLY;
  const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
  for (const [at, title] of titles.entries()) {
    terminal.send(`/${at === 3 ? "split" : "session"} ${title}`);
    await terminal.shows(`${title} · `);
    terminal.send("write at length");
    await until(() => server.agentRequests.length > at);
  }
  terminal.type(KEYS.f4, KEYS.escape);
  await terminal.shows(/(working[^]*){5}/);
  const times = await timeKeys(terminal, KEYS_TYPED);
  if (server.agentRequests.some(({ closed }) => closed)) throw new Error("A reply ended before the typing did.");
  reportKeys("while four agents stream", times, terminal);
  await terminal.kill("SIGTERM");
}

export async function measureScreen() {
  await measureFourAgents();
  const { server, annal } = await served();
  server.will(LONG_REPLY);
  const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
  terminal.send("write at length");
  await terminal.shows("Part 0");
  const times = await timeKeys(terminal, KEYS_TYPED);
  if (server.last.closed) throw new Error("The reply ended before the typing did.");
  reportKeys("while a reply streams", times, terminal);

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
