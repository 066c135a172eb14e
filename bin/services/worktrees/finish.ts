// Ends a worktree's work as the user has chosen. All merging happens in the worktree, and the target only fast-forwards.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AnnalError, oneLine, quietly, startOf } from "../../../core/index.ts";
import { shortList } from "../../../plugins/lib/format.ts";
import type { Git } from "../../../plugins/lib/safe-git.ts";
import type { Outcome, Worktree } from "../../../plugins/lib/worktree-records.ts";
import {
  changedBetween,
  commitTree,
  diffBetween,
  filteredAmong,
  readWork,
  treeOf,
  type Work,
} from "../../../plugins/lib/worktree-work.ts";
import { stampOf, type Worktrees } from "../../../plugins/lib/worktrees.ts";

const MARKER = /^<{7,} .*\n[^]*^>{7,} /m;
const NAMED_FILES = 8;

export interface Review extends Work {
  /** The branch to merge into, unless it is gone. */
  into?: string;
  /** Where the work began, or last took in the target. */
  base: string;
  files: string[];
  /** The files that still have conflict markers. */
  unresolved: string[];
}

export class Finishing {
  private constructor(
    private readonly trees: Worktrees,
    readonly worktree: Worktree,
    private readonly git: Git,
  ) {}

  static async of(trees: Worktrees, worktree: Worktree): Promise<Finishing> {
    await trees.exclusively(() => trees.complete(worktree));
    return new Finishing(trees, worktree, await trees.gitAt(worktree.path));
  }

  async review(): Promise<Review> {
    const { git, worktree } = this;
    const work = await readWork(git, worktree.copied);
    const wanted = worktree.into ?? (await this.trees.git.branch());
    const target = wanted === worktree.name ? undefined : wanted && (await git.tipOf(wanted));
    const heads = ["HEAD", ...((await git.commitOf("MERGE_HEAD")) ? ["MERGE_HEAD"] : [])];
    const base = (await git.find("merge-base", target ?? worktree.start ?? "HEAD", ...heads)) ?? "HEAD";
    const conflicts = new Set([...(worktree.conflicts ?? []), ...(await this.unmerged())]);
    const hasMarkers = (name: string): boolean =>
      MARKER.test(quietly(() => readFileSync(join(git.root, name), "latin1")) ?? "");
    return {
      ...work,
      into: target && wanted,
      base,
      files: await changedBetween(git, base, work.tree),
      unresolved: [...conflicts].filter(hasMarkers),
    };
  }

  async diff({ base, tree }: Review): Promise<string> {
    return (await diffBetween(this.git, base, tree, "--find-renames")).toString();
  }

  /**
   * Carries out the choice as far as git's history goes, and records it. It returns the files with conflicts, if a merge
   * has stopped at any. The user must have agreed to lose the review's `leftOut`.
   */
  decide(outcome: Outcome, seen: Review, message: string): Promise<string[]> {
    const { git, trees, worktree } = this;
    return trees.exclusively(async () => {
      if (!trees.records.at(worktree.path)) throw new AnnalError("not-found", `${worktree.name} is finished already.`);
      if ((await readWork(git, worktree.copied)).tree !== seen.tree) {
        throw new AnnalError("usage", `${worktree.name} has changed since its diff was shown; finish it again.`);
      }
      const branch = await git.branch();
      const record = (commit: string, tree = seen.tree): Promise<void> =>
        trees.records.save(worktree, {
          into: seen.into,
          ending: { outcome, tree, commit, branch, files: seen.files, dropped: seen.leftOut },
        });
      if (outcome === "discarded") return record(await commitTree(git, seen.tree, ["HEAD"], message)).then(() => []);
      if (seen.unresolved.length > 0) return seen.unresolved;
      if (!branch) {
        const way = "end any rebase there, or switch to a branch, and finish again";
        throw new AnnalError("usage", `${worktree.path} is on no branch; ${way}.`);
      }
      await this.requireUnfiltered(await changedBetween(git, "HEAD", seen.tree), "commit");
      let commit = await this.commit(seen.tree, message, seen.into);
      if (outcome === "kept") return record(commit).then(() => []);

      const into = seen.into!;
      const target = (await git.tipOf(into))!;
      await this.requireUnfiltered(seen.files, "merge");
      if (await git.isAncestor(commit, target)) return record(commit).then(() => []);
      if (!(await git.isAncestor(target, commit))) {
        const conflicts = await this.takeIn(into);
        if (conflicts.length > 0) return conflicts;
        commit = await this.commit(await git.text("write-tree"), message, into);
      }
      await record(commit, await treeOf(git, commit));
      await this.advance(into, target, commit).catch(async (error: unknown) => {
        await trees.records.save(worktree, { ending: undefined });
        throw error;
      });
      return [];
    });
  }

