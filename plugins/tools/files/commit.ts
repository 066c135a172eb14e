// Commits a change: notes it in the session's store, logs it in the home, writes it to disk, and records the outcome.
import { relative } from "node:path";
import { type JsonObject, messageOf, oneLine, type PluginContext, projectRootOf, worktreeKeyOf } from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import { BatchLogs, newBatchId, type Outcome } from "./batch-log.ts";
import { type Batch, cleanUp, planBatch, revert, stage, swap } from "./batch.ts";
import { type Content, type FileChange, touchesFile } from "./content.ts";
import { History, type Intent } from "./history.ts";
import { whileUnchanged } from "./locks.ts";
import { recordEdits } from "./project-edits.ts";
import { listNames } from "./resolve-path.ts";
import { openTrees } from "./snapshots/open-trees.ts";
import { type Entry, GENERATION } from "./stacks.ts";

const TITLE_BYTES = 60;
/** What an event may take for its list of files. */
const EVENT_CHARACTERS = 100_000;

/** The session whose history holds what this one changes. For a child it is the parent's, unless it works elsewhere. */
export function rootOf(context: PluginContext): PluginContext {
  const { parent, folders } = context;
  return parent && parent.folders[0] === folders[0] ? rootOf(parent) : context;
}

/** A fork at an earlier event uses message ids again, and inherits a history that names them. */
export const uniqueId = ({ store }: PluginContext, id: number): number => store.generation * GENERATION + id;

export type Turn = Pick<Entry, "turn" | "title" | "directory" | "worktree">;

/** The turn under which the history keeps what is changed now. */
export function turnOf(context: PluginContext): Turn {
  const root = rootOf(context);
  const { turn, messages } = root;
  // A child that a slash command started works outside any turn.
  const words = turn === undefined ? "a command" : messages.get(turn).text;
  return { turn: uniqueId(root, turn ?? -messages.count()), title: titleOf(words), ...placeOf(context) };
}

/** A skill or a Markdown command goes by the line that the user typed, without the prompt that follows it. */
export function titleOf(words: string): string {
  const own = words.startsWith("/") ? words.split("\n\n", 1)[0]! : words;
  return ellipsized(oneLine(own).trim(), TITLE_BYTES);
}

function placeOf({ cwd }: PluginContext): Pick<Entry, "directory" | "worktree"> {
  const root = projectRootOf(cwd);
  return { directory: cwd, worktree: { root, key: worktreeKeyOf(root) } };
}

export async function saveCall(context: PluginContext, changes: FileChange<Content>[], report: string): Promise<void> {
  // No message is added while a call runs, so their count tells this call from any other.
  const call = uniqueId(context, context.messages.count());
  const isForParent = rootOf(context) !== context;
  if (isForParent) await new History(context).noteCall({ call });
  const intent = { ...turnOf(context), time: Date.now(), report, call: isForParent ? undefined : call };
  // A command that is still running may have changed these files first.
  for (const tree of openTrees.values()) await tree.recordChangesTo(changes);
  await commit(context, { kind: "call", ...intent }, changes);
}

/** Changes every file or none, and removes `removableFolders` if that empties them. Call it within `exclusively`. */
export function commit(
  context: PluginContext,
  intent: Intent,
  changes: FileChange<Content>[],
  removableFolders: string[] = [],
): Promise<void> {
  return whileUnchanged(changes, context.home, async () => {
    const root = rootOf(context);
    const { session } = root;
    const [history, logs] = [new History(root), new BatchLogs(context.home)];
    const batch = await planBatch({ id: newBatchId(session), directory: context.cwd }, changes, removableFolders);
    await history.begin({ ...intent, ...placeOf(context), id: batch.id, made: batch.made }, changes);
    let outcome: Outcome;
    let cause: string | undefined;
    try {
      await logs.write(batch);
      await stage(batch, changes, context.signal);
      await logs.write(Object.assign(batch, { phase: "swapping" }));
      await swap(batch, context.signal);
      outcome = await markApplied(batch, logs);
    } catch (error) {
      outcome = await rollBack(batch, logs);
      cause = context.signal.aborted ? "It was stopped." : messageOf(error);
    }
    await cleanUp(batch, outcome);
    await recordOutcome(root, batch.id, outcome);
    await logs.remove(batch.id);
    const standing = outcome.standing.map((at) => changes[at]!);
    for (const tree of openTrees.values()) await tree.acceptChangesTo(standing);

    if (standing.length > 0) {
      const files = listedInEvent(standing.filter(touchesFile), context.cwd);
      await context.events.append(intent.kind === "call" ? "changed" : intent.kind, {
        files,
        ...reversedTurn(intent),
        ...folderOf(context),
      });
    }
    if (!outcome.applied) throw new Error(`${cause} ${describeRevert(batch.directory, changes, outcome)}`);
  });
}

/** The names in events and diffs start from the working directory. Unless that is the project's root, an event says so. */
export function folderOf({ cwd, folders }: PluginContext): { folder?: string } {
  return cwd === folders[0] ? {} : { folder: relative(folders[0]!, cwd) };
}

/** Names the turn that an undo or a redo has reversed whole, so that blame does not credit it with any line. */
function reversedTurn({ kind, turn }: Intent): JsonObject {
  return (kind === "undo" || kind === "redo") && Number.isInteger(turn) ? { turn: turn % GENERATION } : {};
}

/** A command may have changed a short secret, which its digest would give away, so its files have only a path. */
function listedInEvent(changes: FileChange[], cwd: string): JsonObject[] {
  let room = EVENT_CHARACTERS;
  return changes
    .map(({ path, before, after, byCommand }) => ({
      path: relative(cwd, path),
      ...(!byCommand && { before: before?.digest ?? null, after: after?.digest ?? null }),
    }))
    .filter((file) => (room -= JSON.stringify(file).length) >= 0);
}

/** Records a batch's outcome in the session's history, and in the order of the project's edits. */
export async function recordOutcome(
  root: PluginContext,
  id: string,
  outcome: Outcome,
  crashNotice?: string,
): Promise<void> {
  const history = new History(root);
  const { turn } = (await history.pending()).find((each) => each.id === id)!;
  const before = await history.stacks();
  await history.recordOutcome(id, outcome, crashNotice);
  if (outcome.applied || outcome.standing.length > 0) await recordEdits(root, turn, before, await history.stacks());
}

export async function markApplied(batch: Batch, logs: BatchLogs): Promise<Outcome> {
  await logs.write({ ...batch, phase: "applied" });
  return { applied: true, standing: [...batch.steps.keys()] };
}

/** Rolls back even if the log cannot be written, since a full disk may be what failed. */
export async function rollBack(batch: Batch, logs: BatchLogs): Promise<Outcome> {
  if (batch.phase === "staging") return { applied: false, standing: [] };
  await logs.write({ ...batch, phase: "reverting" }).catch(() => {});
  const standing = await revert(batch);
  // Once the staged files are removed, only the log can tell which steps were never applied.
  await logs.write({ ...batch, phase: "reverted", standing }).catch(() => {});
  return { applied: false, standing };
}

export function describeRevert(directory: string, files: FileChange[], { standing }: Outcome): string {
  if (standing.length === 0) return "No file was changed.";
  const changed = standing.map((at) => files[at]!);
  return `It was taken back, except in ${listNames(directory, changed)}, which changed again meanwhile or could not be put back; check there.`;
}
