// Asks the `beforeCall` hooks about a call. Only exit status 0 lets it go on, to its usual approval.
import { type CheckedCall, clipMiddle, isInside, type PluginContext, resolvePath } from "annal/plugin";
import { type Hook, isUsersOwn, nameOf, rootOf, runHook } from "./hook.ts";

const SECONDS = 30;
const BLOCKS = 2;
const REASON_BYTES = 2000;

/** `shell` stands for every tool that runs a command, and `edit` for every one that changes files. */
function isFor({ tools = ["*"] }: Hook, { name, effect, command }: CheckedCall): boolean {
  const names = [name, ...(command ? ["shell"] : []), ...(effect === "edit" ? ["edit"] : [])];
  return tools.some((tool) => (tool.endsWith("*") ? name.startsWith(tool.slice(0, -1)) : names.includes(tool)));
}

export async function checkCall(
  hooks: Hook[],
  call: CheckedCall,
  context: PluginContext,
): Promise<{ block: string } | undefined> {
  if (call.byPlugin || isUsersOwn(context)) return undefined;
  const { cwd, mode } = context;
  const changes = (call.changes ?? []).map((path) => resolvePath(cwd, path));
  const input = `${JSON.stringify({ tool: call.name, input: call.input, command: call.command?.line, changes, cwd, mode })}\n`;
  const files = changes.filter((path) => isInside(rootOf(context), path));
  for (const hook of hooks.filter((each) => isFor(each, call))) {
    const { status, output } = await runHook(hook, context, { seconds: SECONDS, files, input, readOnly: true });
    if (status === 0) continue;
    const said = clipMiddle(output, REASON_BYTES);
    if (status === BLOCKS)
      return {
        block: `the user's hook ${nameOf(hook)} blocked it. ${said.replace(/\s*\[Exit status 2\.\]$/, "")}`.trim(),
      };
    return {
      block: `the hook ${nameOf(hook)} failed, and blocks its calls until the user mends it in hooks.beforeCall: ${said}`,
    };
  }
  return undefined;
}
