// Runs the configuration's set-up command in a new worktree. It may run the project's scripts, so it is sandboxed.
import {
  type Advice,
  clipMiddle,
  maskSpans,
  messageOf,
  oneLine,
  type PluginContext,
  type ToolResult,
} from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import { checked, Command } from "../../lib/shell-run.ts";
import { type Worktree, type WorktreeOptions, WorktreeRecords } from "../../lib/worktree-records.ts";

const SECONDS = 600;
const TOLD_CHARACTERS = 4000;

export async function setUp(
  { path }: Worktree,
  { setup, outside, seconds = SECONDS }: WorktreeOptions,
  context: PluginContext,
): Promise<Advice | undefined> {
  const title = `the worktree's set-up \`${ellipsized(oneLine(setup!), 80)}\``;
  const { failed, text } = await context
    .runCommand({ line: setup!, title, needs: outside ? { outside } : undefined }, async (confined) => {
      const command = await Command.start(checked(setup!), { ...confined, cwd: path }, "command");
      const { running, ...result } = await command.showing(command.result(seconds, context.signal), confined);
      if (running) await command.stop("A set-up leaves nothing running.");
      return { ...result, text: maskSpans(result.text, confined.secrets.find(result.text)) };
    })
    .catch((error: unknown): ToolResult => ({ failed: true, text: messageOf(error) }));
  context.signal.throwIfAborted();
  if (failed) {
    context.notify(`This worktree is not set up, since ${title} failed: ${ellipsized(oneLine(text.slice(-300)), 400)}`);
    return { tell: `This new worktree is not set up, since ${title} failed:\n${clipMiddle(text, TOLD_CHARACTERS)}` };
  }
  const records = new WorktreeRecords(context.home, path);
  const worktree = records.at(path);
  if (worktree) await records.save(worktree, { isSetUp: true });
  return undefined;
}
