// Deals with protected files that a command has made. A mount can guard only what exists, unless it leaves a placeholder.
import { lstatSync, readlinkSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isInside, messageOf, quietly, repositoryAt, type SandboxProcessContext } from "annal/plugin";
import { foldPath } from "../../lib/links.ts";
import { HOLDERS, isHead, projectFolders } from "../../lib/protected.ts";
import type { Guarded } from "./layout.ts";
import { programsIn, setAside, switchOffPrograms } from "./new-repository.ts";
import { isInAny, realPathOf } from "./project.ts";

const POLL_MS = 500;
const IF_YOURS = "If that was your doing, end the background commands with /jobs, and then put it back.";

/** Missing is undefined, a link is its target, and anything else is null. */
function kindOf(path: string): string | null | undefined {
  const stats = quietly(() => lstatSync(path, { throwIfNoEntry: false }));
  return stats && (stats.isSymbolicLink() ? readlinkSync(path) : null);
}

const isGit = (path: string): boolean => foldPath(basename(path)) === ".git";
const marksRepository = (path: string): boolean => isGit(path) || isHead(path);

/** Watches from before one command starts until it has ended. */
export class NewFiles {
  private readonly before: Map<string, string | null | undefined>;
  /** Annal reads its configuration and skills only from these folders. Elsewhere they are ordinary, as in a new clone. */
  private readonly obeyedIn: string[];
  private readonly notes = new Set<string>();
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly guarded: Guarded,
    private readonly context: SandboxProcessContext,
  ) {
    const folders = [...new Set([context.cwd, ...context.folders].flatMap(projectFolders))];
    // The user's prompt or editor may run git here at any moment, so these cannot wait for the command's end.
    const urgent = [...guarded.runnable, ...folders.map((folder) => join(folder, ".git")).filter(guarded.mayChange)];
    this.before = new Map([...guarded.watched, ...guarded.listed, ...urgent].map((path) => [path, kindOf(path)]));
    this.obeyedIn = folders.flatMap((folder) => ["", ...HOLDERS].map((name) => resolve(folder, name)));
    this.timer = setInterval(() => this.check(urgent), POLL_MS).unref();
  }

  /** Leaves nothing new for git or a shell to run, at any depth. */
  async checkRunnable(): Promise<void> {
    this.check([...this.guarded.runnable, ...(await this.guarded.list()).filter(marksRepository)]);
  }

  /** Call it when the command has ended. Says all that was found. */
  async finish(): Promise<string> {
    clearInterval(this.timer);
    const now = (await this.guarded.list()).filter(
      (path) => marksRepository(path) || this.obeyedIn.includes(dirname(path)),
    );
    this.check([...this.guarded.watched, ...now]);
    return [...this.notes].join(" ");
  }

  private check(paths: string[]): void {
    for (const path of new Set(paths)) {
      let note: string | undefined;
      try {
        note = this.undo(path, paths);
      } catch (error) {
        note = `The protected ${relative(this.context.cwd, path)} changed, and was not put back: ${messageOf(error)}`;
      }
      if (note === undefined || this.notes.has(note)) continue;
      this.notes.add(note);
      this.context.notify(note);
    }
  }

  /** `checked` are all the paths that are being checked with this one. */
  private undo(path: string, checked: string[]): string | undefined {
    const { cwd, purpose } = this.context;
    const [was, is] = [this.before.get(path), kindOf(path)];
    if (was === is || was === null) return undefined;
    // The command may have made its folder a link to one of the user's.
    const folder = realPathOf(dirname(path));
    if (folder === undefined || (!this.guarded.mayChange(folder) && folder !== dirname(path))) return undefined;
    const name = relative(cwd, path);
    const told = (note: string): string => (purpose === "background" ? `${note} ${IF_YOURS}` : note);

    if (isHead(path) && programsIn(folder).files.length === 0) return undefined;
    const common = isGit(path) && was === undefined && is === null ? repositoryAt(dirname(path))?.common : undefined;
    // It is a worktree or a submodule of a repository that the command could not change.
    if (common !== undefined && !this.guarded.mayChange(common)) return undefined;
    // Later commands find git's folder read-only only if it lies in a `.git` that the scan lists.
    if (common !== undefined && checked.some((each) => isGit(each) && isInside(each, common))) {
      const aside = switchOffPrograms(common, dirname(path)).map((each) => relative(cwd, each));
      if (aside.length === 0) return undefined;
      return told(`A sandboxed command may give git nothing to run, so that is now in ${aside.join(", ")}.`);
    }
    // Annal runs nothing from a new configuration until it is trusted, or from a skill. Either may well be the user's.
    if (purpose === "background" && !marksRepository(path) && !isInAny(this.guarded.runnable, path))
      return `The protected ${name} changed while this ran.`;
    const aside = is === undefined ? "" : `, so what it put there is now ${relative(cwd, setAside(path))}`;
    if (was !== undefined) symlinkSync(was, path);
    return told(`A sandboxed command may not change ${name}${aside}.`);
  }
}
