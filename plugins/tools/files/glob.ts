// Understands a glob as the model means it. ripgrep takes only one that is relative to the folder that it searches.
import { join, relative, resolve } from "node:path";
import { expandPath, isInside, statOf, type ToolContext } from "annal/plugin";
import { atPlace, existing, type Place } from "./resolve-path.ts";

const WILDCARD = /[*?[{]/;

/** Runs `work` on the place to search, with the glob as ripgrep needs it there. */
export function atSearchPlace<Result>(
  { path = ".", glob }: { path?: string; glob?: string },
  context: ToolContext,
  work: (place: Place, glob: string | undefined) => Promise<Result>,
): Promise<Result> {
  return atPlace(path, context, async (place) => {
    if (!glob || !existing(place).isDirectory()) return work(place, glob);
    const [start, rest] = split(glob, place, context.cwd);
    if (start === undefined) return work(place, rest);
    return atPlace(start, context, (base) =>
      isInside(place.path, base.path)
        ? work(place, join("/", literal(relative(place.path, base.path)), rest))
        : work(base, `/${rest}`),
    );
  });
}

export const literal = (path: string): string => path.replace(/[\\*?[\]{} ]/g, "\\$&");

/** The folder or file that the glob starts at, if it names one, and the pattern below that. */
function split(written: string, { path }: Place, cwd: string): [start: string | undefined, rest: string] {
  const glob = expandPath(written);
  const parts = glob.split("/");
  if (parts.length === 1 && !statOf(join(path, glob))?.isDirectory()) return [undefined, glob];
  // A folder's real name may hold a wildcard, as app/[id] does.
  const isPattern = (base: string, at: number): boolean =>
    WILDCARD.test(parts[at]!) && !statOf(resolve(base, parts.slice(0, at + 1).join("/")));
  // With a leading slash, a glob that names no place on the disk starts at the searched folder, as in .gitignore.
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
