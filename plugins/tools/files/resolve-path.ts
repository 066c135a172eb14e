// Turns a path from the model into one that the file tools may touch.
import type { Stats } from "node:fs";
import { lstat, stat } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { getSystemErrorMap } from "node:util";
import { byteLength, isInside, type PluginContext, resolvePath } from "annal/plugin";
import { shortList } from "../../lib/format.ts";
import { foldPath, MAX_PATH_BYTES, resolveLinks } from "../../lib/links.ts";
import { undefinedIfMissing } from "../../lib/system.ts";
import { unquotePath } from "../../lib/typed-path.ts";
import { withLookalikes } from "./lookalike.ts";

export { foldPath, resolveLinks };

const MAX_LISTED_NAMES = 20;

export interface PathContext extends PluginContext {
  /** Whether this call may read a path that is outside the agent's folders. */
  mayRead?(path: string): boolean;
}

/** A path that the call may use, which is never in Annal's home. It need not exist. */
export interface ResolvedPath {
  /** Absolute, with every link resolved. */
  path: string;
  /** Relative to the working directory, for messages. */
  name: string;
  /** Missing if nothing is there. */
  stats?: Stats;
  /** The last part of the path that was given is a symbolic link. */
  isLink: boolean;
  /** Annal's home and its credentials file, spelled as `path` is. A search from here must leave them out. */
  annalPaths: string[];
}

/**
 * Runs `work` on the path that `given` resolves to, and explains any system error. Unless `exact` is set, a name
 * that does not exist stands for the one that looks the same.
 */
export async function withResolvedPath<Result>(
  given: string,
  context: PathContext,
  work: (target: ResolvedPath) => Promise<Result>,
  { exact } = { exact: false },
): Promise<Result> {
  if (given.includes("\0")) throw new Error("A path cannot hold a NUL character.");
  // These are resolved again to get the disk's own spelling, on a disk that ignores case.
  const [annalPaths, cwd, ...folders] = await Promise.all([
    annalPathsOf(context),
    resolveLinks(context.cwd),
    ...context.folders.map(spelledAsOnDisk),
  ]);
  const written = resolvePath(cwd, exact ? given : unquotePath(cwd, given));
  const mayBeAlike = !exact && byteLength(written) <= MAX_PATH_BYTES;
  const asked = mayBeAlike ? await withLookalikes(written) : written;
  const path = await resolveLinks(asked);
  const askedName = nameIn(cwd, asked);
  if (isAnnalPath(path, annalPaths)) {
    const what = isInside(annalPaths[0], path) ? "is in Annal's own home" : "holds Annal's credentials";
    throw new Error(`${askedName} ${what}, which the file tools never touch; use zoom for the chat.`);
  }
  if (!isInFolders(folders, path) && !context.mayRead?.(path)) {
    const how = isInFolders(folders, asked) ? "leads through a link to a place" : "is";
    throw new Error(
      `${askedName} ${how} outside the working directory and its project; the user can allow that with /add-dir.`,
    );
  }
  const name = nameIn(cwd, path);
  try {
    const isLink = (await lstat(asked).catch(() => undefined))?.isSymbolicLink() ?? false;
    return await work({ path, name, annalPaths, isLink, stats: await stat(path).catch(undefinedIfMissing) });
  } catch (error) {
    throw explain(error, name);
  }
}

/** A link that has taken a folder's place is not followed. */
async function spelledAsOnDisk(folder: string): Promise<string> {
  const real = await resolveLinks(folder);
  return foldPath(real) === foldPath(folder) ? real : folder;
}

export const isInFolders = (folders: string[], path: string): boolean =>
  folders.some((folder) => isInside(folder, path));

export function annalPathsOf({ home, credentialsFile }: PluginContext): Promise<[home: string, credentials: string]> {
  return Promise.all([resolveLinks(home), resolveLinks(credentialsFile)]);
}

/** Case is ignored, since a file that is not there yet has no spelling of its own. */
export function isAnnalPath(path: string, annalPaths: string[]): boolean {
  return annalPaths.some((each) => isInside(foldPath(each), foldPath(path)));
}

/** Keeps a name on one line. */
export function printName(name: string): string {
  return /[\0-\x1f]/.test(name) || !name.isWellFormed() ? JSON.stringify(name) : name || ".";
}

export const nameIn = (directory: string, path: string): string => printName(relative(directory, path));

export function listNames(directory: string, files: (string | { path: string })[]): string {
  const names = files.map((file) => nameIn(directory, typeof file === "string" ? file : file.path));
  return shortList(names, MAX_LISTED_NAMES);
}

/** The closest folder above `path` that exists. */
export async function nearestFolder(path: string): Promise<string> {
  const folder = dirname(path);
  return (await stat(folder).catch(() => undefined))?.isDirectory() ? folder : nearestFolder(folder);
}

export function existing({ name, stats }: ResolvedPath): Stats {
  if (!stats) throw new Error(`${name} does not exist; use list to find the right path.`);
  return stats;
}

/** Throws before anything is opened, since opening a FIFO would block for ever. */
export function regularFile(target: ResolvedPath): Stats {
  const stats = existing(target);
  if (stats.isDirectory()) throw new Error(`${target.name} is a folder; use list to see the files in it.`);
  if (!stats.isFile()) throw new Error(`${target.name} is a pipe, socket or device; name a regular file.`);
  return stats;
}

const ADVICE: Record<string, string> = {
  EACCES: "permission is denied; ask the user for access",
  EPERM: "permission is denied; ask the user for access",
  ENOENT: "it does not exist; use list to find the right path",
  ENOTDIR: "a part of its path is a file, not a folder; check the path with list",
  ENAMETOOLONG: "the name is too long; use a shorter one",
  EISDIR: "a folder is in its place; move that away",
  ENOSPC: "the disk is full; free some space and try again",
};

export function explain(error: unknown, name: string): unknown {
  const { errno, code = "" } = error as NodeJS.ErrnoException;
  if (errno === undefined) return error;
  const cause = ADVICE[code] ?? `${getSystemErrorMap().get(errno)?.[1] ?? code}; tell the user`;
  return new Error(`${name} cannot be used: ${cause}.`, { cause: error });
}
