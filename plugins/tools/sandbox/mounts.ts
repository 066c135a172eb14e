// Turns a layout into bubblewrap's arguments.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute } from "node:path";
import { isInside, quietly, statOf } from "annal/plugin";
import type { Layout } from "./layout.ts";
import { isInAny, realPathOf } from "./project.ts";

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

export function mountsFor(layout: Layout, temporary: string, env: NodeJS.ProcessEnv): string[] {
  const bind = (flag: string, path: string): Mount => ({ path, args: [flag, path, path], isReal: true });
  const empty = (path: string): Mount => ({ path, args: ["--tmpfs", path] });
  const cover = (path: string, by: string): Mount => ({ path, args: ["--ro-bind", by, path] });
  // A folder that is a mount point anywhere cannot be renamed. Mounting the project over it again keeps that, and leaves
  // no boundary at which moving a file would fail.
  const bindWritable = (path: string): Mount => {
    const { args } = bind("--bind", path);
    const pins = layout.pinned.filter((each) => isInside(path, each)).flatMap((each) => ["--bind", each, each]);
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
  const inOrder = (): Mount[] => mounts.toSorted((one, other) => one.path.length - other.path.length);
  const isShown = (path: string): boolean => {
    const top = inOrder().findLast((mount) => isInside(mount.path, path));
    return top === undefined || top.isReal === true;
  };

  const emptied: string[] = [];
  for (const path of layout.hidden.toSorted().filter(isShown)) {
    if (!isShown(path)) continue;
    const isFolder = statOf(path)?.isDirectory();
    mounts.push(isFolder ? empty(path) : cover(path, "/dev/null"));
    if (isFolder) emptied.push(path);
  }
  const covers = [
    ...layout.readOnly.map((path) => bind("--ro-bind", path)),
    ...[...layout.replaced].map(([path, copy]) => cover(path, copy)),
    ...[...new Set(boundSockets())].filter((path) => !isInside("/dev", path)).map((path) => cover(path, "/dev/null")),
  ];
  mounts.push(...covers.filter(({ path }) => isShown(path)));
  return [
    ...ROOT_MOUNTS,
    ...inOrder().flatMap(({ args }) => args),
    ...emptied.flatMap((path) => ["--remount-ro", path]),
  ];
}
