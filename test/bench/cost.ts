// What a long chat is billed. docs/internals/performance.md has the method.
import { join } from "node:path";
import { billedBytes, type Bytes, type Part, PARTS } from "./cost-bill.ts";
import { Replay } from "./cost-replay.ts";
import { bytesBelow, report } from "./figures.ts";
import { billOfPlainRule } from "./cost-plain.ts";

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 60_000);
const WARM_UP = 2000;

const NAMES: Record<Part, string> = {
  preamble: "tools and system prompt",
  view: "view",
  rest: "recent, status and the new message",
  steps: "steps, and later turns in a warm context",
};

const percentRead = ({ read, written, plain }: Bytes) => (100 * read) / (read + written + plain);

export const measureCost = () => measure("chat", "at most 9.3");

export function measureScriptedCost() {
  const plain = billOfPlainRule(MESSAGES, WARM_UP) / 1000;
  return measure("scripted", `under the plain rule's ${plain.toFixed(2)}`);
}

async function measure(way: "chat" | "scripted", target: string) {
  if (!(MESSAGES > 2 * WARM_UP)) throw new Error(`For cost, BENCH_MESSAGES is one number above ${2 * WARM_UP}.`);
  const replay = new Replay(way);
  const { agentDollars, compactorDollars } = await replay.run(MESSAGES, WARM_UP);
  const { agent, compactor } = replay.meter;
  const { messages, turns, turnsThatWaited, secondsWaited, viewBytes } = replay.counts;
  const { freshTurns, filesNeeded, filesReadAgain, bytesReadAgain } = replay.counts;
  const billed = (bytes: Partial<Bytes>, readPrice?: number) => billedBytes(bytes, readPrice) / messages / 1000;

  console.log(`${messages} messages in ${turns} turns, after a warm-up`);
  report("billed agent input a message, reads at 0.1", billed(agent.sum(...PARTS)), "KB", target);
  for (const part of PARTS) {
    const { read, ...unread } = agent.parts[part];
    report(`  ${NAMES[part]}: read`, billed({ read }), "KB");
    report(`  ${NAMES[part]}: written`, billed(unread), "KB");
  }
  report("the same with reads at 0.05", billed(agent.sum(...PARTS), 0.05), "KB");
  report("agent input read from the cache", percentRead(agent.sum(...PARTS)), "%");
  const preamble = agent.parts.preamble;
  report("size of tools and system prompt", (preamble.read + preamble.written) / agent.requests / 1000, "KB");
  report("mean view at a turn's start", viewBytes / turns / 1000, "KB");
  report("turns that open a fresh context", (100 * freshTurns) / turns, "%");
  report("files of earlier turns that must be read again", (100 * filesReadAgain) / filesNeeded, "%");
  report("  writing them to the cache would add, a message", billed({ written: bytesReadAgain }), "KB");
  report("agent, 1,000 messages", (1000 * agentDollars) / messages, "dollars");

  report("compactor calls a message", compactor.requests / messages, "calls");
  report("its input read from the cache", percentRead(compactor.sum(...PARTS)), "%");
  report("its billed input a message, reads at 0.1", billed(compactor.sum(...PARTS)), "KB");
  report("compactor, 1,000 messages", (1000 * compactorDollars) / messages, "dollars");

  report("turns that wait for a summary", (100 * turnsThatWaited) / turns, "%", "under 5");
  report("  their mean wait", secondsWaited / Math.max(1, turnsThatWaited), "s");
  const disk = bytesBelow(join(replay.host.home.path, "sessions"));
  report("disk, with every request and summary", disk / replay.textBytes, "times the text", "at most 3");
}
