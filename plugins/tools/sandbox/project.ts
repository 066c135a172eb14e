// What the sandbox knows of the folders that a session works in.
import { realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { isInside, projectRootOf, quietly, type SandboxContext } from "annal/plugin";
import { type DotFiles, homeDotFiles } from "../../lib/dot-files.ts";
import { Repository } from "./git.ts";
import { type Found, Scanner } from "./scan.ts";

/** The home's dot files are listed again after this long. */
const DOT_FILES_MS = 30_000;

export const realPathOf = (path: string): string | undefined => quietly(() => realpathSync.native(path));
export const isInAny = (folders: string[], path: string): boolean => folders.some((folder) => isInside(folder, path));

/** A folder that holds the user's home or the system's temporary folder has too much in it to guard. */
export const isTooWide = (folder: string): boolean =>
  [homedir(), tmpdir(), "/tmp", "/run"].some((each) => isInside(folder, realPathOf(each) ?? each));

export class Project {
  private readonly scanner = new Scanner();
  private readonly repositories = new Map<string, Repository | undefined>();
  private dots: { key: string; files: Promise<DotFiles> } | undefined;
  private wasPartial = new Map<string, boolean>();

  dotFiles({ cwd }: SandboxContext): Promise<DotFiles> {
    const key = [homedir(), cwd, Math.floor(performance.now() / DOT_FILES_MS)].join();
    if (this.dots?.key !== key) this.dots = { key, files: homeDotFiles(cwd) };
    return this.dots.files;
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

  /** The repository that holds `folder`. */
  repositoryOf(folder: string, { folders }: SandboxContext): Repository | undefined {
    const root = quietly(() => projectRootOf(folder)) ?? folder;
    this.repositories.set(root, Repository.at(root, folders, this.repositories.get(root)));
    return this.repositories.get(root);
  }

  scan(roots: string[]): Found {
    const found = this.scanner.scan(roots);
    this.wasPartial.set(roots.join(), found.isPartial);
    return found;
  }

  /** Whether the folders were too many for their last scan. */
  isTooLarge(roots: string[]): boolean {
    return this.wasPartial.get(roots.join()) === false ? false : this.scan(roots).isPartial;
  }
}
