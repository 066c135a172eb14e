// Names the folder and the branch that a chat works in.
import { homedir } from "node:os";
import { branchAt, projectRootOf, quietly } from "../core/index.ts";

/** Every frame asks, and the branch may be changed from anywhere. */
const FRESH_MS = 1000;

const branches = new Map<string, { branch: string | undefined; readAt: number }>();

export function branchOf(cwd: string): string | undefined {
  const known = branches.get(cwd);
  if (known && performance.now() - known.readAt < FRESH_MS) return known.branch;
  const branch = quietly(() => branchAt(projectRootOf(cwd)));
  branches.set(cwd, { branch, readAt: performance.now() });
  return branch;
}

const HOME = homedir();

export const withTilde = (path: string): string =>
  `${path}/`.startsWith(`${HOME}/`) ? `~${path.slice(HOME.length)}` : path;
