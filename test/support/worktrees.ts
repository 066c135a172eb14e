// A repository with a loopback model, for the tests of worktrees.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Received, Step } from "./anthropic-server.ts";
import { commitAll, git } from "./sandbox.ts";
import { served } from "./served.ts";

export const read = (...path: string[]) => readFileSync(join(...path), "utf8");

export async function repository(files: Record<string, string>, env: Record<string, string> = {}) {
  const { server, annal } = await served(files, env);
  commitAll(annal.cwd);
  return {
    server,
    annal,
    git: (...args: string[]) =>
      git(annal.cwd, ...args)
        .toString()
        .trim(),
    pathOf: async (name: string): Promise<string> =>
      (await annal.json("worktrees")).find((each: any) => each.name === name).path,
    /** Plays each task's steps in order, for agents that work at once. A request belongs to the task that it names last. */
    play(tasks: Record<string, Step[]>) {
      server.otherwise = (request: Received) => {
        const at = (task: string) => request.text.lastIndexOf(task);
        const [task] = Object.keys(tasks).sort((a, b) => at(b) - at(a));
        const step = tasks[task!]!.shift()!;
        return typeof step === "function" ? step(request) : step;
      };
    },
  };
}
