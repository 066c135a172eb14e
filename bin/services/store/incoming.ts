// `incoming/` holds the folders that are being built or removed. Each is named after the process that works on it.
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Home, statOf, Store } from "../../../core/index.ts";
import { isAlive } from "../../../plugins/lib/system.ts";

/** A folder this old is abandoned even if its pid is alive, since pids are reused. */
const ABANDONED_AFTER_MS = 7 * 24 * 3_600_000;

export function newIncomingFolder({ path, world }: Home, id: string): string {
  return join(path, "incoming", `${id}.${world.random(8).toString("hex")}.${process.pid}`);
}

/** Removes what a process that was killed has left. */
export async function removeAbandoned(home: Home): Promise<void> {
  const incoming = join(home.path, "incoming");
  for (const name of statOf(incoming) ? readdirSync(incoming) : []) {
    const folder = join(incoming, name);
    const age = Date.now() - (statOf(folder)?.mtimeMs ?? Infinity);
    if (age <= ABANDONED_AFTER_MS && isAlive(Number(name.split(".")[2]))) continue;
    // An owner in another container looks dead from here, but holds the lock. Its folder is tried again later.
    await Store.whileLocked(join(folder, "journal"), () => rm(folder, { recursive: true, force: true })).catch(
      () => {},
    );
  }
}
