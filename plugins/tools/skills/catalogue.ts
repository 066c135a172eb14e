// Finds the skills of a project and of its user.
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, statOf } from "annal/plugin";
import { MANIFEST, readSkillFile, type SkillFolder } from "./files.ts";
import { loadParser } from "./load-parser.ts";
import type { Manifest } from "./manifest.ts";
import { placesOf, type Surroundings } from "./places.ts";

const MOST_SKILLS = 100;
const MOST_FOLDERS = 500;

export interface Skill extends Manifest {
  folder: SkillFolder;
  /** The digest of SKILL.md. */
  digest: string;
}

export interface Found {
  skills: Skill[];
  problems: string[];
}

function foldersIn(searchFolder: SkillFolder, problems: string[]): SkillFolder[] {
  if (!statOf(searchFolder.path)) return [];
  try {
    const entries = readdirSync(searchFolder.path, { withFileTypes: true });
    if (entries.some(({ name }) => name === MANIFEST)) {
      problems.push(`${join(searchFolder.path, MANIFEST)} is passed over: a skill needs a folder of its own.`);
    }
    const names = entries.filter((entry) => !entry.isFile() && !entry.name.startsWith(".")).map(({ name }) => name);
    if (names.length > MOST_FOLDERS) throw new Error(`it has over ${MOST_FOLDERS} folders.`);
    return names.sort().map((name) => ({ ...searchFolder, path: join(searchFolder.path, name) }));
  } catch (error) {
    problems.push(`The skills in ${searchFolder.path} are passed over: ${messageOf(error)}`);
    return [];
  }
}

export class Catalogue {
  /** The skills that the last search found, by working directory. */
  private readonly latest = new Map<string, Skill[]>();

  known({ cwd }: Surroundings): Skill[] {
    return this.latest.get(cwd) ?? [];
  }

  /** Reads the files afresh, and parses those that changed. */
  async search(context: Surroundings): Promise<Found> {
    const problems: string[] = [];
    const byName = new Map<string, Skill>();
    // Of two skills with one name in one place, the one in the folder of that name wins.
    for (const folder of placesOf(context, "skills").flatMap((searchFolder) => foldersIn(searchFolder, problems))) {
      if (byName.size === MOST_SKILLS) {
        problems.push(`There are over ${MOST_SKILLS} skills, so ${folder.path} and those after it are passed over.`);
        break;
      }
      try {
        const { text, digest } = readSkillFile(folder, MANIFEST);
        const unchanged = this.known(context).find(
          (skill) => skill.folder.path === folder.path && skill.digest === digest,
        );
        const manifest = unchanged ?? (await loadParser()).parseManifest(text, basename(folder.path), folder.isClaudes);
        const { name } = manifest;
        const other = byName.get(name.toLowerCase())?.folder;
        if (other && dirname(other.path) !== dirname(folder.path)) continue;
        if (other) {
          const [winner, loser] = basename(folder.path) === name ? [folder, other] : [other, folder];
          problems.push(`The skill ${loser.path} is passed over: ${winner.path} has the name ${name} too.`);
          if (loser === folder) continue;
        }
        byName.set(name.toLowerCase(), { ...manifest, folder, digest });
      } catch (error) {
        problems.push(`The skill ${folder.path} is passed over: ${messageOf(error)}`);
      }
    }
    const skills = [...byName.keys()].sort().map((name) => byName.get(name)!);
    for (const { name, folder, warnings } of skills.filter((skill) => skill.warnings.length > 0)) {
      problems.push(`The skill ${folder.path} is loaded as ${name}, but ${warnings.join(", and ")}.`);
    }
    this.latest.set(context.cwd, skills);
    return { skills, problems };
  }
}
