import { readdirSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AnnalError, type Home, shortId, statOf, Store } from "../../../core/index.ts";
import { removeAddress } from "../attach/address.ts";
import { migrateHistory } from "../prompt-history.ts";
import { newIncomingFolder } from "./incoming.ts";

/** These folders are cleared last and in this order, so that an interrupted delete can be run again. */
const LAST = ["sessions", "keys", "incoming"];
/** This folder holds no text, and another session needs it to settle a file change that a crash cut short. */
const KEPT = "changes";

/** Whatever a folder of the home holds for a session has a name that starts with one of these. */
const namesOf = (id: string): string[] => [id, `${id.slice(0, 16)}.sock`, `annal-${id.slice(0, 8)}-`];

/** Removes all that the home has of a session and its `children`, damaged or not. It refuses if any is open. */
export async function deleteSession(home: Home, id: string, children: string[]): Promise<void> {
  // Migrating first means that the chat's entries in the old history.json are deleted too.
  await migrateHistory(home).catch(() => {});
  await whileClosed(home, id, async () => {
    for (const child of children) await whileClosed(home, child, async () => {});
    // A child is found through its parent, so the deepest go first.
    for (const child of children.toReversed()) await whileClosed(home, child, () => removeFiles(home, child));
    await removeFiles(home, id);
  });
}

async function whileClosed(home: Home, id: string, work: () => Promise<void>): Promise<void> {
  let isHeld = false;
  await Store.whileLocked(join(home.directoryOf(id), "journal"), () => {
    isHeld = true;
    return work();
  }).catch((error: unknown) => {
    if (isHeld || !(error instanceof AnnalError) || error.code !== "locked") throw error;
    throw new AnnalError("locked", `Session ${shortId(id)} is open; close it, and then delete it.`);
  });
}

async function removeFiles(home: Home, id: string): Promise<void> {
  for (const project of home.projectsOf(id)) await home.clearCurrent(project);
  removeAddress(home, id);
  const others = readdirSync(home.path).filter((folder) => folder !== KEPT && !LAST.includes(folder));
  for (const folder of [...others, ...LAST]) {
    if (folder === "sessions") await moveToIncoming(home, id);
    const path = join(home.path, folder);
    for (const name of statOf(path)?.isDirectory() ? readdirSync(path) : []) {
      if (namesOf(id).some((start) => name.startsWith(start)))
        await rm(join(path, name), { recursive: true, force: true });
    }
  }
}

/** A rename removes the session from the list in one step. */
async function moveToIncoming(home: Home, id: string): Promise<void> {
  if (!home.has(id)) return;
  const folder = newIncomingFolder(home, id);
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  await rename(home.directoryOf(id), folder);
}
