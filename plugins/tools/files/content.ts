// A file's bytes, and the small record that stands for them in a log or in the history.
import type { Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { sha256 } from "annal/plugin";

export const MAX_FILE_BYTES = 10_000_000;
/** The largest file whose content is kept for /undo. */
export const MAX_KEPT_BYTES = 25_000_000;

export type Version = {
  /** Missing for a regular file. A link's bytes are its target. An `unread` file is too large or cannot be read. */
  kind?: "link" | "folder" | "unread";
  digest: string;
  size: number;
  /** Both are missing for a new file. */
  mode?: number;
  owner?: { uid: number; gid: number };
};

export type Content = Version & { bytes: Buffer };

/** A side is missing where there is no file. Paths are absolute, with links resolved. */
export type FileChange<Side = Version> = {
  path: string;
  before?: Side;
  after?: Side;
  /** Where the file was moved from. */
  from?: string;
  /** It was found by a snapshot around a command. */
  byCommand?: true;
  /** It may be the work of the user or of another session, at the same time. */
  unsure?: true;
};

/** The content gets the mode and owner of `like`. */
export function contentOf(bytes: Buffer, like?: Pick<Version, "mode" | "owner">): Content {
  return { bytes, digest: sha256(bytes), size: bytes.length, mode: like?.mode, owner: like?.owner };
}

export function attributesOf({ mode, uid, gid }: Pick<Stats, "mode" | "uid" | "gid">): Pick<Version, "mode" | "owner"> {
  return { mode: mode & 0o7777, owner: { uid, gid } };
}

export async function readContent(path: string, stats: Stats): Promise<Content> {
  return contentOf(await readFile(path), attributesOf(stats));
}

const NO_BYTES = Buffer.alloc(0);

export function linkOf(target: Buffer): Content {
  return { kind: "link", bytes: target, digest: `link ${sha256(target)}`, size: target.length };
}

export function folderOf({ mode }: Pick<Stats, "mode">): Content {
  return { kind: "folder", bytes: NO_BYTES, digest: "folder", size: 0, mode: mode & 0o7777 };
}

/** In place of a digest it has what changes when the file is written, and stays when it is moved. */
export function unreadOf({ ino, size, mtimeMs }: Pick<Stats, "ino" | "size" | "mtimeMs">): Content {
  return { kind: "unread", bytes: NO_BYTES, digest: `unread ${ino} ${size} ${mtimeMs}`, size: 0 };
}

export const isFolder = (side: Version | "other" | undefined): boolean => side !== "other" && side?.kind === "folder";

export const unlessFolder = <Side extends Version>(side: Side | undefined): Side | undefined =>
  isFolder(side) ? undefined : side;

/** False for a change that only makes or removes a folder, or sets its mode. */
export const touchesFile = ({ before, after }: FileChange): boolean =>
  (unlessFolder(before) ?? unlessFolder(after)) !== undefined;

export const versionOf = ({ kind, digest, size, mode, owner }: Version): Version => ({
  kind,
  digest,
  size,
  mode,
  owner,
});

export function withoutBytes({ before, after, ...where }: FileChange): FileChange {
  return { ...where, before: before && versionOf(before), after: after && versionOf(after) };
}

export function changesSomething({ before, after }: FileChange): boolean {
  return before?.digest !== after?.digest || before?.mode !== (after?.mode ?? before?.mode);
}

export function sidesOf<Side>(changes: FileChange<Side>[]): Side[] {
  return changes.flatMap(({ before, after }) => [before, after]).filter((side) => side !== undefined);
}
