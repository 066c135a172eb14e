// Fills a definition in with the current terminal's directory and variables.
import { resolve } from "node:path";
import { copyJson, expandPath, projectRootOf, quietly } from "annal/plugin";
import { CWD, type Definition, type Endpoint, type Launcher } from "./definition.ts";

/** Every server that Annal starts gets these from the environment. */
const BASIC_VARIABLES = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const REFERENCE = /\$\{([a-z_]\w*)(?::-([^}]*))?\}/gi;

export type Launch = (Omit<Launcher, "inherit"> | Endpoint) & {
  /** The variables that it needs, and that are not set. */
  unset: string[];
};

export interface Expanded {
  definition: Definition;
  /** The names of the variables that it refers to. */
  used: string[];
  unset: string[];
}

/** Replaces `${NAME}` and `${NAME:-default}`. `known` stands in for variables that the environment lacks. */
export function expanded(definition: Definition, known: Record<string, string> = {}): Expanded {
  if (!definition.expand) return { definition, used: [], unset: [] };
  const [used, unset] = [new Set<string>(), new Set<string>()];
  const values = new Map(Object.entries({ ...known, ...process.env }));
  const valueOf = (_reference: string, name: string, fallback: string | undefined): string => {
    const value = values.get(name) ?? fallback;
    used.add(name);
    if (value === undefined) unset.add(name);
    return value ?? "";
  };
  const { secrets, ...rest } = definition;
  const filled = copyJson(rest, (text) => text.replace(REFERENCE, valueOf));
  return { definition: { ...filled, secrets }, used: [...used], unset: [...unset] };
}

export function currentValues(names: string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
  );
}

/** What would start or reach the server now, for a message that was sent from `directory`. */
export function launchOf(written: Definition, directory: string): Launch {
  const root = quietly(() => projectRootOf(directory)) ?? directory;
  // Files that were written for Claude Code name the project's root so.
  const known: Record<string, string> = written.source === "project" ? { CLAUDE_PROJECT_DIR: root } : {};
  const { definition, unset } = expanded(written, known);
  if ("url" in definition) {
    const { url, type, headers, secrets, oauth } = definition;
    return { url, type, headers: { ...headers, ...secrets }, oauth, unset };
  }
  // A URL in an argument is for the server to read.
  const filled = (text: string): string =>
    (text.startsWith("file:") ? text : expandPath(text)).replaceAll(CWD, () => directory);
  const { command, args, cwd, env, inherit, secrets } = definition;
  return {
    command: filled(command),
    args: args.map(filled),
    cwd: resolve(root, filled(cwd)),
    env: { ...currentValues(BASIC_VARIABLES), ...known, ...env, ...currentValues(inherit), ...secrets },
    unset,
  };
}

export const whyUnset = (names: string[]): string =>
  `it needs the variable${names.length > 1 ? "s" : ""} ${names.join(" and ")}, which this terminal has not set`;
