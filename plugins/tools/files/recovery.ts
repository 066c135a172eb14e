// Finishes or rolls back the changes that a crash cut short, and tells the user and the model which it did.
import { isInside, messageOf, type PluginContext, shortId, type ToolResult } from "annal/plugin";
import { BatchLogs, type Outcome } from "./batch-log.ts";
import { type Batch, canFinish, cleanUp, swap } from "./batch.ts";
import { describeRevert, markApplied, recordOutcome, rollBack, rootOf, uniqueId } from "./commit.ts";
import type { FileChange } from "./content.ts";
import { History } from "./history.ts";
import { exclusively } from "./locks.ts";
import { listNames } from "./resolve-path.ts";
import { recoverCommands } from "./snapshots/crashed-commands.ts";
import { openTrees } from "./snapshots/open-trees.ts";

/** The logs whose recovery failed and was reported. The next launch tries them again. */
const failedLogs = new Set<string>();

/** With nothing to recover, this only lists one folder. */
export function recoverBatches(context: PluginContext): Promise<void> {
  return exclusively(async () => {
    const root = rootOf(context);
    const logs = new BatchLogs(context.home);
    for (const name of logs.abandoned(root.session)) {
      if (failedLogs.has(name)) continue;
      await recoverLog(root, logs, name).catch((error: unknown) => {
        failedLogs.add(name);
        root.notify(`A change to files that a crash cut short could not be settled: ${messageOf(error)}`);
      });
    }
    await recordOwnOutcomes(root, logs);
    await logs.sweep().catch(() => {});
    await recoverCommands(root);
  });
}

/** Brings the history up to date, with what commands that are still running have changed so far. */
export async function updateHistory(context: PluginContext): Promise<void> {
  await recoverBatches(context);
  await exclusively(async () => {
    for (const tree of openTrees.values()) await tree.recordFor(context.session);
  });
}

async function recoverLog(context: PluginContext, logs: BatchLogs, name: string): Promise<void> {
  const batch = await logs.claim(name);
  if (!batch) return;
  const { id, directory, steps } = batch;
  const outcome = await finishOrRollBack(batch, logs);
  await cleanUp(batch, outcome);
  const history = new History(context);
  const isOwn = id.startsWith(context.session);
  const isPending = (await history.pending()).some((each) => each.id === id);
  if (isPending || !isOwn) await logs.saveOutcome(id, outcome);
  await logs.remove(id);
  // A batch that the history knows is reported from there. After a repair, the history knows no batch.
  if (isPending || (isOwn && (batch.phase === "applied" || batch.phase === "reverted"))) return;

  const what = isOwn ? "a change" : `a change by session ${shortId(id)} in ${directory}`;
  const notice = describe(what, directory, steps, outcome);
  context.notify(notice);
  if (isInside(directory, context.cwd) || isInside(context.cwd, directory)) await history.addNotice(notice);
}

async function finishOrRollBack(batch: Batch, logs: BatchLogs): Promise<Outcome> {
  if (batch.phase === "reverted") return { applied: false, standing: batch.standing! };
  if (batch.phase === "applied") return markApplied(batch, logs);
  if (!(await canFinish(batch))) return rollBack(batch, logs);
  return swap(batch).then(
    () => markApplied(batch, logs),
    () => rollBack(batch, logs),
  );
}

async function recordOwnOutcomes(context: PluginContext, logs: BatchLogs): Promise<void> {
  const history = new History(context);
  for (const { id, kind, directory, files } of await history.pending()) {
    if (logs.has(id)) continue;
    // With no outcome either, the crash came before the log was written.
    const outcome = logs.outcomeOf(id) ?? { applied: false, standing: [] };
    const notice = describe(kind === "call" ? "a change" : `/${kind}`, directory, files, outcome);
    await recordOutcome(context, id, outcome, notice);
    await logs.removeOutcome(id);
    context.notify(notice);
  }
}

function describe(what: string, directory: string, files: FileChange[], outcome: Outcome): string {
  const ending = outcome.applied ? "It is now applied in full." : describeRevert(directory, files, outcome);
  return `Annal stopped during ${what} (${listNames(directory, files)}). ${ending}`;
}

/** Returns undefined if this session cannot tell the outcome, as in a child, whose parent keeps the history. */
export async function recoverCall(context: PluginContext): Promise<ToolResult | undefined> {
  await recoverBatches(context);
  const history = new History(context);
  const call = uniqueId(context, context.messages.count());
  if ((await history.pending()).some((each) => each.call === call)) return undefined;
  const last = await history.lastCall();
  if (last?.call !== call) {
    const text = "Annal stopped before this call began its work. No file was changed.";
    context.notify(text);
    return { text, failed: true };
  }
  if (last.applied === undefined) return undefined;
  const notice =
    last.news ?? `Annal stopped as this call ended. It was ${last.applied ? "applied in full" : "taken back"}.`;
  if (last.news) await history.dropNotices([notice]);
  else context.notify(notice);
  return last.applied ? { text: `${notice}\n${last.report}` } : { text: notice, failed: true };
}

/** Returns the notices that the model has not been given yet, and clears them. */
export async function takeNotices(context: PluginContext): Promise<string | undefined> {
  const history = new History(context);
  const notices = await history.notices();
  if (notices.length === 0) return undefined;
  await history.dropNotices(notices);
  return `[Annal] ${notices.join("\n")}`;
}
