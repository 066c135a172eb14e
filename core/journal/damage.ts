// Records damage in a file beside the database until a repair, since the next opening might not detect it again.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { AnnalError, quietly } from "../util/errors.ts";
import { shortId } from "../util/text.ts";

const markerIn = (directory: string): string => join(directory, "damage.txt");

/** The damage recorded for the session in `directory`, if any. */
export function knownDamage(directory: string): string | undefined {
  if (!existsSync(markerIn(directory))) return undefined;
  return readFileSync(markerIn(directory), "utf8").trim() || "an earlier opening found so";
}

/** Keeps the first finding, and returns the error to throw. */
export function recordDamage(directory: string, what: string): AnnalError {
  // This fails if a finding is there already, or the disk is full. The process stops either way.
  quietly(() => writeFileSync(markerIn(directory), `${what}\n`, { mode: 0o600, flag: "wx" }));
  const id = shortId(basename(directory));
  const advice = `Annal will not go on with part of its past missing, so run \`annal repair --session ${id}\``;
  return new AnnalError("damaged", `Session ${id} is damaged: ${what}; ${advice}.`);
}
