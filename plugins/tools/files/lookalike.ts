// Finds the file that a path means when its name has a character that looks like another, or cannot be seen.
import { lstat, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** macOS puts a narrow space in a screenshot's name, and may store an accent apart from its letter. */
const plain = (name: string): string =>
  name
    .normalize("NFC")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\p{Pd}/gu, "-")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "");

const exists = (path: string): Promise<boolean> => lstat(path).then(Boolean, () => false);

/** In quotes, with each character that is not plain ASCII as its code. */
export const escaped = (name: string): string =>
  JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Each part of `path` that does not exist is replaced by the one entry that looks the same, if there is one. */
export async function withLookalikes(path: string): Promise<string> {
  if (dirname(path) === path || (await exists(path))) return path;
  const [folder, name] = [await withLookalikes(dirname(path)), basename(path)];
  const entries = await readdir(folder).catch((): string[] => []);
  const alike = entries.includes(name) ? [name] : entries.filter((entry) => plain(entry) === plain(name));
  if (alike.length < 2) return join(folder, alike[0] ?? name);
  throw new Error(`${name} does not exist, but several names look like it: ${alike.map(escaped).join(", ")}.`);
}
