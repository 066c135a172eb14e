// Makes and removes worktrees. Each step may be repeated, so the next attempt finishes what a crash has cut short.
import { existsSync, lstatSync, mkdirSync, realpathSync } from "node:fs";
import { cp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { AnnalError, isInside, quietly, repositoryAt, sha256, withFileLock, worktreeKeyOf } from "annal/plugin";
import { Git } from "./safe-git.ts";
import { originOf, type Worktree, WorktreeRecords } from "./worktree-records.ts";

/** Instructions, skills and commands that may be kept out of git. */
const ALWAYS_COPIED = `AGENTS.md AGENTS.local.md CLAUDE.md CLAUDE.local.md .agents .agents.local .claude/CLAUDE.md
  .claude/rules .claude/skills .claude/commands`.split(/\s+/);
const NAME_WORDS = 4;
const NAME_CHARACTERS = 40;

export function stampOf(path: string): string {
  const stats = quietly(() => lstatSync(path));
  return stats ? `${stats.size} ${stats.mtimeMs}` : "";
}

/** Annal's home is hidden from the agent, so worktrees are kept beside the user's other data. */
function dataFolder(): string {
  const given = process.env.XDG_DATA_HOME;
  return join(given && isAbsolute(given) ? given : join(homedir(), ".local", "share"), "annal", "worktrees");
}

export interface NewWorktree {
  /** Patterns of more untracked files to copy in. */
  copy?: string[];
  /** For a child agent: the commit to start at, in place of the checkout's. */
  childOf?: string;
}

/** The worktrees of one repository, as seen from one of its checkouts. */
export class Worktrees {
  private constructor(
    readonly git: Git,
    readonly records: WorktreeRecords,
    private readonly home: string,
    private readonly writable: string[],
  ) {}

  /** The home must know the project already. `added` are the agent's other folders. */
  static async of(home: string, root: string, added: string[] = []): Promise<Worktrees> {
    const writable = [root, originOf(home, root), dataFolder(), ...added];
    return new Worktrees(await Git.at(root, writable), new WorktreeRecords(home, root), home, writable);
  }

  gitAt(path: string): Promise<Git> {
    if (repositoryAt(path)?.common === repositoryAt(this.git.root)?.common) return Git.at(path, this.writable);
    throw new AnnalError("storage", `${path} is no longer a worktree of this repository; move it away, and try again.`);
  }

  /** Only one process at a time makes, merges or removes a repository's worktrees. */
  exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    return withFileLock(join(this.records.folder, "all"), work);
  }

  find(name: string): Worktree | undefined {
    return this.records.all().find((each) => each.name === name);
  }

  /** The folder in which the branch `name` is checked out. The branch and the folder are made if need be. */
  open(name: string, options: NewWorktree = {}): Promise<{ path: string; made?: Worktree }> {
    return this.exclusively(async () => {
      const known = this.find(name);
      if (known) return this.complete(known, options).then(() => ({ path: known.path }));
      const isValid = !name.startsWith("-") && (await this.git.find("check-ref-format", "--branch", name)) === name;
      if (!isValid) throw new AnnalError("usage", `"${name}" cannot be a branch's name; use one such as fix-login.`);
      const checkouts = await this.git.checkouts();
      const existing = checkouts.find(({ branch }) => branch === name);
      if (existing === checkouts[0]) {
        throw new AnnalError("usage", `The branch ${name} is checked out in ${existing!.path}; name another.`);
      }
      if (existing && existsSync(existing.path)) return { path: realpathSync(existing.path) };
      const made = await this.make(name, options);
      return { path: made.path, made };
    });
  }

  /** Makes a worktree on a new branch, which is named after the first words of `task`. */
  openFor(task: string, options: NewWorktree = {}): Promise<Worktree> {
    const stem = branchNameFor(task);
    return this.exclusively(async () => {
      const refs = (await this.git.text("for-each-ref", "--format=%(refname)/")).toLowerCase();
      const isTaken = (name: string): boolean => name === "head" || refs.includes(`/${name}/`) || !!this.find(name);
      let name = stem;
      for (let count = 2; isTaken(name); count++) name = `${stem}-${count}`;
      return this.make(name, options);
    });
  }

  /** Brings a worktree to where a session can work in it: after a crash, a move, or the loss of its folder. */
  async complete(worktree: Worktree, { copy = [] }: NewWorktree = {}): Promise<void> {
    const { git, records } = this;
    const { name, path, start } = worktree;
    if (!existsSync(join(path, ".git"))) {
      await records.save(worktree, { isReady: undefined, isSetUp: undefined, conflicts: undefined });
      await this.unregister(path);
      if (start && !(await git.tipOf(name))) await git.text("branch", "--no-track", name, start);
      await git.text("worktree", "add", "--no-checkout", path, name);
    } else if (!repositoryAt(path)) await git.text("worktree", "repair", path);
    if (worktree.isReady) return;

    // Nothing is overwritten, since the user may have begun to work in a folder that was left half made.
    const own = await this.gitAt(path);
    await own.text("read-tree", "HEAD");
    const input = await own.bytes(["ls-files", "-z", "--deleted"]);
    await own.bytes(["checkout-index", "-z", "--index", "--stdin"], { input });
    const untracked = await git.names("ls-files", "--others", "--", ...ALWAYS_COPIED, ...copy);
    for (const file of untracked.filter((each) => !each.endsWith("/") && !stampOf(join(path, each)))) {
      mkdirSync(dirname(join(path, file)), { recursive: true });
      // The branch may have a link where the checkout has a folder.
      if (!isInside(path, realpathSync(dirname(join(path, file))))) continue;
      await cp(join(git.root, file), join(path, file), { verbatimSymlinks: true });
      worktree.copied[file] = stampOf(join(path, file));
    }
    await records.save(worktree, { isReady: true, key: worktreeKeyOf(path) });
  }

  /** Deletes the folder with all that it holds. It is first renamed, so that half of it is never taken for the work. */
  async removeFolder({ path }: Worktree): Promise<void> {
    const doomed = join(dirname(path), `.removing-${basename(path)}`);
    await rm(doomed, { recursive: true, force: true });
    if (existsSync(path)) await rename(path, doomed);
    await this.unregister(path);
    await rm(doomed, { recursive: true, force: true });
  }

  /** Deletes the branch if Annal made it, unless it has a commit that `commit` lacks or is checked out. */
  async removeBranch({ name, start }: Worktree, commit: string): Promise<void> {
    const { git } = this;
    if (start && (await git.isAncestor(`refs/heads/${name}`, commit))) await git.run(["branch", "-D", name]);
  }

  /** `git worktree prune` would also forget the user's own worktrees on a disk that is not mounted. */
  private async unregister(path: string): Promise<void> {
    if (existsSync(path) || !(await this.git.checkouts()).some((each) => each.path === path)) return;
    await this.git.text("worktree", "remove", "--force", "--force", path);
  }

  private async make(name: string, options: NewWorktree): Promise<Worktree> {
    const { git, records } = this;
    const head = await git.commitOf("HEAD");
    if (!head) throw new AnnalError("usage", "A worktree starts from a commit, and there is none yet; make one first.");
    const worktree: Worktree = { name, path: this.newPath(name), from: git.root, into: await git.branch(), copied: {} };
    if (!(await git.tipOf(name))) {
      const remote = (await git.text("for-each-ref", "--format=%(refname)", `refs/remotes/*/${name}`)).split("\n");
      if (remote.length === 1 && remote[0]) await git.text("branch", "--track", name, remote[0]);
      else worktree.start = options.childOf ?? head;
    }
    await records.save(worktree, { isChild: options.childOf ? true : undefined });
    await this.complete(worktree, options).catch(async (error: unknown) => {
      if (!existsSync(worktree.path)) await records.remove(worktree);
      throw error;
    });
    return worktree;
  }

  private newPath(name: string): string {
    const origin = originOf(this.home, this.git.root);
    const folder = join(dataFolder(), `${basename(origin)}-${sha256(this.records.folder).slice(0, 8)}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stem = join(realpathSync(folder), name.replaceAll("/", "-"));
    if (isInside(this.home, stem)) {
      throw new AnnalError("usage", `${folder} is in Annal's home, which the agent cannot use; set XDG_DATA_HOME.`);
    }
    let path = stem;
    for (let count = 2; existsSync(path) || this.records.at(path); count++) path = `${stem}-${count}`;
    return path;
  }
}

/** The first words of a task, without a last one such as "for" or "the", which would leave the name hanging. */
export function branchNameFor(task: string): string {
  const words = task.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["task"];
  const name = words.slice(0, NAME_WORDS).join("-").slice(0, NAME_CHARACTERS).toWellFormed();
  return words.length > NAME_WORDS ? name.replace(/(-(an?|and|for|in|of|on|that|the|to|with))+$/, "") : name;
}
