// Puts a new store in the place of a session's, so that a crash leaves one or the other.
import { readdirSync } from "node:fs";
import { cp, mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Home, Store } from "../../../core/index.ts";
import { setAside } from "./aside.ts";

/** The files of a session's folder that belong to its store. The others survive when the store is replaced. */
const STORE_FILES = ["journal", "head.json", "tables.json", "damage.txt"];

/** Nobody may have the session open. `first` runs under its lock. Returns the folder that now has the old files. */
export function replaceFolder(home: Home, id: string, built: string, first: () => Promise<void>): Promise<string> {
  const [old, ready] = [home.directoryOf(id), join(home.path, "ready", id)];
  return Store.whileLocked(join(old, "journal"), async () => {
    await first();
    const others = readdirSync(old).filter((name) => !STORE_FILES.includes(name));
    for (const name of others) await cp(join(old, name), join(built, name), { recursive: true });
    await mkdir(dirname(ready), { recursive: true, mode: 0o700 });
    await rm(ready, { recursive: true, force: true });
    await rename(built, ready);
    const aside = await setAside(home, id);
    home.finishReplacing();
    return aside;
  });
}
