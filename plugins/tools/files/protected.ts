// The paths whose content git or Annal would later run or obey.
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { type GuardContext, isInside, projectRootOf } from "annal/plugin";
import { folded, resolveLinks } from "./resolve-path.ts";

const GIT = "git's own files";
const SETUP = "Annal's configuration or plugins";
const SKILL = "a skill";

/** At any depth, since any folder may be opened as a project. Matched against a folded path. */
const BY_NAME: [RegExp, string][] = [
  [/\/\.git(\/|$)/, GIT],
  [/\/(\.annal|\.annalrc[^/]*|annal\.config\.[^/]*|\.config\/config\.[^/]*)(\/|$)/, SETUP],
  [/\/\.agents(\.local)?(\/|$)/, SKILL],
];

/** Large, and holding nothing that is run. */
const NOT_SEARCHED = /\/(node_modules|\.git\/(objects|refs|logs|lfs|modules|worktrees))$/;

interface Protected {
  /** With links resolved. All that lies below it is protected too. */
  path: string;
  what: string;
}

export function protectedByName(path: string): string | undefined {
  return BY_NAME.find(([pattern]) => pattern.test(folded(path)))?.[1];
}

const entriesOf = (folder: string): Promise<string[]> =>
  readdir(folder).then(
    (names) => names.map((name) => join(folder, name)),
    () => [],
  );

/** From the working directory up to the project's root. */
export function projectFolders(cwd: string): string[] {
  const root = projectRootOf(cwd);
  const folders = [cwd];
  while (folders.at(-1) !== root && isInside(root, folders.at(-1)!)) folders.push(dirname(folders.at(-1)!));
  return folders;
}

/** What the protected names of this project and this user stand for. Through a link, that may have any name. */
export async function protectedPlaces({ cwd, home, pluginFiles }: GuardContext): Promise<Protected[]> {
  const places = new Map<string, string>();

  async function follow(written: string, what: string): Promise<void> {
    const path = await resolveLinks(written).catch(() => undefined);
    if (path === undefined || places.has(path)) return;
    places.set(path, what);
    // All of the working directory is protected then, and a link to `/` must not start a search of the disk.
    if (!isInside(path, cwd)) await followLinksIn(path, what);
  }

  async function followLinksIn(folder: string, what: string): Promise<void> {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) await follow(path, what);
      else if (entry.isDirectory() && !NOT_SEARCHED.test(path)) await followLinksIn(path, what);
    }
  }

  for (const folder of new Set([...projectFolders(cwd), homedir()])) {
    for (const path of [...(await entriesOf(folder)), ...(await entriesOf(join(folder, ".config")))]) {
      const what = protectedByName(path.slice(folder.length).replace(/^\/?/, "/"));
      if (what && path !== home) await follow(path, what);
    }
    // In a worktree or a submodule, .git is a file that names the folder.
    const pointer = await readFile(join(folder, ".git"), "utf8").catch(() => "");
    const gitFolder = /^gitdir: (.+)/.exec(pointer)?.[1];
    if (gitFolder) await follow(resolve(folder, gitFolder), GIT);
  }
  for (const path of await entriesOf(home)) {
    if (/^(config\.|plugins$)/.test(basename(path))) await follow(path, SETUP);
  }
  for (const file of pluginFiles) {
    const isFolder = basename(file).startsWith("index.") && !isInside(dirname(file), cwd);
    await follow(isFolder ? dirname(file) : file, SETUP);
  }
  return [...places].map(([path, what]) => ({ path, what }));
}
