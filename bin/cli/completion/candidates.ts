// Lists a shell's completions for the word that is being typed.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Options } from "yargs";
import { expandPath, Home, MODES, oneLine, REASONING_LEVELS, type Registry, shortId } from "../../../core/index.ts";
import { sanitize } from "../../../tui/text/sanitize.ts";
import { schema } from "../../services/config/schema.ts";
import { builtInRegistry } from "../commands/bridge.ts";
import { COMMANDS, COMMON_FLAGS } from "../commands/index.ts";
import { SHELLS } from "./scripts.ts";

/** Either words, each with an optional tab and description, or a request that the shell complete paths itself. */
type Candidates = readonly string[] | ":files" | ":folders";

interface Grammar {
  flags: Record<string, Options>;
  positionals: string[];
  firstWords?: readonly unknown[];
}

interface Typed {
  /** The command and its arguments. */
  plain: string[];
  flags: Record<string, Options>;
  /** The flag whose value comes next. */
  pending?: string;
  home?: string;
}

const firstWordOf = (text: string): string => text.split(" ")[0]!;

function grammarsOf(registry: Registry): Map<string, Grammar> {
  const grammars = new Map<string, Grammar>();
  for (const { usage, flags = {}, positionals = {}, actions } of COMMANDS) {
    const firstWords = actions ?? Object.values(positionals)[0]?.choices;
    grammars.set(firstWordOf(usage), { flags, positionals: Object.keys(positionals), firstWords });
  }
  for (const { name, usage = {}, flags = {} } of registry.items("bridge")) {
    const own = Object.keys(flags).map((typed) => [firstWordOf(typed).slice(2), { requiresArg: typed.includes(" ") }]);
    const firstWords = Object.keys(usage).map(firstWordOf);
    grammars.set(name, { flags: Object.fromEntries(own) as Grammar["flags"], positionals: [], firstWords });
  }
  return grammars.set("completion", { flags: {}, positionals: [], firstWords: SHELLS });
}

function parse(words: string[], grammars: Map<string, Grammar>): Typed {
  const flagsOf = (command: string): Typed["flags"] => ({ ...grammars.get(command)?.flags, ...COMMON_FLAGS, help: {} });
  const typed: Typed = { plain: [], flags: flagsOf("$0") };
  for (const word of words) {
    const { plain, flags, pending } = typed;
    // Bash makes a word of the = in `--mode=auto`.
    if (pending && word === "=") continue;
    if (pending) {
      if (pending === "home") typed.home = word;
      typed.pending = undefined;
    } else if (word.startsWith("-")) {
      const name = Object.keys(flags).find((each) => word === `--${each}` || word.slice(1) === flags[each]!.alias);
      if (name && flags[name]!.requiresArg) typed.pending = name;
    } else if (plain.push(word) === 1) typed.flags = flagsOf(word);
  }
  return typed;
}

/** Completion must not create the home. */
function sessionsIn(given: string | undefined): string[] {
  const path = expandPath(given || process.env.ANNAL_HOME || "~/.annal");
  if (!existsSync(join(path, "sessions"))) return [];
  return new Home(path)
    .list()
    .map(({ session, title = "" }) => `${shortId(session)}\t${oneLine(sanitize(title))}`.trim());
}

/** Looks up values by the name of a flag, an argument or a setting. An ambiguous name is written `command name`. */
function valuesOf(name: string, { plain: [command], home }: Typed, registry: Registry): Candidates {
  const namesOf = (kind: "provider" | "exporter"): string[] => registry.items(kind).map((item) => item.name);
  const models = registry
    .items("provider")
    .flatMap(({ name: provider, models: known = {} }) => [
      provider,
      ...Object.keys(known).map((id) => `${provider}/${id}`),
    ]);
  const sources: [string[], () => Candidates][] = [
    [["mode"], () => MODES],
    [["reasoning", "compactor-reasoning", "compactorReasoning"], () => REASONING_LEVELS],
    [["model"], () => models],
    [["compactor"], () => ["extractive", ...models]],
    [["provider", "discover"], () => namesOf("provider")],
    [["format"], () => namesOf("exporter")],
    [["session", "match"], () => sessionsIn(home)],
    [["file", "output", "prompt-file", "credentialsFile", "repair from"], () => ":files"],
    [["cwd", "add-dir", "home", "data", "dir", "sync from", "sync target"], () => ":folders"],
  ];
  return sources.find(([names]) => names.includes(name) || names.includes(`${command} ${name}`))?.[1]() ?? [];
}

function argumentCandidates(typed: Typed, grammars: Map<string, Grammar>, registry: Registry): Candidates {
  const [command, ...given] = typed.plain;
  if (command === undefined) return [...grammars.keys()].filter((name) => name !== "$0");
  const grammar = grammars.get(command);
  // A plugin's command may take anything, and a server's command line is made of paths.
  if (!grammar || (command === "mcp" && given[0] === "add" && given.length > 1)) return ":files";
  if (given.length === 0 && grammar.firstWords) return grammar.firstWords.map(String);

  const [action = ""] = given;
  const name = grammar.positionals[given.length];
  if (command === "sync" && !["push", "forget"].includes(action)) return [];
  if (command === "config" && name === "key") {
    return ["get", "set", "unset"].includes(action) ? Object.keys(schema.shape).filter((key) => key !== "$schema") : [];
  }
  if (name !== "value") return valuesOf(name ?? "", typed, registry);
  const values = valuesOf(given.at(-1)!, typed, registry);
  return command === "set" && typeof values !== "string" ? [...values, "default"] : values;
}

/** `words` are those after the program's name, of which the last is being typed. */
export async function candidatesFor(words: string[]): Promise<readonly string[]> {
  const registry = await builtInRegistry();
  const grammars = grammarsOf(registry);
  const word = words.at(-1) ?? "";
  const [joined = "", flag] = /^(--[^=]+)=/.exec(word) ?? [];
  const typed = parse([...words.slice(0, -1), ...(flag ? [flag] : [])], grammars);
  const { flags, pending } = typed;

  let candidates: Candidates;
  if (pending) candidates = flags[pending]!.choices?.map(String) ?? valuesOf(pending, typed, registry);
  else if (word.startsWith("-")) candidates = Object.keys(flags).map((name) => `--${name}`);
  else candidates = argumentCandidates(typed, grammars, registry);
  return typeof candidates === "string"
    ? [candidates]
    : candidates.map((each) => joined + each).filter((each) => each.startsWith(word));
}
