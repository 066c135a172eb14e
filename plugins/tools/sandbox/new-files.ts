// Deals with protected files that a command has made. A mount can guard only what exists, unless it leaves a placeholder.
import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { quietly, repositoryAt, type SandboxProcessContext, statOf } from "annal/plugin";
import { foldPath } from "../../lib/links.ts";
import { HOLDERS, projectFolders } from "../../lib/protected.ts";
import { type Guarded, SYSTEM_PROGRAMS } from "./layout.ts";
import { realPathOf } from "./project.ts";

/** The lines that `git init` and `git clone` write, and a name for commits. None makes git run a program. */
const PLAIN_SETTING = new RegExp(
  String.raw`^\s*(\[(core|user|init|extensions|(remote|branch) "[\w./-]+")\]|(${`repositoryformatversion filemode bare
    logallrefupdates ignorecase precomposeunicode symlinks objectformat refstorage name email defaultbranch url fetch
    tagopt remote merge`
    .split(/\s+/)
    .join("|")}) = [^\\]*)?\s*$`,
  "i",
);

/** Whether a new `.git` is a folder that gives git nothing to run. */
function isPlainRepository(folder: string): boolean {
  if (!lstatSync(folder).isDirectory() || existsSync(join(folder, "commondir"))) return false;
  const hooks = quietly(() => readdirSync(join(folder, "hooks"))) ?? [];
  const isReal = ["config", "hooks"].every((name) => !quietly(() => readlinkSync(join(folder, name))));
  const config = statOf(join(folder, "config"))?.isFile() ? readFileSync(join(folder, "config"), "utf8") : "";
  return (
    isReal &&
    hooks.every((name) => name.endsWith(".sample")) &&
    config.split("\n").every((line) => PLAIN_SETTING.test(line))
  );
}

/** Missing is undefined, a link is its target, and anything else is null. */
function kindOf(path: string): string | null | undefined {
  const stats = quietly(() => lstatSync(path));
  return stats && (stats.isSymbolicLink() ? readlinkSync(path) : null);
}

function setAside(path: string): string {
  const plain = join(dirname(path), `blocked-${basename(path)}`);
  const aside = kindOf(plain) === undefined ? plain : `${plain}-${randomBytes(3).toString("hex")}`;
  renameSync(path, aside);
  return aside;
}

/** Call it before the command. The function that it returns is for afterwards, and says what it found. */
export function watchForNewFiles(
  { watched, listed, list }: Guarded,
  { cwd, folders, purpose }: SandboxProcessContext,
): () => Promise<string | undefined> {
  const before = new Map([...watched, ...listed].map((path) => [path, kindOf(path)]));
  const isGit = (path: string): boolean => foldPath(basename(path)) === ".git";
  const isKnownWorktree = (path: string): boolean => before.get(repositoryAt(dirname(path))?.common ?? "") === null;
  // Annal reads its configuration and skills only from these folders. Elsewhere they are ordinary, as in a new clone.
  const obeyedIn = [cwd, ...folders]
    .flatMap(projectFolders)
    .flatMap((folder) => ["", ...HOLDERS].map((name) => resolve(folder, name)));

  return async () => {
    const now = (await list()).filter((path) => isGit(path) || obeyedIn.includes(dirname(path)));
    const notes: string[] = [];
    for (const path of new Set([...watched, ...now])) {
      const [was, is] = [before.get(path), kindOf(path)];
      if (was === is || was === null || realPathOf(dirname(path)) !== dirname(path)) continue;
      if (was === undefined && isGit(path) && quietly(() => isKnownWorktree(path) || isPlainRepository(path))) continue;
      const name = relative(cwd, path);
      // Over a long run it may well be the user's own doing.
      if (purpose === "background" && !SYSTEM_PROGRAMS.includes(basename(path)))
        notes.push(`The protected ${name} changed while this ran.`);
      else {
        const aside = is === undefined ? "" : `, so what it put there is now ${relative(cwd, setAside(path))}`;
        if (was !== undefined) symlinkSync(was, path);
        notes.push(`A sandboxed command may not change ${name}${aside}.`);
      }
    }
    return notes.join(" ") || undefined;
  };
}
