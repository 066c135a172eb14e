// Removes old packs from a session's folder, with the copies and temporary files that may hold the same events.
import { readdir, readFile, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { MAX_PACK_BYTES, type PackVersion, sha256, statOf } from "annal/plugin";
import { listFrom, PACK_NAME } from "../../lib/pack-files.ts";
import { undefinedIfMissing } from "../../lib/system.ts";

const TEMPORARY_NAME = /\.annal-[0-9a-f-]{36}/;

/** The files in the session's folder, and in any conflict copy of that folder. */
async function filesOf(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const each of await readdir(dirname(folder), { withFileTypes: true })) {
    if (!each.isDirectory() || !each.name.includes(basename(folder))) continue;
    const entries = await readdir(join(each.parentPath, each.name), { recursive: true, withFileTypes: true });
    for (const entry of entries) if (entry.isFile()) files.push(join(entry.parentPath, entry.name));
  }
  return files;
}

export async function removePacks(folder: string, packs: PackVersion[]): Promise<void> {
  // The files are listed first, so that a pack which arrives meanwhile is not taken for a leftover.
  const leftovers = new Set(await filesOf(folder));
  const [heads, digests] = [new Set(packs.map(({ head }) => head)), new Set(packs.map(({ digest }) => digest))];
  const unwanted: string[] = [];
  for await (const { head, path } of listFrom(folder, 0)) {
    leftovers.delete(path);
    if (!heads.has(head)) continue;
    // As in a read, a file that is too large has no bytes.
    const bytes = (statOf(path)?.size ?? 0) > MAX_PACK_BYTES ? "" : await readFile(path).catch(undefinedIfMissing);
    if (bytes !== undefined && digests.has(sha256(bytes))) unwanted.push(path);
  }
  const isAnnals = (path: string): boolean => [PACK_NAME, TEMPORARY_NAME].some((name) => name.test(basename(path)));
  for (const path of [...[...leftovers].filter(isAnnals), ...unwanted]) await rm(path, { force: true });
}
