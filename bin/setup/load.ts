// Loads the configuration and every plugin: the built-in ones, the user's, and a trusted project's.
import { join, relative } from "node:path";
import { AnnalError, type Home, type Plugin, Registry, type Setup } from "../../core/index.ts";
import { configFilesIn, misspeltFilesIn, PROJECT_PLACES, readConfig, USER_PLACES } from "../config/files.ts";
import { applyConfig, type Config, DEFAULT_CONFIG } from "../config/layers.ts";
import type { ConfigFile } from "../config/schema.ts";
import { Credentials } from "../models/credentials.ts";
import { Models } from "../models/models.ts";
import { Secrets } from "../secrets/secrets.ts";
import { type Found, merge, pathFrom, pluginsIn, pluginsListedBy } from "./discovery.ts";
import { importDefault } from "./import.ts";
import { Trust } from "./trust.ts";

const OWNERS_KEYS = ["credentialsFile", "permissions", "reviewer"] as const;

export interface LoadedSetup extends Setup {
  config: Config;
  models: Models;
  credentials: Credentials;
  /** Add each terminal that attaches, so that its secrets are masked too. */
  secrets: Secrets;
  /** The files that the configuration came from, the weakest first. */
  configFiles: { origin: "user" | "project"; path: string; values: ConfigFile }[];
  misspeltFiles: string[];
  /** The project's files that were passed over, by their path from its root. */
  untrusted?: { state: "untrusted" | "changed"; files: string[] };
}

export interface SetupOptions {
  home: Home;
  project: string;
  builtIns: Record<string, Plugin<never>>;
}

export async function loadSetup(options: SetupOptions): Promise<LoadedSetup> {
  const loaded = await loadEverything(options);
  async function reload(): Promise<string[]> {
    const fresh = await loadEverything(options, loaded);
    await loaded.registry.replaceWith(fresh.registry);
    return noticesOf(fresh);
  }
  return { ...loaded, reload };
}

/** What was passed over, and why. */
export function noticesOf({ registry, misspeltFiles, untrusted }: Omit<LoadedSetup, "reload">): string[] {
  const problems = [
    ...registry.describePlugins().flatMap(({ problem }) => problem ?? []),
    ...misspeltFiles.map((path) => `${path} is not used; write its name in lower case.`),
  ];
  if (!untrusted) return problems;
  const why = untrusted.state === "changed" ? "changed since you trusted them" : "are not trusted";
  return [
    ...problems,
    `This project's Annal files ${why}, and are not used (${untrusted.files.join(", ")}); see \`annal trust\`.`,
  ];
}

/** A reload keeps the credentials of the `first` load, and all that it knows to be secret. */
async function loadEverything(
  { home, project, builtIns }: SetupOptions,
  first?: Pick<LoadedSetup, "credentials" | "registry" | "secrets">,
): Promise<Omit<LoadedSetup, "reload">> {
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
  const credentials =
    first?.credentials ?? new Credentials(pathFrom(home.path, userConfig.credentialsFile ?? "credentials.json"));
  const configFiles = [
    ...userFiles.map((path) => ({ origin: "user" as const, path, values: userConfig })),
    ...trustedFiles.map((path) => ({ origin: "project" as const, path, values: projectConfig })),
  ];
  const misspeltFiles = [...misspeltFilesIn(home.path, USER_PLACES), ...misspeltFilesIn(project, PROJECT_PLACES)];
  const registry = new Registry(home.world, credentials, first?.registry.secrets);
  const models = new Models(registry, config, credentials);
  const secrets = first?.secrets ?? new Secrets();
  secrets.add({ cwd: project, env: process.env });
  const masker: Setup["masker"] = () => secrets.masker(() => [process.env.ANNAL_PASSWORD, ...models.secrets()]);
  const setup = {
    home,
    config,
    configFiles,
    misspeltFiles,
    credentials,
    credentialsFile: credentials.path,
    registry,
    models,
    secrets,
    masker,
    hosts: new Map(),
  };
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
