// Decides how far a remembered rule may go for each command of a line, from its flags and the paths that it names.
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import type { PluginContext } from "annal/plugin";
import { findShell } from "../../lib/programs.ts";
import type { SimpleCommand } from "../../lib/shell-commands.ts";
import { knownProgram } from "./prefix.ts";
import { operandsOf } from "./programs.ts";
import { isFolder, physical, ProjectPaths } from "./project-paths.ts";

export type ScopeContext = Pick<PluginContext, "cwd" | "home" | "credentialsFile"> &
  Partial<Pick<PluginContext, "folders">>;

/** How a remembered rule may cover a command. A rule that repeats the whole command always does. */
export interface Coverage {
  /** If this is set, a rule of only this many words, which name the program, covers it too. */
  nameLength?: number;
}

const MOST_DIRECTORIES = 16;
const EXPANSION = { timeout: 2000, maxBuffer: 200_000 };

/** A command with a word like these gets no rule even for its exact repetition, unless Annal knows it to be harmless. */
const DESTRUCTIVE =
  /^-[a-zA-Z]{0,2}[fdD][a-zA-Z]{0,2}$|(^|[-_:])(force|hard|delete|del|discard|destroy|drop|erase|overwrite|prune|purge|remove|rm|reset|wipe|exec)($|[-_:=])/;
/** A jq filter can load files and read the environment. */
const JQ_REACHES_OUT = /(?<![.\w])(import|include|modulemeta|env|ENV)\b/;

/** Tracks the working directory and other state through the commands of one line. */
export class Scope {
  private readonly paths: ProjectPaths;
  private readonly shell: string;
  /** Where the next command may run, since any `cd` may fail or be in a pipeline. Undefined if that is not known. */
  private directories: string[] | undefined;
  /** An earlier command may have made links, so the disk no longer tells where a path will lead. */
  private isDiskStale = false;

  constructor(context: ScopeContext) {
    this.paths = new ProjectPaths(context);
    this.shell = findShell(context.folders ?? [context.cwd]);
    this.directories = [context.cwd];
  }

  /** Undefined if no remembered rule may cover the command. */
  async coverageOf(command: SimpleCommand): Promise<Coverage | undefined> {
    let coverage: Coverage | undefined;
    for (const directory of this.directories ?? []) {
      const words = this.paths.mayWorkIn(directory) && (await this.expand(command, directory));
      const here = words && this.coverageIn(directory, words);
      if (!here) return undefined;
      if (!coverage || here.nameLength === undefined) coverage = here;
    }
    return coverage;
  }

  /** Notes what the command may change for those after it. */
  passOver({ words }: SimpleCommand): void {
    const [name, target, ...more] = words;
    if (name === "cd" && target && !target.startsWith("-") && more.length === 0 && !usesCdPath(target)) {
      const reached = this.directories?.flatMap((from) => [from, resolve(from, target), physical(from, target)]);
      const known = [...new Set(reached)];
      const isKnown = !this.isDiskStale && known.length <= MOST_DIRECTORIES;
      this.directories = isKnown && known.every((each) => each !== undefined) ? known : undefined;
    } else if (/^(cd|pushd|popd|builtin|command|eval|source|\.|)$/.test(name ?? "")) this.directories = undefined;
    const program = knownProgram(words.map((word) => word ?? ""))?.name;
    if (program === undefined || program === "git switch") this.isDiskStale = true;
  }

  private coverageIn(directory: string, words: string[]): Coverage | undefined {
    const known = knownProgram(words);
    const args = words.slice(known?.length ?? 1);
    const operands = known && operandsOf(known.program, args);
    if (!operands) {
      if ((known && !known.program.runsProject) || args.some((arg) => DESTRUCTIVE.test(arg))) return undefined;
      return args.every((arg) => this.paths.classify(directory, arg) !== "outside") ? {} : undefined;
    }

    const { name, program, length } = known;
    const hasFlag = (letter: string): boolean => args.some((arg) => /^-[^-]/.test(arg) && arg.includes(letter));
    const hasTextFirst = program.text === "first" && !(name === "grep" && hasFlag("e"));
    const paths = program.text === "all" ? [] : operands.slice(hasTextFirst ? 1 : 0);
    if (paths.length > 0 && this.isDiskStale) return undefined;
    if (name === "cd" && (paths.length !== 1 || paths[0] === "-" || usesCdPath(paths[0]!))) return undefined;
    if (name === "jq" && JQ_REACHES_OUT.test(operands[0] ?? "")) return undefined;
    // Given a folder, diff follows the links in it.
    if (name === "diff" && paths.some((path) => isFolder(resolve(directory, path)))) return undefined;
    const isSearch = name === "grep" && hasFlag("r");
    const opened = isSearch && paths.length === 0 ? ["."] : isSearch || name === "git diff" ? paths : [];
    if (opened.some((path) => this.paths.holdsPrivateFolder(directory, path))) return undefined;

    const values = program.runsProject ? args.filter((arg) => /^-.*=/s.test(arg)).map(valueOf) : [];
    const kinds = [...paths, ...values].map((path) => this.paths.classify(directory, path));
    if (kinds.includes("outside")) return undefined;
    return kinds.includes("special") ? {} : { nameLength: length };
  }

  /** The words once bash has expanded patterns and braces. Undefined for a variable, or a match outside the project. */
  private async expand({ words, written }: SimpleCommand, directory: string): Promise<string[] | undefined> {
    const expanded: string[] = [];
    for (const [at, word] of words.entries()) {
      if (word !== undefined) {
        expanded.push(word);
        continue;
      }
      if (this.isDiskStale || /^~|\$|(^|\/)\.\.(\/|$)/.test(written[at]!)) return undefined;
      const script = `printf '%s\\0' ${written[at]}`;
      // In a folder that a `cd` may not find, a pattern matches nothing.
      const prefix = isFolder(directory) ? "" : "set -f; ";
      const options = { ...EXPANSION, cwd: prefix ? "/" : directory };
      const result = await promisify(execFile)(this.shell, ["-c", prefix + script], options).catch(() => undefined);
      const matches = result?.stdout.split("\0").slice(0, -1);
      if (!matches || matches.some((match) => this.paths.classify(directory, match) === "outside")) return undefined;
      expanded.push(...matches);
    }
    return expanded;
  }
}

const valueOf = (flag: string): string => flag.slice(flag.indexOf("=") + 1);

const usesCdPath = (target: string): boolean => Boolean(process.env.CDPATH) && !/^(\/|\.\.?(\/|$))/.test(target);
