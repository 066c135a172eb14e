// Whether a conversation that another tool held in some directory belongs to a project.
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { quietly, statOf } from "../../core/index.ts";

const realPathOf = (path: string): string => quietly(() => realpathSync(path)) ?? path;

/** Git links its folders by files that hold a path. */
function pathIn(file: string): string | undefined {
  const text = quietly(() => readFileSync(file, "utf8"));
  return text && resolve(dirname(file), text.replace(/^gitdir: /, "").trim());
}

/** The root, and every worktree that git lists for its repository, even one whose folder is gone. */
function worktreesOf(root: string): string[] {
  const own = pathIn(join(root, ".git")) ?? join(root, ".git");
  const common = pathIn(join(own, "commondir")) ?? own;
  const names = quietly(() => readdirSync(join(common, "worktrees"))) ?? [];
  const links = names.flatMap((name) => pathIn(join(common, "worktrees", name, "gitdir")) ?? []);
  return [root, ...[common, ...links].filter((path) => basename(path) === ".git").map((path) => dirname(path))];
}

/** Subfolders count, but not another repository that lies in one. The directory need not exist any more. */
export function projectTest(root: string): (directory: string) => boolean {
  const roots = new Set(worktreesOf(root).map(realPathOf));
  function isInside(folder: string): boolean {
    const real = realPathOf(folder);
    if (roots.has(real)) return true;
    return dirname(real) !== real && !statOf(join(real, ".git"))?.isDirectory() && isInside(dirname(real));
  }
  return (directory) => isAbsolute(directory) && directory.length < 4096 && isInside(resolve(directory));
}
