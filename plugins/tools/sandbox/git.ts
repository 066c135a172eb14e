// Asks git what the sandbox must know of a repository. Answers are kept until the files that they came from change.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quietly, repositoryAt } from "annal/plugin";
import { cached, type GitSettings, gitSettingsOf, runGit } from "../../lib/git-settings.ts";
import { findProgram } from "../../lib/programs.ts";
import { mayHoldSecrets } from "../../lib/secret-names.ts";

interface Index {
  /** The id of each tracked file that may hold secrets, by its absolute path. */
  blobs: Map<string, string>;
  /** The `.git` of each submodule, whether or not it exists. Git looks into these on its own. */
  submodules: string[];
}

export class Repository {
  private constructor(
    readonly root: string,
    /** The folder that all worktrees share, and this worktree's own, which is the same for the main one. */
    readonly common: string,
    readonly own: string,
    private readonly program: string,
  ) {}

  /** `folders` are those that commands can write. `known` is returned if it is still the repository there. */
  static at(root: string, folders: string[], known?: Repository): Repository | undefined {
    const { common, worktree } = repositoryAt(root) ?? {};
    if (common === undefined) return undefined;
    if (known?.common === common) return known;
    const program = findProgram("git", folders);
    const own = worktree === undefined ? common : join(common, "worktrees", worktree);
    return program === undefined ? undefined : new Repository(root, common, own, program);
  }

  settings(): Promise<GitSettings> {
    return gitSettingsOf(this.program, this.root, this.common);
  }

  readonly index = cached<Index>(async () => {
    const index: Index = { blobs: new Map(), submodules: [] };
    for (const entry of (await this.git("ls-files", "--stage", "-z")).toString().split("\0")) {
      const name = entry.slice(entry.indexOf("\t") + 1);
      if (entry.startsWith("160000")) index.submodules.push(join(this.root, name, ".git"));
      else if (mayHoldSecrets(name)) index.blobs.set(join(this.root, name), entry.split(" ")[1]!);
    }
    return [index, [join(this.own, "index")]];
  });

  blob(id: string): Promise<Buffer> {
    return this.git("cat-file", "blob", id);
  }

  /** The user's own ignore patterns, and one for each of `paths`. */
  async excluding(paths: string[]): Promise<string> {
    const { excludesFile } = await this.settings();
    const patterns = paths.map((path) => path.slice(this.root.length).replace(/[\\*?[ ]/g, "\\$&"));
    return [quietly(() => readFileSync(excludesFile, "utf8")) ?? "", ...patterns, ""].join("\n");
  }

  private git(...args: string[]): Promise<Buffer> {
    return runGit(this.program, this.root, ...args);
  }
}
