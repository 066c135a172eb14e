// Reads a repository's state. Its configuration may be a stranger's, so nothing that it names gets to run.
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { byteLength, formatCount, type PluginContext, projectRootOf, quietly, startOf, statOf } from "annal/plugin";
import { groupBy } from "../../lib/collections.ts";
import { findProgram } from "../../lib/programs.ts";

/** The index of about 1,500 files. */
const SMALL_INDEX_BYTES = 150_000;
const MAX_FILE_BYTES = 1_000_000;
const MAX_OUTPUT_BYTES = 4_000_000;
const LIMIT_MS = 5000;
const LISTED_BYTES = 400;

/** The file that git keeps while an operation is unfinished. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
};

export interface Repository {
  root: string;
  /** Git's folder for this worktree, and the one that all worktrees share. */
  own: string;
  common: string;
  /** Where git is installed. */
  program?: string;
}

/** Empty unless it is a regular file of a sensible size. */
function textOf(path: string): string {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES
    ? (quietly(() => readFileSync(path, "utf8").trim()) ?? "")
    : "";
}

/** A name stays on its line, and can close no tag. */
const printable = (name: string): string =>
  /[\0-\x1f<,;]/.test(name) ? JSON.stringify(name).replaceAll("<", "\\u003c") : name;

export function repositoryOf({ cwd, folders }: PluginContext): Repository | undefined {
  const root = projectRootOf(cwd);
  const dotGit = join(root, ".git");
  const own = resolve(root, /^gitdir: (.+)/.exec(textOf(dotGit))?.[1] ?? dotGit);
  return (
    statOf(join(own, "HEAD")) && {
      root,
      own,
      common: resolve(own, textOf(join(own, "commondir"))),
      program: findProgram("git", [root, ...folders]),
    }
  );
}

export const isSmall = ({ own }: Repository): boolean => (statOf(join(own, "index"))?.size ?? 0) <= SMALL_INDEX_BYTES;

export function describeBranch({ own }: Repository): string {
  const head = textOf(join(own, "HEAD"));
  // With the reftable format, this file names the branch `.invalid`.
  const branch = /^ref: refs\/heads\/([^.].*)$/.exec(head)?.[1];
  const commit = /^[0-9a-f]{40,64}$/.test(head) ? `detached at ${head.slice(0, 8)}` : "a repository";
  const operation = Object.entries(OPERATIONS).find(([file]) => existsSync(join(own, file)))?.[1];
  return `Git: ${branch ? `branch ${printable(startOf(branch, 200))}` : commit}${operation ? `, in the middle of a ${operation}` : ""}`;
}

function git({ root, program }: Repository, args: string[], signal: AbortSignal): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_)/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    // No index is written, so no hook runs and the user's own git never finds it locked.
    GIT_OPTIONAL_LOCKS: "0",
    // A partial clone would fetch what it lacks, with the command that its configuration names.
    GIT_ALLOW_PROTOCOL: "",
    GIT_NO_LAZY_FETCH: "1",
  };
  const options = {
    cwd: root,
    env,
    signal,
    timeout: LIMIT_MS,
    killSignal: "SIGKILL",
    maxBuffer: MAX_OUTPUT_BYTES,
  } as const;
  const all = [`--work-tree=${root}`, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", ...args];
  return new Promise((settle, fail) =>
    execFile(program!, all, options, (error, stdout) => (error ? fail(error) : settle(stdout))),
  );
}

let lastFilters: { key: string; flags: string[] } | undefined;

/** git passes a changed file through its filter to compare it. These flags switch every filter off. */
async function withoutFilters(repository: Repository, signal: AbortSignal): Promise<string[]> {
  const { root, own, common } = repository;
  const config = textOf(join(common, "config"));
  const isSelfContained = config !== "" && !/include/i.test(config) && !existsSync(join(own, "config.worktree"));
  const key = JSON.stringify([root, config, process.env.HOME]);
  if (isSelfContained && lastFilters?.key === key) return lastFilters.flags;
  const settings = (await git(repository, ["config", "--list", "--name-only", "-z"], signal)).split("\0");
  const names = new Set(settings.flatMap((name) => /^filter\.(.*)\.[^.]+$/s.exec(name)?.[1] ?? []));
  if ([...names].some((name) => !/^[\w.-]+$/.test(name))) throw new Error("A filter cannot be named in a flag.");
  const flags = [...names].flatMap((name) =>
    ["clean=", "smudge=", "process=", "required=false"].flatMap((setting) => ["-c", `filter.${name}.${setting}`]),
  );
  lastFilters = { key, flags };
  return flags;
}

/** The uncommitted files, or undefined if git does not say. It never rejects. */
export async function uncommittedIn(
  repository: Repository,
  cwd: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!repository.program) return undefined;
  // To look inside a submodule, git would obey that one's configuration.
  const status = [
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--untracked-files=normal",
    "--ignore-submodules=dirty",
  ];
  const output = await withoutFilters(repository, signal)
    .then((flags) => git(repository, [...flags, ...status], signal))
    .catch(() => undefined);
  if (output === undefined) return undefined;
  return describeUncommitted(output.split("\0").filter(Boolean), (name) => relative(cwd, join(repository.root, name)));
}

/** An entry begins with two letters: how the index differs from the last commit, and how the file differs from the index. */
function stateOf(entry: string): [state: string, letter: string] {
  const [staged, unstaged] = [entry[0]!, entry[1]!];
  if (staged === "?") return ["untracked", ""];
  if (/^(U.|.U|AA|DD)/.test(entry)) return ["in conflict", ""];
  if (staged === " ") return ["not staged", unstaged];
  return [unstaged === " " ? "staged" : "partly staged", staged];
}

function describeUncommitted(entries: string[], pathOf: (name: string) => string): string {
  const listed: { state: string; text: string }[] = [];
  let room = LISTED_BYTES;
  for (const entry of entries) {
    const [state, letter] = stateOf(entry);
    const path = (pathOf(entry.slice(3)) || ".") + (entry.endsWith("/") ? "/" : "");
    const text = (letter && `${letter} `) + printable(path);
    if ((room -= byteLength(text) + 2) < 0) break;
    listed.push({ state, text });
  }
  const groups = [...groupBy(listed, ({ state }) => state)].map(
    ([state, files]) => `(${state}) ${files.map(({ text }) => text).join(", ")}`,
  );
  const more = entries.length - listed.length;
  return [...groups, ...(more > 0 ? [`${formatCount(more)} more`] : [])].join("; ") || "nothing";
}
