// Asks the user before a tool reads outside the agent's folders.
import { dirname, relative } from "node:path";
import { type Guard, type PluginContext, statOf, type Tool } from "annal/plugin";
import { withSearchPath } from "./glob.ts";
import { printName } from "./resolve-path.ts";

type Input = { path?: string; glob?: string };

/**
 * For each turn, the paths elsewhere that a call led to when it was checked. It may read only those, so a link that is
 * changed after the check leads nowhere new.
 */
const checked = new WeakMap<AbortSignal, Map<string, string[]>>();

const keyOf = (name: string, { path, glob }: Input): string => JSON.stringify([name, path, glob]);

const checkedPaths = (name: string, input: Input, { signal }: PluginContext): string[] =>
  checked.get(signal)?.get(keyOf(name, input)) ?? [];

const folderOf = (path: string): string => (statOf(path)?.isDirectory() ? path : dirname(path));

/** A yes to a file in the home folder is none to ~/.ssh. */
const covers = (folder: string, path: string): boolean => !/(^|\/)\./.test(relative(folder, path));

async function pathsElsewhere(input: Input, context: PluginContext): Promise<string[]> {
  const paths: string[] = [];
  const mayRead = (path: string): boolean => paths.push(path) > 0;
  // The tool meets the same error, and explains it.
  await withSearchPath(input, { ...context, mayRead }, async () => {}).catch(() => {});
  return [...new Set(paths)];
}

/** Returns the tools, able to read what the user approves, and the guard that asks. */
export function readingElsewhere(readers: Tool<never>[]): { tools: Tool<never>[]; guard: Guard } {
  const tools = readers.map((tool): Tool<never> => ({
    ...tool,
    preview(input, context) {
      const path = checkedPaths(tool.name, input, context).at(-1);
      const scope =
        path && `\n"Yes for this turn" allows reading in ${printName(folderOf(path))}, except hidden files.`;
      return JSON.stringify(input) + (scope ?? "");
    },
    run(input, context) {
      const paths = checkedPaths(tool.name, input, context);
      return tool.run(input, Object.assign(context, { mayRead: (path: string) => paths.includes(path) }));
    },
  }));
  const guard: Guard = {
    name: "reading-elsewhere",
    async check({ name, input }, context) {
      if (!readers.some((tool) => tool.name === name)) return undefined;
      const paths = await pathsElsewhere(input, context);
      checked.set(
        context.signal,
        (checked.get(context.signal) ?? new Map<string, string[]>()).set(keyOf(name, input), paths),
      );
      const unasked = paths.filter((path) => !context.allowedScopes.some((folder) => covers(folder, path)));
      if (unasked.length === 0) return undefined;
      const remedy = context.attended ? "" : " The user can allow a folder with --add-dir.";
      const ask = `It reads ${unasked.map(printName).join(" and ")}, outside the working directory and its project.${remedy}`;
      return { ask, scope: folderOf(unasked.at(-1)!) };
    },
  };
  return { tools, guard };
}
