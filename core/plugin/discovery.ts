// Loads the configuration and every plugin: the built-in ones, the user's, and a trusted project's.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { AnnalError } from "../errors.ts";
import { statOf } from "../files.ts";
import type { Home } from "../home.ts";
import { Credentials } from "../model/credentials.ts";
import type { Setup } from "../session/runtime.ts";
import type { Plugin } from "./api.ts";
import type { ConfigFile } from "./config-schema.ts";
import { applyConfig, configFilesIn, DEFAULT_CONFIG, readConfig, USER_PLACES } from "./config.ts";
import { importDefault, resolvePackage } from "./import.ts";
import { Registry } from "./registry.ts";
import { Trust } from "./trust.ts";

const ENDINGS = [".js", ".mjs", ".ts"];
const OWNERS_KEYS = ["credentialsFile", "permissions", "reviewer"] as const;

interface Found {
  name: string;
  /** Missing if the configuration names something that is not there. */
  path?: string;
  /** The file or folder that the configuration names. */
  listed?: string;
  options?: object;
}

export interface LoadedSetup extends Setup {
  /** The files that the configuration came from, the weakest first. */
  configFiles: { origin: "user" | "project"; path: string; values: ConfigFile }[];
  /** The project's files that were passed over, by their path from its root. */
  untrusted?: { state: "untrusted" | "changed"; files: string[] };
}

export interface SetupOptions {
  home: Home;
  project: string;
  builtIns: Record<string, Plugin<never>>;
  secrets?: (string | undefined)[];
}

const isModule = (name: string): boolean => ENDINGS.some((ending) => name.endsWith(ending)) && !name.endsWith(".d.ts");

const pathFrom = (folder: string, written: string): string => resolve(folder, written.replace(/^~(?=\/)/, homedir()));

/** It names the plugin's events and store, so it must not depend on where the plugin lies. */
function nameOf(pathOrPackage: string, isPackage = false): string {
  const stem = isPackage ? pathOrPackage : basename(pathOrPackage).replace(/\.(m?js|ts)$/, "");
  return stem === "index" && !isPackage ? nameOf(dirname(pathOrPackage)) : stem.replaceAll(":", "_");
}

/** A plugin is a file, or a folder with an index file. */
function entryOf(path: string): string | undefined {
  const stats = statOf(path);
  if (stats?.isDirectory()) return ENDINGS.map((ending) => join(path, `index${ending}`)).find(existsSync);
  return stats?.isFile() && isModule(path) ? path : undefined;
}

function pluginsIn(folder: string | undefined): Found[] {
  if (!folder || !statOf(folder)?.isDirectory()) return [];
  const names = readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
  return names.sort().flatMap((name) => {
    const path = entryOf(join(folder, name));
    return path ? [{ name: nameOf(name), path }] : [];
  });
}

async function pluginsListedBy(config: ConfigFile, configPath: string | undefined, home: string): Promise<Found[]> {
  const found: Found[] = [];
  for (const entry of config.plugins ?? []) {
    const [specifier, options] = typeof entry === "string" ? [entry] : entry;
    const listed = pathFrom(dirname(configPath!), specifier);
    const path = entryOf(listed);
    if (path || /^[./~]/.test(specifier)) {
      found.push({ name: path ? nameOf(path) : specifier, path, listed, options });
    } else {
      const url = await resolvePackage(specifier, configPath!, home).catch(() => undefined);
      const entryFile = url?.protocol === "file:" ? fileURLToPath(url) : undefined;
      found.push({ name: nameOf(specifier, true), path: entryFile, options });
    }
  }
  return found;
}

/** A plugin that is both in the folder and in the list loads once, with the list's options. */
function merge(inFolder: Found[], listed: Found[]): Found[] {
  return [...inFolder.filter(({ path }) => !listed.some((other) => other.path === path)), ...listed];
}

