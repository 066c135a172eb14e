// `annal import` and `annal memory rebuild`.
import { AnnalError, type Client, formatCount, messageOf, plural, READ_ONLY } from "../../core/index.ts";
import { describeLikely, keepChosen } from "../../plugins/commands/rules.ts";
import type { LikelyRule } from "../../plugins/lib/rules.ts";
import { keepHeapModest } from "../../tui/heap.ts";
import { describeCost, pricingOf } from "../services/import/estimate.ts";
import { estimateRebuild, rebuild } from "../services/import/rebuild.ts";
import { headlineOf } from "../services/import/report.ts";
import { type Consent, type ImportJob, offerOf, runImport } from "../services/import/run.ts";
import { indexWithProgress } from "./commands/recall.ts";
import type { Invocation } from "./invocation.ts";
import { ask, confirm, tell, tellNotices } from "./output.ts";
import { whileStoppable } from "./progress.ts";

const UNASKED =
  "Nobody is here to agree to that, so the free extractive compactor writes the summaries. --yes or --compactor MODEL pays for them, and `annal memory rebuild` does so later.";

const IMPORT_STOPPED = "The import was stopped; what it added is kept, and the same command goes on from there.";
const REBUILD_STOPPED = "The rebuild was stopped; what it wrote is kept, and the same command goes on from there.";

const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** `--yes` always agrees. Without a terminal, naming the compactor for this launch agrees too. */
const hasAgreed = ({ flags, settings }: Invocation): boolean =>
  flags.yes === true || (!canAsk() && settings.compactor !== undefined);

async function consentTo(estimate: string, invocation: Invocation): Promise<Consent> {
  tell(estimate);
  if (hasAgreed(invocation)) return "yes";
  if (!canAsk()) {
    tell(UNASKED);
    return "free";
  }
  const answer = await ask("Go on? y: yes, f: use the free extractive compactor, n: import nothing [y/f/N]");
  if (/^y(es)?$/i.test(answer)) return "yes";
  return /^(f|free|e|extractive)$/i.test(answer) ? "free" : "no";
}

export async function importHistory(
  invocation: Invocation,
  path: string,
  { withTools, allProjects, files, free }: Pick<ImportJob, "withTools" | "files" | "free"> & { allProjects?: boolean },
): Promise<void> {
  await invocation.warnOfSetup();
  const setup = await invocation.setup();
  keepHeapModest();
  let client: Client | undefined;
  const done = await whileStoppable(IMPORT_STOPPED, async (progress, signal) => {
    const result = await runImport(setup, {
      path,
      withTools,
      files,
      free,
      project: allProjects ? undefined : invocation.project,
      signal,
      progress,
      async open() {
        tellNotices((client = await invocation.openCurrent()));
        return client;
      },
      consent(estimate) {
        progress(undefined);
        return consentTo(estimate, invocation);
      },
    });
    if (result) await indexWithProgress(client!, progress);
    return result;
  });
  if (!done) throw new AnnalError("input", "Nothing was imported.");
  for (const remark of done.remarks) tell(remark);
  await invocation.print(done.report, headlineOf);
  if (done.likely.length > 0) await offerRules(invocation, client!, done.likely);
}

/** `--yes` agrees to the cost of an import, and to no rule. */
async function offerRules({ flags }: Invocation, client: Client, likely: LikelyRule[]): Promise<void> {
  if (!canAsk() || flags.yes || flags.json) return tell(offerOf(likely, "`annal remember --imported`"));
  tell(`These read like standing rules:\n${describeLikely(likely)}`);
  for (
    let typed;
    (typed = await ask("Which should hold from now on? [numbers, or Enter for none]")) && !/^no?(ne)?$/i.test(typed);
  ) {
    try {
      return tell(await keepChosen(likely, typed, { client, note: tell }));
    } catch (error) {
      tell(messageOf(error));
    }
  }
}

export async function rebuildMemory(invocation: Invocation): Promise<void> {
  await invocation.warnOfSetup();
  const client = await invocation.openExisting();
  tellNotices(client);
  const { ownCompactor, messages, readOnly, session } = await client.status();
  if (readOnly) throw READ_ONLY;
  if (ownCompactor === "extractive") {
    throw new AnnalError(
      "usage",
      "A rebuild needs a model to write the lines; name one with --compactor PROVIDER/MODEL.",
    );
  }
  const pricing = await pricingOf(await invocation.setup(), ownCompactor);
  const work = await estimateRebuild(client, messages);
  if (work.calls > 0 && !pricing.free) {
    tell(`Writing the extractive lines again, and the lines above them, will take ${describeCost(work, pricing)}.`);
    if (!hasAgreed(invocation) && !(canAsk() && (await confirm("Go on?")))) {
      throw new AnnalError("input", `Nothing was rewritten${canAsk() ? "" : "; with no terminal, agree with --yes"}.`);
    }
  }
  const counts = await whileStoppable(REBUILD_STOPPED, (progress, signal) => {
    const show = (done: number): void =>
      progress(() => `Rewriting: ${formatCount(done)} of about ${plural(work.calls, "line")}.`);
    return rebuild(client, messages, { signal, progress: show }).catch((error: unknown) => {
      if (signal.aborted) throw error;
      throw new AnnalError("turn-failed", `The rebuild stopped: ${messageOf(error)} Run it again to go on from there.`);
    });
  });
  // The view shows rewritten lines only after its next merge.
  if (counts.rewritten > 0) await client.compact();
  if (counts.declined > 0)
    tell(`${pricing.compactor} declined ${plural(counts.declined, "line")}, which stay extractive.`);
  await invocation.print({ session, ...counts }, ({ rewritten }) =>
    work.calls === 0 ? "There is no extractive line to rewrite." : `Rewrote ${plural(rewritten, "line")}.`,
  );
}
