// Finds the env and key files of the user's other projects, which a command has no need to read.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isEnvFile, isKeyFile } from "annal/plugin";
import { NOT_SEARCHED } from "./scan.ts";

const MAX_FOLDERS = 5000;
/** Each costs every command a mount. */
const MAX_FILES = 200;
const AT_ONCE = 16;
const REFRESH_MS = 30_000;
/** A network drive may never answer. */
const FIRST_WAIT_MS = 3000;
/** These hold installed or built code, and would use up the search. */
const INSTALLED = /^(\..*|pkgs?|vendor|target|build|dist|snap|Library|Android|sdk|(mini|ana)(conda|forge)3?)$/;

/** Searches the shallowest folders first, and adds to `found` as it goes. */
async function search(roots: string[], skipped: string[], found: Set<string>): Promise<void> {
  const folders = [...new Set(roots)];
  const read = async (folder: string): Promise<void> => {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const { name } = entry;
      if (found.size < MAX_FILES && entry.isFile() && (isEnvFile(name) || isKeyFile(name)))
        found.add(join(folder, name));
      if (!entry.isDirectory() || NOT_SEARCHED.test(name) || INSTALLED.test(name)) continue;
      const path = join(folder, name);
      if (folders.length < MAX_FOLDERS && !skipped.includes(path) && !roots.includes(path)) folders.push(path);
    }
  };
  for (let at = 0; at < folders.length;) {
    const batch = folders.slice(at, at + AT_ONCE);
    at += batch.length;
    await Promise.all(batch.map(read));
  }
}

export class OtherProjects {
  private last: { key: string; found: Set<string>; first: Promise<void>; dueAt: number } | undefined;

  /** The files below `roots` but outside `skipped`. Only the first call waits for a search, so some may be gone. */
  async secretFiles(roots: string[], skipped: string[]): Promise<string[]> {
    const key = JSON.stringify([roots, skipped]);
    const isNew = this.last?.key !== key;
    if (isNew) this.last = { key, found: new Set(), first: Promise.resolve(), dueAt: 0 };
    const last = this.last!;
    if (last.dueAt <= performance.now()) {
      last.dueAt = Infinity;
      const done = search(roots, skipped, last.found).then(() => void (last.dueAt = performance.now() + REFRESH_MS));
      if (isNew) last.first = Promise.race([done, sleep(FIRST_WAIT_MS, undefined, { ref: false })]);
    }
    await last.first;
    return [...last.found];
  }
}