export async function loadSetup(options: SetupOptions): Promise<LoadedSetup> {
  const loaded = await loadEverything(options);
  async function reload(): Promise<string[]> {
    const fresh = await loadEverything(options);
    await loaded.registry.replaceWith(fresh.registry);
    return noticesOf(fresh);
  }
  return { ...loaded, reload };
}

/** What was passed over, and why. */
export function noticesOf({ registry, untrusted }: Omit<LoadedSetup, "reload">): string[] {
  const problems = registry.describePlugins().flatMap(({ problem }) => problem ?? []);
  if (!untrusted) return problems;
  const why = untrusted.state === "changed" ? "changed since you trusted them" : "are not trusted";
  return [
    ...problems,
    `This project's Annal files ${why}, and are not used (${untrusted.files.join(", ")}); see \`annal trust\`.`,
  ];
}

async function loadEverything({
  home,
  project,
  builtIns,
  secrets,
}: SetupOptions): Promise<Omit<LoadedSetup, "reload">> {
  const userFiles = configFilesIn(home.path, USER_PLACES);
  const userConfig = await readConfig(userFiles, home.path, () => {});

  const trust = new Trust(home.path, project);
  const projectPlugins = pluginsIn(trust.pluginFolder);
  const projectFiles = [...trust.configFiles, ...projectPlugins.map(({ path }) => path!)];
  const state = projectFiles.length === 0 ? "trusted" : trust.state();
  const trustedFiles = state === "trusted" ? trust.configFiles : [];
  const projectConfig = await readConfig(trustedFiles, home.path, (path) => trust.require(path));

  const config = applyConfig(applyConfig(DEFAULT_CONFIG, userConfig), projectConfig);
  const overreach = OWNERS_KEYS.find((key) => projectConfig[key] !== undefined);
  if (overreach) {
    throw new AnnalError(
      "config",
      `Only your own configuration may set ${overreach}; take it out of ${trustedFiles[0]}.`,
    );
  }
  const credentials = new Credentials(pathFrom(home.path, userConfig.credentialsFile ?? "credentials.json"));
  const configFiles = [
    ...userFiles.map((path) => ({ origin: "user" as const, path, values: userConfig })),
    ...trustedFiles.map((path) => ({ origin: "project" as const, path, values: projectConfig })),
  ];
  const registry = new Registry(secrets, home.world, credentials);
  const setup = { home, config, configFiles, credentials, registry, hosts: new Map() };
  for (const [name, plugin] of Object.entries(builtIns)) {
    await registry.load({ name, origin: "built-in" }, () => plugin, config.pluginOptions[name]);
  }

  async function load(origin: "user" | "project", plugins: Found[]): Promise<void> {
    for (const { name, path, options } of plugins) {
      const importPlugin = (): unknown => {
        if (!path) throw new Error("the configuration lists it, but there is no such file or package");
        if (origin === "project") trust.require(path);
        return importDefault(path, home.path);
      };
      await registry.load({ name, origin, path }, importPlugin, { ...options, ...config.pluginOptions[name] });
    }
  }

  const userPlugins = pluginsIn(join(home.path, "plugins"));
  await load("user", merge(userPlugins, await pluginsListedBy(userConfig, userFiles[0], home.path)));
  if (state === "trusted") {
    await load("project", merge(projectPlugins, await pluginsListedBy(projectConfig, trustedFiles[0], home.path)));
    return setup;
  }
  return { ...setup, untrusted: { state, files: projectFiles.map((path) => relative(project, path)) } };
}

/** Evaluates the project's configuration, to learn which further files it names. Returns every file now trusted. */
export async function trustProject(home: Home, project: string): Promise<string[]> {
  const trust = new Trust(home.path, project);
  const named: string[] = [];
  const config = await readConfig(trust.configFiles, home.path, (path) => named.push(path));
  const plugins = await pluginsListedBy(config, trust.configFiles[0], home.path);
  return trust.grant([...named, ...plugins.flatMap(({ listed, path }) => listed ?? path ?? [])]);
}

export function distrustProject(home: Home, project: string): Promise<void> {
  return new Trust(home.path, project).revoke();
}
