// Erases from a long chat with the built program: a text that occurs once, early, and then one in thousands of messages.
import { cpSync } from "node:fs";
import { Annal } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { report } from "./figures.ts";
import { longChat } from "./scale-homes.ts";

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 100_000);
const SAMPLE = 2000;
/** The share of the messages that the common text should be in. */
const COMMON_SHARE = 0.05;

function textsAmong(messages: string[]) {
  const counts = new Map<string, number>();
  for (const word of new Set(
    messages
      .slice(0, 200)
      .join(" ")
      .match(/[a-z]{6,}/g),
  ))
    counts.set(word, messages.filter((text) => text.includes(word)).length);
  const offset = (word: string) => Math.abs(counts.get(word)! - COMMON_SHARE * messages.length);
  const early = messages
    .slice(10)
    .map((text) => /(?:[a-z]+ ){7}[a-z]+/.exec(text)?.[0])
    .find(Boolean)!;
  return { "once, early": early, common: [...counts.keys()].sort((a, b) => offset(a) - offset(b))[0]! };
}

export async function measureErase() {
  const { annal: built, session } = await longChat(MESSAGES, {});
  const home = scratch();
  cpSync(built.env.ANNAL_HOME!, home, { recursive: true });
  const annal = new Annal({}, { ANNAL_HOME: home });
  const sample = await annal.exported(
    "jsonl",
    "--session",
    session,
    "--to",
    String(Math.min(SAMPLE, MESSAGES) - 1),
    "--yes",
  );
  for (const [name, text] of Object.entries(textsAmong(sample.map((message) => message.text)))) {
    const began = performance.now();
    const { status, stdout, stderr } = await annal.pipe(text, "erase", "--session", session, "--yes", "--json");
    if (status !== 0) throw new Error(stderr);
    const { found, events } = JSON.parse(stdout);
    const seconds = (performance.now() - began) / 1000;
    report(`${name}: ${found[0].counts.message} messages, ${events} events`, seconds, "s", "under 60 s at 100,000");
  }
}
