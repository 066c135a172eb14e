// Protects the scripts that hooks name, as the configuration that names them is protected.
import { relative } from "node:path";
import { type CheckedCall, type Guard, isInside, type PluginContext, resolvePath, statOf } from "annal/plugin";
import { foldPath, resolveLinks } from "../../lib/links.ts";
import { scriptsIn } from "../../lib/scripts.ts";
import { type Hooks, lineOf, rootOf } from "./hook.ts";

export async function guardScripts(
  hooks: Hooks,
  call: CheckedCall,
  context: PluginContext,
): Promise<Awaited<ReturnType<Guard["check"]>>> {
  if (context.mode === "auto" || !(call.changes || call.command)) return undefined;
  const real = (from: string, path: string): Promise<string> =>
    resolveLinks(resolvePath(from, path)).catch(() => resolvePath(from, path));
  const named = Object.values(hooks).flat().map(lineOf).flatMap(scriptsIn);
  const paths = await Promise.all(named.map((word) => real(rootOf(context), word)));
  const scripts = paths.filter((path) => !statOf(path)?.isDirectory());
  if (call.command) return { readOnly: scripts.filter((path) => statOf(path) && isInside(rootOf(context), path)) };
  const changed = await Promise.all(call.changes!.map((path) => real(context.cwd, path)));
  const script = scripts.find((path) => changed.some((each) => isInside(foldPath(each), foldPath(path))));
  return script ? { ask: `It changes a hook's script (${relative(context.cwd, script)}).` } : undefined;
}
