// What real turns are given as recalled talk, and how long they wait for it.
import type { Plugin } from "../../../core/index.ts";
import { keepUp } from "../../../plugins/tools/recall/catch-up.ts";
import recall from "../../../plugins/tools/recall/index.ts";
import { WARNING } from "../../../plugins/tools/recall/recalled.ts";
import { openChat } from "../../support/chat.ts";
import { textOf } from "../../support/scripted.ts";
import { median, percentile, report } from "../figures.ts";
import { type Half, longAgo, percent } from "./evaluation.ts";
import { NEEDING_NOTHING } from "./requests.ts";

const MESSAGES_SINCE = 20_000;

/** The recall plugin, with the time that each call of its context listener takes. */
const timed =
  (waits: number[]): Plugin =>
  (annal) => {
    const on = (when: any, listener: any) =>
      annal.on(when, async (...args: unknown[]) => {
        const began = performance.now();
        const result = await listener(...args);
        if (when === "context") waits.push(performance.now() - began);
        return result;
      });
    return recall({ ...annal, on }, {});
  };

export async function measureRecalled(half: Half, seed: number) {
  const { history, questions, requests: needing } = longAgo(seed, half, MESSAGES_SINCE);
  const waits: number[] = [];
  // Each turn has a fresh context, so that nothing recalled for one question is still there for the next.
  const opened = await openChat({ plugins: { recall: timed(waits) }, config: { warmBytes: 0 }, summaries: "needed" });
  const { client, host, model, cwd } = opened;
  for (let from = 0; from < history.length; from += 500)
    await client.addHistory({ messages: history.slice(from, from + 500) });
  await client.summarize();
  await keepUp(host.contextFor("recall", { cwd, flags: {}, attended: false }, host.signal), 1);

  async function recalledFor(text: string) {
    const { outcome, error } = await opened.say(text);
    if (outcome !== "answered") throw new Error(error);
    const request = textOf(model.requests.pop()!);
    const excerpts = request.matchAll(/<excerpt id="(\d+)".*\n([^]*?)\n<\/excerpt>/g);
    return new Map(
      Array.from(excerpts, ([, id, excerpt]) => [
        Number(id),
        { text: excerpt!, isDoubted: excerpt!.endsWith(WARNING) },
      ]),
    );
  }

  const needless: Record<string, number[]> = {};
  for (const [sort, requests] of Object.entries(NEEDING_NOTHING)) {
    for (const request of requests.filter((_, at) => (at % 2 === 0) === (half === "tuning")))
      (needless[sort] ??= []).push((await recalledFor(request.replace(/\bX\b/g, "billing"))).size);
  }
  waits.length = 0;
  const answers: ((typeof questions)[number] & { has: boolean; hasStale: boolean; isDoubted: boolean })[] = [];
  for (const question of questions) {
    const pieces = await recalledFor(question.text);
    const has = pieces.get(question.evidence)?.text.includes(question.sentence!) === true;
    const isDoubted = pieces.get(has ? question.evidence : question.stale!)?.isDoubted === true;
    answers.push({
      ...question,
      has,
      hasStale: pieces.has(question.stale!),
      isDoubted,
      text: Array.from(pieces.values(), ({ text }) => text).join(""),
    });
  }

  const met: boolean[] = [];
  for (const { text, evidence } of needing) met.push((await recalledFor(text)).has(evidence));

  console.log(`${questions.length} generated questions, on what was said over ${MESSAGES_SINCE} messages before`);
  report(
    "  the sentence is recalled into the first request",
    percent(answers, ({ has }) => has),
    "%",
    "at least 60",
  );
  for (const sort of new Set(answers.map(({ of }) => of))) {
    const some = answers.filter(({ of }) => of === sort);
    report(
      `    ${sort}, ${some.length} questions`,
      percent(some, ({ has }) => has),
      "%",
    );
  }
  const changed = answers.filter(({ stale }) => stale !== undefined);
  report(
    "  a changed fact is recalled without its correction",
    percent(changed, ({ has, hasStale }) => hasStale && !has),
    "%",
  );
  report(
    "    and without a warning",
    percent(changed, ({ has, hasStale, isDoubted }) => hasStale && !has && !isDoubted),
    "%",
  );
  report(
    "  the right sentence has a warning",
    percent(
      answers.filter(({ has }) => has),
      ({ isDoubted }) => isDoubted,
    ),
    "%",
  );
  report(`  it is recalled for ${met.length} requests that ask no question`, percent(met, Boolean), "%");
  report("  recalled text, median", median(answers.map(({ text }) => Buffer.byteLength(text))), "bytes");
  report("  the turn's wait, median", median(waits), "ms", "50");
  report("  the turn's wait, 95th percentile", percentile(waits, 0.95), "ms");
  for (const [sort, sizes] of Object.entries(needless))
    report(`  something is recalled for ${sizes.length} ${sort}`, percent(sizes, Boolean), "%");
}
