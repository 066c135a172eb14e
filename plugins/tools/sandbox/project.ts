// What the sandbox knows of the folders that a session works in.
import { existsSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isInside, projectRootOf, quietly, repositoryAt, type SandboxContext } from "annal/plugin";
import { type DotFiles, homeDotFiles } from "../../lib/dot-files.ts";
import { stampOf } from "../../lib/git-settings.ts";
import { protectedPaths } from "../../lib/protected.ts";
import { Repository } from "./git.ts";
import { OtherProjects } from "./other-projects.ts";
import { type Found, Scanner } from "./scan.ts";

/** The search for links to protected files is repeated after this long, if nothing has called for it sooner. */
const LINKS_MS = 30_000;
const period = (): number => Math.floor(performance.now() / LINKS_MS);

/** Most paths that are asked about are missing, and an exception for each would be slow. */
export const realPathOf = (path: string): string | undefined =>
  existsSync(path) ? quietly(() => realpathSync.native(path)) : undefined;
/** A normal, absolute path and each folder above it, the deepest first. */
export const withFoldersAbove = (path: string): string[] =>
  path === dirname(path) ? [path] : [path, ...withFoldersAbove(dirname(path))];
export const isInAny = (folders: string[], path: string): boolean => folders.some((folder) => isInside(folder, path));

/** A folder that holds the user's home or the system's temporary folder has too much in it to guard. */
export const isTooWide = (folder: string): boolean =>
  [homedir(), tmpdir(), "/tmp", "/run"].some((each) => isInside(folder, realPathOf(each) ?? each));

export class Project {
  private readonly scanner = new Scanner();
  private readonly others = new OtherProjects();
  private readonly repositories = new Map<string, Repository | undefined>();
  private dots: { key: string; files: Promise<DotFiles> } | undefined;
  private named: { key: string; paths: Promise<string[]> } | undefined;
  private readonly counts = new Map<string, number>();

  dotFiles({ cwd }: SandboxContext): Promise<DotFiles> {
    const key = [homedir(), cwd, period()].join();
    if (this.dots?.key !== key) this.dots = { key, files: homeDotFiles(cwd) };
    return this.dots.files;
  }

  /** The real paths behind the protected names. `guarded` is what a scan has just found. */
  protectedPaths(context: SandboxContext, guarded: string[]): Promise<string[]> {
    const stamps = guarded.flatMap((path) => [path, stampOf(path.endsWith("/.git") ? join(path, "hooks") : path)]);
    const key = [homedir(), context.cwd, context.folders, context.pluginFiles, stamps, period()].join();
    if (this.named?.key !== key) {
      this.named = { key, paths: protectedPaths(context).then((found) => found.map(({ path }) => path)) };
    }
    return this.named.paths;
  }

  /** Those of the agent's folders that a command may write with no grant. */
  async ownFolders(context: SandboxContext): Promise<string[]> {
    const { isDotFile } = await this.dotFiles(context);
    const isOwn = (folder: string, at: number): boolean =>
      realPathOf(folder) === folder &&
      !isTooWide(folder) &&
      !isDotFile(join(folder, "file")) &&
      (at === 0 || !isInside(context.home, folder));
    return context.folders.filter(isOwn);
  }

  /** The env and key files beside the project and in the user's home, outside `roots`. */
  async secretsElsewhere({ folders }: SandboxContext, roots: string[]): Promise<string[]> {
    // A search would make macOS ask for access to each folder, so Seatbelt's profile denies the files by name.
    if (process.platform === "darwin") return [];
    // A linked worktree may lie far from the main checkout, which has the project's real env files.
    const { common, worktree } = repositoryAt(folders[0]!) ?? {};
    const near = [...(worktree === undefined ? [] : [dirname(common!)]), dirname(folders[0]!)];
    const searched = [...near.filter((folder) => !isTooWide(folder)), realPathOf(homedir()) ?? []].flat();
    const found = await this.others.secretFiles(searched, roots);
    return found.filter((path) => !isInAny(roots, path) && realPathOf(path) === path);
  }

  /** The repository that holds `folder`. */
  repositoryOf(folder: string, { folders }: SandboxContext): Repository | undefined {
    const root = quietly(() => projectRootOf(folder)) ?? folder;
    this.repositories.set(root, Repository.at(root, folders, this.repositories.get(root)));
    return this.repositories.get(root);
  }

  scan(roots: string[]): Found {
    const found = this.scanner.scan(roots);
    this.counts.set(roots.join(), found.isPartial ? Infinity : found.secrets.length + found.guarded.length);
    return found;
  }

  /** Whether the last scan was partial, or found over `most` files to guard. */
  isTooLarge(roots: string[], most: number): boolean {
    const isOver = (): boolean => (this.counts.get(roots.join()) ?? Infinity) > most;
    if (isOver()) this.scan(roots);
    return isOver();
  }
}
