// Lists the settings that are in effect here, and where each came from.
import { chosenCompactor, chosenModel, isObject, quietly, RememberedRules } from "../../../core/index.ts";
import type { Settings, Status } from "../../../core/index.ts";
import { credentialOf } from "../../../plugins/lib/accounts.ts";
import { accountsOf } from "../accounts/accounts.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { DEFAULT_CONFIG } from "./layers.ts";

export interface EffectiveSetting {
  key: string;
  value: unknown;
  /** `default`, `automatic`, a file's path, `session`, a variable or a flag. */
  source: string;
}

/** The key under which rules given at the prompt are shown. No file has this key. */
export const REMEMBERED = "permissions.remembered";

const SECRET_KEY = /key$|token|secret|password|authorization|\.(?:env|headers)\./i;
const VARIABLES: Record<string, string> = { model: "ANNAL_MODEL", compactor: "ANNAL_COMPACTOR" };

function leavesOf(value: unknown, key: string): [string, unknown][] {
  if (!isObject(value)) return value === undefined ? [] : [[key, value]];
  return Object.entries(value).flatMap(([step, inner]) => leavesOf(inner, key ? `${key}.${step}` : step));
}

/** Annal keeps no secret in its configuration, but a plugin's options may hold one. */
function redacted(key: string, value: unknown, mask: (text: string) => string): unknown {
  const isPlugins = key.startsWith("plugin");
  if (isPlugins && SECRET_KEY.test(key)) return "[redacted]";
  if (typeof value === "string") return mask(value).replace(/(:\/\/)[^/@\s]+@/, "$1[redacted]@");
  if (Array.isArray(value)) return value.map((item) => redacted(key, item, mask));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([step, inner]) => [step, redacted(`${key}.${step}`, inner, mask)]),
  );
}

function automaticChoices(setup: LoadedSetup, settings: Settings, status: Status | undefined): object {
  const model = status?.settings.model ?? quietly(() => chosenModel(setup, settings).name) ?? "none";
  return { model, compactor: status?.settings.compactor ?? chosenCompactor(setup, settings) };
}

/** What `effectiveSettings` needs to know of the running command. */
interface Command {
  project: string;
  flags: object;
  /** The settings that its flags and variables give. */
  settings: Partial<Settings>;
  setup(): Promise<LoadedSetup>;
  statusIfAny(): Promise<Status | undefined>;
  mask(): Promise<(text: string) => string>;
}

export async function effectiveSettings(command: Command): Promise<EffectiveSetting[]> {
  const setup = await command.setup();
  const status = await command.statusIfAny();
  const found = new Map<string, Omit<EffectiveSetting, "key">>();
  const add = (values: object, source: string): void => {
    for (const [key, value] of leavesOf(values, "")) found.set(key, { value, source });
  };

  const { settings: defaultSettings, ...otherDefaults } = DEFAULT_CONFIG;
  const { config, configFiles } = setup.configuration();
  add(automaticChoices(setup, { ...config.settings, ...command.settings }, status), "automatic");
  add({ ...defaultSettings, compactorReasoning: "off", ...otherDefaults }, "default");
  add({ view: config.view, credentialsFile: setup.credentials.path }, "default");
  for (const { path, values } of configFiles) {
    // A profile, a model or a plugin's options are taken whole from the last file that has it.
    const replaced = (["profiles", "models", "pluginOptions"] as const).flatMap((table) =>
      Object.keys(values[table] ?? {}).map((name) => `${table}.${name}.`),
    );
    for (const key of found.keys()) if (replaced.some((start) => key.startsWith(start))) found.delete(key);
    // The hooks of both files run, so both are shown.
    const { hooks, ...others } = values;
    add(
      { ...others, [[...found.keys()].some((key) => key.startsWith("hooks.")) ? "hooks (project)" : "hooks"]: hooks },
      path,
    );
  }
  const remembered = new RememberedRules(setup.home, command.project);
  add({ [REMEMBERED]: remembered.all() }, remembered.path);
  add(status?.saved ?? {}, "session");
  for (const [name, value] of Object.entries(command.settings)) {
    const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    add({ [name]: value }, flag in command.flags ? `--${flag}` : VARIABLES[name]!);
  }
  for (const account of accountsOf(setup).list()) {
    const source = { environment: account.variable, stored: setup.credentials.path }[account.source as string];
    if (source) found.set(`credential.${account.name}`, { value: credentialOf(account), source });
  }

  const mask = await command.mask();
  return [...found].map(([key, { value, source }]) => ({ key, value: redacted(key, value, mask), source }));
}
