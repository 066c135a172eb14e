// Tells an unmounted drive's empty mount point from a folder that is merely new.
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { isInside } from "annal/plugin";
import { undefinedIfMissing } from "../../lib/system.ts";

/** The folders below which systems mount drives, as in /run/media/USER/DRIVE. */
const MOUNT_FOLDERS = ["mnt", "media", "Volumes"];
/** How far below one of those a remote can be: USER, DRIVE and the remote's own folder. */
const MOUNT_DEPTH = 3;

async function listedMountPoints(): Promise<string[]> {
  const lines = (await readFile("/etc/fstab", "utf8").catch(() => "")).split("\n");
  const points = lines.flatMap((line) => /^\s*[^#\s]\S*\s+(\/\S+)/.exec(line)?.[1] ?? []);
  return points.map((point) => point.replaceAll("\\040", " "));
}

/** Whether `folder` is where a drive is usually mounted, and none is mounted there now. */
async function awaitsDrive(folder: string): Promise<boolean> {
  const listed = await listedMountPoints();
  const { dev } = await stat(folder);
  for (let path = folder, depth = 0; depth <= MOUNT_DEPTH; path = dirname(path), depth++) {
    if ((await stat(dirname(path))).dev !== dev) return false;
    if (MOUNT_FOLDERS.includes(basename(path)) || listed.includes(path)) return true;
  }
  return false;
}

/**
 * The empty folder that a first push to `root` would write into, if a drive seems to belong there.
 * `used` are the folders that other sessions have been pushed to, which cannot be in an empty one.
 */
export async function emptyMountPoint(root: string, used: string[]): Promise<string | undefined> {
  const folder = (await stat(root).catch(undefinedIfMissing)) ? root : dirname(root);
  const entries = await readdir(folder).catch(() => undefined);
  if (!entries || entries.some((name) => name !== ".DS_Store")) return undefined;
  const wasUsed = used.some((path) => isInside(folder, path));
  return wasUsed || (await awaitsDrive(await realpath(folder))) ? folder : undefined;
}
