// What starts a server, in the form that other MCP clients use too.
import { resolve } from "node:path";
import { AnnalError, expandPath, isObject, projectRootOf, quietly } from "annal/plugin";

export const MOST_SERVERS = 8;
/** In an argument or a directory, it stands for the session's working directory. */
export const CWD = "{cwd}";

/** A name has no `__`, so that a tool's name shows where the server's name ends. */
const NAME = /^(?=.{1,32}$)[a-z0-9]+(?:[_-][a-z0-9]+)*$/i;
const VARIABLE = /^[a-z_]\w*$/i;

export interface Launcher {
  command: string;
  args: string[];
  /** Where it runs. */
  cwd: string;
  env: Record<string, string>;
  /** Variables that it gets from Annal's own environment, and whose values are secret. */
  inherit: string[];
}

export interface Definition extends Launcher {
  name: string;
  source: "added" | "configuration" | "environment" | "client";
  enabled: boolean;
  /** Variables from the credentials file. */
  secrets: Record<string, string>;
}

export function checkName(name: string): void {
  if (NAME.test(name)) return;
  throw new AnnalError("usage", "A server's name is up to 32 letters and digits, with single - or _ between them.");
}

export function checkVariable(name: string): void {
  // What was given may be a secret, so it is not repeated.
  if (!VARIABLE.test(name)) throw new AnnalError("usage", "A variable's name is made of letters, digits and _.");
}

function textIn(field: string, value: unknown): string {
  const text = typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof text === "string" && !text.includes("\0")) return text;
  throw new Error(`"${field}" must hold text.`);
}

function listIn(field: string, value: unknown): string[] {
  if (Array.isArray(value)) return value.map((item) => textIn(field, item));
  throw new Error(`"${field}" must be a list.`);
}

export function parseLauncher(value: unknown, defaultDirectory: string): Launcher {
  const { command, args = [], cwd = defaultDirectory, env = {}, inherit = [], url } = isObject(value) ? value : {};
  if (url !== undefined) throw new Error("Annal speaks to stdio servers only, and this one has a URL.");
  if (!command) throw new Error('it needs a "command".');
  if (!isObject(env)) throw new Error('"env" must be an object.');
  const launcher = {
    command: textIn("command", command),
    args: listIn("args", args),
    cwd: textIn("cwd", cwd),
    env: Object.fromEntries(Object.entries(env).map(([name, text]) => [name, textIn("env", text)])),
    inherit: listIn("inherit", inherit),
  };
  for (const name of [...Object.keys(launcher.env), ...launcher.inherit]) checkVariable(name);
  return launcher;
}

/** Every server gets these from the environment. */
const BASIC_VARIABLES = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

export type Launch = Omit<Launcher, "inherit">;

/** What would start the server now, for a message that was sent from `directory` with the current environment. */
export function launchOf(definition: Definition, directory: string): Launch {
  // A URL in an argument is for the server to read.
  const filled = (text: string): string =>
    (text.startsWith("file:") ? text : expandPath(text)).replaceAll(CWD, () => directory);
  return {
    command: filled(definition.command),
    args: definition.args.map(filled),
    cwd: resolve(quietly(() => projectRootOf(directory)) ?? directory, filled(definition.cwd)),
    env: { ...currentValues(BASIC_VARIABLES), ...environmentOf(definition) },
  };
}

function currentValues(names: string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
  );
}

export function environmentOf({ env, inherit, secrets }: Definition): Record<string, string> {
  return { ...env, ...currentValues(inherit), ...secrets };
}
