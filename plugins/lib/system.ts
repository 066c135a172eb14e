// Helpers for system calls whose failure is an answer.
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { codeOf } from "annal/plugin";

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

export function findShell(): string {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, "bash")).find((path) => existsSync(path)) ?? "/bin/sh";
}
