// Changes several files as one. New bytes are staged beside their files and renamed into place, and the old files are
// kept until the end. So the batch's log is enough to finish it or roll it back from any point.
import { existsSync } from "node:fs";
import { copyFile, link, mkdir, open, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { statOf } from "annal/plugin";
import { type Content, type FileChange, withoutBytes } from "./content.ts";
import { explain, inspect, nameIn, nearestFolder, resolveLinks } from "./resolve-path.ts";

interface Step extends FileChange {
  /** The temporary files that hold the new content and the old. */
  staged: string;
  kept: string;
}

export interface Batch {
  id: string;
  directory: string;
  /** No file is touched before `swapping`. */
  phase: "staging" | "swapping" | "applied" | "reverting" | "reverted";
  /** After a rollback, the indexes of the steps that could not be rolled back. */
  standing?: number[];
  steps: Step[];
  /** Folders to make, and folders to remove if they are left empty. Outer ones come first. */
  made: string[];
  removed: { path: string; mode: number }[];
}

export async function planBatch(
  { id, directory }: Pick<Batch, "id" | "directory">,
  changes: FileChange<Content>[],
  removableFolders: string[],
): Promise<Batch> {
  const isNeeded = (folder: string): boolean =>
    changes.some(({ path, after }) => after && path.startsWith(`${folder}/`));
  const removed: Batch["removed"] = [];
  for (const path of removableFolders.toSorted()) {
    if (isNeeded(path) || (await inspect(path)) !== "folder") continue;
    removed.push({ path, mode: (await stat(path)).mode & 0o7777 });
  }
  const made = new Set<string>();
  const steps: Step[] = [];
  for (const [at, change] of changes.entries()) {
    let folder = await nearestFolder(change.path);
    for (let missing = dirname(change.path); missing !== folder; missing = dirname(missing)) made.add(missing);
    while (removed.some(({ path }) => path === folder)) folder = dirname(folder);
    const stem = join(folder, `.annal-${id.slice(-12)}-${at}`);
    steps.push({ ...withoutBytes(change), staged: `${stem}.new`, kept: `${stem}.old` });
  }
  return { id, directory, phase: "staging", steps, made: [...made].sort(), removed };
}

export async function stage(batch: Batch, changes: FileChange<Content>[], signal: AbortSignal): Promise<void> {
  for (const [at, { path, after }] of changes.entries()) {
    signal.throwIfAborted();
    if (after) await explainingErrors(batch, path, writeNew(batch.steps[at]!.staged, after));
  }
  await syncFolders(batch);
}

/** Applies every step that is not applied yet. Deletions come first, since a folder may replace a file. */
export async function swap(batch: Batch, signal?: AbortSignal): Promise<void> {
  async function applyAll(steps: Step[]): Promise<void> {
    for (const step of steps.filter(isWaiting)) {
      signal?.throwIfAborted();
      const stamp = stampOf(step.path);
      const isApplied =
        (await holds(step, "before")) && (await explainingErrors(batch, step.path, applyStep(step, stamp)));
      if (!isApplied) {
        throw new Error(`${nameIn(batch.directory, step.path)} was changed by something else at the same moment.`);
      }
    }
  }
  await applyAll(batch.steps.filter(({ after }) => !after));
  await removeEmpty(batch.removed.map(({ path }) => path));
  for (const folder of batch.made) await explainingErrors(batch, folder, makeFolder(folder));
  await applyAll(batch.steps.filter(({ after }) => after));
  await syncFolders(batch);
}

/** Whether finishing would neither overwrite a later change nor leave a part of the batch out. */
export async function canFinish({ phase, steps }: Batch): Promise<boolean> {
  if (phase !== "swapping") return false;
  for (const step of steps) {
    const isAsBefore = await holds(step, "before");
    const wasRestored = isAsBefore && step.before?.digest !== step.after?.digest;
    if (isWaiting(step) ? !isAsBefore : wasRestored) return false;
  }
  return true;
}

/** Returns the indexes of the steps that stay applied, because their files changed again or cannot be restored. */
export async function revert(batch: Batch): Promise<number[]> {
  const applied = batch.steps.filter((step) => !step.after || !isWaiting(step));
  async function restoreAll(steps: Step[]): Promise<void> {
    for (const step of steps) if (await holds(step, "after")) await restore(step).catch(() => {});
  }
  await restoreAll(applied.filter(({ after }) => after));
  await removeEmpty(batch.made);
  for (const { path, mode } of batch.removed) await makeFolder(path, mode).catch(() => {});
  await restoreAll(applied.filter(({ after }) => !after));
  await syncFolders(batch);

  const standing: number[] = [];
  for (const [at, step] of batch.steps.entries()) {
    const wasApplied = step.after ? !isWaiting(step) : !isWaiting(step) || (await holds(step, "after"));
    if (wasApplied && !(await holds(step, "before"))) standing.push(at);
  }
  return standing;
}

export async function removeTemporaryFiles({ steps }: Batch): Promise<void> {
  const paths = steps.flatMap(({ staged, kept }) => [staged, kept]);
  await Promise.allSettled(paths.map((path) => rm(path, { force: true })));
}

const isWaiting = ({ after, staged, kept }: Step): boolean => (after ? existsSync(staged) : !existsSync(kept));

async function holds(step: Step, side: "before" | "after"): Promise<boolean> {
  const found = await inspect(step.path);
  return found !== "other" && (found === "folder" ? undefined : found?.digest) === step[side]?.digest;
}

/** Returns a value that changes when the file is written or replaced. */
function stampOf(path: string): string | undefined {
  const stats = statOf(path);
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

/**
 * Returns false if the file has changed since `stamp`. Editors take no lock, and a suspended process's lock expires.
 */
async function applyStep({ path, before, after, staged, kept }: Step, stamp: string | undefined): Promise<boolean> {
  if (after) await rm(kept, { force: true });
  // Some file systems have no hard links.
  if (after && before) await link(path, kept).catch(() => copyFile(path, kept));
  if (stampOf(path) !== stamp) return false;
  await (after ? rename(staged, path) : rename(path, kept));
  return true;
}

const restore = ({ path, before, kept }: Step): Promise<void> => (before ? rename(kept, path) : rm(path));

async function writeNew(path: string, { bytes, mode, owner }: Content): Promise<void> {
  const file = await open(path, "wx", mode);
  try {
    await file.writeFile(bytes);
    // Only root may change a file's owner, and the save must still work for other users.
    if (owner) await file.chown(owner.uid, owner.gid).catch(() => {});
    if (mode !== undefined) await file.chmod(mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

async function makeFolder(path: string, mode?: number): Promise<void> {
  if ((await resolveLinks(path)) !== path) throw new Error("A link has taken the place of a folder.");
  await mkdir(path, { recursive: true, mode });
}

async function removeEmpty(folders: string[]): Promise<void> {
  for (const path of folders.toReversed()) if ((await inspect(path)) === "folder") await rmdir(path).catch(() => {});
}

/** Makes the renames survive a power cut. A folder may be gone by now, and some file systems cannot sync one. */
async function syncFolders({ steps, made }: Batch): Promise<void> {
  const folders = new Set(
    [...steps.flatMap(({ path, staged }) => [path, staged]), ...made].map((path) => dirname(path)),
  );
  for (const path of folders) {
    await open(path, "r")
      .then((folder) => folder.sync().finally(() => folder.close()))
      .catch(() => {});
  }
}

function explainingErrors<Result>({ directory }: Batch, path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw explain(error, nameIn(directory, path));
  });
}
