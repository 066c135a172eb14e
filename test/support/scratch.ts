import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

// Mocha loads some files with require and others with import, which gives two copies of this module.
const cleanups: (() => unknown)[] = ((globalThis as any)[Symbol.for("annal.cleanups")] ??= []);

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
export function scratch(files: Record<string, string | Uint8Array> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "annal-")));
  afterTest(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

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
