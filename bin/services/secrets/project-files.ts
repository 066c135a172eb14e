// Keeps track of the env files and private keys in a project, and reads each again when it changes.
import { readdirSync, readFileSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isEnvFile, isInside, isKeyFile, projectRootOf, quietly, statOf } from "../../../core/index.ts";
import { isLoginFile } from "./login-files.ts";

/** These folders are large, and hold no files of the user's own. */
const NOT_SEARCHED = /^(node_modules|\.git|\.hg|\.jj|\.yarn|\.cache|\.?venv|site-packages|__pycache__)$/;
const MAX_FOLDERS = 50_000;
const MAX_FILE_BYTES = 1_000_000;
/** Some file systems keep times this coarsely, so a second change within it may leave the time as it was. */
const CLOCK_STEP_MS = 2000;
/** The pause between two searches, as a multiple of what the last one took. */
const PAUSE = 50;

/** What a path's status was when it was last read. Undefined means that it must be read again. */
type Stamp = string | undefined;

function stampOf({ ino, size, ctimeMs }: Stats): Stamp {
  return Math.abs(Date.now() - ctimeMs) < CLOCK_STEP_MS ? undefined : `${ino} ${size} ${ctimeMs}`;
}

export class ProjectFiles {
  private readonly folders = new Map<string, Stamp>();
  private readonly files = new Map<string, Stamp>();
  /** Each terminal's directory and its project's root. They are checked every time. */
  private readonly tops = new Set<string>();
  private nextSearch = 0;

  constructor(private readonly onRead: (path: string, text: string) => void) {}

  add(cwd: string): void {
    if (this.tops.has(cwd)) return;
    for (const top of [cwd, quietly(() => projectRootOf(cwd)) ?? cwd]) {
      this.tops.add(top);
      if (!this.folders.has(top)) this.folders.set(top, undefined);
    }
    this.nextSearch = 0;
  }

  update(everywhere = performance.now() >= this.nextSearch): void {
    const began = performance.now();
    // A map's iterator also visits what is added on the way, so this goes breadth first.
    for (const folder of everywhere ? this.folders.keys() : this.tops) this.checkFolder(folder);
    if (everywhere) this.nextSearch = performance.now() + (performance.now() - began) * PAUSE;
    for (const file of this.files.keys()) this.checkFile(file);
  }

  private checkFolder(folder: string): void {
    if (!hasChanged(this.folders, folder, statOf(folder))) return;
    // The home folder, and any above it, is no project: all the user's files lie below it.
    const descends = !isInside(folder, homedir());
    for (const entry of quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const { name } = entry;
      if (entry.isDirectory()) {
        const path = join(folder, name);
        const isNew = descends && !NOT_SEARCHED.test(name) && !this.folders.has(path);
        if (isNew && this.folders.size < MAX_FOLDERS) this.folders.set(path, undefined);
      } else if (isEnvFile(name) || isKeyFile(name) || isLoginFile(name) || name.endsWith(".pem")) {
        const path = join(folder, name);
        if (!this.files.has(path)) this.files.set(path, undefined);
      }
    }
  }

  private checkFile(path: string): void {
    const stats = statOf(path);
    if (!hasChanged(this.files, path, stats) || !stats?.isFile() || stats.size > MAX_FILE_BYTES) return;
    // A file that Annal cannot read is skipped, since its tools cannot print it either.
    const bytes = quietly(() => readFileSync(path));
    if (!bytes) return;
    // Windows PowerShell saves as UTF-16.
    this.onRead(path, bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8"));
  }
}

/** Records the new stamp, or forgets a path that is gone. */
function hasChanged(stamps: Map<string, Stamp>, path: string, stats: Stats | undefined): boolean {
  if (!stats) {
    stamps.delete(path);
    return false;
  }
  const [last, stamp] = [stamps.get(path), stampOf(stats)];
  stamps.set(path, stamp);
  return stamp === undefined || stamp !== last;
}
