// The commands that start, list and finish worktrees. Their code is loaded at first use.
import type { InterfaceContext } from "../../../core/index.ts";
import { worktreeAt } from "../../../plugins/lib/worktree-records.ts";
import type { SessionContext } from "../../../tui/workspace.ts";
import type { Invocation } from "../invocation.ts";
import { tell } from "../output.ts";
import { textFlag } from "./command.ts";
import type { LaunchCommand } from "./local.ts";

/** The shell gives only an `InterfaceContext`. */
export type WorktreeContext = InterfaceContext & Partial<Omit<SessionContext, "client">>;

export const FINISH_ACTIONS = ["merge", "keep", "discard"] as const;

export const WORKTREE_FLAG = { worktree: textFlag("Work in a git worktree on this branch, made if need be") };

/** Follows `--worktree`, if it was given. It returns what to tell the user of a new worktree. */
export async function enterWorktree(invocation: Invocation, name: string | undefined): Promise<string | undefined> {
  return name === undefined ? undefined : (await import("../worktrees/open.ts")).enter(invocation, name);
}

export function remindOfWorktree({ home, project }: Invocation): void {
  const { name } = worktreeAt(home.path, project) ?? {};
  if (name) tell(`The work is in ${project}. \`annal finish ${name}\` shows it, and merges, keeps or discards it.`);
}

export const beside: LaunchCommand<WorktreeContext> = {
  name: "beside",
  usage: "TASK",
  description: "Have another agent do a task in a new worktree, in a split of the full screen",
  run: async (task, context, invocation) => (await import("../worktrees/open.ts")).beside(task, context, invocation),
};

export const worktrees: LaunchCommand<WorktreeContext> = {
  name: "worktrees",
  harmless: "bare",
  usage: "[NAME]",
  description: "List the unfinished worktrees, or open one, which is made if need be",
  cli: {
    description: "List this project's unfinished worktrees",
    example: ["annal worktrees --json", "The same, for a script"],
  },
  run: async (name, context, invocation) => (await import("../worktrees/open.ts")).list(name, context, invocation),
};

export const finish: LaunchCommand<WorktreeContext> = {
  name: "finish",
  usage: `[NAME] [${FINISH_ACTIONS.join("|")}]`,
  description: "Show a worktree's diff, and merge it, keep its branch or discard it",
  choices: FINISH_ACTIONS,
  cli: {
    usage: "[name] [action]",
    positionals: {
      name: { type: "string", describe: "The worktree's branch (default: the one that you are in, or the only one)" },
      action: { choices: FINISH_ACTIONS, describe: "Without it, you are shown the diff and asked" },
    },
    example: ["annal finish fix-login merge", "Merge its work into the branch that it came from"],
  },
  run: async (args, context, invocation) => (await import("../worktrees/finish.ts")).finish(args, context, invocation),
};
