// Looks at what a path holds, without following links, whatever bytes its name has.
import { isUtf8 } from "node:buffer";
import { lstatSync, realpathSync, type Stats } from "node:fs";
import { readdir, readFile, readlink } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, quietly } from "annal/plugin";
import { attributesOf, type Content, contentOf, folderOf, linkOf, MAX_KEPT_BYTES, unreadOf } from "./content.ts";

const ESCAPE = 0xdc00;

/** In a name that is not UTF-8, each byte outside ASCII becomes a lone surrogate, which `raw` turns back. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...[...bytes].map((byte) => (byte < 0x80 ? byte : ESCAPE + byte)));
}

/** The path as the system takes it. */
export function raw(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  const pieces = path.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - ESCAPE) : Buffer.from(piece))),
  );
}

export const isMissing = (error: unknown): boolean => codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";

export const entryAt = (path: string): Stats | undefined =>
  quietly(() => lstatSync(raw(path), { throwIfNoEntry: false }));

/** Whether the system would take the path for another one, through a link or by ignoring case. It need not exist. */
export function leadsElsewhere(path: string): boolean {
  if (!entryAt(path)) return leadsElsewhere(dirname(path));
  return !quietly(() => realpathSync.native(raw(path), "buffer"))?.equals(Buffer.from(raw(path)));
}

/** What is now at a path. `other` must be left alone: it is reached through a link, or is a pipe, socket or device. */
export async function inspect(path: string): Promise<Content | "other" | undefined> {
  try {
    // An undo may look at many thousands of missing files, and an error for each would take most of its time.
    const stats = lstatSync(raw(path), { throwIfNoEntry: false });
    if (leadsElsewhere(!stats || stats.isSymbolicLink() ? dirname(path) : path)) return "other";
    if (!stats) return undefined;
    if (stats.isDirectory()) return folderOf(stats);
    if (stats.isSymbolicLink()) return linkOf(await readlink(raw(path), "buffer"));
    if (!stats.isFile()) return "other";
    const bytes = stats.size <= MAX_KEPT_BYTES ? await readFile(raw(path)).catch(() => undefined) : undefined;
    return bytes ? contentOf(bytes, attributesOf(stats)) : unreadOf(stats);
  } catch (error) {
    return isMissing(error) && !leadsElsewhere(path) ? undefined : "other";
  }
}

/** Whether anything but folders lies below `folder`, at any depth, that `isExpected` does not know. */
export async function holdsMore(folder: string, isExpected: (path: string) => boolean): Promise<boolean> {
  if (leadsElsewhere(folder)) return false;
  for (const name of await readdir(raw(folder), "buffer").catch(() => [])) {
    const path = `${folder}/${decodeName(name)}`;
    if (entryAt(path)?.isDirectory() ? await holdsMore(path, isExpected) : !isExpected(path)) return true;
  }
  return false;
}

/** The folders above a path, from the nearest to the root. */
export function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}
