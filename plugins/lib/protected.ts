// The paths whose content git or Annal would later run or obey.
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { type GuardContext, isInside, projectRootOf, quietly, repositoryAt, statOf } from "annal/plugin";
import { gitSettingsOf } from "./git-settings.ts";
import { foldPath, resolveLinks } from "./links.ts";
import { findProgram } from "./programs.ts";

const GIT = "git's own files";
const SETUP = "Annal's configuration or plugins";
const SKILL = "a skill or a command";
const RUN_BY_GIT = "a file that git runs or obeys";
const PROGRAM = "a program on your PATH";

/** Annal, git and the user's shell start these by name, so one in a folder of the PATH would soon run unconfined. */
const SYSTEM_PROGRAMS = `git git-lfs node bash sh env ps mkfifo sleep stty bwrap nsenter ssh gpg sudo xclip wl-paste
  xdg-open osascript pbpaste`.split(/\s+/);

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

/** Git takes any folder with a HEAD for a repository, whatever its name, and then obeys these files beside it. */
export const BESIDE_HEAD = ["config", "hooks", "commondir"];
export const isHead = (path: string): boolean => basename(path) === "HEAD";

/** Whether a change to this path could make a bare repository, or change what git obeys in one. */
export function isOfBareRepository(path: string): boolean {
  const isBesideHead = (each: string): boolean =>
    BESIDE_HEAD.includes(basename(each)) && statOf(join(dirname(each), "HEAD"))?.isFile() === true;
  return isHead(path) || [path, dirname(path)].some(isBesideHead);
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

/** What git's settings and the PATH make runnable. These paths may be missing, and only their folders' links are resolved. */
export async function runnablePaths({ cwd, folders }: Pick<GuardContext, "cwd" | "folders">): Promise<Protected[]> {
  const found: Protected[] = [];
  const git = findProgram("git", folders);
  for (const root of new Set([cwd, ...folders].map((folder) => projectFolders(folder).at(-1)!))) {
    const common = repositoryAt(root)?.common;
    const obeyed = git && common ? (await gitSettingsOf(git, root, common)).obeyed : [];
    found.push(...obeyed.map((path) => ({ path, what: RUN_BY_GIT })));
  }
  for (const written of new Set((process.env.PATH ?? "").split(delimiter))) {
    const folder = await resolveLinks(resolve(cwd, written)).catch(() => undefined);
    // An empty entry stands for the working directory, where such names are ordinary.
    if (!written || folder === undefined || folder === cwd || !folders.some((each) => isInside(each, folder))) continue;
    found.push(...SYSTEM_PROGRAMS.map((name) => ({ path: join(folder, name), what: PROGRAM })));
  }
  return found;
}
