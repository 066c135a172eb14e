// Outside `auto` mode, a change to what git, Annal or the user's own programs would later run or obey always asks.
import { basename, isAbsolute, join, resolve } from "node:path";
import { type CheckedCall, type GuardContext, isInside, type Json, type Plugin, resolvePath } from "annal/plugin";
import { homeDotFiles } from "./dot-files.ts";
import { keepsAnnalKey } from "./manifest.ts";
import { folded, isOwn, nameIn, ownPaths, resolveLinks } from "./resolve-path.ts";
import { projectFolders, protectedByName, protectedPlaces } from "./protected.ts";

const MAX_PATH_CHARACTERS = 1024;

interface Target {
  /** For the question. */
  name: string;
  /** Where it leads. */
  path: string;
  /** That, and every other way in which a tool might read what was given. */
  readings: string[];
}

/** For an edit tool that does not declare its paths: whatever in its input could be one. */
function possiblePaths(value: Json): string[] {
  if (typeof value === "string") return value.length <= MAX_PATH_CHARACTERS && /^[^\n\0]+$/.test(value) ? [value] : [];
  if (typeof value !== "object" || value === null) return [];
  return (Array.isArray(value) ? value : Object.entries(value).flat()).flatMap(possiblePaths);
}

async function targetOf(given: string, cwd: string): Promise<Target> {
  const written = resolve(cwd, given);
  // The system takes `link/..` from where the link leads, and node:path from where it lies.
  const unreduced = isAbsolute(given) ? given : `${cwd}/${given}`;
  const readings = [written, unreduced, resolvePath(cwd, given)];
  const [path, ...others] = await Promise.all(readings.map((each) => resolveLinks(each).catch(() => written)));
  return { name: nameIn(cwd, written), path: path!, readings: [written, path!, ...others] };
}

async function questionAbout(targets: Target[], call: CheckedCall, context: GuardContext): Promise<string | undefined> {
  const [places, isDotFile] = await Promise.all([protectedPlaces(context), homeDotFiles(context.cwd)]);
  const manifests = await Promise.all(
    projectFolders(context.cwd).map((folder) => targetOf(join(folder, "package.json"), context.cwd)),
  );
  // To move or delete a folder is to change all that it holds.
  const touches = (path: string, place: string): boolean =>
    isInside(folded(place), folded(path)) || (call.changes !== undefined && isInside(folded(path), folded(place)));
  const isManifest = (path: string): boolean =>
    folded(basename(path)) === "package.json" || manifests.some((each) => folded(each.path) === folded(path));

  for (const { name, path, readings } of targets) {
    const byName = readings.map(protectedByName).find(Boolean);
    const what = byName ?? places.find((place) => readings.some((each) => touches(each, place.path)))?.what;
    if (what) return `It changes ${what} (${name}).`;
    if (readings.some(isDotFile)) return `It changes a dot file of your home folder (${name}).`;
    if (readings.some(isManifest) && !(await keepsAnnalKey(path, context))) {
      return `It may change Annal's configuration (the "annal" key of ${name}).`;
    }
  }
  return undefined;
}

const protectedFiles: Plugin = (annal) => {
  annal.guard({
    name: "protected-files",
    async check(call, context) {
      const given = call.changes ?? (call.effect === "edit" ? possiblePaths(call.input) : []);
      if (given.length === 0) return undefined;
      const targets = await Promise.all([...new Set(given)].map((each) => targetOf(each, context.cwd)));
      const own = await ownPaths(context);
      const forbidden = targets.find(({ readings }) => readings.some((path) => isOwn(path, own)));
      if (forbidden) return { block: `${forbidden.name} is in Annal's own home or holds its credentials.` };
      const ask = context.mode === "auto" ? undefined : await questionAbout(targets, call, context);
      return ask === undefined ? undefined : { ask };
    },
  });
};

export default protectedFiles;
