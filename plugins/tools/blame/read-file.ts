// Reads the file that is to be blamed.
import { readFileSync, realpathSync } from "node:fs";
import { AnnalError, formatCount, messageOf, resolvePath, statOf } from "annal/plugin";
import { MAX_BLAMED_BYTES } from "../../lib/blame.ts";

export function realPathOf(cwd: string, name: string): string {
  const path = resolvePath(cwd, name);
  if (!statOf(path)) throw new AnnalError("not-found", `There is no file ${name}.`);
  return realpathSync(path);
}

/** Decodes it as the journal's diffs are decoded. */
export function readText(path: string, name: string): string {
  const stats = statOf(path);
  if (!stats?.isFile()) throw new AnnalError("input", `${name} is not a regular file; name one.`);
  if (stats.size > MAX_BLAMED_BYTES)
    throw new AnnalError(
      "input",
      `${name} is too large; blame reads files of up to ${formatCount(MAX_BLAMED_BYTES)} bytes.`,
    );
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new AnnalError("input", `${name} cannot be read (${messageOf(error).split(",")[0]}).`);
  }
  if (bytes.includes(0)) throw new AnnalError("input", `${name} is binary or UTF-16, so it has no lines to blame.`);
  return bytes.toString().replace(/^\ufeff/, "");
}

export function checkLine(line: number, lines: number, name: string): void {
  if (line < 1 || line > lines)
    throw new AnnalError(
      "not-found",
      `${name} has no line ${line}; it ${lines === 0 ? "is empty" : `has lines 1 to ${lines}`}.`,
    );
}
