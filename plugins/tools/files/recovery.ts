// Settles the changes that a crash cut short, and tells the user and the model which way each went.
import { isInside, messageOf, type PluginContext, type ToolResult } from "annal/plugin";
import type { FileChange } from "./content.ts";
import { listNames } from "./resolve-path.ts";
import { History } from "./history.ts";
import { type Batch, canFinish, clearAway, swap } from "./batch.ts";
import { conclude, describeRevert, markApplied, rootOf, takeBack, uniqueId } from "./commit.ts";
import { Logs, type Outcome } from "./batch-log.ts";
import { exclusively } from "./locks.ts";

/** Logs that could not be settled, and were reported. The next launch tries again. */
const troubled = new Set<string>();

/** It costs a look into one folder when there is nothing to settle. */
export function settle(context: PluginContext): Promise<void> {
  return exclusively(async () => {
    const root = rootOf(context);
    const logs = new Logs(context.home);
    for (const name of logs.abandoned(root.session)) {
      if (troubled.has(name)) continue;
      await settleLog(root, logs, name).catch((error: unknown) => {
        troubled.add(name);
        root.notify(`A change to files that a crash cut short could not be settled: ${messageOf(error)}`);
      });
    }
    await concludeOwn(root, logs);
    await logs.sweep().catch(() => {});
  });
}

async function settleLog(context: PluginContext, logs: Logs, name: string): Promise<void> {
  const batch = await logs.claim(name);
  if (!batch) return;
  const { id, directory, steps } = batch;
  const outcome = await finishOrTakeBack(batch, logs);
  await clearAway(batch);
  const history = new History(context.store);
  const isOwn = id.startsWith(context.session);
  const isPending = (await history.pending()).some((each) => each.id === id);
  if (isPending || !isOwn) await logs.leaveOutcome(id, outcome);
  await logs.remove(id);
  // The history tells of a batch that it awaits or has concluded. After a repair it knows of none.
  if (isPending || (isOwn && (batch.phase === "applied" || batch.phase === "reverted"))) return;

  const what = isOwn ? "a change" : `a change by session ${id.slice(0, 8)} in ${directory}`;
  const news = describe(what, directory, steps, outcome);
  context.notify(news);
  if (isInside(directory, context.cwd) || isInside(context.cwd, directory)) await history.addNews(news);
}

async function finishOrTakeBack(batch: Batch, logs: Logs): Promise<Outcome> {
  if (batch.phase === "reverted") return { applied: false, standing: batch.standing! };
  if (batch.phase === "applied") return markApplied(batch, logs);
  if (!(await canFinish(batch))) return takeBack(batch, logs);
  return swap(batch).then(
    () => markApplied(batch, logs),
    () => takeBack(batch, logs),
  );
}

async function concludeOwn(context: PluginContext, logs: Logs): Promise<void> {
  const history = new History(context.store);
  for (const { id, kind, directory, files } of await history.pending()) {
    if (logs.has(id)) continue;
    // With no outcome either, the crash came before the log was written.
    const outcome = logs.outcomeOf(id) ?? { applied: false, standing: [] };
    const news = describe(kind === "call" ? "a change" : `/${kind}`, directory, files, outcome);
    await conclude(context, id, outcome, news);
    await logs.removeOutcome(id);
    context.notify(news);
  }
}

function describe(what: string, directory: string, files: FileChange[], outcome: Outcome): string {
  const names = listNames(
    directory,
    files.map(({ path }) => path),
  );
  const ending = outcome.applied ? "It is now applied in full." : describeRevert(directory, files, outcome);
  return `Annal stopped during ${what} (${names}). ${ending}`;
}

/** Undefined where this session cannot know: a child's record is with its parent. */
export async function recoverCall(context: PluginContext): Promise<ToolResult | undefined> {
  await settle(context);
  const history = new History(context.store);
  const call = uniqueId(context, context.messages.count());
  if ((await history.pending()).some((each) => each.call === call)) return undefined;
  const last = await history.lastCall();
  if (last?.call !== call) {
    const text = "Annal stopped before this call began its work. No file was changed.";
    context.notify(text);
    return { text, failed: true };
  }
  if (last.applied === undefined) return undefined;
  const news =
    last.news ?? `Annal stopped as this call ended. It was ${last.applied ? "applied in full" : "taken back"}.`;
  if (last.news) await history.dropNews([news]);
  else context.notify(news);
  return last.applied ? { text: `${news}\n${last.report}` } : { text: news, failed: true };
}

/** Hands the model what it has not heard yet. */
export async function takeNews({ store }: PluginContext): Promise<string | undefined> {
  const history = new History(store);
  const news = await history.news();
  if (news.length === 0) return undefined;
  await history.dropNews(news);
  return `[Annal] ${news.join("\n")}`;
}
