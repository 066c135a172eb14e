// Turns a layout into bubblewrap's arguments.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, resolve } from "node:path";
import { isInside, quietly, statOf } from "annal/plugin";
import type { Bulk } from "./bulk-mounts.ts";
import type { Layout } from "./layout.ts";
import { isInAny, realPathOf, withFoldersAbove } from "./project.ts";

/** Other programs keep their sockets in these, so a command gets folders of its own in their place. */
const TEMPORARY = ["/tmp", "/var/tmp"];
const RUNTIME = "/run";
/** NixOS keeps its programs here. */
const SYSTEM_LINKS = ["/run/current-system", "/run/opengl-driver"];

export const ROOT_MOUNTS = "--ro-bind / / --dev /dev --proc /proc".split(" ");

interface Mount {
  path: string;
  args: string[];
  /** It shows the machine's own files. */
  isReal?: boolean;
}

/** A read-only mount does not close a socket, so each one that is bound outside the sandbox is covered. */
function boundSockets(): string[] {
  const table = quietly(() => readFileSync("/proc/net/unix", "utf8")) ?? "";
  const named = new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path]) => path!));
  const paths = [...named, process.env.SSH_AUTH_SOCK ?? ""].flatMap((path) => realPathOf(path) ?? []);
  return paths.filter((path) => statOf(path)?.isSocket());
}

const byDepth = (one: { path: string }, other: { path: string }): number => one.path.length - other.path.length;

/** Given the machine's `mountPoints`, it leaves all that it can to `bulk`, which must be mounted first. */
export function mountsFor(
  layout: Layout,
  temporary: string,
  env: NodeJS.ProcessEnv,
  mountPoints?: Set<string>,
): { mounts: string[]; bulk: Bulk } {
  const isBulk = (path: string): boolean => mountPoints?.has(path) === false;
  const pinned = layout.pinned.filter((path) => !isBulk(path));
  const bind = (flag: string, path: string): Mount => ({ path, args: [flag, path, path], isReal: true });
  const empty = (path: string): Mount => ({ path, args: ["--tmpfs", path] });
  const cover = (path: string, by: string): Mount => ({ path, args: ["--ro-bind", by, path] });
  // A folder that is a mount point anywhere cannot be renamed. Mounting the project over it again keeps that, and leaves
  // no boundary at which moving a file would fail.
  const bindWritable = (path: string): Mount => {
    const { args } = bind("--bind", path);
    const pins = pinned.filter((each) => isInside(path, each)).flatMap((each) => ["--bind", each, each]);
    return { path, args: pins.length > 0 ? [...args, ...pins, ...args] : args, isReal: true };
  };

  const scratch = TEMPORARY.filter((path) => realPathOf(path) === path);
  const replaced = [...scratch, RUNTIME];
  const programs = [...(env.PATH ?? "").split(delimiter), ...SYSTEM_LINKS, homedir()].filter(
    (path) =>
      isAbsolute(path) &&
      isInAny(replaced, path) &&
      !replaced.includes(path) &&
      !isInAny([...layout.writable, ...layout.hidden], path),
  );
  const mounts: Mount[] = [
    ...scratch.map((path) => ({ path, args: ["--bind", temporary, path] })),
    ...(statOf(RUNTIME) ? [empty(RUNTIME)] : []),
    ...[...new Set(programs)].flatMap((path) => {
      const real = realPathOf(path);
      if (real === undefined) return [];
      // A version manager's link must stay one, since the links in its folder are relative.
      return [
        real !== path && isInside(RUNTIME, path) ? { path, args: ["--symlink", real, path] } : bind("--ro-bind", path),
      ];
    }),
    ...layout.readable
      .filter((path) => path !== "/" && !isInAny(layout.writable, path))
      .map((path) => bind("--ro-bind", path)),
    ...layout.writable.map(bindWritable),
  ];
  /** A later mount of the same depth goes on top. */
  const inOrder = (): Mount[] => mounts.toSorted(byDepth);
  const isShown = (path: string): boolean => {
    const above = withFoldersAbove(path);
    const top = inOrder().findLast((mount) => above.includes(resolve(mount.path)));
    return top === undefined || top.isReal === true;
  };

  const emptied: string[] = [];
  for (const path of layout.hidden.toSorted().filter(isShown)) {
    if (!isShown(path)) continue;
    const isFolder = statOf(path)?.isDirectory();
    mounts.push(isFolder ? empty(path) : cover(path, "/dev/null"));
    if (isFolder) emptied.push(path);
  }
  const sockets = [...new Set(boundSockets())].filter((path) => !isInside("/dev", path));
  const covers = [
    ...layout.readOnly.map((path) => ({ path, source: path })),
    ...[...layout.replaced].map(([path, source]) => ({ path, source })),
    ...sockets.map((path) => ({ path, source: "/dev/null" })),
  ].filter(({ path }) => isShown(path));
  // Bubblewrap binds a folder with the mounts that are in it. So a cover can come first if nothing else goes in or on it.
  const holders = new Set(mounts.flatMap(({ path }) => withFoldersAbove(resolve(path))));
  const comesFirst = ({ path }: { path: string }): boolean => isBulk(path) && !holders.has(path);
  mounts.push(...covers.filter((each) => !comesFirst(each)).map(({ path, source }) => cover(path, source)));
  return {
    mounts: [
      ...ROOT_MOUNTS,
      ...inOrder().flatMap(({ args }) => args),
      ...emptied.flatMap((path) => ["--remount-ro", path]),
    ],
    bulk: { covers: covers.filter(comesFirst).toSorted(byDepth), pinned: layout.pinned.filter(isBulk).toSorted() },
  };
}
