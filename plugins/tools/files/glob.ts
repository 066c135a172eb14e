// Rewrites the model's glob for ripgrep, which takes only a glob that is relative to the folder that it searches.
import { join, relative, resolve } from "node:path";
import { expandPath, isInside, statOf } from "annal/plugin";
import { withResolvedPath, existing, type PathContext, type ResolvedPath } from "./resolve-path.ts";

const WILDCARD = /[*?[{]/;

/** Runs `work` on the file or folder to search, with the glob made relative to it. */
export function withSearchPath<Result>(
  { path = ".", glob }: { path?: string; glob?: string },
  context: PathContext,
  work: (target: ResolvedPath, glob: string | undefined) => Promise<Result>,
): Promise<Result> {
  return withResolvedPath(path, context, async (target) => {
    if (!glob || !existing(target).isDirectory()) return work(target, glob);
    const [start, rest] = split(glob, target, context.cwd);
    if (start === undefined) return work(target, rest);
    return withResolvedPath(start, context, (base) =>
      isInside(target.path, base.path)
        ? work(target, join("/", literal(relative(target.path, base.path)), rest))
        : work(base, `/${rest}`),
    );
  });
}

export const literal = (path: string): string => path.replace(/[\\*?[\]{} ]/g, "\\$&");

/** The folder or file that the glob starts at, if it names one, and the pattern below that. */
function split(written: string, { path }: ResolvedPath, cwd: string): [start: string | undefined, rest: string] {
  const glob = expandPath(written);
  const parts = glob.split("/");
  if (parts.length === 1 && !statOf(join(path, glob))?.isDirectory()) return [undefined, glob];
  // A folder's real name may hold a wildcard, as app/[id] does.
  const isPattern = (base: string, at: number): boolean =>
    WILDCARD.test(parts[at]!) && !statOf(resolve(base, parts.slice(0, at + 1).join("/")));
  // A glob with a leading slash that names no existing path starts at the searched folder, as in .gitignore.
  const bases = glob.startsWith("/") ? ["/", path] : [path, cwd];
  for (const base of bases) {
    const first = parts.findIndex((_, at) => isPattern(base, at));
    const fixed = (first < 0 ? parts : parts.slice(0, first)).filter(Boolean);
    const start = join(base, ...fixed);
    const stats = fixed.length > 0 ? statOf(start) : undefined;
    const isShadowed = base === "/" && !isInside(cwd, start) && statOf(join(path, ...fixed));
    if (!stats || isShadowed) continue;
    if (first >= 0) return [start, parts.slice(first).join("/")];
    return stats.isDirectory() ? [start, "**"] : [join(start, ".."), literal(fixed.at(-1)!)];
  }
  return [undefined, glob.replace(/^\.\//, "/")];
}
