// Reads all the work in a checkout as one git tree, whether it is committed, changed or new, and commits such a tree.
import { copyFileSync, mkdtempSync, rmSync, statSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { isBuildFolder, isCacheFile, isMarkedAsCache } from "./build-folders.ts";
import { type Git, listOf, namesIn } from "./safe-git.ts";
import { mayHoldSecrets } from "./secret-names.ts";
import { namesInFolder } from "./system.ts";
import type { Worktree } from "./worktree-records.ts";
import { stampOf } from "./worktrees.ts";

export interface Work {
  tree: string;
  /** What removing the folder would lose even so: ignored files, new env and key files, nested repositories, and files that git does not look at. */
  leftOut: string[];
}

const FALLBACK_NAME = { NAME: "Annal", EMAIL: "annal@localhost" };

/** Neither the files nor the index change. With `withoutSecrets`, a tracked env or key file is taken as it is staged. */
export async function readWork(git: Git, copied: Worktree["copied"] = {}, withoutSecrets = false): Promise<Work> {
  const isCopy = (name: string): boolean => copied[name] === stampOf(join(git.root, name));
  // Names are kept as bytes, since they need not be UTF-8. `git add` would run git in each submodule.
  const listed = async (...flags: string[]): Promise<string[]> =>
    (await git.bytes(["ls-files", "-z", ...flags])).toString("latin1").split("\0").filter(Boolean);
  const decoded = (name: string): string => Buffer.from(name, "latin1").toString();
  const staged = await listed("--stage");
  const pathsOf = (pattern: RegExp): string[] =>
    staged.filter((entry) => pattern.test(entry)).map((entry) => entry.slice(entry.indexOf("\t") + 1));
  const changed = [...(await listed("--modified")), ...pathsOf(/^\S+ \S+ [^0]/)];
  const untracked = (await listed("--others", "--exclude-standard")).filter((name) => !isCopy(decoded(name)));
  const staysOut = (name: string): boolean => name.endsWith("/") || mayHoldSecrets(name);
  const taken = [
    ...changed.filter((name) => !(withoutSecrets && mayHoldSecrets(name))),
    ...untracked.filter((name) => !staysOut(name)),
  ];

  const folder = mkdtempSync(join(tmpdir(), "annal-index-"));
  const env = { GIT_INDEX_FILE: join(folder, "index") };
  let tree: string;
  try {
    const index = resolve(git.root, await git.text("rev-parse", "--git-path", "index"));
    copyFileSync(index, env.GIT_INDEX_FILE);
    // Git tells by the index's own time which files it must read again.
    utimesSync(env.GIT_INDEX_FILE, statSync(index).atime, statSync(index).mtime);
    const input = Buffer.from(listOf([...new Set(taken)]), "latin1");
    await git.bytes(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input, env });
    tree = (await git.bytes(["write-tree"], { env })).toString().trim();
  } finally {
    rmSync(folder, { recursive: true });
  }

  const entriesOf = (name: string): string[] => namesInFolder(join(git.root, name));
  const isWork = (name: string): boolean => {
    if (!name.endsWith("/")) return !isCopy(name) && !isCacheFile(basename(name));
    const entries = entriesOf(name);
    if (isBuildFolder(basename(name), true) || isMarkedAsCache(entries)) return false;
    return entries.some((entry) => isWork(name + entry + (entriesOf(name + entry).length > 0 ? "/" : "")));
  };
  const ignored = await git.names("ls-files", "--others", "--ignored", "--exclude-standard", "--directory");
  const submodules = pathsOf(/^160000/).filter((name) => entriesOf(decoded(name)).length > 0);
  // Git does not look at a file that is marked assume-unchanged or skip-worktree, so it may hold a change.
  const unwatched = (await listed("-v"))
    .flatMap((entry) => (/^[a-zS]/.test(entry) ? entry.slice(2) : []))
    .filter((name) => stampOf(join(git.root, decoded(name))));
  const outside = [...untracked.filter(staysOut), ...submodules, ...unwatched].map(decoded);
  return { tree, leftOut: [...outside, ...ignored.filter(isWork)] };
}

export const changedBetween = (git: Git, from: string, to: string): Promise<string[]> =>
  git.names("diff-tree", "-r", "--name-only", from, to);

export const diffBetween = (git: Git, from: string, to: string, ...flags: string[]): Promise<Buffer> =>
  git.bytes(["diff-tree", "-p", "--no-ext-diff", "--no-textconv", ...flags, from, to]);

export const treeOf = (git: Git, commit: string): Promise<string> => git.text("rev-parse", `${commit}^{tree}`);

/** Those of `names` that git would pass through a filter which Annal does not run. */
export async function filteredAmong(git: Git, names: string[]): Promise<string[]> {
  if (git.filters.length === 0) return [];
  const fields = namesIn(await git.bytes(["check-attr", "-z", "--stdin", "filter"], { input: listOf(names) }));
  return fields.filter((_, at) => at % 3 === 0 && git.filters.includes(fields[at + 2]!));
}

/** Moves no branch. A commit that `isLasting` is signed, if git is set up to sign. */
export async function commitTree(
  git: Git,
  tree: string,
  parents: string[],
  message: string,
  { isLasting = false } = {},
): Promise<string> {
  const env: Record<string, string> = {};
  for (const role of ["AUTHOR", "COMMITTER"]) {
    if (await git.find("var", `GIT_${role}_IDENT`)) continue;
    for (const [part, value] of Object.entries(FALLBACK_NAME)) env[`GIT_${role}_${part}`] = value;
  }
  const signs = isLasting && (await git.find("config", "--type=bool", "commit.gpgsign")) === "true";
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent]), ...(signs ? ["-S"] : [])];
  return (await git.bytes(args, { input: `${message}\n`, env })).toString().trim();
}
