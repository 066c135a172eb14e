// Outside `auto` mode, a change to what git, Annal or the user's own programs would later run or obey always asks.
import { basename, isAbsolute, join, resolve } from "node:path";
import { type CheckedCall, type GuardContext, isInside, type Json, type Plugin, resolvePath } from "annal/plugin";
import { homeDotFiles } from "../../lib/dot-files.ts";
import { keepsAnnalKey } from "./manifest.ts";
import { foldPath, isAnnalPath, nameIn, annalPathsOf, resolveLinks } from "./resolve-path.ts";
import {
  isOfBareRepository,
  projectFolders,
  protectedByName,
  protectedPaths,
  runnablePaths,
} from "../../lib/protected.ts";

const MAX_PATH_CHARACTERS = 1024;

interface Target {
  /** The name to show in the question. */
  name: string;
  /** The path with links resolved. */
  path: string;
  /** Every path that a tool might take the given one to mean. */
  interpretations: string[];
}

/** Every string in a tool's input that could be a path, for an edit tool that does not declare its changes. */
function possiblePaths(value: Json): string[] {
  if (typeof value === "string") return value.length <= MAX_PATH_CHARACTERS && /^[^\n\0]+$/.test(value) ? [value] : [];
  if (typeof value !== "object" || value === null) return [];
  return (Array.isArray(value) ? value : Object.entries(value).flat()).flatMap(possiblePaths);
}

async function targetOf(given: string, cwd: string): Promise<Target> {
  const written = resolve(cwd, given);
  // The system takes `link/..` from where the link leads, and node:path from where it lies.
  const unreduced = isAbsolute(given) ? given : `${cwd}/${given}`;
  const interpretations = [written, unreduced, resolvePath(cwd, given)];
  const [path, ...others] = await Promise.all(interpretations.map((each) => resolveLinks(each).catch(() => written)));
  return { name: nameIn(cwd, written), path: path!, interpretations: [written, path!, ...others] };
}

async function questionAbout(targets: Target[], call: CheckedCall, context: GuardContext): Promise<string | undefined> {
  const [named, runnable, { isDotFile }] = await Promise.all([
    protectedPaths(context),
    runnablePaths(context),
    homeDotFiles(context.cwd),
  ]);
  const guardedPaths = [...named, ...runnable];
  const manifests = await Promise.all(
    [...new Set([context.cwd, ...context.folders].flatMap(projectFolders))].map((folder) =>
      targetOf(join(folder, "package.json"), context.cwd),
    ),
  );
  // To move or delete a folder is to change all that it holds.
  const touches = (path: string, guarded: string): boolean =>
    isInside(foldPath(guarded), foldPath(path)) ||
    (call.changes !== undefined && isInside(foldPath(path), foldPath(guarded)));
  const isManifest = (path: string): boolean =>
    foldPath(basename(path)) === "package.json" || manifests.some((each) => foldPath(each.path) === foldPath(path));

  for (const { name, path, interpretations } of targets) {
    const byName = interpretations.map(protectedByName).find(Boolean);
    const what =
      byName ?? guardedPaths.find((guarded) => interpretations.some((each) => touches(each, guarded.path)))?.what;
    if (what) return `It changes ${what} (${name}).`;
    if (interpretations.some(isOfBareRepository)) return `It changes git's own files (${name}).`;
    if (interpretations.some(isDotFile)) return `It changes a dot file of your home folder (${name}).`;
    if (interpretations.some(isManifest) && !(await keepsAnnalKey(path, context))) {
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
      const annalPaths = await annalPathsOf(context);
      const forbidden = targets.find(({ interpretations }) =>
        interpretations.some((path) => isAnnalPath(path, annalPaths)),
      );
      if (forbidden) return { block: `${forbidden.name} is in Annal's own home or holds its credentials.` };
      const ask = context.mode === "auto" ? undefined : await questionAbout(targets, call, context);
      return ask === undefined ? undefined : { ask };
    },
  });
};

export default protectedFiles;
