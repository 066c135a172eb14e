// One headless answer from a loopback server through the Anthropic SDK, for Annal and, if it is installed, for pi.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Annal, PROGRAM } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { loopback } from "../support/wires/loopback.ts";
import { median, report } from "./figures.ts";

const ROUNDS = 31;
const ANSWER = "Forty-two.";

const EVENTS = [
  { type: "message_start", message: { id: "msg_1", role: "assistant", content: [], usage: { input_tokens: 9 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: ANSWER } },
  { type: "content_block_stop", index: 0 },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 3 } },
  { type: "message_stop" },
];

async function timeOf({ cwd, env }: Annal, args: string[]) {
  const began = performance.now();
  const child = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  const [printed] = await Promise.all([text(child.stdout), once(child, "exit")]);
  if (printed.trim() !== ANSWER) throw new Error(`${args.join(" ")} printed: ${printed}`);
  return performance.now() - began;
}

/** The peer gets no network, so the server and both programs share a namespace that has loopback alone. */
function measureIsolated() {
  const again = [process.execPath, ...process.execArgv, process.argv[1]!, "answer"];
  const script = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...again];
  const env = { ...process.env, BENCH_ISOLATED: "1" };
  execFileSync("unshare", ["--net", "--map-root-user", ...script], { env, stdio: "inherit" });
}

export async function measureAnswer() {
  const { BENCH_PI, BENCH_ISOLATED } = process.env;
  if (BENCH_PI && !BENCH_ISOLATED) return measureIsolated();
  const chunks = EVENTS.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const reply = [{ headers: { "content-type": "text/event-stream" }, chunks }];
  const { url } = await loopback({ "/v1/messages": reply, "/v1/messages?beta=true": reply });
  const env = { ANTHROPIC_API_KEY: "sk-ant-made-up", ANTHROPIC_BASE_URL: url };
  const peer = new Annal({}, { ...env, PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" });
  writeFiles(peer.env.HOME!, {
    ".pi/agent/models.json": JSON.stringify({ providers: { anthropic: { baseUrl: url } } }),
  });
  const subjects = [{ annal: new Annal({}, env), args: [PROGRAM, "run", "hi"], times: [] as number[] }];
  if (BENCH_PI) subjects.push({ annal: peer, args: [BENCH_PI, "--print", "hi"], times: [] });

  // One run each is not counted, and the rest take turns so that noise falls on all alike.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { annal, args, times } of subjects) times.push(await timeOf(annal, args));
  }
  const [own, peers] = subjects.map(({ times }) => median(times.slice(1)));
  report("one answer, from launch to exit", own!, "ms");
  if (peers === undefined) return console.log("pi was not measured; set BENCH_PI to its executable to compare.");
  report("pi: one answer", peers, "ms");
  report("  Annal's share of that", own! / peers, "times", "at most 0.6");
}
