import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AnnalError, type ErrorCode } from "../../core/index.ts";
import { RELEASES } from "../compatibility/release.ts";
import type { Chance } from "../faults/chance.ts";
import { filesBelow } from "../support/scratch.ts";

/** Tries one spoilt input, and says whether it was taken. It throws if the parser failed in any way but a refusal. */
export type Attempt = (chance: Chance) => boolean | Promise<boolean>;

export interface Target {
  /** For each seed. */
  attempts: number;
  prepare(): Attempt | Promise<Attempt>;
}

export async function isTaken(work: () => unknown, ...refusals: ErrorCode[]) {
  try {
    await work();
    return true;
  } catch (error) {
    if (error instanceof AnnalError && refusals.includes(error.code)) return false;
    throw error;
  }
}

export const sample = (name: string) => readFileSync(join(RELEASES, "0.1.0", name));

const eventsIn = (path: string): any[] =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** The journal that the sample's bundle and link are of. */
export const sampleEvents = () => eventsIn(join(RELEASES, "0.1.0", "chat.events"));

/** The journals of all releases, which together hold every type of event. */
export const allJournals = () =>
  filesBelow(RELEASES)
    .filter((path) => path.endsWith(".events"))
    .sort()
    .map(eventsIn);
