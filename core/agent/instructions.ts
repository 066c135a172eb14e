// Reads a project's AGENTS.md files.
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { codeOf, messageOf } from "../util/errors.ts";
import { isInside, statOf } from "../util/files.ts";
import { projectRootOf } from "../util/project.ts";
import { decodeText, formatCount, sha256 } from "../util/text.ts";
import type { InstructionFile } from "../session/events.ts";

const MAX_INSTRUCTION_BYTES = 256_000;
/** Names to warn of. They work where the file system ignores case, so they get into repositories. */
const MISSPELT = ["agents.md", "Agents.md", "AGENTS.MD"];

/** The AGENTS.md files from the project's root down to `cwd`, and why any was passed over. */
export function readInstructions(cwd: string): { files: InstructionFile[]; problems: string[] } {
  const root = projectRootOf(cwd);
  const folders = [cwd];
  while (folders[0] !== root && folders[0] !== "/") folders.unshift(dirname(folders[0]!));

  const files: InstructionFile[] = [];
  const problems: string[] = [];
  for (const folder of folders) {
    const path = relative(root, join(folder, "AGENTS.md"));
    try {
      const bytes = readInside(root, path);
      const text = decodeText(bytes, "it").replace(/\r\n?/g, "\n").trim();
      if (text) files.push({ path, digest: sha256(bytes), text });
    } catch (error) {
      const misspelt = MISSPELT.map((name) => join(folder, name)).find(statOf);
      if (codeOf(error) !== "ENOENT") problems.push(`${path} is not used: ${messageOf(error)}`);
      else if (misspelt) problems.push(`${relative(root, misspelt)} is not used: instructions go in AGENTS.md.`);
    }
  }
  return { files, problems };
}

function readInside(root: string, path: string): Buffer {
  const real = realpathSync(join(root, path));
  // A cloned repository must not send a file from elsewhere to the model by linking to it.
  if (!isInside(root, real)) throw new Error("it links to a file outside the project.");
  const stats = statSync(real);
  if (!stats.isFile()) throw new Error("it is not a file.");
  if (stats.size > MAX_INSTRUCTION_BYTES) throw new Error(`it is over ${formatCount(MAX_INSTRUCTION_BYTES)} bytes.`);
  return readFileSync(real);
}
