// A file's bytes, and the small record that stands for them in a log or in the history.
import type { Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { sha256 } from "annal/plugin";

export const MAX_FILE_BYTES = 10_000_000;

export type Version = {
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
};

/** The content gets the mode and owner of `like`. */
export function contentOf(bytes: Buffer, like?: Pick<Version, "mode" | "owner">): Content {
  return { bytes, digest: sha256(bytes), size: bytes.length, mode: like?.mode, owner: like?.owner };
}

export async function readContent(path: string, { mode, uid, gid }: Stats): Promise<Content> {
  return contentOf(await readFile(path), { mode: mode & 0o7777, owner: { uid, gid } });
}

export function withoutBytes({ before, after, ...where }: FileChange<Content>): FileChange {
  const versionOf = ({ digest, size, mode, owner }: Content): Version => ({ digest, size, mode, owner });
  return { ...where, before: before && versionOf(before), after: after && versionOf(after) };
}

export function changesSomething({ before, after }: FileChange): boolean {
  return before?.digest !== after?.digest || before?.mode !== (after?.mode ?? before?.mode);
}

export function sidesOf<Side>(changes: FileChange<Side>[]): Side[] {
  return changes.flatMap(({ before, after }) => [before, after]).filter((side) => side !== undefined);
}
