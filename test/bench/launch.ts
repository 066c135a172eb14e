// From launch to the first echoed key, for Annal and, if it is installed, for pi.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Annal, PROGRAM } from "../support/cli.ts";
import { TestTerminal } from "../support/terminal.ts";
import { median, report, withDefaults } from "./figures.ts";
import { serveModel } from "./model-server.ts";
import { writeChat } from "./workload.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 31);
const LONG_CHAT = 100_000;
const PROBE = "ж";

interface Subject {
  annal: Pick<Annal, "cwd" | "env">;
  program: string;
  times: number[];
  megabytes: number[];
}

export const residentMegabytes = (pid: number) =>
  Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1000;

/** The peer gets no network, and so both are launched the same way. */
const isolation = () => (process.env.BENCH_PI ? ["unshare", "--net", "--map-root-user"] : []);

async function launch({ annal, program, times, megabytes }: Subject) {
  const began = performance.now();
  const terminal = new TestTerminal(annal, {
    command: [...isolation(), process.execPath, program],
    columns: 120,
    rows: 40,
  });
  // Before the program takes the terminal over, the kernel would echo the key itself.
  while (!terminal.raw.includes(PROBE)) {
    if (terminal.exit || performance.now() - began > 30_000) throw new Error(`No key was echoed:\n${terminal.text}`);
    if (terminal.raw.includes("\x1b[?2004h")) terminal.type(PROBE);
    await sleep(2);
  }
  times.push(performance.now() - began);
  await sleep(1000);
  megabytes.push(residentMegabytes(terminal.pty.pid));
  await terminal.kill("SIGTERM");
}

async function longChat(env: Record<string, string>) {
  const annal = withDefaults(new Annal({}, env));
  const file = join(annal.home, "long.jsonl");
  writeChat(file, LONG_CHAT);
  const began = performance.now();
  await annal.ok("import", file, "--compactor", "extractive");
  report("import of 100,000 messages, extractive", LONG_CHAT / ((performance.now() - began) / 1000), "a second");
  return annal;
}

export async function measureLaunch() {
  const subject = (annal: Subject["annal"], program = PROGRAM): Subject => ({
    annal,
    program,
    times: [],
    megabytes: [],
  });
  // Both programs have a model, though no message is sent.
  const env = await serveModel(() => ({ block: { type: "text", text: "Unasked." } }));
  const [empty, long] = [subject(withDefaults(new Annal({}, env))), subject(await longChat(env))];
  const offline = { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
  const peer = process.env.BENCH_PI ? subject(new Annal({}, { ...env, ...offline }), process.env.BENCH_PI) : undefined;
  const subjects = peer ? [empty, long, peer] : [empty, long];

  // One launch each is not counted, and the rest take turns so that noise falls on all alike.
  for (const each of subjects) await launch({ ...each, times: [], megabytes: [] });
  for (let round = 0; round < ROUNDS; round++) for (const each of subjects) await launch(each);

  report("launch to first echoed key", median(empty.times), "ms");
  report("  with 100,000 messages", median(long.times), "ms");
  report("  their ratio", median(long.times) / median(empty.times), "times", "at most 1.25");
  report("memory", median(empty.megabytes), "MB", "under 115");
  report("  with 100,000 messages", median(long.megabytes), "MB", "under 115");
  if (!peer) return console.log("pi was not measured; set BENCH_PI to its executable to compare.");
  report("pi: launch to first echoed key", median(peer.times), "ms");
  report("  Annal's share of that", median(empty.times) / median(peer.times), "times", "at most 0.4");
  report("pi: memory", median(peer.megabytes), "MB");
}
