// Works out what one command may write and read, whichever system then enforces it.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isEnvFile, isInside, isKeyFile, type SandboxProcessContext } from "annal/plugin";
import { BESIDE_HEAD, isHead, runnablePaths } from "../../lib/protected.ts";
import type { Repository } from "./git.ts";
import { isInAny, type Project, realPathOf, withFoldersAbove } from "./project.ts";
import { homeSettings, keyStores, type MaskedCopies } from "./secrets.ts";

/** Every path exists, and has its links resolved. Where paths nest, the deeper one counts. */
export interface Layout {
  /** These must be readable even if they lie in a folder that the sandbox replaces, such as /tmp. */
  readable: string[];
  writable: string[];
  readOnly: string[];
  hidden: string[];
  /** The file to show in place of each of these. */
  replaced: Map<string, string>;
  /** These folders must keep their names, or what is guarded in them could be moved out of a later command's scan. */
  pinned: string[];
}

export interface Guarded {
  layout: Layout;
  /** Settings for git inside the sandbox. */
  gitSettings: Record<string, string>;
  /** These protected paths are missing or are links, so no mount can guard them. */
  watched: string[];
  /** Those of `watched` that git or a shell would run or obey with no question. */
  runnable: string[];
  /** Whether the command can change what git obeys at this path. */
  mayChange(this: void, path: string): boolean;
  /** Lists the paths that are protected by their name, as they are now. */
  list(this: void): Promise<string[]>;
  /** What `list` gave before the command. */
  listed: string[];
}

/** What git obeys in its own folder. The rest is its state, which a command may be allowed to change. */
const GIT_SETUP = `hooks config config.worktree commondir gitdir modules worktrees rebase-merge annal-project
  objects/info/alternates`.split(/\s+/);

const existing = (paths: string[]): string[] => [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))];

function foldersAbove(path: string, roots: string[]): string[] {
  const above = withFoldersAbove(dirname(path));
  const root = above.findIndex((folder) => roots.includes(folder));
  return root === -1 ? [] : above.slice(0, root);
}

export async function layOut(context: SandboxProcessContext, project: Project, copies: MaskedCopies): Promise<Guarded> {
  const { cwd, folders, confinement } = context;
  const { paths = [] } = confinement;
  const [own, { linked, isDotFile }] = await Promise.all([project.ownFolders(context), project.dotFiles(context)]);
  const roots = [...own, ...paths.filter((path) => !isInAny(own, path) && !isDotFile(join(path, "file")))];
  const repositories = [...new Set([cwd, ...roots].flatMap((folder) => project.repositoryOf(folder, context) ?? []))];
  const changing = confinement.git ? project.repositoryOf(cwd, context) : undefined;
  const gitFolders = changing ? [...new Set([changing.common, changing.own])] : [];
  const writable = confinement.readOnly ? [] : [...own, ...paths, ...gitFolders];

  const submodules = async (): Promise<string[]> =>
    (await Promise.all(repositories.map((each) => each.index()))).flatMap((index) => index.submodules);
  const found = project.scan(roots);
  if (found.isPartial) throw new Error("its folders or secret files are too many to guard");
  const runnable = [
    ...linked,
    ...found.guarded.filter(isHead).flatMap((head) => BESIDE_HEAD.map((name) => join(dirname(head), name))),
    ...(await runnablePaths({ cwd, folders: [...new Set([...folders, ...roots])] })).map(({ path }) => path),
    ...(await submodules()),
    ...gitFolders.flatMap((folder) => GIT_SETUP.map((name) => join(folder, name))),
  ];
  const guarded = [
    ...found.guarded.filter((path) => !isHead(path)),
    ...(await project.protectedPaths(context, found.guarded)),
    ...repositories.map(({ common }) => common),
    ...runnable,
  ].filter((path) => !gitFolders.includes(path));

  // A nested repository tracks its own files.
  const holderOf = (path: string): Repository | undefined => project.repositoryOf(dirname(path), context);
  const replaced = new Map<string, string>();
  const untracked: string[] = [];
  for (const name of [...found.secrets, ...homeSettings()]) {
    const path = realPathOf(name);
    if (path === undefined) continue;
    const repository = isInAny(roots, path) ? holderOf(path) : undefined;
    const blob = (await repository?.index())?.blobs.get(path);
    const tracked = blob ? { repository: repository!, blob, mayBeStaged: repository === changing } : undefined;
    const copy = await copies.of(name, path, context, tracked);
    if (copy) replaced.set(path, copy);
    if (!tracked && (copy || isEnvFile(name) || isKeyFile(name))) untracked.push(path);
  }

  for (const path of await project.secretsElsewhere(context, roots)) {
    if (!replaced.has(path)) replaced.set(path, copies.blank);
  }

  const gitSettings: Record<string, string> = {};
  if (changing) {
    // Git would otherwise stage a masked copy, and a later checkout would put that over the real file.
    const masked = untracked.filter((path) => replaced.has(path) && isInside(changing.root, path));
    gitSettings["core.excludesFile"] = copies.save(await changing.excluding(masked));
    // If a project's own patterns let one through, git refuses to stage a device.
    for (const path of masked) replaced.set(path, "/dev/null");
    // These would go on after the command, or take a folder that a command has filled for a repository.
    Object.assign(gitSettings, { "gc.auto": "0", "maintenance.auto": "false", "safe.bareRepository": "explicit" });
  }

  const heldBack = (context.readOnly ?? []).filter((path) => !isInAny(paths, path));
  const isWritable = (path: string): boolean => isInAny(writable, path);
  const readOnly = existing([...guarded, ...untracked, ...heldBack]).filter(
    (path) => isWritable(path) && !gitFolders.includes(path) && !replaced.has(path),
  );
  const hidden = existing([context.home, context.credentialsFile, ...keyStores()]).filter(
    (path) => !own.includes(path),
  );
  const pinned = [...readOnly, ...replaced.keys(), ...hidden].flatMap((path) => foldersAbove(path, writable));
  const excludes = gitSettings["core.excludesFile"];
  const readable = existing([...folders, ...repositories.map(({ common }) => common), ...(excludes ? [excludes] : [])]);
  // Most paths below a read-only one need no mount of their own. A worktree's own folder lies below `worktrees`.
  const readOnlyPaths = new Set(readOnly);
  const isCovered = (path: string): boolean =>
    withFoldersAbove(dirname(path)).some(
      (each) =>
        readOnlyPaths.has(each) && !gitFolders.some((folder) => isInside(each, folder) && isInside(folder, path)),
    );
  const watched = [...new Set(guarded)].filter(
    (path) => isWritable(path) && !isCovered(path) && realPathOf(path) !== path,
  );
  return {
    layout: {
      readable: readable.filter((path) => path === excludes || path === folders[0] || !isInAny(hidden, path)),
      writable,
      readOnly: readOnly.filter((path) => !isCovered(path) || paths.some((each) => isInside(each, path))),
      hidden,
      replaced,
      pinned: [...new Set(pinned)].filter((path) => existsSync(path)),
    },
    gitSettings,
    watched,
    runnable: watched.filter((path) => runnable.includes(path)),
    mayChange: (path) => isWritable(path) && !isInAny([...readOnly, ...gitFolders], path),
    listed: [...found.guarded, ...(await submodules())],
    list: async () => (writable.length > 0 ? [...project.scan(roots).guarded, ...(await submodules())] : []),
  };
}
