// Finds completions for the word at the cursor.
import { readdir } from "node:fs/promises";
import { resolvePath, type Suggestion } from "../../core/index.ts";
import type { SlashCommand } from "../commands/command.ts";
import { aliasedBy } from "../commands/registry.ts";
import type { FileFinder } from "./files.ts";

export interface Candidate {
  text: string;
  label: string;
  detail?: string;
  /** True if this completion makes the draft a whole command, so that Enter runs it. */
  runs?: boolean;
}

export interface Completion {
  /** Where the word starts in the draft. It ends at the cursor. */
  from: number;
  candidates: Candidate[];
}

const MAX_CANDIDATES = 50;

export function completeCommand(before: string, commands: SlashCommand[]): Completion | undefined {
  const [, name, word] = /^\/([^\s/]*)(?: +(\S*))?$/.exec(before) ?? [];
  if (name === undefined) return undefined;
  if (word !== undefined) {
    const choices = commands.find((command) => command.name === name)?.choices?.filter((each) => each.startsWith(word));
    const candidates = choices?.map((choice) => ({ text: choice, label: choice, runs: word !== "" }));
    return candidates && { from: before.length - word.length, candidates };
  }
  // Enter runs the first candidate, so that is the command which the draft names, also by an alias.
  const meant = commands.some((command) => command.name === name) ? name : aliasedBy(name);
  const rank = (command: SlashCommand): number => (command.name === meant ? 0 : command.name.startsWith(name) ? 1 : 2);
  const matching = commands
    .filter((command) => command.name === meant || command.name.includes(name))
    .sort((a, b) => rank(a) - rank(b));
  const candidates = matching.map(({ name: full, usage = "", description }) => ({
    text: usage ? `/${full} ` : `/${full}`,
    label: `/${full} ${usage}`.trim(),
    detail: description,
    runs: usage === "" || usage.startsWith("["),
  }));
  return { from: 0, candidates };
}

/** Returns where the last word of `before` starts, if it starts with `@`. */
export function mentionStart(before: string): number | undefined {
  const word = /(?:^|\s)(@\S{0,200})$/.exec(before)?.[1];
  return word === undefined ? undefined : before.length - word.length;
}

/** `suggested` are the plugins' words, which come before the files. */
export async function completeMention(
  query: string,
  finder: FileFinder,
  suggested: Promise<Suggestion[]> | undefined,
): Promise<Candidate[]> {
  const [files, others = []] = await Promise.all([finder.find(query, MAX_CANDIDATES), suggested]);
  const all: Suggestion[] = [...others, ...files.map((word) => ({ word }))];
  return all.map(({ word, detail }) => ({ text: /\s/.test(word) ? `@"${word}" ` : `@${word} `, label: word, detail }));
}

const escapeForShell = (name: string): string => name.replace(/[\s"'`\\$&;|<>()[\]{}*?!#=~]/g, "\\$&");
const unescape = (word: string): string => word.replace(/\\(.?)/gs, "$1");

/** Names are escaped as a shell does it, so that a path with spaces stays one word. */
export async function completePath(before: string, cwd: string): Promise<Completion> {
  const word = /(?:\\.|[^\s"'`=(!\\])*\\?$/s.exec(before.slice(-1000))![0];
  const typedFolder = word.slice(0, word.lastIndexOf("/") + 1);
  const folder = unescape(typedFolder);
  const start = unescape(word.slice(typedFolder.length));
  const entries = await readdir(resolvePath(cwd, folder), { withFileTypes: true }).catch(() => []);
  const names = entries
    .filter(({ name }) => name.startsWith(start) && (start !== "" || !name.startsWith(".")))
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
  const candidates = names
    .sort()
    .map((name) => ({ text: typedFolder + escapeForShell(name) + (name.endsWith("/") ? "" : " "), label: name }));
  return { from: before.length - word.length, candidates };
}

export function commonStart(candidates: Candidate[]): string {
  const texts = candidates.map(({ text }) => text);
  let start = "";
  for (const character of texts[0] ?? "") {
    if (!texts.every((text) => text.startsWith(start + character))) break;
    start += character;
  }
  return start;
}
