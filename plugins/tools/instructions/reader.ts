// Reads instruction files and what they import, each once.
import { basename, dirname, join } from "node:path";
import {
  byteLength,
  formatCount,
  type InstructionFile,
  isInside,
  mentionsIn,
  messageOf,
  type PluginContext,
  quietly,
  resolvePath,
  statOf,
} from "annal/plugin";
import { claudeHome, locate, markdownFilesIn, readText, shownPath } from "../../lib/prompt-files.ts";
import type { Rule } from "./rule-files.ts";

const MAX_FILE_BYTES = 256_000;
const MAX_TOTAL_BYTES = 1_000_000;
const MAX_IMPORT_DEPTH = 5;
const MOST_RULE_FILES = 200;
/** Names to warn of. They work where the file system ignores case, so they get into repositories. */
const MISSPELT = ["agents.md", "Agents.md", "AGENTS.MD", "claude.md", "Claude.md", "CLAUDE.MD"];

export type Surroundings = Pick<PluginContext, "cwd" | "home" | "credentialsFile" | "ownerOnly" | "projects">;

/** Such a file is kept out of git, and so is the user's own. */
const isLocal = (path: string): boolean => /\.local\.md$/i.test(basename(path));

/** A method's `project` is the root that a file must stay within. The user's own files have none. */
export class Reader {
  readonly files: InstructionFile[] = [];
  /** Rule files that apply only to some paths. */
  readonly conditional: { path: string; project?: string; applies: NonNullable<Rule["applies"]> }[] = [];
  readonly problems: string[] = [];
  /** The real paths and the digests of what has been read. */
  private readonly seen = new Set<string>();
  private bytes = 0;

  constructor(
    private readonly around: Surroundings,
    private readonly root: string,
  ) {}

  /** Returns whether the folder has an AGENTS.md, which takes the place of Claude Code's files. */
  async addFolder(folder: string, project: string): Promise<boolean> {
    const hasOwn = await this.add(join(folder, "AGENTS.md"), project);
    let hasAny = hasOwn;
    for (const name of hasOwn ? [] : ["CLAUDE.md", ".claude/CLAUDE.md"])
      hasAny = (await this.add(join(folder, name), project)) || hasAny;
    const misspelt = hasAny ? undefined : MISSPELT.map((name) => join(folder, name)).find(statOf);
    if (misspelt) this.refuse(misspelt, "instructions go in AGENTS.md or CLAUDE.md, spelt so.");
    if (!(await this.add(join(folder, "AGENTS.local.md"), project)))
      await this.add(join(folder, "CLAUDE.local.md"), project);
    return hasOwn;
  }

  /** Adds a folder of rule files, or one file. */
  async addRules(path: string, project?: string): Promise<void> {
    if (!statOf(path)?.isDirectory()) return this.add(path, project).then(() => {});
    try {
      const files = markdownFilesIn(path, { project });
      if (files.length > MOST_RULE_FILES) throw new Error(`it has over ${MOST_RULE_FILES} files.`);
      for (const file of files) await this.add(file, project, { rule: "unless-conditional" });
    } catch (error) {
      this.refuse(path, messageOf(error));
    }
  }

  /** Returns whether there is such a file, even if it cannot be used. */
  async add(
    path: string,
    project?: string,
    { rule, importers = [] }: { rule?: "always" | "unless-conditional"; importers?: string[] } = {},
  ): Promise<boolean> {
    const { around, seen } = this;
    if (!statOf(path)) return false;
    try {
      const real = locate(path, { ...around, project });
      if (seen.has(real)) return true;
      const isPersonal = project === undefined || isLocal(path) || isLocal(real) || isInside(claudeHome(), real);
      if (isPersonal && !around.ownerOnly) return this.withhold();
      if (importers.length > MAX_IMPORT_DEPTH) throw new Error(`imports nest ${MAX_IMPORT_DEPTH} deep at most.`);
      const { text: whole, digest } = readText(real, MAX_FILE_BYTES);
      const shown = shownPath(path, project && this.root);
      const { text, applies }: Rule = rule
        ? (await import("./rule-files.ts")).parseRule(whole, digest, shown)
        : { text: whole.trim() };
      if (applies && rule !== "always") {
        if (!this.conditional.some((each) => each.path === path)) this.conditional.push({ path, project, applies });
        return true;
      }
      if (this.bytes + byteLength(text) > MAX_TOTAL_BYTES)
        throw new Error(`all instructions together may have ${formatCount(MAX_TOTAL_BYTES)} bytes.`);
      this.bytes += byteLength(text);
      if (text && !seen.has(digest)) this.files.push({ path: shown, digest, text });
      seen.add(real).add(digest);
      for (const imported of importsOf(text, [dirname(path), dirname(real)]))
        await this.add(imported, project, { importers: [...importers, path] });
    } catch (error) {
      this.refuse(path, messageOf(error), importers.at(-1));
    }
    return true;
  }

  private withhold(): true {
    this.problems.push("Your personal instructions are left out, since others can read this chat.");
    return true;
  }

  private refuse(path: string, cause: string, importer?: string): void {
    const by = importer === undefined ? "" : `, which ${shownPath(importer, this.root)} imports,`;
    this.problems.push(`${shownPath(path, this.root)}${by} is not used: ${cause}`);
  }
}

/** A word such as `@alice` or `@types/node` names no file, and stays as it is. */
function importsOf(text: string, folders: string[]): string[] {
  const withoutComments = text.replace(/<!--(?:(?!<!--)[^])*?-->/g, "");
  return mentionsIn(withoutComments).flatMap(({ word }) => {
    // The word may end in Markdown's emphasis, or name a heading.
    const names = [word, word.replace(/#.*/, ""), word.replace(/[*_.,:]{1,6}$/, "")];
    const paths = folders.flatMap((folder) => names.flatMap((name) => quietly(() => resolvePath(folder, name)) ?? []));
    return paths.find((path) => statOf(path)?.isFile()) ?? [];
  });
}

/** From `top` down to `folder`, both included. */
export function foldersDown(top: string, folder: string): string[] {
  const folders = isInside(top, folder) ? [folder] : [];
  while (folders.length > 0 && folders[0] !== top) folders.unshift(dirname(folders[0]!));
  return folders;
}
