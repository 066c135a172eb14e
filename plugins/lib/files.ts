import { codeOf } from "annal/plugin";

/** For the `catch` of a file operation. */
export function undefinedIfMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}
