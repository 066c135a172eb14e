// One session's packs on disk:  <bucket>/<first>-<count>-<head>.pack
// A pack's bucket is that of its last event, so a read of the newest packs lists one small folder at any length.
import { chmod, mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, MAX_PACK_BYTES, type Pack, writeAtomically } from "../../../core/index.ts";

const EVENTS_PER_BUCKET = 4096;
const PACK_NAME = /^(\d{1,15})-(\d{1,9})-([0-9a-f]{64})\.pack$/;

export interface PackFile extends Omit<Pack, "bytes"> {
  path: string;
}

const bucketOf = (seq: number): number => Math.floor(seq / EVENTS_PER_BUCKET);

export function undefinedIfMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

/** The names of the buckets that may hold seq `from` or a later one, in order. */
export async function listBuckets(folder: string, from: number): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(undefinedIfMissing)) ?? [];
  const names = entries.filter((entry) => entry.isDirectory() && /^\d+$/.test(entry.name)).map(({ name }) => name);
  return names.filter((name) => Number(name) >= bucketOf(from)).sort((a, b) => Number(a) - Number(b));
}

/** In order. Whatever else a drive keeps there, such as a file that is half written, is passed over. */
export async function listPacks(folder: string, bucket: string): Promise<PackFile[]> {
  const entries = (await readdir(join(folder, bucket), { withFileTypes: true }).catch(undefinedIfMissing)) ?? [];
  const files = entries.flatMap((entry) => {
    const [name, first, count, head] = (entry.isFile() && PACK_NAME.exec(entry.name)) || [];
    return name ? [{ first: Number(first), count: Number(count), head: head!, path: join(folder, bucket, name) }] : [];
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
    const size = (await stat(path).catch(undefinedIfMissing))?.size;
    // Without its bytes, an oversized file is refused like any other bad pack.
    if (size !== undefined) yield { ...claims, bytes: size > MAX_PACK_BYTES ? new Uint8Array() : await readFile(path) };
  }
}

/** `folder` must exist. `mode` is that of a new bucket, and the file gets the same, less the right to execute. */
export async function writePack(folder: string, { first, count, head, bytes }: Pack, mode: number): Promise<void> {
  const bucket = join(folder, String(bucketOf(first + count - 1)));
  await makeFolder(bucket, mode);
  await writeAtomically(join(bucket, `${first}-${count}-${head}.pack`), bytes, { mode: mode & 0o666 });
}

/** One that exists is left as it is. Its parent must exist, so that a drive that is not mounted is not stood in for. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  try {
    await mkdir(path, { mode: 0o700 });
  } catch (error) {
    if (codeOf(error) === "EEXIST") return;
    throw error;
  }
  // The umask would take from a shared drive what its owner gave it.
  if (mode !== undefined) await chmod(path, mode);
}
