// One headless answer from a loopback server through the Anthropic SDK, for Annal and, if it is installed, for pi.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

import { Annal, PROGRAM } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { loopback } from "../support/wires/loopback.ts";
import { bundled, median, report, withDefaults } from "./figures.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 31);
const ANSWER = "Forty-two.";

const EVENTS = [
  { type: "message_start", message: { id: "msg_1", role: "assistant", content: [], usage: { input_tokens: 9 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: ANSWER } },
  { type: "content_block_stop", index: 0 },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 3 } },
  { type: "message_stop" },
];

const WITH_CACHE = `(await import("node:module")).enableCompileCache?.(); await import("./sdk.mjs");`;

/** The least program that gets the answer through the SDK. */
const BARE_CLIENT = `import { BaseAnthropic } from "@anthropic-ai/sdk/client";
  import { Messages } from "@anthropic-ai/sdk/resources/messages";
  const request = { model: "any", max_tokens: 9, stream: true, messages: [{ role: "user", content: "hi" }] };
  for await (const { delta } of await new Messages(new BaseAnthropic()).create(request)) process.stdout.write(delta?.text ?? "");
  process.exit();`;

async function timeOf({ cwd, env }: Annal, args: string[], expected: string) {
  const began = performance.now();
  const child = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  const [printed] = await Promise.all([text(child.stdout), once(child, "exit")]);
  if (printed.trim() !== expected) throw new Error(`${args.join(" ")} printed: ${printed}`);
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
  const subject = (annal: Annal, ...args: string[]) => ({ annal, args, times: [] as number[] });
  const own = subject(withDefaults(new Annal({}, env)), PROGRAM, "run", "hi");
  const floors = new Annal({ "empty.mjs": "", "sdk.mjs": await bundled(BARE_CLIENT), "main.mjs": WITH_CACHE }, env);
  const [node, sdk] = [subject(floors, "empty.mjs"), subject(floors, "main.mjs")];
  const pi = BENCH_PI ? subject(peer, BENCH_PI, "--print", "hi") : undefined;

  // One run each is not counted, and the rest take turns so that noise falls on all alike.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const each of [own, node, sdk, ...(pi ? [pi] : [])])
      each.times.push(await timeOf(each.annal, each.args, each === node ? "" : ANSWER));
  }
  function reportOn(name: string, { times }: typeof own, target?: string) {
    const time = median(times.slice(1));
    report(name, time, "ms");
    if (pi) report("  as a share of pi's", time / median(pi.times.slice(1)), "times", target);
  }
  reportOn("one answer, from launch to exit", own, "at most 0.5");
  reportOn("the floor: Node with an empty script", node);
  reportOn("the floor: Node with the SDK alone", sdk);
  if (!pi) return console.log("pi was not measured; set BENCH_PI to its executable to compare.");
  report("pi: one answer", median(pi.times.slice(1)), "ms");
}