  private async unmerged(): Promise<string[]> {
    const entries = await this.git.names("ls-files", "--unmerged");
    return [...new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
  }

  private async requireUnfiltered(names: string[], verb: string): Promise<void> {
    const filtered = await filteredAmong(this.git, names);
    if (filtered.length === 0) return;
    const cause = `Git passes ${shortList(filtered, NAMED_FILES)} through a filter, which Annal does not run`;
    throw new AnnalError("usage", `${cause}; ${verb} the work in ${this.worktree.path} with git, and finish again.`);
  }

  /** Puts `tree` on the branch, as the end of a merge if one is under way. No file changes. */
  private async commit(tree: string, message: string, into: string | undefined): Promise<string> {
    const { git, worktree } = this;
    const head = (await git.commitOf("HEAD"))!;
    const merging = await git.commitOf("MERGE_HEAD");
    const isMerge = merging !== undefined && !(await git.isAncestor(merging, head));
    let commit = head;
    if (isMerge || tree !== (await treeOf(git, head))) {
      // The target comes first, so that its history reads as if the merge had been made there.
      const isFromTarget = isMerge && into !== undefined && (await git.isAncestor(merging, `refs/heads/${into}`));
      const parents = isFromTarget ? [merging, head] : isMerge ? [head, merging] : [head];
      const text = isFromTarget ? `Merge branch '${worktree.name}'` : message;
      commit = await commitTree(git, tree, parents, text, { isLasting: true });
      await git.text("update-ref", "-m", `commit: ${text}`, "HEAD", commit, head);
    }
    await git.text("reset", "--quiet");
    await git.run(["update-index", "-q", "--ignore-submodules", "--refresh"]);
    await this.trees.records.save(worktree, { conflicts: undefined });
    return commit;
  }

  /** Merges the target into the worktree, up to the commit. */
  private async takeIn(into: string): Promise<string[]> {
    const { git, worktree } = this;
    // A file that Annal copied in would be in the way, if the target has it now.
    const added = await git.names("diff-tree", "-r", "--name-only", "--diff-filter=A", "HEAD", `refs/heads/${into}`);
    for (const name of added) {
      if (worktree.copied[name] === stampOf(join(git.root, name))) rmSync(join(git.root, name));
    }
    const flags = ["--no-commit", "--no-ff", "--no-autostash", "--no-overwrite-ignore"];
    const { ok, error } = await git.run(["merge", ...flags, `refs/heads/${into}`]);
    const conflicts = await this.unmerged();
    if (!ok && conflicts.length === 0) throw new AnnalError("storage", `Nothing was merged: ${oneLine(error)}`);
    await this.trees.records.save(worktree, { conflicts });
    return conflicts;
  }

  /** Git checks every file before it changes one, so the target's checkout takes the whole commit or none of it. */
  private async advance(into: string, target: string, commit: string): Promise<void> {
    const { git, trees } = this;
    const checkout = (await git.checkouts()).find(({ branch }) => branch === into);
    if (!checkout) return git.text("branch", "--force", "--no-track", into, commit).then(() => {});
    const there = await trees.gitAt(checkout.path);
    const refuse = (cause: string): AnnalError =>
      new AnnalError("usage", `Nothing was merged, and the work stays on its branch. ${cause}`);
    // Git would bring back a file that the user has deleted.
    const uncommitted = new Set([
      ...(await there.names("ls-files", "--modified", "--others", "--exclude-standard")),
      ...(await there.names("diff-index", "--cached", "--name-only", "HEAD")),
    ]);
    const inTheWay = (await changedBetween(git, target, commit)).filter((name) => uncommitted.has(name));
    if (inTheWay.length > 0) {
      const files = `${shortList(inTheWay, NAMED_FILES)} in ${checkout.path}`;
      throw refuse(`Commit or stash your changes to ${files}, and finish again.`);
    }
    const { ok, error } = await there.run(["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit]);
    if (!ok) throw refuse(`In ${checkout.path}, git says: ${startOf(oneLine(error), 1000)}`);
  }
}

/** False if a crash came between the record of a merge and the merge. */
export async function hasTakenEffect(trees: Worktrees, { ending, into }: Worktree): Promise<boolean> {
  return ending!.outcome !== "merged" || trees.git.isAncestor(ending!.commit, `refs/heads/${into}`);
}

/** Whether the folder holds anything that the user's recorded choice was not about. */
export async function hasNewWork(trees: Worktrees, { ending, path, copied }: Worktree): Promise<boolean> {
  if (!existsSync(path)) return false;
  const git = await trees.gitAt(path);
  const { tree, leftOut } = await readWork(git, copied);
  const hasNewFiles = tree !== ending!.tree || leftOut.some((name) => !ending!.dropped.includes(name));
  return hasNewFiles || !(await git.isAncestor("HEAD", ending!.commit));
}
