// Runs one import from start to end, for the command line and for the chat.
import { type Client, plural, READ_ONLY, type Setup } from "../../../core/index.ts";
import { indexAhead } from "../../../plugins/lib/recall.ts";
import { likeliestOf, type LikelyRule, listRules, type RuleLike, ruleLike } from "../../../plugins/lib/rules.ts";
import { checkHistory, type CheckOptions } from "./check.ts";
import { describeCost, pricingOf } from "./estimate.ts";
import { remarksOn, type Report, reportOf } from "./report.ts";
import { type Billing, Transfer } from "./transfer.ts";

export type Consent = "yes" | "free" | "no";

export interface ImportJob extends CheckOptions {
  path: string;
  /** The user has already chosen that no model is called. */
  free?: boolean;
  /** Called once the history is checked, so that a bad file makes no session. */
  open(): Promise<Client>;
  /** Asked before anything is written, if the summaries will cost money. */
  consent(estimate: string): Promise<Consent>;
}

/** Returns undefined if the user declined. */
export async function runImport(
  setup: Setup,
  job: ImportJob,
): Promise<{ report: Report; remarks: string[]; likely: LikelyRule[] } | undefined> {
  const staged = await checkHistory(setup, job.path, job);
  try {
    const client = await job.open();
    const transfer = await Transfer.plan(client, staged, job);
    if (transfer.before.readOnly) throw READ_ONLY;
    const billing = job.free ? "free" : await agreeOnBilling(setup, transfer, job);
    if (!billing) return undefined;
    const batches: RuleLike[] = [];
    // Both read each batch while the host still has it in memory. A failure of either must not stop the import.
    const outcome = await transfer.write(billing, async () => {
      const from = batches.at(-1)?.next ?? transfer.before.messages;
      await Promise.allSettled([ruleLike(client, from).then((batch) => batches.push(batch)), indexAhead(client)]);
    });
    const likely = await notKeptYet(client, likeliestOf(batches.flatMap(({ found }) => found)));
    return { report: reportOf(client.session, staged, outcome), remarks: remarksOn(job.path, staged, outcome), likely };
  } finally {
    staged.close();
  }
}

/** The import is done, so a failure here only means that nothing is offered. */
async function notKeptYet(client: Client, likely: LikelyRule[]): Promise<LikelyRule[]> {
  const rules = likely.length > 0 ? await listRules(client).catch(() => undefined) : undefined;
  return rules ? likely.filter(({ text }) => !rules.some((rule) => rule.text === text)) : [];
}

export const offerOf = (likely: LikelyRule[], command: string): string =>
  `It has ${plural(likely.length, "sentence")} that you may want as a standing rule; ${command} lets you pick.`;

async function agreeOnBilling(setup: Setup, transfer: Transfer, job: ImportJob): Promise<Billing | undefined> {
  const pricing = await pricingOf(setup, transfer.before.ownCompactor);
  // A model that costs nothing counts as "paid", because history marked free is never summarised by a model.
  if (pricing.free) return pricing.info ? "paid" : "costless";
  const { messages, work } = await transfer.estimate();
  if (work.calls === 0) return "free";
  const what = messages > 0 ? plural(messages, "new message") : "what is imported already";
  const consent = await job.consent(`Summarising ${what} will take ${describeCost(work, pricing)}.`);
  return consent === "no" ? undefined : consent === "yes" ? "paid" : "free";
}
