// Changes several files as one. New bytes are staged beside their files and renamed into place, and the old files are
// kept until the end. So the batch's log is enough to finish it or roll it back from any point.
import { chmod, copyFile, link, mkdir, open, readlink, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Content, type FileChange, isFolder, touchesFile, unlessFolder, withoutBytes } from "./content.ts";
import { entryAt, foldersAbove, inspect, leadsElsewhere, raw } from "./disk.ts";
import { explain, nameIn } from "./resolve-path.ts";

const OWNER_ACCESS = 0o700;

/** Its sides are never folders. */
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
  /** The modes of the folders that the batch changes. They are set last, since one may forbid writing. */
  modes?: { path: string; before?: number; after?: number }[];
}

export async function planBatch(
  { id, directory }: Pick<Batch, "id" | "directory">,
  changes: FileChange<Content>[],
  removableFolders: string[],
): Promise<Batch> {
  const needed = new Set(changes.flatMap(({ path, after }) => (after ? foldersAbove(path) : [])));
  const removable = new Set(removableFolders);
  const modes: Batch["modes"] = [];
  for (const change of changes) {
    const [before, after] = [change.before, change.after].map((side) => (isFolder(side) ? side!.mode : undefined));
    if (after !== undefined) needed.add(change.path);
    if (before !== undefined) removable.add(change.path);
    if ((before ?? after) !== undefined) modes.push({ path: change.path, before, after });
  }
  const existing = new Set<string>();
  for (const path of new Set([...needed, ...removable])) if (isFolder(await inspect(path))) existing.add(path);
  const removed = [...removable].filter((path) => existing.has(path) && !needed.has(path)).sort();
  const leaving = new Set(removed);
  const isLasting = (folder: string): boolean => (existing.has(folder) || !needed.has(folder)) && !leaving.has(folder);
  const steps = changes.map((change, at): Step => {
    const stem = join(foldersAbove(change.path).find(isLasting)!, `.annal-${id.slice(-12)}-${at}`);
    const sides = { before: unlessFolder(change.before), after: unlessFolder(change.after) };
    return { ...withoutBytes({ ...change, ...sides }), staged: `${stem}.new`, kept: `${stem}.old` };
  });
  return {
    id,
    directory,
    phase: "staging",
    steps,
    made: [...needed].filter((path) => !existing.has(path)).sort(),
    removed: removed.map((path) => ({ path, mode: entryAt(path)!.mode & 0o7777 })),
    modes: modes.sort((a, b) => a.path.length - b.path.length),
  };
}

export async function stage(batch: Batch, changes: FileChange<Content>[], signal: AbortSignal): Promise<void> {
  for (const { path, before } of batch.modes ?? [])
    if (before !== undefined) await setMode(path, before | OWNER_ACCESS);
  for (const [at, { path, after }] of changes.entries()) {
    signal.throwIfAborted();
    if (after && !isFolder(after)) await explainingErrors(batch, path, writeNew(batch.steps[at]!.staged, after));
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
  await applyAll(batch.steps.filter(({ before, after }) => before && !after));
  await removeEmpty(batch.removed.map(({ path }) => path));
  for (const folder of batch.made) await explainingErrors(batch, folder, makeFolder(folder));
  await applyAll(batch.steps.filter(({ after }) => after));
  await syncFolders(batch);
}

/** Whether finishing would neither overwrite a later change nor leave a part of the batch out. */
export async function canFinish({ phase, steps }: Batch): Promise<boolean> {
  if (phase !== "swapping") return false;
  for (const step of steps.filter(touchesFile)) {
    const isAsBefore = await holds(step, "before");
    const wasRestored = isAsBefore && step.before?.digest !== step.after?.digest;
    if (isWaiting(step) ? !isAsBefore : wasRestored) return false;
  }
  return true;
}

/** Returns the indexes of the steps that stay applied, because their files changed again or cannot be restored. */
export async function revert(batch: Batch): Promise<number[]> {
  const applied = batch.steps.filter((step) => touchesFile(step) && (!step.after || !isWaiting(step)));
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
    if (!touchesFile(step)) continue;
    const wasApplied = step.after ? !isWaiting(step) : !isWaiting(step) || (await holds(step, "after"));
    if (wasApplied && !(await holds(step, "before"))) standing.push(at);
  }
  return standing;
}

/** Removes the temporary files, and gives the folders their final modes. */
export async function cleanUp({ steps, modes = [] }: Batch, { applied }: { applied: boolean }): Promise<void> {
  const paths = steps.flatMap(({ staged, kept }) => [staged, kept]).filter(entryAt);
  await Promise.allSettled(paths.map((path) => rm(raw(path), { force: true })));
  for (const { path, before, after } of modes.toReversed()) await setMode(path, applied ? (after ?? before) : before);
}

const isWaiting = ({ after, staged, kept }: Step): boolean => (after ? !!entryAt(staged) : !entryAt(kept));

async function holds(step: Step, side: "before" | "after"): Promise<boolean> {
  const found = await inspect(step.path);
  return found !== "other" && unlessFolder(found)?.digest === step[side]?.digest;
}

/** Returns a value that changes when the file is written or replaced. */
function stampOf(path: string): string | undefined {
  const stats = entryAt(path);
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

/**
 * Returns false if the file has changed since `stamp`. Editors take no lock, and a suspended process's lock expires.
 */
async function applyStep({ path, before, after, staged, kept }: Step, stamp: string | undefined): Promise<boolean> {
  const [file, copy] = [raw(path), raw(kept)];
  if (after && entryAt(kept)) await rm(copy, { force: true });
  if (after && before?.kind === "link") await symlink(await readlink(file, "buffer"), copy);
  // Some file systems have no hard links.
  else if (after && before) await link(file, copy).catch(() => copyFile(file, copy));
  if (stampOf(path) !== stamp) return false;
  await (after ? rename(raw(staged), file) : rename(file, copy));
  return true;
}

const restore = ({ path, before, kept }: Step): Promise<void> =>
  before ? rename(raw(kept), raw(path)) : rm(raw(path));

async function writeNew(path: string, { kind, bytes, mode, owner }: Content): Promise<void> {
  if (kind === "link") return symlink(bytes, raw(path));
  const file = await open(raw(path), "wx", mode);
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
  if (leadsElsewhere(path)) throw new Error("A link has taken the place of a folder.");
  await mkdir(raw(path), { recursive: true, mode: mode && mode | OWNER_ACCESS });
}

async function setMode(folder: string, mode: number | undefined): Promise<void> {
  if (mode !== undefined && isFolder(await inspect(folder))) await chmod(raw(folder), mode).catch(() => {});
}

async function removeEmpty(folders: string[]): Promise<void> {
  for (const path of folders.toReversed()) if (isFolder(await inspect(path))) await rmdir(raw(path)).catch(() => {});
}

/** Makes the renames survive a power cut. A folder may be gone by now, and some file systems cannot sync one. */
async function syncFolders({ steps, made }: Batch): Promise<void> {
  const folders = new Set(
    [...steps.flatMap(({ path, staged }) => [path, staged]), ...made].map((path) => dirname(path)),
  );
  for (const path of folders) {
    await open(raw(path), "r")
      .then((folder) => folder.sync().finally(() => folder.close()))
      .catch(() => {});
  }
}

function explainingErrors<Result>({ directory }: Batch, path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw explain(error, nameIn(directory, path));
  });
}
