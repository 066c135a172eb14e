// Decides whether another tool's conversation belongs to a project, by the directory that it ran in.
import { readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { quietly, repositoryAt, statOf } from "../../../core/index.ts";
import { namesInFolder, realPathOf } from "../../../plugins/lib/system.ts";

/** The root, and every worktree that git lists for its repository, even one whose folder is gone. */
export function worktreesOf(root: string): string[] {
  const { common } = repositoryAt(root) ?? {};
  if (common === undefined) return [root];
  const listed = namesInFolder(join(common, "worktrees")).flatMap((name) => {
    const folder = join(common, "worktrees", name);
    return quietly(() => resolve(folder, readFileSync(join(folder, "gitdir"), "utf8").trim())) ?? [];
  });
  return [root, ...[common, ...listed].filter((path) => basename(path) === ".git").map((path) => dirname(path))];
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
