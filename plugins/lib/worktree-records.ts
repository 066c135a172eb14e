// Records the git worktrees that Annal has made. They are in its home, where no command of the agent's can change them.
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { projectKeyOf, readJson, repositoryAt, writeJson } from "annal/plugin";
import { namesInFolder } from "./system.ts";

export type Outcome = "merged" | "kept" | "discarded";

/** The configuration's `worktrees`. */
export interface WorktreeOptions {
  setup?: string;
  seconds?: number;
  outside?: boolean;
  copy?: string[];
}

/** What the user chose. It is written before it is carried out, so that a crash only delays the rest. */
export interface Ending {
  outcome: Outcome;
  /** The files as the user saw them. If the folder differs from this tree, it is not removed. */
  tree: string;
  /** A commit of that tree, and the branch that the worktree was on. */
  commit: string;
  branch?: string;
  files: string[];
  /** The files outside the tree that the user agreed to lose. */
  dropped: string[];
}

export interface Worktree {
  /** Its branch's name. */
  name: string;
  path: string;
  /** The checkout that it was made from, and the branch that was there. */
  from: string;
  into?: string;
  /** The commit that Annal made the branch at. It is missing if the branch was there before. */
  start?: string;
  /** Its key among the home's projects, whose record names its session. */
  key?: string;
  /** Its files are all there. Until then no session works in it. */
  isReady?: true;
  isSetUp?: true;
  /** It belongs to a child agent. */
  isChild?: true;
  /** The size and time of each untracked file that Annal copied in. An unchanged one is nobody's work. */
  copied: Record<string, string>;
  /** The files in which a merge has left conflicts. */
  conflicts?: string[];
  ending?: Ending;
}

const folderOf = (home: string, root: string): string =>
  join(home, "worktrees", projectKeyOf(root).replace("git:", ""));

/** The worktrees of the repository that has a checkout at `root`. */
export class WorktreeRecords {
  readonly folder: string;

  constructor(home: string, root: string) {
    this.folder = folderOf(home, root);
  }

  all(): Worktree[] {
    const names = namesInFolder(this.folder);
    return names.flatMap((name) => (name.endsWith(".json") && readJson<Worktree>(join(this.folder, name))) || []);
  }

  at(path: string): Worktree | undefined {
    const worktree = readJson<Worktree>(this.fileOf(path));
    return worktree?.path === path ? worktree : undefined;
  }

  /** Changes `worktree`, in memory and on disk. */
  save(worktree: Worktree, changes: Partial<Worktree> = {}): Promise<void> {
    return writeJson(this.fileOf(worktree.path), Object.assign(worktree, changes));
  }

  remove({ path }: Worktree): Promise<void> {
    return rm(this.fileOf(path), { force: true });
  }

  private fileOf(path: string): string {
    return join(this.folder, `${basename(path)}.json`);
  }
}

/** The worktree whose root this is, if Annal made it. */
export function worktreeAt(home: string, root: string): Worktree | undefined {
  return repositoryAt(root)?.worktree === undefined ? undefined : new WorktreeRecords(home, root).at(root);
}

/**
 * The checkout whose configuration, plugins and trust hold at `root`. For a worktree that Annal made, it is the one that
 * it was made from, since those files may be uncommitted, and plugins import from its `node_modules`.
 */
export function originOf(home: string, root: string): string {
  const worktree = worktreeAt(home, root);
  if (!worktree) return root;
  const { common } = repositoryAt(root)!;
  const origin = [worktree.from, dirname(common)].find((each) => repositoryAt(each)?.common === common);
  return origin === undefined ? root : originOf(home, origin);
}
