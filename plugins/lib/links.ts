// Tells which file a path names, whatever links it passes and however it is spelled.
import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { byteLength } from "annal/plugin";

const MAX_LINKS = 40;
/** No system takes a longer path, and resolving a missing path takes time quadratic in its length. */
export const MAX_PATH_BYTES = 4096;

/** One spelling for all the names that some disk takes as the same. HFS+ also passes over invisible characters. */
export function foldPath(path: string): string {
  return path
    .normalize("NFD")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .toUpperCase()
    .toLowerCase();
}

/** Like realpath, but also says where a missing file or a dangling link would be created. */
export async function resolveLinks(path: string, budget = { links: MAX_LINKS }): Promise<string> {
  if (byteLength(path) > MAX_PATH_BYTES) throw new Error("The path is too long; use a shorter one.");
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined) return real;
  const folder = await resolveLinks(dirname(path), budget);
  const entry = join(folder, basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined) return entry;
  if (budget.links-- === 0) throw new Error("The path leads through a loop of links; name the file itself.");
  return resolveLinks(resolve(folder, target), budget);
}
