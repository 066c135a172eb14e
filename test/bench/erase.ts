// Erases from a long chat with the built program: a text that occurs once, one in thousands of messages, and one that
// every request has held.
import { cpSync } from "node:fs";
import { Annal } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { report } from "./figures.ts";
import { FIRST_WORD, playedChat } from "./played-chat.ts";
import { longChat } from "./scale-homes.ts";

const MESSAGES = Number(process.env.BENCH_MESSAGES ?? 100_000);
const SAMPLE = 2000;
/** The share of the messages that the common text should be in. */
const COMMON_SHARE = 0.05;

function textsAmong(messages: string[]) {
  // Messages are slices of one corpus. An "x" in place of a slice's first space is in no other.
  const early = messages.find((text) => text.startsWith("x") && text.length > 60)!.slice(0, 40);
  const words = [
    ...new Set(
      messages
        .slice(0, 50)
        .join(" ")
        .match(/[a-z]{4,}/g),
    ),
  ];
  const counted = words.map((word) => ({ word, count: messages.filter((text) => text.includes(word)).length }));
  const common = counted
    .sort((a, b) => a.count - b.count)
    .find(({ count }) => count >= COMMON_SHARE * messages.length)!;
  return { "once, early": early, common: common.word };
}

function copyOf(home: string) {
  const copy = scratch();
  cpSync(home, copy, { recursive: true });
  return new Annal({}, { ANNAL_HOME: copy });
}

async function timeErasing(annal: Annal, session: string, name: string, text: string) {
  const began = performance.now();
  const { status, stdout, stderr } = await annal.pipe(text, "erase", "--session", session, "--yes", "--json");
  if (status !== 0) throw new Error(stderr);
  const { found, events } = JSON.parse(stdout);
  const seconds = (performance.now() - began) / 1000;
  report(`${name}: ${found[0].counts.message} messages, ${events} events`, seconds, "s", "under 60 s at 100,000");
}

export async function measureErase() {
  const { annal: built, session } = await longChat(MESSAGES, {});
  const annal = copyOf(built.env.ANNAL_HOME!);
  const last = String(Math.min(SAMPLE, MESSAGES) - 1);
  const sample = await annal.exported("jsonl", "--session", session, "--to", last, "--yes");
  for (const [name, text] of Object.entries(textsAmong(sample.map((message) => message.text))))
    await timeErasing(annal, session, name, text);
  const played = await playedChat(MESSAGES);
  await timeErasing(copyOf(played.home), played.session, "in every request", FIRST_WORD);
}
