// Loads the built-in plugins, the user's and a trusted project's into a registry.
import { readFileSync } from "node:fs";
import { type Guard, type Plugin, quietly, type Registry } from "../../../core/index.ts";
import type { Configuration } from "./configuration.ts";
import { importDefault } from "./import.ts";

export async function loadPlugins(
  registry: Registry,
  builtIns: Record<string, Plugin<never>>,
  { config, plugins, trust }: Configuration,
  home: string,
): Promise<void> {
  async function load({ name, origin, path, options }: Configuration["plugins"][number]): Promise<void> {
    const importPlugin = (): unknown => {
      if (!path) throw new Error("the configuration lists it, but there is no such file or package");
      if (origin === "project") trust.require(path);
      return importDefault(path, home);
    };
    await registry.load({ name, origin, path }, importPlugin, { ...options, ...config.pluginOptions[name] });
  }

  // The user's plugin of a built-in's name loads in its place. If it fails, the built-in does not come back.
  const remaining = new Set(plugins);
  for (const [name, plugin] of Object.entries(builtIns)) {
    const replacement = plugins.find((each) => each.name === name && each.origin === "user");
    if (replacement && remaining.delete(replacement)) await load(replacement);
    else await registry.load({ name, origin: "built-in" }, () => plugin, config.pluginOptions[name]);
  }
  for (const found of remaining) await load(found);
  for (const { name, origin, path, problem } of registry.describePlugins()) {
    const replacesBuiltIn = origin === "user" && Object.hasOwn(builtIns, name);
    if (problem && (replacesBuiltIn || mayHaveGuard(path))) registry.addGuard(name, askingGuard(name));
  }
}

/** A sandbox counts as a guard, and so does a process wrapper, since it may confine commands too. */
function mayHaveGuard(path: string | undefined): boolean {
  const source = path && quietly(() => readFileSync(path, "utf8"));
  return source === undefined || /\b(?:guard|processWrapper|sandbox)\b/.test(source);
}

/** Stands in for a guard that did not load. What it would have stopped is unknown, so the user decides. */
function askingGuard(name: string): Guard {
  const ask = `The plugin ${name} did not load, so its guard cannot check this.`;
  return { name, check: ({ effect }) => (effect === "read" ? undefined : { ask }) };
}
