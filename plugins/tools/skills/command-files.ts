// Finds the Markdown commands of a project and of its user.
import { relative } from "node:path";
import { isCommandName, messageOf } from "annal/plugin";
import { locate, markdownFilesIn, readText } from "../../lib/prompt-files.ts";
import { MAX_MANIFEST_BYTES } from "./files.ts";
import { loadParser } from "./load-parser.ts";
import type { Template } from "./manifest.ts";
import { type Place, placesOf, type Surroundings } from "./places.ts";

const MOST_COMMANDS = 500;

export interface CommandFile extends Template {
  name: string;
  place: Place;
}

/** A slash command's name is one word, in lower case. */
export const commandNameOf = (written: string): string =>
  written
    .normalize()
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_.:-]+/gu, "-");

/** `git/commit.md` is the command `git:commit`. The first of a name wins. */
export async function findCommands(around: Surroundings): Promise<{ commands: CommandFile[]; problems: string[] }> {
  const byName = new Map<string, CommandFile>();
  const problems: string[] = [];

  async function add(path: string, place: Place): Promise<void> {
    const name = commandNameOf(
      relative(place.path, path)
        .replace(/\.\w+$/, "")
        .replaceAll("/", ":"),
    );
    if (byName.has(name) || /(^|:)readme$/.test(name)) return;
    if (!isCommandName(name)) throw new Error("its name cannot be typed as a command.");
    const { text } = readText(locate(path, place), MAX_MANIFEST_BYTES);
    byName.set(name, { ...(await loadParser()).parseCommand(text), name, place });
  }

  for (const place of placesOf(around, "commands")) {
    try {
      const files = markdownFilesIn(place.path, place);
      if (files.length > MOST_COMMANDS) throw new Error(`it has over ${MOST_COMMANDS} files.`);
      for (const path of files)
        await add(path, place).catch((error) =>
          problems.push(`The command ${path} is passed over: ${messageOf(error)}`),
        );
    } catch (error) {
      problems.push(`The commands in ${place.path} are passed over: ${messageOf(error)}`);
    }
  }
  return { commands: [...byName.keys()].sort().map((name) => byName.get(name)!), problems };
}
