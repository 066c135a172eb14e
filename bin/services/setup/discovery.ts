// Finds plugins in a folder and in a configuration's list. Nothing here evaluates one.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { resolvePath, statOf } from "../../../core/index.ts";
import type { ConfigFile } from "../config/schema.ts";
import { resolvePackage } from "./import.ts";

const ENDINGS = [".js", ".mjs", ".ts"];

export interface Found {
  name: string;
  /** Missing if the configuration names something that is not there. */
  path?: string;
  /** The file or folder that the configuration names. */
  listed?: string;
  options?: object;
}

const isModule = (name: string): boolean => ENDINGS.some((ending) => name.endsWith(ending)) && !name.endsWith(".d.ts");

/** The name keys the plugin's events and store, so it must not depend on the plugin's folder. */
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

export function pluginsIn(folder: string | undefined): Found[] {
  if (!folder || !statOf(folder)?.isDirectory()) return [];
  const names = readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
  return names.sort().flatMap((name) => {
    const path = entryOf(join(folder, name));
    return path ? [{ name: nameOf(name), path }] : [];
  });
}

export async function pluginsListedBy(
  config: ConfigFile,
  configPath: string | undefined,
  home: string,
): Promise<Found[]> {
  const found: Found[] = [];
  for (const entry of config.plugins ?? []) {
    const [specifier, options] = typeof entry === "string" ? [entry] : entry;
    const listed = resolvePath(dirname(configPath!), specifier);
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
export function merge(inFolder: Found[], listed: Found[]): Found[] {
  return [...inFolder.filter(({ path }) => !listed.some((other) => other.path === path)), ...listed];
}
