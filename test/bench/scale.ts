// Whether anything gets slower or larger as the chat grows. docs/internals/performance.md has the method.
import { median, percentile, report } from "./figures.ts";
import { serveModel } from "./model-server.ts";
import { longChat } from "./scale-homes.ts";
import { Model, type Samples, Visitor } from "./scale-visit.ts";
import { stepsOfBareClient } from "./step-floor.ts";

const SIZES = (process.env.BENCH_MESSAGES ?? "10000,100000,1000000").split(",").map(Number);
const VISITS = Number(process.env.BENCH_VISITS ?? 11);

function reportOn({ chat, samples }: Visitor, smallest: Visitor) {
  function compared(name: string, sample: keyof Samples, unit: string) {
    const value = median(samples[sample]);
    report(name, value, unit);
    if (chat === smallest.chat) return;
    report(`  against ${smallest.chat.messages}`, value / median(smallest.samples[sample]), "times", "at most 1.25");
  }
  function timed(name: string, sample: keyof Samples, target: string) {
    report(name, median(samples[sample]), "ms", target);
    report("  90th percentile", percentile(samples[sample], 0.9), "ms");
  }

  console.log(
    `\n${chat.messages} messages${chat.kept ? "; import and disk are from the run that built this home" : ""}`,
  );
  compared("opening, until the last reply is on the screen", "opening", "ms");
  compared("own time in a turn of six steps", "turn", "ms");
  compared("a step that zooms", "zoom", "ms");
  compared("resident memory after six turns", "megabytes", "MB");
  timed("Enter to the request, with nothing to recall", "enter", "at most 15");
  timed("Enter to the request, for a question about older talk", "askingEnter", "");
  report("  the first after a launch", median(samples.firstEnter), "ms", "as a later one");
  const hitRate = (100 * samples.hits.filter(Boolean).length) / samples.hits.length;
  report(`  that talk is in the request, of ${samples.hits.length}`, hitRate, "%");
  timed("a step that reads a file", "step", "at most 15");
  timed("a step that recalls", "recall", `under ${chat.messages > 100_000 ? 200 : 60}`);

  const rateOf = ({ messages, importSeconds }: Visitor["chat"]) => messages / importSeconds;
  report("import, extractive", rateOf(chat), "a second", "4000 or more");
  if (chat !== smallest.chat)
    report(`  against ${smallest.chat.messages}`, rateOf(chat) / rateOf(smallest.chat), "times");
  report("  peak resident memory", chat.importMegabytes, "MB", "under 400");
  report("  the first `annal recall` after it", chat.firstRecallSeconds, "s");
  report("disk without the mirror", chat.diskBytes / chat.textBytes, "times the text", "at most 3");
  report("  the mirror", chat.mirrorBytes / chat.textBytes, "times the text");
}

export async function measureScale() {
  const model = new Model();
  const env = await serveModel(model.answer);
  const visitors: Visitor[] = [];
  for (const messages of SIZES) visitors.push(new Visitor(await longChat(messages, env), model));
  // The sizes take turns, so that noise falls on all alike.
  const floor: number[] = [];
  for (let visit = 0; visit <= VISITS; visit++) {
    for (const visitor of visitors) await visitor.visit(visit === 0);
    if (visit > 0) floor.push(...(await stepsOfBareClient(model, env)));
  }
  for (const visitor of visitors) reportOn(visitor, visitors[0]!);
  report("\nthe floor of a step: the SDK, and three synced writes", median(floor), "ms");
}
