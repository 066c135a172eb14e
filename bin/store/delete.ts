import { existsSync, readdirSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AnnalError, type Home } from "../../core/index.ts";
import { Store } from "../../core/journal/store.ts";
import { newIncomingFolder } from "./incoming.ts";

/** The folders of the home that name what they hold for a session by its id, alone or before a dot. */
const FOLDERS = ["mirror", "sync", "aside", "ready", "plugin-state", "keys", "incoming"];

/** Removes all that the home has of a session, damaged or not. It refuses one that is open. */
export async function deleteSession(home: Home, id: string): Promise<void> {
  const directory = home.directoryOf(id);
  const deleted = Store.whileLocked(join(directory, "journal"), async () => {
    for (const project of home.projectsOf(id)) await home.clearCurrent(project);
    for (const folder of FOLDERS) {
      // It vanishes in one step, and late, so that a delete which was killed can be run again.
      if (folder === "keys") await moveOutOfSight(home, id);
      const path = join(home.path, folder);
      const names = existsSync(path) ? readdirSync(path).filter((name) => name.split(".")[0] === id) : [];
      for (const name of names) await rm(join(path, name), { recursive: true, force: true });
    }
  });
  await deleted.catch((error: unknown) => {
    if (!(error instanceof AnnalError) || error.code !== "locked") throw error;
    throw new AnnalError("locked", `Session ${id.slice(0, 8)} is open; close it, and then delete it.`);
  });
}

/** What /export left of a session in the home. A delete keeps it, since it may have been made to outlast the session. */
export function exportsOf(home: Home, id: string): string[] {
  const folder = join(home.path, "exports");
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.startsWith(`annal-${id.slice(0, 8)}-`)).map((name) => join(folder, name));
}

async function moveOutOfSight(home: Home, id: string): Promise<void> {
  if (!home.has(id)) return;
  const folder = newIncomingFolder(home, id);
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  await rename(home.directoryOf(id), folder);
}
