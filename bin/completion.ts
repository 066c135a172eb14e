// What a shell is offered. yargs writes the script that asks, but knows neither plugins nor what a flag's value is.
import { basename } from "node:path";
import type { Options } from "yargs";
import { MODES, REASONING_LEVELS } from "../core/index.ts";
import { builtInRegistry } from "./commands/bridge.ts";
import { COMMANDS, COMMON_FLAGS } from "./commands/index.ts";

type Grammar = { flags: Record<string, Options>; firstWords: readonly unknown[] };

const firstWordOf = (text: string): string => text.split(" ")[0]!;

/** `words` are those on the line, of which the last is being typed. With no candidates, the shell offers files. */
export async function candidatesFor(words: string[]): Promise<string[]> {
  const registry = await builtInRegistry();
  const namesOf = (kind: "provider" | "exporter"): string[] => registry.items(kind).map(({ name }) => name);
  const models = registry
    .items("provider")
    .flatMap(({ name, models: known = {} }) => [name, ...Object.keys(known).map((id) => `${name}/${id}`)]);
  /** For flags and arguments that take more than yargs could be told. */
  const values: Record<string, readonly string[]> = {
    mode: MODES,
    reasoning: REASONING_LEVELS,
    "compactor-reasoning": REASONING_LEVELS,
    model: models,
    compactor: ["extractive", ...models],
    provider: namesOf("provider"),
    discover: namesOf("provider"),
    format: namesOf("exporter"),
  };

  const grammars = new Map<string, Grammar>();
  for (const { usage, flags = {}, positionals = {}, actions } of COMMANDS) {
    const [name = "", first] = Object.entries(positionals)[0] ?? [];
    grammars.set(firstWordOf(usage), { flags, firstWords: actions ?? first?.choices ?? values[name] ?? [] });
  }
  for (const { name, usage = {}, flags = {} } of registry.items("bridge")) {
    const own = Object.keys(flags).map((typed) => [firstWordOf(typed).slice(2), { requiresArg: typed.includes(" ") }]);
    grammars.set(name, {
      flags: Object.fromEntries(own) as Grammar["flags"],
      firstWords: Object.keys(usage).map(firstWordOf),
    });
  }

  // fish leaves the program's name out.
  const before = words.slice(basename(words[0] ?? "").startsWith("annal") ? 1 : 0, -1);
  const command = before.find((word) => grammars.has(word));
  const { flags: own, firstWords } = grammars.get(command ?? "$0")!;
  const flags: Grammar["flags"] = { ...own, ...COMMON_FLAGS, help: {} };
  const lastFlag = /^--(.+)/.exec(before.at(-1) ?? "")?.[1] ?? "";
  if (flags[lastFlag]?.requiresArg) return (flags[lastFlag].choices ?? values[lastFlag] ?? []).map(String);
  if (words.at(-1)?.startsWith("-")) return Object.keys(flags).map((name) => `--${name}`);
  if (command === undefined) return [...grammars.keys(), "completion"].filter((name) => name !== "$0");
  return before.at(-1) === command ? firstWords.map(String) : [];
}
