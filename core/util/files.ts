// Atomic writes, file locks, and Annal's JSON files.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { link, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";
import { AnnalError, codeOf, messageOf, quietly } from "./errors.ts";

/** Whether `path` is `folder` or lies below it. Both are absolute, and links are not followed. */
export function isInside(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}

/** Undefined for whatever cannot be reached: a missing file, a loop of links, a closed folder. */
export function statOf(path: string): Stats | undefined {
  return quietly(() => statSync(path, { throwIfNoEntry: false }));
}

export interface WriteOptions {
  /** Exact permissions. Without it the umask decides. */
  mode?: number;
  owner?: { uid: number; gid: number };
  /** Fail with EEXIST instead of replacing a file. */
  exclusive?: boolean;
}

/**
 * Replaces a file so that readers see the old bytes or the new, even after a power cut. write-file-atomic and
 * atomically are not used: both ignore a short write, so on a full disk they put a cut file in place.
 */
export async function writeAtomically(
  path: string,
  data: string | Uint8Array | AsyncIterable<string | Uint8Array>,
  options: WriteOptions,
): Promise<void> {
  const temporary = join(dirname(path), `.annal-${randomUUID()}.tmp`);
  const file = await open(temporary, "wx", options.mode);
  try {
    await writeFile(file, data);
    // Only root may change a file's owner, and the write must still succeed for other users.
    if (options.owner) await file.chown(options.owner.uid, options.owner.gid).catch(() => {});
    if (options.mode !== undefined) await file.chmod(options.mode);
    await file.sync();
    await (options.exclusive ? link : rename)(temporary, path);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
  const folder = await open(dirname(path), "r");
  await folder.sync().finally(() => folder.close());
}

/** Writes one of Annal's own files, readable by its owner only. */
export async function writeJson(path: string, value: unknown, options: WriteOptions = {}): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeAtomically(path, `${JSON.stringify(value)}\n`, { mode: 0o600, ...options });
}

/** Reads one of Annal's own files. A missing one is undefined; a broken one is an error, so it is never replaced. */
export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8")) as T;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    // A parser's message quotes the file, which may hold keys.
    const cause = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
    throw new AnnalError("storage", `${path} cannot be read (${cause}); restore it or move it away.`);
  }
}

/** Undefined if the file is missing or damaged. Any other failure may be temporary, so it throws. */
export function readIfIntact(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, "utf8")) ?? undefined;
  } catch (error) {
    if (error instanceof SyntaxError || ["ENOENT", "EIO"].includes(codeOf(error) ?? "")) return undefined;
    throw new AnnalError("storage", `${path} cannot be read (${messageOf(error)}).`);
  }
}

/** A lock whose holder stops touching it is taken over after `stale` ms. Others wait for it for a minute. */
const LOCKING = { realpath: false, stale: 10_000, retries: { retries: 1200, minTimeout: 5, maxTimeout: 50 } };

/** Runs `work` while no other process, and no other call in this one, holds the lock on `path`. */
export async function withFileLock<Result>(path: string, work: () => Result | Promise<Result>): Promise<Result> {
  const { default: lockfile } = await import("proper-lockfile");
  let release: () => Promise<void>;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    // A lock from the future was left before the clock was set back, and would never grow stale.
    if ((statOf(`${path}.lock`)?.mtimeMs ?? 0) > Date.now() + LOCKING.stale)
      await rm(`${path}.lock`, { recursive: true, force: true });
    // Work that has lost its lock, as in a laptop's sleep, still finishes: it may hold a token that was just issued.
    release = await lockfile.lock(path, { ...LOCKING, onCompromised: () => {} });
  } catch (error) {
    throw new AnnalError("storage", `${path} could not be locked for writing (${messageOf(error)}); try again.`);
  }
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}

/** Resolves a symbolic link, so that replacing the file keeps a link into someone's dotfiles. */
export const behindLink = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

/** Changes one of Annal's own files under its lock, so that no other process's change is lost. */
export function updateJson<Value>(path: string, change: (current: Value | undefined) => Value): Promise<void> {
  return withFileLock(path, () => writeJson(behindLink(path), change(readJson<Value>(path))));
}
