// Loads what a process needs for its sessions: each terminal's configuration, and one set of plugins.
import { existsSync } from "node:fs";
import pLimit from "p-limit";
import {
  AnnalError,
  connect,
  type Home,
  type Launch,
  type Plugin,
  projectRootOf,
  quietly,
  Registry,
  type Setup,
} from "../../../core/index.ts";
import { originOf } from "../../../plugins/lib/worktree-records.ts";
import { Credentials } from "../accounts/credentials.ts";
import { Models } from "../accounts/models.ts";
import { Sessions } from "../attach/sessions.ts";
import { readConfig } from "../config/files.ts";
import { HOST_SERVICES } from "../host-services.ts";
import { Secrets } from "../secrets/secrets.ts";
import { type Configuration, namesOf, readConfiguration, requireProjectLimits } from "./configuration.ts";
import { pluginsListedBy } from "./discovery.ts";
import { currentTerminal, inTerminal, OWN_ENVIRONMENT, type Terminal } from "./environment.ts";
import { loadPlugins } from "./plugins.ts";
import { Trust } from "./trust.ts";

export interface LoadedSetup extends Setup {
  configuration(): Configuration;
  models: Models;
  credentials: Credentials;
}

export interface SetupOptions {
  home: Home;
  project: string;
  builtIns: Record<string, Plugin<never>>;
  tell?: Setup["tell"];
}

export async function loadSetup({ home, project, builtIns, tell = () => {} }: SetupOptions): Promise<LoadedSetup> {
  let own = await readConfiguration(home, originOf(home.path, project));
  const others = new WeakMap<Terminal, Configuration>();
  const terminals = new WeakMap<object, Terminal | undefined>();
  const configuration = (): Configuration => others.get(currentTerminal()!) ?? own;

  const credentials = new Credentials(() => configuration().credentialsFile);
  const projectFile = (name: string): ReturnType<Trust["read"]> => configuration().trust.read(name);
  const registry = new Registry(home.world, credentials, undefined, projectFile);
  const models = new Models(registry, () => configuration().config, credentials);
  const secrets = new Secrets();
  secrets.add({ cwd: project, env: OWN_ENVIRONMENT });
  /** The added folders whose env files and keys are known to `secrets`. */
  const searched = new Set<string>();
  await loadPlugins(registry, builtIns, own, home.path);
  let loadedPlugins = own.pluginsDigest;
  const inOrder = pLimit(1);

  function terminalOf({ cwd, env }: Launch): Terminal | undefined {
    const root = quietly(() => projectRootOf(cwd)) ?? project;
    if (env === undefined && root === project) return undefined;
    const terminal = { env: env ?? OWN_ENVIRONMENT, root };
    secrets.add({ cwd: root, env: terminal.env });
    return terminal;
  }

  async function reread(): Promise<Configuration> {
    const terminal = currentTerminal();
    const read = await readConfiguration(home, originOf(home.path, terminal?.root ?? project));
    if (terminal) others.set(terminal, read);
    else own = read;
    return read;
  }

  /** The secrets that the earlier plugins declared stay masked. */
  async function replacePlugins(read: Configuration): Promise<void> {
    const fresh = new Registry(home.world, credentials, registry.secrets, projectFile);
    await loadPlugins(fresh, builtIns, read, home.path);
    await registry.replaceWith(fresh);
    loadedPlugins = read.pluginsDigest;
  }

  async function refresh({ cwd, flags }: Launch): Promise<void> {
    if (!existsSync(cwd)) {
      const way = "put it back, or quit and start Annal where the project is now";
      throw new AnnalError("config", `The working directory ${cwd} was moved or removed; ${way}.`);
    }
    const terminal = currentTerminal();
    const known = terminal ? others.get(terminal) : own;
    const read = known && !known.isStale() ? known : await reread();
    requireProjectLimits(read, flags);
    if (read.pluginsDigest === loadedPlugins) return;
    const hosts = read.trust.root === project ? read : await inTerminal(undefined, reread);
    if (hosts.pluginsDigest === read.pluginsDigest) return replacePlugins(hosts);
    const cause = `This chat is open in ${project} (process ${process.pid}), whose plugins are not those of ${read.trust.root}`;
    throw new AnnalError("config", `${cause}; write from there, or close it there first.`);
  }

  const setup: LoadedSetup = {
    home,
    configuration,
    credentials,
    registry,
    models,
    masker: () => secrets.masker(() => [process.env.ANNAL_PASSWORD, ...models.secrets()]),
    hosts: new Map(),
    services: HOST_SERVICES,
    connect,
    visit(visit, work) {
      const sessions = new Sessions(setup, "brief");
      return sessions.visit(visit, work).finally(() => sessions.close());
    },
    environment: OWN_ENVIRONMENT,
    tell,
    runAs(launch, work) {
      for (const folder of launch.folders ?? []) {
        if (!searched.has(folder)) secrets.add({ cwd: folder, env: {} });
        searched.add(folder);
      }
      const key = launch.env ?? launch;
      if (!terminals.has(key)) terminals.set(key, terminalOf(launch));
      return inTerminal(terminals.get(key), work);
    },
    refresh: (launch) => inOrder(() => refresh(launch)),
    reload: () =>
      inOrder(async () => {
        await replacePlugins(await inTerminal(undefined, reread));
        return noticesOf(setup);
      }),
  };
  return setup;
}

/** Describes what was not loaded, and why. Files that the user declined are named only if `withDeclined` is set. */
export function noticesOf({ registry, configuration }: LoadedSetup, { withDeclined = false } = {}): string[] {
  const { untrusted, unread } = configuration();
  const problems = [...registry.describePlugins().flatMap(({ problem }) => problem ?? []), ...(unread ? [unread] : [])];
  if (!untrusted || (untrusted.state === "declined" && !withDeclined)) return problems;
  const why = untrusted.state === "changed" ? "changed since you trusted them" : "are not trusted";
  return [
    ...problems,
    `This project's Annal files ${why}, and are not used (${namesOf(untrusted).join("; ")}); see \`annal trust\`.`,
  ];
}

/** Evaluates the project's configuration, to learn which further files it names. Returns every file now trusted. */
export async function trustProject(home: Home, project: string): Promise<string[]> {
  const trust = new Trust(home, originOf(home.path, project));
  const named: string[] = [];
  const config = await readConfig(trust.configFiles, home.path, (path) => named.push(path));
  const plugins = await pluginsListedBy(config, trust.configFiles[0], home.path);
  return trust.grant([...named, ...plugins.flatMap(({ listed, path }) => listed ?? path ?? [])]);
}

export function distrustProject(home: Home, project: string): Promise<void> {
  return new Trust(home, originOf(home.path, project)).revoke();
}
