import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AnnalError, type ErrorCode } from "../../core/index.ts";
import { RELEASES } from "../compatibility/release.ts";
import type { Chance } from "../faults/chance.ts";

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

/** A journal with every type of event. */
export const sampleEvents = (): any[] =>
  String(sample("chat.events"))
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
