// Tells the model when it works in a worktree that Annal made, and sets that worktree up before its first request.
import type { Plugin, PluginContext } from "annal/plugin";
import { type Worktree, worktreeAt, type WorktreeOptions } from "../../lib/worktree-records.ts";

const worktreeOf = ({ home, folders }: PluginContext): Worktree | undefined => worktreeAt(home, folders[0]!);

const worktrees: Plugin<WorktreeOptions> = (annal, options) => {
  annal.on("system", (context) => {
    const worktree = worktreeOf(context);
    if (!worktree) return undefined;
    const after = worktree.isChild
      ? "Your changes are applied to the parent's files when you answer"
      : "The user reviews and merges your changes with /finish";
    return `You work in a git worktree of your own. ${after}, so you need not commit. Stay on this branch, and change \
nothing in the project's other checkouts.`;
  });
  if (options.setup === undefined) return;
  /** A set-up that has failed is tried once more at each launch. */
  const tried = new Set<string>();
  annal.on("step", async (context) => {
    const worktree = worktreeOf(context);
    if (!worktree || worktree.isSetUp || ["chat", "plan"].includes(context.mode)) return undefined;
    const key = `${context.session} ${worktree.path}`;
    if (tried.has(key)) return undefined;
    const advice = await (await import("./set-up.ts")).setUp(worktree, options, context);
    tried.add(key);
    return advice;
  });
};

export default worktrees;
