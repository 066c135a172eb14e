// Gives child agents worktrees that start from the parent's files, and brings their work back as uncommitted changes.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { projectRootOf, type ToolContext, type ToolResult } from "annal/plugin";
import { shortList } from "./format.ts";
import type { Worktree } from "./worktree-records.ts";
import { changedBetween, commitTree, diffBetween, filteredAmong, readWork, treeOf } from "./worktree-work.ts";
import { Worktrees } from "./worktrees.ts";

const NAMED_FILES = 20;

export class ChildWorktrees {
  private constructor(
    private readonly trees: Worktrees,
    private readonly start: string,
    private readonly context: ToolContext,
  ) {}

  static async of(context: ToolContext): Promise<ChildWorktrees> {
    const trees = await Worktrees.of(context.home, projectRootOf(context.cwd), context.folders);
    const { git, records } = trees;
    const head = await git.commitOf("HEAD");
    if (!head) throw new Error("Worktrees need a commit, and there is none yet; delegate without them.");
    // The sandbox does not hide what git holds, so no uncommitted secret may get there.
    const { tree } = await readWork(git, records.at(git.root)?.copied, true);
    const isClean = tree === (await treeOf(git, head));
    const start = isClean ? head : await commitTree(git, tree, [head], "Uncommitted work that a child started from");
    return new ChildWorktrees(trees, start, context);
  }

  /** Returns the worktree, and the child's working directory in it. */
  async make(task: string): Promise<{ worktree: Worktree; cwd: string }> {
    const worktree = await this.trees.openFor(`child ${task}`, { childOf: this.start });
    const cwd = join(worktree.path, relative(this.trees.git.root, this.context.cwd));
    return { worktree, cwd: existsSync(cwd) ? cwd : worktree.path };
  }

  /** Applies all of a child's changes or none. The worktree is removed only if nothing would be lost with it. */
  async bringBack(worktree: Worktree, hasAnswered: boolean): Promise<Pick<ToolResult, "text" | "diff">> {
    const { trees, start } = this;
    const git = await trees.gitAt(worktree.path);
    const { tree, leftOut } = await readWork(git, worktree.copied);
    const files = await changedBetween(git, start, tree);
    const commit = await commitTree(git, tree, ["HEAD"], `Work in ${worktree.name}`);
    const stays = `The worktree ${worktree.name} stays, until the user ends it with /finish.`;

    const refusal = !hasAnswered
      ? "it did not finish"
      : (await filteredAmong(git, files)).length > 0 && "git passes some of the files through a filter";
    const applied = files.length === 0 ? undefined : refusal ? { failed: true, text: refusal } : await this.apply(tree);
    if (applied?.failed) {
      const see = `\`git diff ${start.slice(0, 12)} ${commit.slice(0, 12)}\` shows them, for you to make by hand.`;
      return { text: `None of its changes is in your files: ${applied.text.trim()}\n${see} ${stays}` };
    }
    const text = applied
      ? `Its changes are now in your files: ${shortList(files, NAMED_FILES)}.`
      : "It changed no file.";
    if (leftOut.length > 0) {
      const left = `${shortList(leftOut, NAMED_FILES)} stayed in ${worktree.path}, outside git.`;
      return { text: `${text} ${left} ${stays}`, diff: applied?.diff };
    }
    await trees.exclusively(async () => {
      await trees.removeFolder(worktree);
      await trees.removeBranch(worktree, commit);
      await trees.records.remove(worktree);
    });
    return { text, diff: applied?.diff };
  }

  /** As one of the parent's own commands, it cannot change protected files, and /undo takes it back. */
  private async apply(tree: string): Promise<ToolResult> {
    const { trees, start, context } = this;
    const input = await diffBetween(trees.git, start, tree, "--binary");
    const args = ["apply", "--whitespace=nowarn"];
    return context.runCommand(
      { line: `git ${args.join(" ")}`, title: "a child's changes" },
      async ({ wrapProcess }) => {
        let wrapped: Awaited<ReturnType<typeof wrapProcess>> | undefined;
        const wrap = async (process: Parameters<typeof wrapProcess>[0]): Promise<typeof process> =>
          (wrapped = await wrapProcess(process, "command"));
        const { ok, error } = await trees.git.run(args, { input, wrap });
        const notes = await wrapped!.exited({ failed: !ok, output: error });
        return { failed: !ok || notes.length > 0, text: [error, ...notes].join(" ") };
      },
    );
  }
}
