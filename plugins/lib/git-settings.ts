// Asks git what it is set up to run and obey. Answers are kept until the files that they came from change.
import { execFile } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expandPath, isInside, quietly, statOf } from "annal/plugin";
import { scriptsIn } from "./scripts.ts";
import { namesInFolder } from "./system.ts";

const RUNS_ON_FILES = /^(filter\.(?!lfs\.).*\.(clean|smudge|process)|core\.fsmonitor)$/;
const NAMES_PROGRAM = /\.(clean|smudge|process|fsmonitor|textconv|external|command|driver|helper|sshcommand)$/;
const HOOK = /^(pre|post|prepare|commit|reference)-[a-z-]+$/;
const MAX_HOOK_BYTES = 100_000;
/** A hook that mentions one of these managers runs the commands that its files list. */
const MANAGERS = {
  ".pre-commit-config": [".pre-commit-config.yaml"],
  lefthook: ["lefthook.yml", ".lefthook.yml", "lefthook-local.yml", "lefthook.yaml", "lefthook.toml", ".lefthook"],
};

export interface GitSettings {
  /** The configuration's files, the folder of hooks that it names, and the scripts that either starts. */
  obeyed: string[];
  /** The names of the installed hooks. */
  hooks: string[];
  signsCommits: boolean;
  /** Staging or restoring a file runs a program, such as a filter. */
  hasFilters: boolean;
  /** The user's own file of ignore patterns. */
  excludesFile: string;
}

export function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
}

/** Computes a value again only when one of the files that it names has changed. */
export function cached<Value>(compute: () => Promise<[value: Value, files: string[]]>): () => Promise<Value> {
  let last: { value: Value; files: string[]; stamps: string } | undefined;
  return async () => {
    if (last && last.stamps === last.files.map(stampOf).join()) return last.value;
    const [value, files] = await compute();
    last = { value, files, stamps: files.map(stampOf).join() };
    return value;
  };
}

/** A repository that git refuses to read runs no hooks either, so its refusal counts as no output. */
export async function runGit(program: string, root: string, ...args: string[]): Promise<Buffer> {
  const env = { ...process.env, GIT_NO_LAZY_FETCH: "1", GIT_DIR: undefined, GIT_INDEX_FILE: undefined };
  const options = { cwd: root, env, encoding: "buffer", maxBuffer: Infinity } as const;
  return promisify(execFile)(program, ["-c", "core.fsmonitor=false", ...args], options).then(
    ({ stdout }) => stdout,
    (error: { code?: unknown }) => (typeof error.code === "number" ? Buffer.alloc(0) : Promise.reject(error)),
  );
}

async function readSettings(program: string, root: string, common: string): Promise<[GitSettings, string[]]> {
  const fields = (await runGit(program, root, "config", "--list", "--show-origin", "-z")).toString().split("\0");
  const files = new Set([join(common, "config"), join(homedir(), ".gitconfig")]);
  const values = new Map<string, string>();
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const origin = resolve(root, fields[at]!.replace(/^file:/, ""));
    const [name = "", value = "true"] = fields[at + 1]!.split("\n");
    if (fields[at]!.startsWith("file:")) files.add(origin);
    if (/^include(if\..*)?\.path$/.test(name)) files.add(resolve(dirname(origin), expandPath(value)));
    values.set(name, value);
  }
  const pathAt = (name: string): string | undefined => values.get(name) && resolve(root, expandPath(values.get(name)!));

  const named = pathAt("core.hookspath") || join(common, "hooks");
  // The hooks in Husky's `.husky/_` run the scripts in `.husky`.
  const folder = basename(named) === "_" ? dirname(named) : named;
  const names = namesInFolder(folder).filter((name) => HOOK.test(name));
  const hooks = names.map((name) => join(folder, name));
  const isReadable = (path: string): boolean => Boolean(statOf(path)?.isFile() && statOf(path)!.size <= MAX_HOOK_BYTES);
  const lines = [
    ...hooks.filter(isReadable).map((path) => quietly(() => readFileSync(path, "utf8")) ?? ""),
    ...[...values].flatMap(([name, value]) => (NAMES_PROGRAM.test(name) ? value.replace(/^!/, "") : [])),
  ].join("\n");
  const scripts = scriptsIn(lines)
    .map((word) => resolve(root, word))
    .filter((path) => isInside(root, path));
  const managed = Object.entries(MANAGERS).flatMap(([sign, own]) => (lines.includes(sign) ? own : []));

  const settings = {
    obeyed: [
      ...files,
      ...(isInside(folder, root) ? [] : [folder]),
      ...[...hooks, ...scripts].filter((path) => statOf(path)?.isFile()).map((path) => realpathSync(path)),
      ...managed.map((name) => join(root, name)),
    ],
    hooks: names,
    signsCommits: /^(true|yes|on|1)$/i.test(values.get("commit.gpgsign") ?? ""),
    hasFilters: [...values].some(([name, value]) => RUNS_ON_FILES.test(name) && !/^(true|false)$/.test(value)),
    excludesFile:
      pathAt("core.excludesfile") ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore"),
  };
  return [settings, [...files, folder, ...hooks, ...scripts]];
}

const known = new Map<string, () => Promise<GitSettings>>();

/** `program` is git, `root` the worktree, and `common` git's folder that all worktrees share. */
export function gitSettingsOf(program: string, root: string, common: string): Promise<GitSettings> {
  const key = JSON.stringify([program, root, common, homedir()]);
  if (!known.has(key))
    known.set(
      key,
      cached(() => readSettings(program, root, common)),
    );
  return known.get(key)!();
}
