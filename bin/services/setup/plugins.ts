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
  for (const [name, plugin] of Object.entries(builtIns)) {
    await registry.load({ name, origin: "built-in" }, () => plugin, config.pluginOptions[name]);
  }
  for (const { name, origin, path, options } of plugins) {
    const importPlugin = (): unknown => {
      if (!path) throw new Error("the configuration lists it, but there is no such file or package");
      if (origin === "project") trust.require(path);
      return importDefault(path, home);
    };
    await registry.load({ name, origin, path }, importPlugin, { ...options, ...config.pluginOptions[name] });
  }
  for (const { name, path, problem } of registry.describePlugins()) {
    if (problem && mayHaveGuard(path)) registry.addGuard(name, askingGuard(name));
  }
}

function mayHaveGuard(path: string | undefined): boolean {
  const source = path && quietly(() => readFileSync(path, "utf8"));
  return source === undefined || /\bguard\b/.test(source);
}

/** What a guard that did not load would have stopped is unknown, so the user decides. */
function askingGuard(name: string): Guard {
  const ask = `The plugin ${name} did not load, so its guard cannot check this.`;
  return { name, check: ({ effect }) => (effect === "read" ? undefined : { ask }) };
}
