// The paths whose content git or Annal would later run or obey.
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { type GuardContext, isInside, projectRootOf, quietly } from "annal/plugin";
import { foldPath, resolveLinks } from "./links.ts";

const GIT = "git's own files";
const SETUP = "Annal's configuration or plugins";
const SKILL = "a skill or a command";

/** These apply at any depth, since any folder may be opened as a project. They are matched against a folded path. */
const BY_NAME: [RegExp, string][] = [
  [/\/\.git(\/|$)/, GIT],
  [/\/(\.annal|\.annalrc[^/]*|annal\.config\.[^/]*|\.config\/config\.[^/]*)(\/|$)/, SETUP],
  [/\/\.(agents(\.local)?|claude\/(skills|commands))(\/|$)/, SKILL],
];

/** Folders that are not protected themselves, but hold something that is. */
export const HOLDERS = [".config", ".claude"];

/** These folders are not searched for links, since they are large and hold nothing that git or Annal runs. */
const NOT_SEARCHED = /\/(node_modules|\.git\/(objects|refs|logs|lfs|modules|worktrees))$/;

interface Protected {
  /** The path with links resolved. Everything below it is protected too. */
  path: string;
  what: string;
}

export function protectedByName(path: string): string | undefined {
  return BY_NAME.find(([pattern]) => pattern.test(foldPath(path)))?.[1];
}

const entriesOf = (folder: string): Promise<string[]> =>
  readdir(folder).then(
    (names) => names.map((name) => join(folder, name)),
    () => [],
  );

/** From the working directory up to the project's root. */
export function projectFolders(cwd: string): string[] {
  const root = quietly(() => projectRootOf(cwd)) ?? cwd;
  const folders = [cwd];
  while (folders.at(-1) !== root && isInside(root, folders.at(-1)!)) folders.push(dirname(folders.at(-1)!));
  return folders;
}

/** The real paths behind this project's and this user's protected names. A link's target may have any name. */
export async function protectedPaths(
  context: Pick<GuardContext, "cwd" | "folders" | "home" | "pluginFiles">,
): Promise<Protected[]> {
  const { cwd, folders, home, pluginFiles } = context;
  const found = new Map<string, string>();

  async function follow(written: string, what: string): Promise<void> {
    const path = await resolveLinks(written).catch(() => undefined);
    if (path === undefined || found.has(path)) return;
    found.set(path, what);
    // A path that holds the working directory is not searched, since a link to `/` would start a search of the disk.
    if (!isInside(path, cwd)) await followLinksIn(path, what);
  }

  async function followLinksIn(folder: string, what: string): Promise<void> {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) await follow(path, what);
      else if (entry.isDirectory() && !NOT_SEARCHED.test(path)) await followLinksIn(path, what);
    }
  }

  for (const folder of new Set([...[cwd, ...folders].flatMap(projectFolders), homedir()])) {
    const entries = await Promise.all(["", ...HOLDERS].map((name) => entriesOf(join(folder, name))));
    for (const path of entries.flat()) {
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
  return [...found].map(([path, what]) => ({ path, what }));
}
