// Turns pasted pictures and dropped files into words of the draft.
import { isAbsolute } from "node:path";
import { expandPath, type Input, quietly, statOf } from "../../core/index.ts";
import { isMediaName, mentionOf } from "../../plugins/lib/media.ts";

const MAX_KEPT = 40;
const MAX_DROPPED_CHARACTERS = 10_000;

const LABEL = /\[(pasted-[\d-]+\.\w+)\]/g;
/** A word as a shell reads it. */
const WORD = /(?:'[^']*'|"[^"]*"|\\.|[^ \t\n'"\\])+/g;

/** They stay in memory, and never lie unsealed on the disk. A line that is taken back or recalled finds them again. */
const pasted = new Map<string, Buffer>();

/** Keeps a picture, and returns the label that attaches it to a message. */
export function labelPasted(picture: Buffer, ending: string): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  let name = `pasted-${stamp}.${ending}`;
  for (let copy = 2; pasted.has(name); copy++) name = `pasted-${stamp}-${copy}.${ending}`;
  pasted.set(name, picture);
  if (pasted.size > MAX_KEPT) pasted.delete(pasted.keys().next().value!);
  return `[${name}]`;
}

/** The pictures whose labels a line holds. `onLost` hears of one that is no longer kept, as after a restart. */
export function pastedIn(line: string, onLost: (name: string) => void): Input["attachments"] {
  const names = [...new Set([...line.matchAll(LABEL)].map(([, name]) => name!))];
  for (const name of names) if (!pasted.has(name)) onLost(name);
  const kept = names.filter((name) => pasted.has(name));
  return kept.length > 0 ? kept.map((name) => ({ name, data: pasted.get(name)!.toString("base64") })) : undefined;
}

const unquoted = (word: string): string => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, "$1$2$3");

function mediaFileAt(word: string): string | undefined {
  const path = quietly(() => expandPath(word));
  return path && isAbsolute(path) && isMediaName(path) && statOf(path)?.isFile() ? path : undefined;
}

/** A terminal pastes the paths of dropped files, bare, quoted, escaped or as URLs. Pictures and PDFs become mentions. */
export function mentionsOfDropped(text: string): string | undefined {
  if (text.length > MAX_DROPPED_CHARACTERS) return undefined;
  const readings = [text.trim().split(/\r?\n/), text.trim().split(" "), (text.match(WORD) ?? []).map(unquoted)];
  const paths = readings.map((words) => words.map(mediaFileAt)).find((each) => each[0] && each.every(Boolean));
  return paths?.map((path) => `${mentionOf(path!)} `).join("");
}
