// Runs a plugin's own command, such as a hook, as confined and as undoable as a command of the model's.
import type { CheckedCall } from "../api/tool.ts";
import type { PluginCommand, ToolContext, ToolResult } from "../api/plugin-context.ts";
import type { SandboxLimits } from "../api/sandbox.ts";
import { RESULT_CHARACTERS } from "../session/results.ts";
import { AnnalError } from "../util/errors.ts";
import { Consents } from "./consents.ts";
import { processWrappingOf } from "./processes.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { CommandPlanner, NO_SANDBOX, pluginFilesOf } from "./sandbox.ts";
import { throughWrappers, toolContextOf } from "./tool-context.ts";

async function limitsOf(host: Runtime, launch: Launch, signal: AbortSignal, call: CheckedCall): Promise<SandboxLimits> {
  const limits: SandboxLimits = {};
  const preview = async (): Promise<{ text: string; format: "command" }> => ({
    text: call.command!.line,
    format: "command",
  });
  for (const { plugin, item: guard } of host.registry.all("guard")) {
    const context = {
      ...host.contextFor(plugin, launch, signal),
      pluginFiles: pluginFilesOf(host),
      preview,
      allowedScopes: [],
    };
    const { readOnly = [], askToWrite } = ((await guard.check(structuredClone(call), context)) ?? {}) as SandboxLimits;
    limits.readOnly = [...(limits.readOnly ?? []), ...readOnly];
    limits.askToWrite ??= askToWrite;
  }
  return limits;
}

export async function runPluginCommand(
  host: Runtime,
  launch: Launch,
  signal: AbortSignal,
  {
    plugin,
    command,
    run,
  }: { plugin: string; command: PluginCommand; run: (context: ToolContext) => Promise<ToolResult> },
): Promise<ToolResult> {
  const { session, live } = host;
  const { title, changes, ...request } = command;
  const { line, readOnly } = request;
  const id = session.state.messages - 1;
  const effect = readOnly ? "read" : "execute";
  const call: CheckedCall = {
    name: plugin,
    input: { command: line },
    effect,
    changes,
    command: request,
    byPlugin: true,
  };
  const limits = readOnly ? {} : await limitsOf(host, launch, signal, call);
  const plan = await new CommandPlanner(host, launch, signal).plan(call, limits);

  const why =
    plan?.problem === undefined
      ? plan?.ask
      : `It would run with all your access, since the sandbox cannot start: ${plan.problem}`;
  const consents = new Consents(host, launch, signal);
  if (why !== undefined && !consents.rulesOf(plugin).includes(line)) {
    const consent = { ask: `Allow ${title}, until Annal exits? ${why}`, rule: line };
    if (!(await consents.request(plugin, plugin, consent, { text: line, format: "command" }))) {
      throw new AnnalError("plugin", `It needs the user's approval, and did not get it. ${why}`);
    }
  }

  signal.throwIfAborted();
  const sandbox = plan?.confinement ?? NO_SANDBOX;
  const context: ToolContext = {
    ...toolContextOf(host, launch, signal, { plugin, call, id, resultBytes: RESULT_CHARACTERS }),
    sandbox,
    wrapProcess: processWrappingOf(host, launch, signal, { ...call, id, sandbox }, plan?.wrap),
  };
  if (session.state.turn) live.setActivity({ doing: "tool", name: title, call: id });
  try {
    return await throughWrappers(host, launch, { ...call, id }, context, () => run(context));
  } finally {
    // A command may have made an env file, and printed it.
    if (!readOnly) session.masker().refresh();
  }
}
