import { statSync } from "node:fs";
import { AnnalError } from "../../core/index.ts";

/** Checks a path that the user gave, and returns it. Allow `pipes` only if the file is read once. */
export function requireFile(path: string, { pipes = false } = {}): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new AnnalError("not-found", `There is no file ${path}.`);
  if (stats.isDirectory()) throw new AnnalError("input", `${path} is a folder; name a file.`);
  if (!stats.isFile() && !pipes) throw new AnnalError("input", `${path} is not a regular file; save it to one first.`);
  return path;
}
