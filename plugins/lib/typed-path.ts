import { resolvePath, statOf } from "annal/plugin";

/** A path may come as a user typed it: after an `@`, in quotes, or with a shell's backslashes. An exact match wins. */
export function unquotePath(cwd: string, given: string): string {
  const bare = given
    .trim()
    .replace(/^@/, "")
    .replace(/^(["'`])(.*)\1$/s, "$2")
    .replace(/\\([ ()'&[\]])/g, "$1");
  return bare !== given && !statOf(resolvePath(cwd, given)) && statOf(resolvePath(cwd, bare)) ? bare : given;
}
