// The only way to a skill's files, which may lie where the file tools do not reach.
import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, formatCount, isInside, messageOf, quietly, resolvePath, statOf } from "annal/plugin";
import { locate as locateWithin, readText } from "../../lib/prompt-files.ts";
import { namesInFolder } from "../../lib/system.ts";
import type { Place } from "./places.ts";

export const MANIFEST = "SKILL.md";
export const MAX_MANIFEST_BYTES = 100_000;
const MAX_FILE_BYTES = 1_000_000;
const MOST_LISTED_FILES = 50;

/** A skill's own folder, as it was found, which may be a link. */
export type SkillFolder = Place;

function locate(skill: SkillFolder, file: string): string {
  const { path, project } = skill;
  const folder = realpathSync(path);
  const asked = resolvePath(path, file);
  if (!isInside(path, asked) && !isInside(folder, asked)) throw new Error(`${file} is outside the skill's folder.`);
  const real = realpathSync(asked);
  // Dotfile managers link the user's own SKILL.md from wherever they keep it.
  if (!project && file !== MANIFEST && !isInside(folder, real)) {
    throw new Error(`${file} links to a place outside the skill's folder.`);
  }
  try {
    return locateWithin(asked, skill);
  } catch (error) {
    throw new Error(
      messageOf(error).replace(/^it/, () => file),
      { cause: error },
    );
  }
}

export function readSkillFile(folder: SkillFolder, file: string): { text: string; digest: string } {
  try {
    const path = locate(folder, file);
    if (statSync(path).isDirectory())
      throw new Error(`${file} is a folder, with: ${listFiles(folder, file).join(", ")}`);
    return readText(path, file === MANIFEST ? MAX_MANIFEST_BYTES : MAX_FILE_BYTES, file);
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
    const names = namesInFolder(locate(folder, parent));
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
