// Says whether an erasure is unfinished. Every opening asks, so this file imports nothing else of erasure.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Home, PURGE_KEY, type Session, statOf } from "../../../core/index.ts";

export const jobsFolderOf = (home: Home): string => join(home.path, "erasing");

/** The names of the files in that folder, each of which begins with its session's id. */
export function listJobs(home: Home): string[] {
  const folder = jobsFolderOf(home);
  return statOf(folder) ? readdirSync(folder).filter((name) => /^[0-9a-f]{64}\./.test(name)) : [];
}

export const recordFolderOf = (home: Home, id: string): string => join(home.path, "erased", id);

/** A record is named by its number of erasures only if the chain had every one of them. */
export function mayLackErasures(home: Home, { id, journal }: Session): boolean {
  const folder = recordFolderOf(home, id);
  return statOf(folder) !== undefined && !statOf(join(folder, String(journal.erasures.count)));
}

export function isErasureDue(home: Home, { id, journal }: Session): boolean {
  return journal.store.get(PURGE_KEY) !== undefined || listJobs(home).some((name) => name.startsWith(id));
}
