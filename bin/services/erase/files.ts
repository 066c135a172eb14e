// Takes an erased text out of the files that the home keeps for a session beside its database.
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Erasing, type Home, RememberedRules, type Session, shortId, statOf } from "../../../core/index.ts";
import { eraseInHistory } from "../prompt-history.ts";
import { removeAbandoned } from "../store/incoming.ts";

const WRITE_MS = 1000;

function pathsIn(folder: string, start: string): string[] {
  return (statOf(folder) ? readdirSync(folder) : []).flatMap((name) =>
    name.startsWith(start) ? join(folder, name) : [],
  );
}

export const exportsOf = (home: Home, id: string): string[] =>
  pathsIn(join(home.path, "exports"), `annal-${shortId(id)}-`);

export const oldStoresOf = (home: Home, id: string): string[] => pathsIn(join(home.path, "aside"), id);

async function removeAll(paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { recursive: true, force: true });
}

/**
 * Removes the always-allow rules that name the text, as one for a command with a token in it does. They are the project's,
 * so an erasure that is not for `wholeProject` reaches them only from the chat that the user works in.
 */
export async function eraseInRules(
  home: Home,
  { id, projectRoot, journal }: Session,
  { holds }: Erasing,
  wholeProject: boolean,
): Promise<void> {
  if (projectRoot === undefined || !statOf(projectRoot)) return;
  if (!wholeProject && !(journal.writable && home.current(projectRoot) === id)) return;
  const remembered = new RememberedRules(home, projectRoot);
  for (const [tool, rules] of Object.entries(remembered.all())) {
    if (rules.some(holds)) await remembered.change(tool, (held) => held.filter((rule) => !holds(rule)));
  }
}

/** Removes the files that a crash left half written. One that is being written now is gone or has grown a second later. */
async function removeTemporaryFiles(home: Home, id: string): Promise<void> {
  const folders = [...readdirSync(home.path).map((name) => join(home.path, name)), home.path, home.directoryOf(id)];
  const paths = folders.flatMap((folder) =>
    (statOf(folder)?.isDirectory() ? readdirSync(folder) : []).flatMap((name) =>
      /^\.annal-.*\.tmp$/.test(name) ? join(folder, name) : [],
    ),
  );
  const isLeft = (path: string): boolean => Math.abs(Date.now() - (statOf(path)?.mtimeMs ?? 0)) >= WRITE_MS;
  if (!paths.every(isLeft)) await sleep(WRITE_MS);
  for (const path of paths.filter(isLeft)) await rm(path, { force: true });
}

export async function eraseInFiles(home: Home, id: string, erasing: Erasing): Promise<void> {
  await eraseInHistory(home, id, erasing);
  // An export may have the text in any encoding.
  if (erasing.changed) await removeAll(exportsOf(home, id));
  await removeTemporaryFiles(home, id);
}

/** Removes a session's old stores. They may be damaged, so what they hold cannot be known. */
export async function removeOldStores(home: Home, id: string): Promise<void> {
  await removeAll(oldStoresOf(home, id));
  await removeAbandoned(home);
}
