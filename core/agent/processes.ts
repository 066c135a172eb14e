// Passes a process that a plugin starts through the process wrappers, and then through its command's sandbox.
import type { PluginContext, ProcessEnding } from "../api/plugin-context.ts";
import type { ProcessContext } from "../api/tool.ts";
import { messageOf } from "../util/errors.ts";
import { isObject } from "../util/json.ts";
import { blame } from "./registry.ts";
import type { Launch, Runtime } from "./runtime.ts";
import type { CommandPlan } from "./sandbox.ts";

export function processWrappingOf(
  host: Runtime,
  launch: Launch,
  signal: AbortSignal,
  call?: ProcessContext["call"],
  confine?: CommandPlan["wrap"],
): PluginContext["wrapProcess"] {
  return async (spec, purpose) => {
    const listeners: Parameters<ProcessContext["onExit"]>[0][] = [];
    const about = { purpose, call, onExit: (listener: (typeof listeners)[number]) => void listeners.push(listener) };
    /** The outermost wrapper hears first, so the others find the files as the sandbox has left them. */
    async function exited(ending: ProcessEnding): Promise<string[]> {
      const notes: unknown[] = [];
      for (const listener of listeners.splice(0).reverse())
        notes.push(await (async () => listener(ending))().catch(messageOf));
      return notes.filter((note) => typeof note === "string");
    }

    try {
      for (const { plugin, item } of host.registry.all("processWrapper")) {
        try {
          spec = (await item.wrap(spec, { ...host.contextFor(plugin, launch, signal), ...about })) ?? spec;
          if (
            ![spec.command, spec.cwd, ...spec.args].every((each) => typeof each === "string") ||
            !isObject(spec.env)
          ) {
            throw new Error("it must return {command, args, cwd, env}");
          }
        } catch (error) {
          throw blame(plugin, `process wrapper ${item.name}`, error);
        }
      }
      return { ...(confine ? await confine(spec, about) : spec), exited };
    } catch (error) {
      await exited({ failed: true, output: "" });
      throw error;
    }
  };
}
