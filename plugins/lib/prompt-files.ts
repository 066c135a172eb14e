// Finds and reads the files whose text goes to the model with no call: instructions, skills and commands.
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import {
  codeOf,
  decodeText,
  formatCount,
  isEnvFile,
  isInside,
  isKeyFile,
  type PluginContext,
  sha256,
  statOf,
} from "annal/plugin";
import { foldPath } from "./links.ts";
import { realPathOf } from "./system.ts";

const MOST_FOLDERS = 100;

const SECRET_FOLDER = /(^|\/)\.(git|ssh|aws|gnupg|kube|docker)(\/|$)/;
const SECRET_NAME =
  /secret|credential|password|service.?account|\.local\.|^auth\.json$|^[._](npmrc|yarnrc|pypirc|netrc|pgpass|claude\.json)|\.(pem|p12|pfx|jks|tfvars|tfstate)(\.|$)/;

/** Where a file may lead. */
export interface Bounds extends Pick<PluginContext, "home" | "credentialsFile"> {
  /** The project's root, for a file that may have come with a repository. */
  project?: string;
}

export const userHome = (): string => realPathOf(homedir());

export const claudeHome = (): string => process.env.CLAUDE_CONFIG_DIR || join(userHome(), ".claude");

/** A path as the user would write it. */
export function shownPath(path: string, root?: string): string {
  if (root !== undefined && isInside(root, path)) return relative(root, path);
  return isInside(userHome(), path) ? join("~", relative(userHome(), path)) : path;
}

/** Goes by the name, since masking knows only some kinds of secret. A page about secrets is not one. */
export function mayHoldSecrets(written: string): boolean {
  const path = foldPath(written);
  const name = basename(path);
  return (
    isEnvFile(name) ||
    isKeyFile(name) ||
    SECRET_FOLDER.test(path) ||
    (!/\.md[cx]?$/.test(name) && SECRET_NAME.test(name))
  );
}

/** Resolves a file's links. A cloned repository must not send a secret, or a file from elsewhere, by naming it. */
export function locate(path: string, { project, home, credentialsFile }: Bounds): string {
  const real = realpathSync(path);
  if (project !== undefined && !isInside(project, real))
    throw new Error(`it ${isInside(project, path) ? "links to a place" : "is"} outside the project.`);
  const isPersonalPage = project === undefined && dirname(real) === home && real.endsWith(".md");
  if (real === credentialsFile || (isInside(home, real) && !isPersonalPage))
    throw new Error("it is in Annal's own home.");
  if (mayHoldSecrets(relative(project ?? "/", real))) throw new Error("it may hold secrets.");
  return real;
}

/** Throws the cause, as the end of a sentence. `digest` is of the file's bytes. */
export function readText(real: string, limit: number, name = "it"): { text: string; digest: string } {
  const stats = statSync(real);
  if (!stats.isFile()) throw new Error(`${name} is not a regular file.`);
  if (stats.size > limit) throw new Error(`${name} is over ${formatCount(limit)} bytes.`);
  const bytes = readFileSync(real);
  if (bytes.includes(0)) throw new Error(`${name} is not UTF-8 text; save it as UTF-8 and try again.`);
  return { text: decodeText(bytes, name).replace(/\r\n?/g, "\n"), digest: sha256(bytes) };
}

export const isMissing = (error: unknown): boolean => codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";

/** The Markdown files below a folder, the nearest first. Links are followed, and each folder is opened once. */
export function markdownFilesIn(top: string, { project }: Pick<Bounds, "project">): string[] {
  const files: string[] = [];
  const opened = new Set<string>();
  const folders = statOf(top)?.isDirectory() ? [top] : [];
  for (const folder of folders) {
    const real = realpathSync(folder);
    if (opened.has(real)) continue;
    if (project !== undefined && !isInside(project, real))
      throw new Error(`${relative(project, folder)} links to a place outside the project.`);
    if (opened.add(real).size > MOST_FOLDERS) throw new Error(`it has over ${MOST_FOLDERS} folders.`);
    for (const name of readdirSync(real).sort()) {
      const path = join(folder, name);
      if (name.startsWith(".") || name === "node_modules") continue;
      if (statOf(path)?.isDirectory()) folders.push(path);
      else if (/\.mdc?$/i.test(name)) files.push(path);
    }
  }
  return files;
}

/** Returns a function that tells each problem once in a chat. */
export function problemTeller(): (context: PluginContext, problems: string[]) => void {
  const told = new Set<string>();
  return (context, problems) => {
    for (const problem of problems) {
      const key = `${context.root} ${problem}`;
      if (!told.has(key)) context.notify(problem);
      told.add(key);
    }
  };
}
