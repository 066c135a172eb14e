// Computes the configuration in effect: the defaults, overridden by each file in turn.
import {
  AnnalError,
  applySettings,
  type HostConfig,
  type JsonObject,
  type ModelInfo,
  SETTABLE,
} from "../../../core/index.ts";
import type { ConfigFile } from "./schema.ts";

/** A provider under a name of its own. A model `NAME/MODEL` goes through it. */
export type Profile = NonNullable<ConfigFile["profiles"]>[string];

export interface Config extends HostConfig {
  profiles: Record<string, Profile>;
  /** Corrections to what providers say, by `PROVIDER/MODEL`. */
  models: Record<string, Partial<ModelInfo>>;
  ui: NonNullable<ConfigFile["ui"]>;
  /** Each plugin's options, by its name. */
  pluginOptions: Record<string, JsonObject>;
}

export const DEFAULT_CONFIG: Config = {
  settings: { mode: "review", maxTurns: 1000 },
  view: { high: 64_000, low: 32_000 },
  warmBytes: 60_000,
  projectChoices: {},
  retries: 5,
  idleSeconds: 120,
  permissions: { tools: {}, rules: {} },
  profiles: {},
  models: {},
  ui: {},
  pluginOptions: {},
};

export const HOOKS_PLUGIN = "annal.hooks";
export const WORKTREES_PLUGIN = "annal.worktrees";

const SETTING_KEYS = SETTABLE.map((flag) => flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase()));

/** What these values would give as the only configuration. Throws if they are wrong. */
export async function checkConfig(values: unknown): Promise<Config> {
  return applyConfig(DEFAULT_CONFIG, (await import("./schema.ts")).parseConfig(values));
}

export function applyConfig(base: Config, file: ConfigFile): Config {
  const { pluginOptions, view, retries, idleSeconds, reviewer, permissions, profiles, models, ui } = file;
  const settings = Object.fromEntries(Object.entries(file).filter(([key]) => SETTING_KEYS.includes(key)));
  // Either size alone brings the other with it, at twice or half its value, but never lowers the default `high`.
  const isDefault = base.view.high === DEFAULT_CONFIG.view.high;
  const high = view?.high ?? Math.max(base.view.high, isDefault ? 2 * (view?.low ?? 0) : 0);
  const low = view?.low ?? (view?.high === undefined ? base.view.low : Math.floor(high / 2));
  if (low >= high)
    throw new AnnalError("config", `The configuration's view.low (${low}) must be below view.high (${high}).`);
  return {
    settings: applySettings(base.settings, settings),
    view: { high, low },
    warmBytes: file.warmBytes ?? base.warmBytes,
    projectChoices: base.projectChoices,
    retries: retries ?? base.retries,
    idleSeconds: idleSeconds ?? base.idleSeconds,
    reviewer: reviewer ?? base.reviewer,
    permissions: {
      tools: permissions?.tools ?? base.permissions.tools,
      rules: permissions?.rules ?? base.permissions.rules,
      sandbox: permissions?.sandbox ?? base.permissions.sandbox,
    },
    profiles: { ...base.profiles, ...profiles },
    models: { ...base.models, ...(models as Config["models"] | undefined) },
    ui: { ...base.ui, ...ui, keys: { ...base.ui.keys, ...ui?.keys } },
    pluginOptions: {
      ...base.pluginOptions,
      ...(pluginOptions as Config["pluginOptions"] | undefined),
      ...withHooks(base, file),
      ...withWorktrees(file),
    },
  };
}

/** `worktrees` holds the options of its plugin. They are replaced whole, so that `outside` is about one command. */
function withWorktrees({ worktrees, pluginOptions }: ConfigFile): Config["pluginOptions"] {
  if (pluginOptions?.[WORKTREES_PLUGIN]) throw new AnnalError("config", `Write "worktrees" outside pluginOptions.`);
  return worktrees ? { [WORKTREES_PLUGIN]: worktrees as JsonObject } : {};
}

/** `hooks` are the options of their plugin. A project's follow the user's, and so cannot turn one of those off. */
function withHooks(base: Config, { hooks, pluginOptions }: ConfigFile): Config["pluginOptions"] {
  const earlier = base.pluginOptions[HOOKS_PLUGIN] as ConfigFile["hooks"];
  if (pluginOptions?.[HOOKS_PLUGIN])
    throw new AnnalError("config", `Write hooks under "hooks", not as ${HOOKS_PLUGIN}'s options.`);
  if (!hooks) return {};
  const joined = Object.entries(hooks).map(([when, list]) => [
    when,
    [...(earlier?.[when as keyof typeof hooks] ?? []), ...list],
  ]);
  return { [HOOKS_PLUGIN]: { ...earlier, ...Object.fromEntries(joined) } as JsonObject };
}
