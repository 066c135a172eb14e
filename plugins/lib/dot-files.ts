// The dot files and dot folders of the user's home, which shells, ssh and many other programs run or obey.
import { type Dirent, existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { isInside, projectRootOf } from "annal/plugin";
import { foldPath, resolveLinks } from "./links.ts";

export interface DotFiles {
  /** The targets of the dot files that are links. */
  linked: string[];
  /** Whether a path is a dot file, or the target of one. */
  isDotFile(this: void, path: string): boolean;
}

export async function homeDotFiles(cwd: string): Promise<DotFiles> {
  const home = await resolveLinks(homedir());
  const root = projectRootOf(cwd);
  const isRepository = existsSync(join(root, ".git"));
  // A project may be in a dot folder, such as ~/.local/src/app or the repository ~/.dotfiles. ~/.ssh is not a project.
  const holdsProject = (folder: string): boolean =>
    !isInside(root, home) && isInside(folder, root) && (isRepository || folder !== root);
  const linked = (await linkTargets(home)).filter((target) => !holdsProject(target) && !isInside(target, home));

  const isDotFile = (path: string): boolean => {
    if (linked.some((target) => isInside(foldPath(target), foldPath(path)))) return true;
    const [first] = relative(foldPath(home), foldPath(path)).split("/") as [string];
    if (first === ".." || !first.startsWith(".")) return false;
    return !(isInside(root, path) && holdsProject(join(home, relative(home, root).split("/")[0]!)));
  };
  return { linked, isDotFile };
}

/** Dotfile managers put their links in the home itself, or in a folder such as ~/.config or ~/.ssh. */
async function linkTargets(home: string): Promise<string[]> {
  const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);
  const dotted = (await entriesOf(home)).filter(({ name }) => name.startsWith("."));
  const folders = dotted.filter((entry) => entry.isDirectory()).map(({ name }) => entriesOf(join(home, name)));
  const links = [...dotted, ...(await Promise.all(folders)).flat()].filter((entry) => entry.isSymbolicLink());
  const targets = links.map(({ parentPath, name }) => resolveLinks(join(parentPath, name)).catch(() => []));
  return (await Promise.all(targets)).flat();
}
