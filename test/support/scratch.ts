import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const cleanups: (() => unknown)[] = [];

/** Runs after the current test, the latest first. */
export function afterTest(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder that lasts for one test. */
export function scratch(files: Record<string, string | Uint8Array> = {}, parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, "annal-")));
  afterTest(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

const MEMORY = "/dev/shm";
let parentOfHomes: string | undefined;

/** Synced writes cost far less in memory. A container's /dev/shm is often too small, and macOS has none. */
export function keepHomes(where: "in memory" | "on disk") {
  const space = where === "in memory" && existsSync(MEMORY) && statfsSync(MEMORY);
  parentOfHomes = space && space.bavail * space.bsize > 1e9 ? MEMORY : undefined;
}

/** A folder for Annal's home that lasts for one test. */
export const scratchHome = (files: Record<string, string | Uint8Array> = {}) => scratch(files, parentOfHomes);

export function filesBelow(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** Polls until `check` returns something truthy. The limit only keeps a broken test from hanging. */
export async function until<T>(check: () => T | Promise<T>, what: string | (() => string) = check.toString()) {
  for (const deadline = Date.now() + Number(process.env.ANNAL_TEST_PATIENCE_MS ?? 30_000); Date.now() < deadline;) {
    const value = await check();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`Gave up waiting for ${typeof what === "string" ? what : what()}`);
}
