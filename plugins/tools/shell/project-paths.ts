// Tells whether a word of a command could name a path outside the project.
import { lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isEnvFile, isInside, isKeyFile, type PluginContext, projectRootOf, quietly, statOf } from "annal/plugin";

const MAX_PATH_CHARACTERS = 1024;

/** A program may read such a word as a URL or a path in the home. A name that is not UTF-8 cannot be looked up. */
const NOT_A_PLAIN_PATH = /^~|^[a-z][a-z\d+.-]*:\/\/|\ufffd/i;
/** A hidden file, or a name that a later pattern would turn into a flag. */
const SPECIAL_NAME = /(^|\/)(\.[^./]|-)/;

export const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;

/** Where the system would find or create `path`. Undefined for a broken link, or `..` after a missing folder. */
export function physical(directory: string, path: string): string | undefined {
  const whole = isAbsolute(path) ? path : `${directory}/${path}`;
  const real = quietly(() => realpathSync.native(whole));
  if (real !== undefined) return real;
  if (basename(whole) === ".." || quietly(() => lstatSync(whole.replace(/\/+$/, "")))) return undefined;
  const folder = physical(directory, dirname(whole));
  return folder && join(folder, basename(whole));
}

export class ProjectPaths {
  private readonly root: string;
  private readonly own: string[];
  private readonly userHome: string;

  constructor({ cwd, home, credentialsFile }: Pick<PluginContext, "cwd" | "home" | "credentialsFile">) {
    const real = (path: string): string => physical(cwd, path) ?? path;
    this.root = projectRootOf(cwd);
    this.own = [home, credentialsFile].map(real);
    this.userHome = real(homedir());
  }

  /** Whether a recursive search of `path` would reach the user's home or Annal's own files. */
  holdsPrivateFolder(directory: string, path: string): boolean {
    const folder = physical(directory, path) ?? "/";
    return [...this.own, this.userHome].some((each) => isInside(folder, each));
  }

  /** A folder with a HEAD file may pass for a repository, and git runs the programs that its `config` file names. */
  mayWorkIn(directory: string): boolean {
    const real = physical("/", directory);
    if (!this.isInProject(real)) return false;
    for (let folder = real; folder !== this.root; folder = dirname(folder)) {
      if (statOf(join(folder, "HEAD"))?.isFile()) return false;
    }
    return true;
  }

  /** A `special` path is in the project, but a rule covers it only by naming it. */
  classify(directory: string, word: string): "plain" | "special" | "outside" {
    if (word.length > MAX_PATH_CHARACTERS) return "outside";
    // A path may be a part of the word, as in `--out=PATH`, `-oPATH`, `HEAD:PATH` and `@PATH`.
    const readings = new Set([word, word.replace(/^-\w/, ""), word.replace(/^-\w+/, ""), ...word.split(/[=:,@]/)]);
    // Many programs read more arguments from `@FILE`, and some take `+WORD` as a flag.
    let isSpecial = /^[@+]/.test(word);
    for (const reading of readings) {
      if (NOT_A_PLAIN_PATH.test(reading)) return "outside";
      // The system takes `link/..` from where the link leads, and some programs from where it lies.
      for (const path of [physical(directory, reading), physical("/", resolve(directory, reading))]) {
        if (!this.isInProject(path)) return "outside";
        isSpecial ||= SPECIAL_NAME.test(relative(this.root, path)) || isEnvFile(path) || isKeyFile(path);
      }
    }
    return isSpecial ? "special" : "plain";
  }

  private isInProject(path: string | undefined): path is string {
    if (path === undefined || !isInside(this.root, path) || this.own.some((own) => isInside(own, path))) return false;
    const isInHomeDotFile = isInside(this.userHome, path) && relative(this.userHome, path).startsWith(".");
    return !(isInHomeDotFile && isInside(this.root, this.userHome));
  }
}
