// Finds and reads configuration files. The caller decides whether a file is trusted.
import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Loader } from "cosmiconfig";
import { AnnalError, decodeText, messageOf, quietly, statOf } from "../../../core/index.ts";
import { namesInFolder } from "../../../plugins/lib/system.ts";
import { importDefault } from "../setup/import.ts";
import type { ConfigFile } from "./schema.ts";

const CODE_ENDINGS = [".js", ".mjs", ".cjs", ".ts"];
const ENDINGS = [".json", ".yaml", ".yml", ...CODE_ENDINGS];
const named = (stem: string): string[] => ENDINGS.map((ending) => stem + ending);

export const USER_FILE_NAMES = named("config");
export const PROJECT_FILE_NAMES = ["package.json", ".annalrc", ...named(".annalrc"), ...named("annal.config")];

const MAX_CONFIG_BYTES = 1_000_000;

/** Reads the `annal` key of a package.json. A broken package.json is ignored, since it belongs to the project. */
export function packageSection(path: string): unknown {
  return quietly(() => (JSON.parse(decodeText(readFileSync(path), path)) as { annal?: unknown }).annal);
}

/** Lists the configuration files in a folder without evaluating any. */
export function configFilesIn(folder: string, names: string[]): string[] {
  return names
    .map((fileName) => join(folder, fileName))
    .filter((path) => statOf(path)?.isFile())
    .filter((path) => basename(path) !== "package.json" || packageSection(path) !== undefined);
}

/** Endings that people give a configuration, and that Annal does not read. */
const OTHER_ENDING = /(\.(jsonc|json5|toml|ini|conf|mts|cts|txt))+$/;

/** Returns a message if the folder has a file that is plainly meant as configuration, but is not read. */
export function unreadFileIn(folder: string, names: string[]): string | undefined {
  for (const name of namesInFolder(folder)) {
    const path = join(folder, name);
    const stem = name.toLowerCase().trim().replace(OTHER_ENDING, "");
    const meant = names.find((fileName) => fileName !== "package.json" && [stem, `${stem}.json`].includes(fileName));
    if (meant === undefined || statOf(path)?.isDirectory()) continue;
    if (names.includes(name) && !statOf(path)) return `${path} cannot be read, as it leads nowhere; mend or remove it.`;
    // A file system that ignores case finds `config.JSON` as `config.json`.
    if (statOf(path)?.ino !== statOf(join(folder, meant))?.ino) {
      return `Annal does not read a configuration named ${path}; rename it to ${meant}, or remove it.`;
    }
  }
  return undefined;
}

/** `beforeLoading` sees each file, those of `$import` too, and throws to refuse it. */
export async function readConfig(
  files: string[],
  home: string,
  beforeLoading: (path: string) => void,
): Promise<ConfigFile> {
  const [path, other] = files;
  if (path === undefined) return {};
  if (other) throw new AnnalError("config", `Both ${path} and ${other} configure Annal; keep one of them.`);
  const [{ cosmiconfig, defaultLoaders }, { parseConfig }, { parseJson }] = await Promise.all([
    import("cosmiconfig"),
    import("./schema.ts"),
    import("./parse-json.ts"),
  ]);

  const loaderFor =
    (ending: string): Loader =>
    (file) => {
      beforeLoading(file);
      if (CODE_ENDINGS.includes(ending)) return importDefault(file, home);
      const text = decodeText(readFileSync(file), "it");
      if (ending === ".json") return parseJson(text, basename(file) === "package.json" ? "annal" : undefined);
      return defaultLoaders[".yaml"](file, text) as unknown;
    };
  const loaders = Object.fromEntries(["noExt", ...ENDINGS].map((ending) => [ending, loaderFor(ending)]));

  try {
    if (statSync(path).size > MAX_CONFIG_BYTES) throw new Error("it is over 1 MB");
    // Merely constructing an explorer runs .config/config.js from the current directory.
    const explorer = inDirectory(home, () => cosmiconfig("annal", { loaders, cache: false }));
    return parseConfig((await explorer.load(path))?.config ?? {});
  } catch (error) {
    const cause = causeOf(error);
    throw new AnnalError("config", `The configuration in ${path} is wrong: ${cause}; correct or remove it.`, {
      cause: error,
    });
  }
}

/** Picks the one useful line. The YAML parser puts a heading above it, and quotes the file below it. */
function causeOf(error: unknown): string {
  const lines = messageOf(error).split("\n");
  return (lines.find((line) => !/^(?:\w+ Error in |[> \d]*\||\s*$)/.test(line)) ?? "").replace(/[.\s]+$/, "");
}

function inDirectory<Result>(directory: string, action: () => Result): Result {
  const before = process.cwd();
  process.chdir(directory);
  try {
    return action();
  } finally {
    process.chdir(before);
  }
}
