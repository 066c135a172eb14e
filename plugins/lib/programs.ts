// Finds a program that Annal itself runs, outside any sandbox.
import { accessSync, constants, existsSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { isInside, quietly } from "annal/plugin";

/** Looks on the PATH, but not in `folders`. A command could have put a program of that name there, as in `.venv/bin`. */
export function findProgram(name: string, folders: string[]): string | undefined {
  const isUsable = (path: string): boolean => {
    accessSync(path, constants.X_OK);
    const spellings = [path, join(realpathSync.native(join(path, "..")), name), realpathSync.native(path)];
    return !folders.some((folder) => folder !== "/" && spellings.some((each) => isInside(folder, each)));
  };
  const candidates = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return candidates
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path) && quietly(() => isUsable(path)));
}

export const findShell = (folders: string[]): string => findProgram("bash", folders) ?? "/bin/sh";
