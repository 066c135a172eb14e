// A server runs outside the sandbox, and the agent changes the project unasked. So a server that runs the project's code
// starts only while that code is as it was at its first start, or as the user has accepted it since.
import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, extname, join, relative, resolve } from "node:path";
import { isInside, projectRootOf, quietly, readJson, sha256, statOf, updateJson } from "annal/plugin";
import { shortList } from "../../lib/format.ts";
import { modulesAt, withImports } from "../../lib/imports.ts";
import type { Definition, Launcher } from "./definition.ts";
import { ChangedCode } from "./failures.ts";
import { launchOf } from "./launch.ts";

const CODE = /\.([cm]?[jt]sx?|py|sh|bash|rb|php|pl|go|jar)$/;
const PYTHON_IMPORT = /^[ \t]*(?:from\s+([\w.]+)\s+)?import\s+\(?\s*([\w., ]+)/gm;
const PACKAGE_RUNNER = /^(npx|npm|pnpm|pnpx|yarn|bun|bunx)$/;
const MOST_NAMED = 3;

interface Place {
  home: string;
  cwd: string;
  folders?: string[];
}

interface Known {
  salt: string;
  /** A digest of the server's definition. When the user changes that, they choose its code anew. */
  definition: string;
  /** The digest of each file or package, by its path. */
  digests: Record<string, string>;
}

type KnownFile = Record<string, Known | undefined>;

const isFile = (path: string): boolean => statOf(path)?.isFile() === true;
const textOf = (path: string): string => (isFile(path) && quietly(() => readFileSync(path, "utf8"))) || "";
/** Other files are data, such as a database that the server is to open. */
const isCode = (path: string): boolean =>
  isFile(path) && (CODE.test(path) || (extname(path) === "" && (statOf(path)!.mode & 0o111) !== 0));

/** The files that a dotted name could mean to Python, from each of `folders`. */
function pythonModules(name: string, folders: string[]): string[] {
  const parts = name.split(".").filter(Boolean);
  const stems = parts.flatMap((_, at) => folders.map((folder) => join(folder, ...parts.slice(0, at + 1))));
  return stems.flatMap((stem) => [`${stem}.py`, join(stem, "__init__.py"), join(stem, "__main__.py")]).filter(isFile);
}

/** The files that its words name and what those load, as far as reading them tells. A package comes as its folder. */
function codeOf({ command, args, cwd, env }: Omit<Launcher, "inherit">, isOwn: (path: string) => boolean): string[] {
  const { scripts = {} } = quietly(() => JSON.parse(textOf(join(cwd, "package.json"))) as { scripts?: object }) ?? {};
  const programs = [...(env.PATH ?? "").split(delimiter), "node_modules/.bin"];
  const found = new Set<string>();
  // A set's loop also visits what is added during it.
  const words = new Set([command, ...args]);
  const addWords = (text: string): void => text.split(/[\s;&|()"'=]+/).forEach((word) => word && words.add(word));
  const add = (path: string): void => {
    const target = quietly(() => realpathSync(path));
    // A link that leads out of the project is still the project's.
    const real = target && (isOwn(target) ? target : path);
    if (real === undefined || found.has(real) || !isOwn(real)) return;
    found.add(real);
    if (/\.(ba)?sh$/.test(real)) addWords(textOf(real).replace(/^[ \t]*#.*/gm, ""));
    if (!real.endsWith(".py")) return;
    for (const [, from = "", names] of textOf(real).matchAll(PYTHON_IMPORT)) {
      const folders = [dirname(real), dirname(dirname(real)), cwd, join(cwd, "src")];
      for (const name of names!.split(",")) pythonModules(`${from}.${name.trim().split(" ")[0]}`, folders).forEach(add);
    }
  };
  const has = (pattern: RegExp): boolean => [...words].some((word) => pattern.test(basename(word)));
  for (const word of words) {
    addWords(word);
    const inPrograms = word.includes("/") ? [] : programs.map((folder) => resolve(cwd, folder, word));
    [resolve(cwd, word), ...inPrograms].filter(isCode).forEach(add);
    if (has(/^-m$/)) pythonModules(word, [cwd, join(cwd, "src")]).forEach(add);
    if (!has(PACKAGE_RUNNER)) continue;
    // Its settings can name code to load, and it prefers the project's copy of a package to the registry's.
    for (const name of [".npmrc", ".yarnrc.yml", "bunfig.toml"]) add(join(cwd, name));
    if (/^[@\w][\w./@-]*$/.test(word)) add(join(cwd, "node_modules", word.replace(/(?!^)@.*/, "")));
    if (!Object.hasOwn(scripts, word)) continue;
    add(join(cwd, "package.json"));
    addWords(String((scripts as Record<string, unknown>)[word]));
  }
  return [...found].flatMap((path) => withImports([path], projectRootOf(dirname(path)))).filter(isOwn);
}

async function digestOf(path: string, salt: string): Promise<string> {
  const digests: string[] = [];
  for (const file of isFile(path) ? [path] : modulesAt(path))
    digests.push(relative(path, file), sha256(await readFile(file).catch(() => "")));
  return sha256([salt, ...digests].join());
}

/** Records the server's code if it is its first start, or if `accepts`. Otherwise returns the files that are new or differ. */
async function compare(
  definition: Definition,
  { home, cwd, folders = [] }: Place,
  accepts: boolean,
): Promise<string[]> {
  const launch = launchOf(definition, cwd);
  if ("url" in launch || "url" in definition) return [];
  const root = projectRootOf(cwd);
  // No command writes the user's home unasked, though Annal is opened there.
  const own = [root, ...folders].filter((folder) => !isInside(folder, homedir()));
  const isOwn = (path: string): boolean => own.some((folder) => isInside(folder, path));
  if (![launch.command, ...launch.args, "."].some((word) => isOwn(resolve(launch.cwd, word)))) return [];

  const [path, key] = [join(home, "mcp-code.json"), `${definition.name} ${root}`];
  const known = readJson<KnownFile>(path)?.[key];
  const salt = known?.salt ?? randomUUID();
  const now: Known = {
    salt,
    definition: sha256(JSON.stringify([salt, definition.command, definition.args, definition.cwd])),
    digests: {},
  };
  for (const file of new Set(codeOf(launch, isOwn))) now.digests[file] = await digestOf(file, salt);
  if (known?.definition === now.definition && !accepts)
    return Object.keys(now.digests).filter((file) => known.digests[file] !== now.digests[file]);
  await updateJson<KnownFile>(path, (file) => ({ ...file, [key]: now }));
  return [];
}

export async function acceptCode(definition: Definition, place: Place): Promise<void> {
  await compare(definition, place, true);
}

export async function requireKnownCode(definition: Definition, place: Place): Promise<void> {
  const names = (await compare(definition, place, false)).map((path) => relative(place.cwd, path));
  if (names.length > 0)
    throw new ChangedCode(`it would run changed code with all your access (${shortList(names, MOST_NAMED)})`);
}
