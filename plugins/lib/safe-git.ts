// Runs git outside the sandbox, in a way that starts nothing which a sandboxed command could have written or changed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { AnnalError, isInside, oneLine, type ProcessSpec, repositoryAt, startOf } from "annal/plugin";
import { findProgram } from "./programs.ts";

/** A hook or a monitor usually runs the project's own scripts, and a submodule has a configuration of its own. */
const SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.quotePath": "false",
  "diff.ignoreSubmodules": "dirty",
  "submodule.recurse": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "rerere.enabled": "false",
};
const TEXT_MERGE = "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B";
const KEPT_VARIABLES = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|(AUTHOR|COMMITTER)_(NAME|EMAIL)|SSH.*|EXEC_PATH)$/;

interface RunOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  wrap?(this: void, process: ProcessSpec): Promise<ProcessSpec>;
}

/** Names as git lists them with `-z`. */
export const namesIn = (output: Buffer): string[] => output.toString().split("\0").filter(Boolean);
export const listOf = (names: string[]): string => names.map((name) => `${name}\0`).join("");

export class Git {
  private constructor(
    readonly root: string,
    private readonly program: string,
    private readonly env: ProcessSpec["env"],
    /** The repository's own settings, before any is overridden. */
    readonly config = new Map<string, string>(),
    /** The filters that are switched off. */
    readonly filters: string[] = [],
  ) {}

  /** `writable` are the other folders that the agent's commands can write. No program is taken from them. */
  static async at(root: string, writable: string[], needs = "Worktrees need"): Promise<Git> {
    const folders = [root, ...writable];
    const program = findProgram("git", folders);
    if (!program) throw new AnnalError("usage", `${needs} git, which is not on the PATH.`);
    if (!repositoryAt(root)) throw new AnnalError("usage", `${needs} a git repository, and ${root} is none.`);
    const isSafe = (folder: string): boolean => isAbsolute(folder) && !folders.some((each) => isInside(each, folder));
    const inherited = Object.entries(process.env).filter(
      ([name]) => !name.startsWith("GIT_") || KEPT_VARIABLES.test(name),
    );
    const PATH = process.env.PATH!.split(delimiter).filter(isSafe).join(delimiter);
    const env: ProcessSpec["env"] = { ...Object.fromEntries(inherited), PATH, GIT_TERMINAL_PROMPT: "0" };

    const plain = new Git(root, program, env);
    const [major = 0, minor = 0] =
      /(\d+)\.(\d+)/
        .exec(await plain.text("version"))
        ?.slice(1)
        .map(Number) ?? [];
    // An older git would ignore the settings below.
    if (major * 1000 + minor < 2031) throw new AnnalError("usage", `${needs} git 2.31 or later.`);
    const entries = namesIn(await plain.bytes(["config", "--list", "-z"])).map((entry) => entry.split("\n"));
    const config = new Map(entries.map(([name, ...value]) => [name!, value.join("\n")]));

    const settings: Record<string, string> = { ...SETTINGS };
    const filters = new Set<string>();
    for (const [name, value] of config) {
      if (/^merge\..+\.driver$/s.test(name)) settings[name] = TEXT_MERGE;
      if (/^branch\..+\.mergeoptions$/s.test(name)) settings[name] = "";
      const filter = /^filter\.(.+)\.(clean|smudge|process)$/s.exec(name)?.[1];
      if (filter !== undefined && value && !/^git-lfs [\w %-]+$/.test(value)) filters.add(filter);
    }
    for (const filter of filters) {
      for (const part of ["clean", "smudge", "process"]) settings[`filter.${filter}.${part}`] = "";
      settings[`filter.${filter}.required`] = "false";
    }
    for (const [at, [name, value]] of Object.entries(settings).entries()) {
      Object.assign(env, { [`GIT_CONFIG_KEY_${at}`]: name, [`GIT_CONFIG_VALUE_${at}`]: value });
      env.GIT_CONFIG_COUNT = String(at + 1);
    }
    return new Git(root, program, env, config, [...filters]);
  }

  /** Git has a process group of its own, and writes to files. So it is not stopped halfway when Annal is killed. */
  async run(
    args: string[],
    { input, env, wrap }: RunOptions = {},
  ): Promise<{ ok: boolean; out: Buffer; error: string }> {
    const plain = { command: this.program, args, cwd: this.root, env: { ...this.env, ...env } };
    const process = (await wrap?.(plain)) ?? plain;
    const folder = mkdtempSync(join(tmpdir(), "annal-git-"));
    const [out, error] = ["out", "error"].map((name) => ({
      write: openSync(join(folder, name), "w"),
      read: openSync(join(folder, name), "r"),
    }));
    rmSync(folder, { recursive: true });
    try {
      const child = spawn(process.command, process.args, {
        cwd: process.cwd,
        env: process.env,
        stdio: ["pipe", out!.write, error!.write],
        detached: true,
      });
      child.stdin!.on("error", () => {}).end(input);
      const [status] = (await once(child, "exit")) as [number | null];
      return { ok: status === 0, out: readFileSync(out!.read), error: readFileSync(error!.read, "utf8") };
    } finally {
      for (const file of [out!, error!].flatMap(Object.values<number>)) closeSync(file);
    }
  }

  /** Throws if git fails. */
  async bytes(args: string[], options?: RunOptions): Promise<Buffer> {
    const { ok, out, error } = await this.run(args, options);
    if (ok) return out;
    throw new AnnalError("storage", `git ${args[0]} failed: ${startOf(oneLine(error || out.toString()), 1000)}`);
  }

  async text(...args: string[]): Promise<string> {
    return (await this.bytes(args)).toString().trim();
  }

  async names(...args: string[]): Promise<string[]> {
    return [...new Set(namesIn(await this.bytes(args.toSpliced(1, 0, "-z"))))];
  }

  /** Undefined if git fails, as it does for what does not exist. */
  async find(...args: string[]): Promise<string | undefined> {
    const { ok, out } = await this.run(args);
    return ok ? out.toString().trim() : undefined;
  }

  commitOf(name: string): Promise<string | undefined> {
    return this.find("rev-parse", "--quiet", "--verify", `${name}^{commit}`);
  }

  tipOf(branch: string): Promise<string | undefined> {
    return this.commitOf(`refs/heads/${branch}`);
  }

  async branch(): Promise<string | undefined> {
    return (await this.find("symbolic-ref", "--quiet", "HEAD"))?.replace("refs/heads/", "");
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.run(["merge-base", "--is-ancestor", older, newer])).ok;
  }

  /** Every checkout that git lists, whether or not its folder is there. */
  async checkouts(): Promise<{ path: string; branch?: string }[]> {
    return (await this.text("worktree", "list", "--porcelain")).split("\n\n").map((entry) => ({
      path: /^worktree (.*)/.exec(entry)![1]!,
      branch: /^branch refs\/heads\/(.*)/m.exec(entry)?.[1],
    }));
  }
}
