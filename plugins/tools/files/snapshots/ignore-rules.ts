// Tells which paths git ignores.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { quietly } from "annal/plugin";
import ignore, { type Ignore } from "ignore";
import { entryAt, foldersAbove, raw } from "../disk.ts";
import { TrackedFolders } from "./tracked-folders.ts";

const OTHER_HISTORIES = new Set([".hg", ".jj", ".svn"]);
const MAX_RULES_BYTES = 1_000_000;

/** The folder of another version control system, which is neither copied nor open to a sandboxed command. */
export const isOtherHistory = (name: string): boolean => OTHER_HISTORIES.has(name);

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
