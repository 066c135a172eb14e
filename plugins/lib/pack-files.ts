// Reads and writes one session's packs on disk, at  <bucket>/<first>-<count>-<head>.pack
// A pack's bucket is that of its last event, so a read of the newest packs lists one small folder at any length.
import { chmod, mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, MAX_PACK_BYTES, type Pack, writeAtomically } from "annal/plugin";
import { undefinedIfMissing } from "./system.ts";

const EVENTS_PER_BUCKET = 4096;
/** A syncing service puts something around the name of a file that it is still copying, or of a second copy. */
export const PACK_NAME = /^(\D*)(\d{1,15})-(\d{1,9})-([0-9a-f]{64})(.*\.pack.*)$/;

export interface PackFile extends Omit<Pack, "bytes"> {
  path: string;
}

const bucketOf = (seq: number): number => Math.floor(seq / EVENTS_PER_BUCKET);

/** The names of the buckets that may hold seq `from` or a later one, in order. */
export async function listBuckets(folder: string, from: number): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(undefinedIfMissing)) ?? [];
  const names = entries.filter((entry) => entry.isDirectory() && /^\d+$/.test(entry.name)).map(({ name }) => name);
  return names.filter((name) => Number(name) >= bucketOf(from)).sort((a, b) => Number(a) - Number(b));
}

/** Lists a bucket's packs in order. A renamed copy counts only if the pack is missing under its own name. */
export async function listPacks(folder: string, bucket: string): Promise<PackFile[]> {
  const entries = (await readdir(join(folder, bucket), { withFileTypes: true }).catch(undefinedIfMissing)) ?? [];
  const names = new Set(entries.map(({ name }) => name));
  const files = entries.flatMap((entry) => {
    const [name, before, first, count, head, after] = (entry.isFile() && PACK_NAME.exec(entry.name)) || [];
    const exact = before === "" && after === ".pack";
    if (!name || (!exact && names.has(`${first}-${count}-${head}.pack`))) return [];
    return [{ first: Number(first), count: Number(count), head: head!, path: join(folder, bucket, name) }];
  });
  return files.sort((a, b) => a.first + a.count - (b.first + b.count));
}

export async function* listFrom(folder: string, from: number): AsyncGenerator<PackFile> {
  for (const bucket of await listBuckets(folder, from)) {
    yield* (await listPacks(folder, bucket)).filter(({ first, count }) => first + count > from);
  }
}

export async function* readPacks(folder: string, from: number): AsyncGenerator<Pack> {
  for await (const { path, ...claims } of listFrom(folder, from)) {
    const size = (await stat(path).catch(undefinedIfMissing))?.size ?? 0;
    // A file that is too large, or that was renamed just now, is refused like any other pack that cannot be read.
    const bytes = size > MAX_PACK_BYTES ? undefined : await readFile(path).catch(undefinedIfMissing);
    yield { ...claims, bytes: bytes ?? new Uint8Array() };
  }
}

/** `folder` must exist. `mode` is that of a new bucket, and the file gets the same, less the right to execute. Returns its path. */
export async function writePack(folder: string, { first, count, head, bytes }: Pack, mode: number): Promise<string> {
  const bucket = join(folder, String(bucketOf(first + count - 1)));
  const path = join(bucket, `${first}-${count}-${head}.pack`);
  await makeFolder(bucket, mode);
  await writeAtomically(path, bytes, { mode: mode & 0o666 });
  return path;
}

/** Creates a folder if it is missing. Its parent must exist, so that nothing is written to an unmounted drive. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  try {
    await mkdir(path, { mode: 0o700 });
  } catch (error) {
    if (codeOf(error) === "EEXIST") return;
    throw error;
  }
  // Without this, the umask would remove permissions that a shared drive's owner granted.
  if (mode !== undefined) await chmod(path, mode);
}
