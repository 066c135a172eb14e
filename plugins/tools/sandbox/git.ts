// Asks git what the sandbox must know of a repository. Answers are kept until the files that they came from change.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expandPath, quietly, repositoryAt } from "annal/plugin";
import { findProgram } from "../../lib/programs.ts";
import { mayHoldSecrets, stampOf } from "./scan.ts";

const RUNS_CODE = /^(filter\.(?!lfs\.).*\.(clean|process)|core\.fsmonitor)$/;

interface Settings {
  /** The configuration's files, and the folder of hooks that it names. */
  obeyed: string[];
  signsCommits: boolean;
  /** Staging a file may run a program that a command could have changed, such as a filter. */
  stagingRunsCode: boolean;
  /** The user's own file of ignore patterns. */
  excludesFile: string;
}

interface Index {
  /** The id of each tracked file that may hold secrets, by its absolute path. */
  blobs: Map<string, string>;
  /** The `.git` of each submodule, whether or not it exists. Git looks into these on its own. */
  submodules: string[];
}

/** Computes a value again only when one of the files that it names has changed. */
function cached<Value>(compute: () => Promise<[value: Value, files: string[]]>): () => Promise<Value> {
  let last: { value: Value; files: string[]; stamps: string } | undefined;
  return async () => {
    if (last && last.stamps === last.files.map(stampOf).join()) return last.value;
    const [value, files] = await compute();
    last = { value, files, stamps: files.map(stampOf).join() };
    return value;
  };
}

export class Repository {
  private constructor(
    readonly root: string,
    /** The folder that all worktrees share, and this worktree's own, which is the same for the main one. */
    readonly common: string,
    readonly own: string,
    private readonly program: string,
  ) {}

  /** `folders` are those that commands can write. `known` is returned if it is still the repository there. */
  static at(root: string, folders: string[], known?: Repository): Repository | undefined {
    const { common, worktree } = repositoryAt(root) ?? {};
    if (common === undefined) return undefined;
    if (known?.common === common) return known;
    const program = findProgram("git", folders);
    const own = worktree === undefined ? common : join(common, "worktrees", worktree);
    return program === undefined ? undefined : new Repository(root, common, own, program);
  }

  readonly settings = cached<Settings>(async () => {
    const fields = (await this.git("config", "--list", "--show-origin", "-z")).toString().split("\0");
    const files = new Set([join(this.common, "config"), join(homedir(), ".gitconfig")]);
    const values = new Map<string, string>();
    for (let at = 0; at + 1 < fields.length; at += 2) {
      const origin = resolve(this.root, fields[at]!.replace(/^file:/, ""));
      const [name = "", value = "true"] = fields[at + 1]!.split("\n");
      if (fields[at]!.startsWith("file:")) files.add(origin);
      if (/^include(if\..*)?\.path$/.test(name)) files.add(resolve(dirname(origin), expandPath(value)));
      values.set(name, value);
    }
    const pathAt = (name: string): string | undefined =>
      values.get(name) && resolve(this.root, expandPath(values.get(name)!));
    const hooks = pathAt("core.hookspath");
    // The hooks in Husky's `.husky/_` run the scripts in `.husky`.
    const hookFolders = hooks && hooks !== this.root ? [basename(hooks) === "_" ? dirname(hooks) : hooks] : [];
    const settings = {
      obeyed: [...files, ...hookFolders],
      signsCommits: /^(true|yes|on|1)$/i.test(values.get("commit.gpgsign") ?? ""),
      stagingRunsCode: [...values].some(([name, value]) => RUNS_CODE.test(name) && !/^(true|false)$/.test(value)),
      excludesFile:
        pathAt("core.excludesfile") ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore"),
    };
    return [settings, [...files]];
  });

  readonly index = cached<Index>(async () => {
    const index: Index = { blobs: new Map(), submodules: [] };
    for (const entry of (await this.git("ls-files", "--stage", "-z")).toString().split("\0")) {
      const name = entry.slice(entry.indexOf("\t") + 1);
      if (entry.startsWith("160000")) index.submodules.push(join(this.root, name, ".git"));
      else if (mayHoldSecrets(name)) index.blobs.set(join(this.root, name), entry.split(" ")[1]!);
    }
    return [index, [join(this.own, "index")]];
  });

  blob(id: string): Promise<Buffer> {
    return this.git("cat-file", "blob", id);
  }

  /** The user's own ignore patterns, and one for each of `paths`. */
  async excluding(paths: string[]): Promise<string> {
    const { excludesFile } = await this.settings();
    const patterns = paths.map((path) => path.slice(this.root.length).replace(/[\\*?[ ]/g, "\\$&"));
    return [quietly(() => readFileSync(excludesFile, "utf8")) ?? "", ...patterns, ""].join("\n");
  }

  /** A repository that git refuses to read runs no hooks either, so its refusal counts as no output. */
  private async git(...args: string[]): Promise<Buffer> {
    const env = { ...process.env, GIT_NO_LAZY_FETCH: "1", GIT_DIR: undefined, GIT_INDEX_FILE: undefined };
    const options = { cwd: this.root, env, encoding: "buffer", maxBuffer: Infinity } as const;
    const running = promisify(execFile)(this.program, ["-c", "core.fsmonitor=false", ...args], options);
    return running.then(
      ({ stdout }) => stdout,
      (error: { code?: unknown }) => (typeof error.code === "number" ? Buffer.alloc(0) : Promise.reject(error)),
    );
  }
}
