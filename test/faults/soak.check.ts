// Thousands of turns on the real screen, without a restart. It reads /proc, so it needs Linux.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { expect } from "chai";
import { quietly } from "../../core/index.ts";
import { median } from "../bench/figures.ts";
import { replySection } from "../bench/workload.ts";
import { call, type Step } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const TURNS = Number(process.env.ANNAL_TEST_TURNS ?? 5000);
const SAMPLES = 50;

function workOf(turn: number): Step[] {
  const kinds = [
    [],
    [call("read", { path: "notes.md" })],
    [call("shell", { command: `echo ${turn}` })],
    [],
    [call("write", { path: "out.txt", content: `${turn}\n` })],
    [call("grep", { pattern: "Part" })],
    [],
    [call("recall", { query: `turn ${turn - 5}` })],
    [{ status: 529, retryAfter: 0 }],
    [call("zoom", { id: 0, n: 1 })],
  ];
  return turn % 250 === 0 ? [call("delegate", { tasks: ["look"] }), "Looked."] : kinds[turn % kinds.length]!;
}

function descendantsOf(pid: string): string[] {
  const threads = quietly(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const listed = threads.map((thread) => quietly(() => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8")));
  return (listed.join(" ").match(/\d+/g) ?? []).flatMap((child) => [child, ...descendantsOf(child)]);
}

/** LevelDB's tables, whose number is capped, are left out of both memory and descriptors. */
function sample(pid: number) {
  const files = readdirSync(`/proc/${pid}/fd`).map((fd) => quietly(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  return {
    megabytes: Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1000,
    descriptors: files.filter((file) => file && !file.endsWith(".ldb")).length,
    processes: descendantsOf(String(pid)).length,
  };
}

it(`${TURNS} turns on the screen leave memory, descriptors and processes flat`, async () => {
  const { server, annal } = await served({ "notes.md": replySection(0) });
  const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"], columns: 120, rows: 40 });
  const samples = [];
  for (let turn = 1; turn <= TURNS; turn++) {
    if (turn % 50 === 25) {
      server.will(call("shell", { command: `echo sleeping-$((${turn})); sleep 600` }));
      terminal.send("wait");
      await terminal.shows(`sleeping-${turn}`);
      terminal.type(KEYS.escape);
      await terminal.shows("· Cancelled.");
    }
    server.will(...workOf(turn), `${turn % 7 === 0 ? replySection(turn) : ""}Turn ${turn} is done.`);
    terminal.send(`this is turn ${turn}`);
    await terminal.shows(`Turn ${turn} is done.`);
    server.requests.length = 0;
    terminal.raw = "";
    if (turn % (TURNS / SAMPLES) === 0) samples.push(sample(terminal.pty.pid));
  }

  const fifth = SAMPLES / 5;
  const fifths = Array.from({ length: 5 }, (_, at) => samples.slice(at * fifth, (at + 1) * fifth));
  for (const [measure, slack] of [
    ["megabytes", 20],
    ["descriptors", 8],
    ["processes", 1],
  ] as const) {
    const medians = fifths.map((part) => Math.round(median(part.map((each) => each[measure]))));
    console.log(`    ${measure}, by fifths: ${medians.join(", ")}`);
    // The first fifth fills the view and the caches.
    expect(medians[4], measure).to.be.at.most(medians[1]! + slack);
  }
  expect(server.refused).to.be.empty;
  await terminal.kill("SIGTERM");
  await annal.ok("verify");
}).timeout(0);
