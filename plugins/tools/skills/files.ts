// The only way to a skill's files, which may lie where the file tools do not reach.
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, decodeText, formatCount, isInside, quietly, resolvePath, sha256, statOf } from "annal/plugin";

export const MANIFEST = "SKILL.md";
const MAX_MANIFEST_BYTES = 100_000;
const MAX_FILE_BYTES = 1_000_000;
const MOST_LISTED_FILES = 50;

export interface SkillFolder {
  /** The path as it was found, which may be a link. */
  path: string;
  origin: "local" | "project" | "user";
  /** The project's root, for a skill of the project. */
  project?: string;
  /** Annal's home. */
  home: string;
}

/** A cloned repository must not send a file from elsewhere to the model by linking to it. */
function locate({ path, project, home }: SkillFolder, file: string): string {
  const folder = realpathSync(path);
  const asked = resolvePath(path, file);
  if (!isInside(path, asked) && !isInside(folder, asked)) throw new Error(`${file} is outside the skill's folder.`);
  const real = realpathSync(asked);
  if (project && !isInside(project, real)) throw new Error(`${file} links to a place outside the project.`);
  // Dotfile managers link the user's own SKILL.md from wherever they keep it.
  if (!project && file !== MANIFEST && !isInside(folder, real)) {
    throw new Error(`${file} links to a place outside the skill's folder.`);
  }
  if (isInside(home, real)) throw new Error(`${file} is in Annal's own home.`);
  return real;
}

export function readSkillFile(folder: SkillFolder, file: string): { text: string; digest: string } {
  try {
    const path = locate(folder, file);
    const stats = statSync(path);
    const limit = file === MANIFEST ? MAX_MANIFEST_BYTES : MAX_FILE_BYTES;
    if (stats.isDirectory()) throw new Error(`${file} is a folder, with: ${listFiles(folder, file).join(", ")}`);
    if (!stats.isFile()) throw new Error(`${file} is not a regular file.`);
    if (stats.size > limit) throw new Error(`${file} is over ${formatCount(limit)} bytes.`);
    const bytes = readFileSync(path);
    if (bytes.includes(0)) throw new Error(`${file} is not UTF-8 text.`);
    return { text: decodeText(bytes, file).replace(/\r\n?/g, "\n"), digest: sha256(bytes) };
  } catch (error) {
    throw codeOf(error) === "ENOENT" ? new Error(`the skill has no file ${file}.`) : error;
  }
}

/** The files beside SKILL.md, the nearest first. Folders that there was no room to open end in a slash. */
export function listFiles(folder: SkillFolder, start = "."): string[] {
  const files: string[] = [];
  const folders = [start];
  for (let opened = 0; folders.length > 0 && Math.max(opened, files.length) < MOST_LISTED_FILES; opened++) {
    const parent = folders.shift()!;
    const names = quietly(() => readdirSync(locate(folder, parent))) ?? [];
    for (const name of names.filter((each) => !each.startsWith(".") && each !== "node_modules").sort()) {
      const file = join(parent, name);
      const real = file === MANIFEST ? undefined : quietly(() => locate(folder, file));
      if (real) (statOf(real)?.isDirectory() ? folders : files).push(file);
    }
  }
  const all = [...folders.map((name) => `${name}/`), ...files];
  const more = all.length - MOST_LISTED_FILES;
  return more > 0 ? [...all.slice(0, MOST_LISTED_FILES), `and ${formatCount(more)} more`] : all;
}
