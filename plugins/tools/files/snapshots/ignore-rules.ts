// Tells which paths git ignores, and which folders hold only what a build or a package manager can make again.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { quietly } from "annal/plugin";
import ignore, { type Ignore } from "ignore";
import { entryAt, foldersAbove, raw } from "../disk.ts";
import { TrackedFolders } from "./tracked-folders.ts";

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

/** Nobody keeps their own work under these names. */
const ALWAYS_SKIPPED =
  names(`node_modules bower_components .pnpm-store __pycache__ .pytest_cache .mypy_cache .ruff_cache
  .tox .nox .next .nuxt .svelte-kit .turbo .parcel-cache .dart_tool .stack-work .zig-cache site-packages`);
/** These may hold source, so they are skipped only if they are ignored. */
const SKIPPED_IF_IGNORED = names(`build _build .build builddir dist dist-newstyle out .output target bin obj zig-out
  Debug Release DerivedData Pods deps vendor cache .cache .ccache .gradle .angular .astro .docusaurus .expo .vite .nx
  .eggs venv .venv coverage htmlcov .nyc_output _site storybook-static elm-stuff .direnv`);
const BUILD_PATTERN = /^(cmake-build-|build-|bazel-)|\.egg-info$/;
/** All that a Python environment holds. People also make one in the folder that has their source. */
const IN_VENV = names(`pyvenv.cfg bin include lib lib64 share etc man Include Lib Scripts .gitignore .lock
  CACHEDIR.TAG .DS_Store`);
/** Notes that a tool keeps about a build folder or an open file, which would mislead it if they alone were restored. */
const CACHE_FILE = /^(\.annal-[\da-f-]+\.(new|old|tmp)|\.DS_Store|\.eslintcache|\..+\.sw[m-p]|\.#.+|.*\.tsbuildinfo)$/s;
const OTHER_HISTORIES = names(".hg .jj .svn");
const MAX_RULES_BYTES = 1_000_000;

export function isBuildFolder(name: string, isIgnored: boolean): boolean {
  return ALWAYS_SKIPPED.has(name) || (isIgnored && (SKIPPED_IF_IGNORED.has(name) || BUILD_PATTERN.test(name)));
}

export const isCacheFile = (name: string): boolean => CACHE_FILE.test(name);

/** The folder of another version control system, which is neither copied nor open to a sandboxed command. */
export const isOtherHistory = (name: string): boolean => OTHER_HISTORIES.has(name);

/** Whether a folder's own entries show it to be a Python environment or a cache. */
export const isMarkedAsCache = (entries: string[]): boolean =>
  entries.includes("pyvenv.cfg") ? entries.every((name) => IN_VENV.has(name)) : entries.includes("CACHEDIR.TAG");

/** The rules in effect in a folder, from the innermost file outwards. */
export interface Rules {
  folder: string;
  patterns: Ignore;
  outer?: Rules;
}

/** Reads each file of rules once, and again when it changes. */
export class RuleFiles {
  private readonly read = new Map<string, { stamp: string; patterns: Ignore }>();
  /** The rules in each folder that has some of its own. */
  private readonly byFolder = new Map<string, Rules | undefined>();
  private readonly worktrees = new Map<string, TrackedFolders>();

  /** The rules inside `folder`, which holds `entries`. A repository of its own takes none from around it. */
  inside(folder: string, entries: string[], outer: Rules | undefined): Rules | undefined {
    let rules = outer;
    if (entries.includes(".git")) {
      if (!this.worktrees.has(folder)) this.worktrees.set(folder, new TrackedFolders(folder));
      const personal = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
      rules = this.adding(`${folder}/.git/info/exclude`, folder, this.adding(personal, folder, undefined));
    }
    if (entries.includes(".gitignore")) rules = this.adding(`${folder}/.gitignore`, folder, rules);
    if (rules === outer) this.byFolder.delete(folder);
    else this.byFolder.set(folder, rules);
    return rules;
  }

  /** Returns a test of whether a file is ignored by the rules that have been read so far, whatever becomes of them. */
  asLastRead(): (path: string) => boolean {
    const byFolder = new Map(this.byFolder);
    return (path) => isIgnoredBy(byFolder.get(foldersAbove(path).find((each) => byFolder.has(each)) ?? ""), path);
  }

  holdsTrackedFiles(folder: string): boolean {
    const root = foldersAbove(folder).find((each) => this.worktrees.has(each));
    return root !== undefined && this.worktrees.get(root)!.has(folder);
  }

  private adding(file: string, folder: string, outer: Rules | undefined): Rules | undefined {
    const stats = entryAt(file);
    if (!stats?.isFile() || stats.size > MAX_RULES_BYTES) return outer;
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    if (this.read.get(file)?.stamp !== stamp) {
      const patterns = ignore({ ignorecase: false, allowRelativePaths: true });
      quietly(() => patterns.add(readFileSync(raw(file), "utf8")));
      this.read.set(file, { stamp, patterns });
    }
    return { folder, patterns: this.read.get(file)!.patterns, outer };
  }
}

/** A folder's path ends in a slash. */
export function isIgnoredBy(rules: Rules | undefined, path: string): boolean {
  if (!rules) return false;
  // A pattern that git would pass over may not compile.
  const { ignored, unignored } = quietly(() => rules.patterns.test(path.slice(rules.folder.length + 1))) ?? {};
  return ignored || (!unignored && isIgnoredBy(rules.outer, path));
}
