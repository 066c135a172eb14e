// Finding and reading configuration files. Nothing here decides whether one may be evaluated.
import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Loader } from "cosmiconfig";
import { AnnalError, messageOf } from "../errors.ts";
import { statOf } from "../files.ts";
import type { JsonObject } from "../journal/event.ts";
import type { ViewSizes } from "../memory/view.ts";
import type { ModelInfo } from "../model/provider.ts";
import { applySettings, type Settings } from "../session/settings.ts";
import { decodeText } from "../text.ts";
import type { ConfigFile } from "./config-schema.ts";
import { importDefault } from "./import.ts";
import { faultInJson } from "./json-fault.ts";

/** A provider under a name of its own. A model `NAME/MODEL` goes through it. */
export interface Profile {
  /** By default, the provider that has the profile's name. */
  provider?: string;
  model?: string;
  compactor?: string;
  endpoint?: string;
  /** `env:VARIABLE`, or the name of a stored login. */
  credential?: string;
}

export interface Config {
  settings: Settings;
  view: ViewSizes;
  /** Further attempts after a passing fault. */
  retries: number;
  idleSeconds: number;
  /** These two are the owner's: no project's file sets them. */
  reviewer?: string;
  /** Overrides by a tool's name, which may end in `*`, and "always allow" rules by a tool's name. */
  permissions: { tools: Record<string, "allow" | "ask" | "deny">; rules: Record<string, string[]> };
  profiles: Record<string, Profile>;
  /** Corrections to what providers say, by `PROVIDER/MODEL`. */
  models: Record<string, Partial<ModelInfo>>;
  /** Core only carries it to the interface. */
  ui: { theme?: "auto" | "dark" | "light" | "none"; keys?: Record<string, string | string[]>; mouse?: boolean };
  /** By the plugin's name. */
  pluginOptions: Record<string, JsonObject>;
}

export const DEFAULT_CONFIG: Config = {
  settings: { mode: "review", maxTurns: 1000 },
  view: { high: 128_000, low: 64_000 },
  retries: 5,
  idleSeconds: 120,
  permissions: { tools: {}, rules: {} },
  profiles: {},
  models: {},
  ui: {},
  pluginOptions: {},
};

const CODE_ENDINGS = [".js", ".mjs", ".cjs", ".ts"];
const ENDINGS = [".json", ".yaml", ".yml", ...CODE_ENDINGS];
const named = (stem: string): string[] => ENDINGS.map((ending) => stem + ending);

export const USER_PLACES = named("config");
export const PROJECT_PLACES = ["package.json", ".annalrc", ...named(".annalrc"), ...named("annal.config")];

const MAX_CONFIG_BYTES = 1_000_000;

/** The `annal` key of a package.json, which is data. A broken package.json is not ours to report. */
export function packageSection(path: string): unknown {
  try {
    return (JSON.parse(decodeText(readFileSync(path), path)) as { annal?: unknown }).annal;
  } catch {
    return undefined;
  }
}

/** Evaluates nothing. */
export function configFilesIn(folder: string, places: string[]): string[] {
  return places
    .map((place) => join(folder, place))
    .filter((path) => statOf(path)?.isFile())
    .filter((path) => basename(path) !== "package.json" || packageSection(path) !== undefined);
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
  const [{ cosmiconfig, defaultLoaders }, { parseConfig }] = await Promise.all([
    import("cosmiconfig"),
    import("./config-schema.ts"),
  ]);

  const loaderFor =
    (ending: string): Loader =>
    (file) => {
      beforeLoading(file);
      if (CODE_ENDINGS.includes(ending)) return importDefault(file, home);
      const text = decodeText(readFileSync(file), "it");
      const fault = ending === ".json" && faultInJson(text);
      if (fault) throw new Error(fault);
      return defaultLoaders[ending as "noExt"](file, text) as unknown;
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

/** A parser's message quotes the file around its one sentence, and marks the line with `>`. */
function causeOf(error: unknown): string {
  const lines = messageOf(error).split("\n");
  const sentence = lines.find((line) => !/^(?:\w+ Error in |[> \d]*\||\s*$)/.test(line)) ?? "";
  const marked = lines.map((line) => /^> *(\d+) \|/.exec(line)?.[1]).find(Boolean);
  const cause = sentence.replace(/(?: in JSON at position \d+.*)? while parsing.*|[.\s]+$/, "");
  return marked ? `line ${marked}: ${cause}` : cause;
}

/** What these values would give as the only configuration. Throws if they are wrong. */
export async function checkConfig(values: unknown): Promise<Config> {
  return applyConfig(DEFAULT_CONFIG, (await import("./config-schema.ts")).parseConfig(values));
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

export function applyConfig(base: Config, file: ConfigFile): Config {
  const {
    plugins: _plugins,
    pluginOptions,
    view,
    retries,
    idleSeconds,
    reviewer,
    permissions,
    profiles,
    models,
    credentialsFile: _credentialsFile,
    ui,
    $schema: _schema,
    ...settings
  } = file;
  const high = view?.high ?? base.view.high;
  const low = view?.low ?? (view?.high === undefined ? base.view.low : Math.floor(high / 2));
  if (low >= high)
    throw new AnnalError("config", `The configuration's view.low (${low}) must be below view.high (${high}).`);
  return {
    settings: applySettings(base.settings, settings),
    view: { high, low },
    retries: retries ?? base.retries,
    idleSeconds: idleSeconds ?? base.idleSeconds,
    reviewer: reviewer ?? base.reviewer,
    permissions: {
      tools: permissions?.tools ?? base.permissions.tools,
      rules: permissions?.rules ?? base.permissions.rules,
    },
    profiles: { ...base.profiles, ...profiles },
    models: { ...base.models, ...(models as Config["models"] | undefined) },
    ui: { ...base.ui, ...ui, keys: { ...base.ui.keys, ...ui?.keys } },
    pluginOptions: { ...base.pluginOptions, ...(pluginOptions as Config["pluginOptions"] | undefined) },
  };
}
