// Identifies the project that a folder belongs to. Nothing here reads Annal's home.
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { codeOf } from "../util/errors.ts";
import { statOf } from "../util/files.ts";
import { sha256 } from "../util/text.ts";

const ID_FILE = "annal-project";

export interface Repository {
  /** Git's folder, which all of the repository's worktrees share. */
  common: string;
  /** The name of a linked worktree. The main one has none. */
  worktree?: string;
}

/** The root of the git worktree that holds the directory, else the directory itself. */
export function projectRootOf(directory: string): string {
  const start = realpathSync(directory);
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (dirname(folder) === folder) return start;
  }
}

const textOf = (path: string): string => (statOf(path)?.isFile() ? readFileSync(path, "utf8").trim() : "");

/** The existing folder or file that one of git's small files names. */
function targetOf(folder: string, file: string, prefix = ""): string | undefined {
  const text = textOf(join(folder, file));
  const path = text && text.startsWith(prefix) ? resolve(folder, text.slice(prefix.length)) : "";
  return existsSync(path) ? realpathSync(path) : undefined;
}

/** Any folder can claim to be a worktree, so the claim counts only if the repository names the folder too. */
export function repositoryAt(root: string): Repository | undefined {
  if (!isAbsolute(root)) return undefined;
  const dotGit = join(root, ".git");
  const own = statOf(dotGit)?.isDirectory() ? realpathSync(dotGit) : targetOf(root, ".git", "gitdir: ");
  if (own === undefined) return undefined;
  const common = targetOf(own, "commondir");
  if (common !== undefined) {
    const isListed = dirname(own) === join(common, "worktrees") && targetOf(own, "gitdir") === dotGit;
    return isListed ? { common, worktree: basename(own) } : undefined;
  }
  if (own === dotGit) return { common: own };
  // A submodule's folder lies elsewhere, and names its worktree in its configuration.
  const named = /^[ \t]*worktree = (.+)$/m.exec(textOf(join(own, "config")))?.[1];
  return named !== undefined && resolve(own, named) === root ? { common: own } : undefined;
}

/** The branch that is checked out in a worktree, or the start of the commit if none is. It runs no git. */
export function branchAt(root: string): string | undefined {
  const own = targetOf(root, ".git", "gitdir: ") ?? join(root, ".git");
  const [, branch, commit] =
    /^(?:ref: refs\/heads\/([^.].*)|([0-9a-f]{7})[0-9a-f]+)$/.exec(textOf(join(own, "HEAD"))) ?? [];
  return branch ?? commit;
}

/** When `git clone` made the repository, in milliseconds. Undefined if `git init` did. */
export function clonedAt({ common }: Repository): number | undefined {
  const seconds = /^[^\n]* (\d+) [+-]\d{4}\tclone:/.exec(textOf(join(common, "logs", "HEAD")))?.[1];
  return seconds === undefined ? undefined : Number(seconds) * 1000;
}

function storedIdOf({ common }: Repository): string | undefined {
  return /^[0-9a-f]{32}$/.exec(textOf(join(common, ID_FILE)))?.[0];
}

/** Writes a new id, where there is none or in place of the one that a copy came with. Of two writers, one wins. */
export function giveId(repository: Repository, { replace = false } = {}): void {
  if (!replace && storedIdOf(repository)) return;
  const id = randomBytes(16).toString("hex");
  const path = join(repository.common, ID_FILE);
  const temporary = `${path}.${id}`;
  try {
    writeFileSync(temporary, `${id}\n`, { flush: true });
    const isDamaged = existsSync(path) && !storedIdOf(repository);
    (replace || isDamaged ? renameSync : linkSync)(temporary, path);
  } catch (error) {
    // A read-only repository is identified by its path and creation time instead.
    if (!["EEXIST", "EACCES", "EPERM", "EROFS"].includes(codeOf(error) ?? "")) throw error;
  } finally {
    if (existsSync(temporary)) rmSync(temporary);
  }
}

function keyOf(repository: Repository): string {
  const { common } = repository;
  return `git:${storedIdOf(repository) ?? sha256(`${common} ${statOf(common)?.birthtimeMs}`).slice(0, 32)}`;
}

/** The same for all worktrees of a repository, wherever it is moved. Outside git it is the folder's path. */
export function projectKeyOf(root: string): string {
  const repository = repositoryAt(root);
  return repository ? keyOf(repository) : root;
}

/** Like the project's key, but each linked worktree has its own. */
export function worktreeKeyOf(root: string): string {
  const repository = repositoryAt(root);
  if (!repository) return root;
  return repository.worktree === undefined ? keyOf(repository) : `${keyOf(repository)}/${repository.worktree}`;
}

/** The worktree's key, fit to be stored: its repository is first given an id if it has none. */
export function lastingKeyOf(root: string): string {
  const repository = repositoryAt(root);
  if (repository) giveId(repository);
  return worktreeKeyOf(root);
}

/** How a session records that it belongs to the project at `root`. */
export const namesOfProject = (root: string | undefined): { project?: string; projectKey?: string } => ({
  project: root,
  projectKey: root && lastingKeyOf(root),
});
