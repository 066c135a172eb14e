// Takes an erased text out of the files that the home keeps for a session beside its database.
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Erasing, type Home, statOf } from "../../../core/index.ts";
import { eraseInHistory } from "../prompt-history.ts";
import { removeAbandoned } from "../store/incoming.ts";

async function removeFrom(folder: string, start: string): Promise<void> {
  for (const name of statOf(folder) ? readdirSync(folder) : []) {
    if (name.startsWith(start)) await rm(join(folder, name), { recursive: true, force: true });
  }
}

export async function eraseInFiles(home: Home, id: string, erasing: Erasing): Promise<void> {
  await eraseInHistory(home, id, erasing);
}

/** Removes a session's old stores. They may be damaged, so what they hold cannot be known. */
export async function removeOldStores(home: Home, id: string): Promise<void> {
  await removeFrom(join(home.path, "aside"), id);
  await removeAbandoned(home);
}
