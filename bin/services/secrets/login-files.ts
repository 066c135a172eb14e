// Reads the files in which package managers and network tools keep passwords and tokens.
import { basename } from "node:path";

const NAMED = /(?<name>_auth(?:Token)?|_?password|npmAuth(?:Token|Ident))["']?[ \t]*[=:][ \t]*["']?(?<value>[^\s"']+)/g;
const NETRC = /\b(?<name>password)\s+"?(?<value>[^\s"]+)/g;

const PATTERNS = new Map([
  [".npmrc", NAMED],
  [".yarnrc.yml", NAMED],
  [".pypirc", NAMED],
  [".netrc", NETRC],
  ["_netrc", NETRC],
  [".pgpass", /^(?:(?:[^:\\\n]|\\.)*:){4}(?<value>.+)/gm],
]);

export const isLoginFile = (path: string): boolean => PATTERNS.has(basename(path));

/** Yields nothing for any other file. */
export function* loginsIn(path: string, text: string): Generator<[name: string, value: string]> {
  const pattern = PATTERNS.get(basename(path));
  for (const { groups } of pattern ? text.matchAll(pattern) : []) yield [groups!.name ?? "password", groups!.value!];
}
