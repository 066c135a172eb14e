// Finds what a commit, a branch or a range of commits changed.
import { AnnalError } from "annal/plugin";
import { type Git, namesIn } from "../../lib/safe-git.ts";

const DEFAULT_BRANCHES = ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "refs/heads/trunk"];

export interface Commits {
  /** What the user knows them by. */
  name: string;
  /** A commit, or the empty tree before the first one. */
  base: string;
  tip: string;
  /** The end of the second in which the tip was committed. */
  date: string;
}

async function commitOf(git: Git, name: string): Promise<string> {
  const commit = name.startsWith("-") ? undefined : await git.commitOf(name);
  if (commit) return commit;
  throw new AnnalError("not-found", `This repository has no commit or branch "${name}".`);
}

/** Where a branch left the default branch. Undefined if it is that branch, or has nothing of its own. */
async function forkPointOf(git: Git, tip: string): Promise<string | undefined> {
  const defaults = (await Promise.all(DEFAULT_BRANCHES.map((name) => git.commitOf(name)))).filter(
    (each) => each !== undefined,
  );
  const others = defaults.filter((commit) => commit !== tip);
  const base = others.length > 0 ? await git.find("merge-base", tip, ...others) : undefined;
  return base === tip ? undefined : base;
}

/** A branch stands for all that it adds to the default branch. With no name, it is the current one. */
export async function commitsNamed(git: Git, given: string | undefined): Promise<Commits> {
  const asked = given ?? (await git.branch()) ?? "HEAD";
  const [, from, to = asked] = /^(.*?)\.{2,3}(.*)$/.exec(asked) ?? [];
  const tip = await commitOf(git, to || "HEAD");
  const date = new Date(
    Number(await git.text("show", "--no-patch", "--no-show-signature", "--format=%ct", tip)) * 1000 + 999,
  ).toISOString();
  if (from !== undefined) {
    const start = await commitOf(git, from || "HEAD");
    return { name: asked, base: (await git.find("merge-base", start, tip)) ?? start, tip, date };
  }
  const isBranch =
    asked !== "HEAD" &&
    /^refs\/(heads|remotes)\//.test((await git.find("rev-parse", "--symbolic-full-name", asked)) ?? "");
  const forkPoint = isBranch ? await forkPointOf(git, tip) : undefined;
  if (forkPoint) return { name: asked, base: forkPoint, tip, date };
  const base = (await git.commitOf(`${tip}^`)) ?? (await git.text("hash-object", "-t", "tree", "/dev/null"));
  return { name: tip.slice(0, 8), base, tip, date };
}

export interface ChangedFile {
  name: string;
  isGone: boolean;
  /** The numbers of the added lines, and the text of the removed ones. */
  added: number[];
  removed: string[];
}

/** Leaves out what has no changed line, such as a binary file or a plain rename. */
export async function changedFiles(git: Git, { base, tip }: Commits): Promise<ChangedFile[]> {
  const diff = ["diff-tree", "-r", "--find-renames", "--ignore-submodules", "--no-ext-diff", "--no-textconv"];
  const fields = namesIn(await git.bytes([...diff, "--name-status", "-z", base, tip]));
  const patches = (await git.bytes([...diff, "--patch", "--unified=0", base, tip]))
    .toString()
    .split(/(?:^|\n)diff --git [^\n]*/)
    .slice(1);
  const files: ChangedFile[] = [];
  while (fields.length > 0) {
    const status = fields.shift()!;
    const name = fields.splice(0, status.startsWith("R") ? 2 : 1).at(-1)!;
    // A file that became a link, or the reverse, has two patches.
    const rows = patches
      .splice(0, status === "T" ? 2 : 1)
      .join("")
      .split("\n");
    const hunks = rows.slice(
      Math.max(
        0,
        rows.findIndex((row) => row.startsWith("@@ ")),
      ),
    );
    const added = hunks.flatMap((row) => {
      const [, start, count = 1] = /^@@ -\S+ \+(\d+)(?:,(\d+))? @@/.exec(row) ?? [];
      return start === undefined ? [] : Array.from({ length: Number(count) }, (_, at) => Number(start) + at);
    });
    const removed = hunks[0]!.startsWith("@@ ")
      ? hunks.flatMap((row) => (row.startsWith("-") ? row.slice(1) : []))
      : [];
    if (added.length + removed.length > 0) files.push({ name, isGone: status === "D", added, removed });
  }
  return files;
}
