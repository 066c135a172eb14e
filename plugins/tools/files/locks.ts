// Keeps the changes that several processes make to one file from overwriting each other.
import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { quietly, sha256, withFileLock } from "annal/plugin";
import { type FileChange, unlessFolder } from "./content.ts";
import { inspect } from "./disk.ts";
import { foldPath } from "./resolve-path.ts";

/** Another process saved a file after the work had read it. */
class Outdated extends Error {
  constructor(readonly locks: string[]) {
    super("A file was changed while this change was planned.");
  }
}

const oneAtATime = pLimit(1);
/** The locks under which the running work is being repeated. */
let held: string[] = [];

/**
 * Runs one piece of work at a time in this process, since children and split chats share the files.
 * If `whileUnchanged` finds the work outdated, it is run again from the start, under the files' locks.
 */
export function exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
  async function attempt(locks: string[]): Promise<Result> {
    try {
      held = locks;
      return await withLocks(locks, work);
    } catch (error) {
      if (!(error instanceof Outdated)) throw error;
      return attempt(error.locks);
    }
  }
  return oneAtATime(() => attempt([]));
}

/** Runs `save` under the files' locks, if they are still as the changes found them. Call it within `exclusively`. */
export async function whileUnchanged(changes: FileChange[], home: string, save: () => Promise<void>): Promise<void> {
  const folder = lockFolder(home);
  // Every process takes locks in the same order, so none waits for another that waits for it.
  const locks = [...new Set(changes.map(({ path }) => join(folder, sha256(foldPath(path)))))].sort();
  if (held.length > 0) {
    const holding = new Set(held);
    if (locks.every((lock) => holding.has(lock))) return save();
    throw new Outdated([...new Set([...held, ...locks])].sort());
  }
  return withLocks(locks, async () => {
    for (const { path, before } of changes) {
      const now = await inspect(path);
      const digest = now === "other" ? undefined : unlessFolder(now)?.digest;
      if (digest !== unlessFolder(before)?.digest) throw new Outdated(locks);
    }
    await save();
  });
}

function withLocks<Result>(locks: string[], work: () => Promise<Result>, at = 0): Promise<Result> {
  return at === locks.length ? work() : withFileLock(locks[at]!, () => withLocks(locks, work, at + 1));
}

/** All of a user's processes share this folder, whatever their home or TMPDIR, unless another user owns it. */
function lockFolder(home: string): string {
  const uid = process.getuid!();
  const shared = `/tmp/annal-locks-${uid}`;
  quietly(() => mkdirSync(shared, { mode: 0o700 }));
  const stats = quietly(() => lstatSync(shared));
  return stats?.isDirectory() && stats.uid === uid ? shared : join(home, "locks");
}
