// Helpers for system calls whose failure is an answer.
import { readdirSync, realpathSync } from "node:fs";
import { codeOf, quietly } from "annal/plugin";

/** For the `catch` of a file operation. */
export function undefinedIfMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

/** The names in a folder, or none if it cannot be read. */
export const namesInFolder = (folder: string): string[] => quietly(() => readdirSync(folder)) ?? [];

/** The path with its links resolved, or as it is if that fails. */
export const realPathOf = (path: string): string => quietly(() => realpathSync(path)) ?? path;
