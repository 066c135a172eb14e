// Protects the scripts that hooks name, as the configuration that names them is protected.
import { relative } from "node:path";
import { type CheckedCall, type Guard, isInside, type PluginContext, resolvePath, statOf } from "annal/plugin";
import { foldPath, resolveLinks } from "../../lib/links.ts";
import { type Hooks, lineOf, rootOf } from "./hook.ts";

const WORD = /"([^"]*)"|'([^']*)'|([;&|(\n])|([^\s;&|()"']+)/g;
/** The words that may stand before the script: what runs it, its flags, and variables. */
const LEADS =
  /^(.*\/)?(env|exec|source|\.|(ba|z|da)?sh|node|npx|tsx|deno|bun|uv|run|python[\d.]*|ruby|perl|php)$|^-|^\w+=/;

/** The first other word of each command. A program on the PATH gives a name that is no file of the project. */
function scriptsIn(line: string): string[] {
  const scripts: string[] = [];
  let isFirst = true;
  for (const [, double, single, separator, bare] of line.matchAll(WORD)) {
    const word = double ?? single ?? bare ?? "";
    if (separator) isFirst = true;
    else if (isFirst && !LEADS.test(word)) {
      if (/[./]/.test(word)) scripts.push(word);
      isFirst = false;
    }
  }
  return scripts;
}

export async function guardScripts(
  hooks: Hooks,
  call: CheckedCall,
  context: PluginContext,
): Promise<Awaited<ReturnType<Guard["check"]>>> {
  if (context.mode === "auto" || !(call.changes || call.command)) return undefined;
  const real = (from: string, path: string): Promise<string> =>
    resolveLinks(resolvePath(from, path)).catch(() => resolvePath(from, path));
  const named = Object.values(hooks).flat().map(lineOf).flatMap(scriptsIn);
  // An installed program changes with each install, and is no more the user's than the rest of its package.
  const paths = await Promise.all(
    named.filter((word) => !/(^|\/)(node_modules|\.?venv)\//.test(word)).map((word) => real(rootOf(context), word)),
  );
  const scripts = paths.filter((path) => !statOf(path)?.isDirectory());
  if (call.command) return { readOnly: scripts.filter((path) => statOf(path) && isInside(rootOf(context), path)) };
  const changed = await Promise.all(call.changes!.map((path) => real(context.cwd, path)));
  const script = scripts.find((path) => changed.some((each) => isInside(foldPath(each), foldPath(path))));
  return script ? { ask: `It changes a hook's script (${relative(context.cwd, script)}).` } : undefined;
}
