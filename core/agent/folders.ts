// Works out the folders that the agent may work in. They come from the sender, never from a project or a journal.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { AnnalError, quietly } from "../util/errors.ts";
import { isInside, statOf } from "../util/files.ts";
import { projectRootOf } from "../api/repository.ts";
import type { Launch } from "./runtime.ts";

const WRITABLE_BY_ALL = 0o002;

/** Every plugin context names the folders, and one is made for each event, so the disk is asked once for a launch. */
const firstFolders = new WeakMap<Launch, string>();

/** The first holds the working directory. The others are those that the user has added. */
export function foldersOf(launch: Launch): string[] {
  if (!firstFolders.has(launch)) firstFolders.set(launch, firstFolderOf(launch));
  return [...new Set([firstFolders.get(launch)!, ...(launch.folders ?? [])])];
}

/** A home folder may be a repository of dot files, and anyone can put a `.git` in /tmp. Neither is a project's root. */
function firstFolderOf({ cwd, env, outsider }: Launch): string {
  const root = outsider ? cwd : (quietly(() => projectRootOf(cwd)) ?? cwd);
  if (root === cwd) return cwd;
  const homes = [env?.HOME, quietly(homedir)].flatMap((home) => (home && quietly(() => realpathSync(home))) || []);
  const isShared = ((statOf(root)?.mode ?? 0) & WRITABLE_BY_ALL) !== 0;
  return isShared || homes.some((home) => isInside(root, home)) ? cwd : root;
}

/** Checks a folder that the user adds, and resolves its links. */
export function folderAt(path: string): string {
  if (isAbsolute(path) && statOf(path)?.isDirectory()) return realpathSync(path);
  throw new AnnalError("usage", `${path} is not a folder, so it cannot be added.`);
}
