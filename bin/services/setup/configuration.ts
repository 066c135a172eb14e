// Reads the user's configuration and a trusted project's, and lists the plugins that they call for.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { AnnalError, type Home, type Launch, sha256, statOf, resolvePath } from "../../../core/index.ts";
import { configFilesIn, PROJECT_FILE_NAMES, readConfig, unreadFileIn, USER_FILE_NAMES } from "../config/files.ts";
import { applyConfig, type Config, DEFAULT_CONFIG } from "../config/layers.ts";
import type { ConfigFile } from "../config/schema.ts";
import { type Found, merge, pluginsIn, pluginsListedBy } from "./discovery.ts";
import { OPTIONAL_FILES, Trust, type TrustState } from "./trust.ts";

const USER_ONLY_KEYS = ["credentialsFile", "permissions", "reviewer"] as const;
/** Patterns that show, without evaluating a file, that it asks for a stricter mode or for the user's own server. */
const LIMIT_PATTERNS = {
  mode: /\bmode["']?\s*:\s*["']?(?:chat|plan|approve)\b/i,
  model: /\bmodel["']?\s*:\s*["']?(?:ollama|compatible)\b/,
};

interface Untrusted {
  state: Exclude<TrustState, "trusted">;
  files: string[];
  /** Those of `files` that no longer exist. */
  removed: string[];
  /** They are all optional files, so no limit of the project's is lacking. */
  onlyOptional: boolean;
}

export interface Configuration {
  config: Config;
  credentialsFile: string;
  /** The files that the configuration came from, in the order that they are applied. */
  configFiles: { origin: "user" | "project"; path: string; values: ConfigFile }[];
  plugins: (Found & { origin: "user" | "project" })[];
  trust: Trust;
  /** Every file that the project's trusted configuration and plugins load. */
  trustedFiles: string[];
  /** The project's files that were skipped or have changed, by their path from its root. */
  untrusted?: Untrusted;
  /** A message about a project file that is meant as configuration, but is not read. */
  unread?: string;
  /** Two configurations have the same digest if they load the same plugins with the same options. */
  pluginsDigest: string;
  /** Whether any file that the configuration depends on has been changed, created or removed since. */
  isStale(): boolean;
}

function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : "";
}

export async function readConfiguration(home: Home, root: string): Promise<Configuration> {
  const stamps = new Map<string, string>();
  // Each file is stamped before it is read, so that a change during the reading is not missed.
  const watch = (path: string): void => {
    if (!stamps.has(path)) stamps.set(path, stampOf(path));
  };
  const unreadFiles = (): (string | undefined)[] => [
    unreadFileIn(home.path, USER_FILE_NAMES),
    unreadFileIn(root, PROJECT_FILE_NAMES),
  ];
  for (const fileName of [...USER_FILE_NAMES, "trust.json", "plugins"]) watch(join(home.path, fileName));
  for (const fileName of [...PROJECT_FILE_NAMES, ...OPTIONAL_FILES, ".annal/plugins"]) watch(join(root, fileName));

  const [unreadInHome, unread] = unreadFiles();
  if (unreadInHome) throw new AnnalError("config", unreadInHome);
  const userFiles = configFilesIn(home.path, USER_FILE_NAMES);
  const userConfig = await readConfig(userFiles, home.path, watch);

  const trust = new Trust(home, root);
  const inProject = pluginsIn(trust.pluginFolder);
  const { state, files, changed, removed } = trust.check();
  files.forEach(watch);
  const projectFiles = state === "trusted" ? trust.configFiles : [];
  const projectConfig = { ...(await readConfig(projectFiles, home.path, (path) => trust.require(path))) };
  // A project may lower the user's spending cap, and never raise it.
  if ((projectConfig.maxCost ?? 0) > (userConfig.maxCost ?? Infinity)) delete projectConfig.maxCost;
  const forbidden = USER_ONLY_KEYS.find((key) => projectConfig[key] !== undefined);
  if (forbidden) {
    throw new AnnalError(
      "config",
      `Only your own configuration may set ${forbidden}; take it out of ${projectFiles[0]}.`,
    );
  }

  const config = applyConfig(applyConfig(DEFAULT_CONFIG, userConfig), projectConfig);
  config.projectChoices = { model: projectConfig.model, compactor: projectConfig.compactor };
  const own = merge(pluginsIn(join(home.path, "plugins")), await pluginsListedBy(userConfig, userFiles[0], home.path));
  const listed = await pluginsListedBy(projectConfig, projectFiles[0], home.path);
  const plugins = [
    ...own.map((found) => ({ ...found, origin: "user" as const })),
    ...(state === "trusted" ? merge(inProject, listed) : []).map((found) => ({ ...found, origin: "project" as const })),
  ];
  for (const { path, listed: named } of plugins) if (path ?? named) watch((path ?? named)!);
  const described = plugins.map(({ name, path, options }) => [name, path && sha256(readFileSync(path)), options]);

  const passedOver = state === "changed" ? changed : [...trust.configFiles, ...inProject.map(({ path }) => path!)];
  const isWhole = state === "trusted" || passedOver.length === 0;
  const optional = trust.checkOptional();
  const waiting = optional.filter((file) => file.state !== "trusted");
  const unused = [...(isWhole ? [] : passedOver), ...waiting.map(({ path }) => path)].map((path) =>
    relative(root, path),
  );
  const why = isWhole ? waiting[0]?.state : state;
  return {
    config,
    credentialsFile: resolvePath(home.path, userConfig.credentialsFile ?? "credentials.json"),
    configFiles: [
      ...userFiles.map((path) => ({ origin: "user" as const, path, values: userConfig })),
      ...projectFiles.map((path) => ({ origin: "project" as const, path, values: projectConfig })),
    ],
    plugins,
    trust,
    trustedFiles: [
      ...(state === "trusted" ? files : []),
      ...optional.flatMap((file) => (file.state === "trusted" ? [file.path] : [])),
    ],
    untrusted: why && why !== "trusted" ? { state: why, files: unused, removed, onlyOptional: isWhole } : undefined,
    unread,
    pluginsDigest: sha256(JSON.stringify([described, config.pluginOptions])),
    isStale: () =>
      [...stamps].some(([path, stamp]) => stampOf(path) !== stamp) ||
      unreadFiles().join() !== [undefined, unread].join(),
  };
}

/** Whether a turn would run without limits that the project's untrusted files set, or may set. */
export function lacksProjectLimits({ untrusted, trust }: Configuration, flags: Launch["flags"]): boolean {
  const isLost = ([name, pattern]: [string, RegExp]): boolean =>
    !(name in flags) && trust.configFiles.some((path) => pattern.test(readFileSync(path, "utf8")));
  if (!untrusted || untrusted.onlyOptional) return false;
  return (
    untrusted.state === "changed" || (untrusted.state === "untrusted" && Object.entries(LIMIT_PATTERNS).some(isLost))
  );
}

/** The untrusted files' names, each marked if it is gone. */
export function namesOf({ files, removed }: Untrusted): string[] {
  return files.map((file) => (removed.includes(file) ? `${file}, removed` : file));
}

/** Throws if the project's limits are lacking, or its configuration cannot be read. */
export function requireProjectLimits(configuration: Configuration, flags: Launch["flags"]): void {
  const { untrusted, unread } = configuration;
  if (unread && untrusted?.state !== "declined") throw new AnnalError("config", unread);
  if (!untrusted || !lacksProjectLimits(configuration, flags)) return;
  const trust = "`annal trust` (in a chat, `!annal trust`)";
  if (untrusted.removed.length === untrusted.files.length) {
    const cause = `Annal files that you trusted were removed from this project (${untrusted.files.join(", ")})`;
    throw new AnnalError("config", `${cause}; put them back, or go on without them after ${trust}.`);
  }
  const why = untrusted.state === "changed" ? "changed since you trusted them" : "set limits, and are not trusted";
  const ways = `read them and run ${trust}, or work without them after \`annal trust --revoke\``;
  throw new AnnalError("config", `This project's Annal files ${why} (${namesOf(untrusted).join("; ")}); ${ways}.`);
}
