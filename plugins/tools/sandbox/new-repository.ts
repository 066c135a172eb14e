// Leaves a repository that a command has made, as `git init` and `git clone` do, with nothing for git to run.
import { randomBytes } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { quietly } from "annal/plugin";

/** None of these makes git run a program. */
const PLAIN_SETTINGS: Record<string, RegExp> = {
  core: /^(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|sparsecheckout(cone)?)$/,
  extensions: /^(objectformat|refstorage|partialclone)$/,
  user: /^(name|email)$/,
  init: /^defaultbranch$/,
  commit: /^gpgsign$/,
  advice: /./,
  remote: /^(url|fetch|tagopt|promisor|partialclonefilter)$/,
  branch: /^(remote|merge|rebase|vscode-merge-base)$/,
  submodule: /^(url|active)$/,
  lfs: /^repositoryformatversion$/,
};
const SECTION = /^\s*\[(\w+)(?: "[^"\\]*")?\]\s*$/;
const SETTING = /^\s*([\w-]+) = ([^\\]*)$/;
const NO_SETTING = /^\s*(#|$)/;

/** Renames a file to `blocked-NAME`, and returns its new path. */
export function setAside(path: string): string {
  const plain = join(dirname(path), `blocked-${basename(path)}`);
  const aside = quietly(() => lstatSync(plain)) ? `${plain}-${randomBytes(3).toString("hex")}` : plain;
  renameSync(path, aside);
  return aside;
}

/** Makes a comment of each line that is not known to be harmless. */
function plainConfiguration(text: string, folder: string, worktree?: string): string {
  let section = "";
  const isPlain = (line: string): boolean => {
    if (/^\s*\[/.test(line)) return (section = SECTION.exec(line)?.[1]!.toLowerCase() ?? "") !== "";
    const [, key = "", value = ""] = SETTING.exec(line) ?? [];
    if (section === "core" && key === "worktree") return resolve(folder, value) === worktree;
    return (
      NO_SETTING.test(line) ||
      (Object.hasOwn(PLAIN_SETTINGS, section) && PLAIN_SETTINGS[section]!.test(key.toLowerCase()))
    );
  };
  return text
    .split("\n")
    .map((line) => (isPlain(line) ? line : `# ${line}`))
    .join("\n");
}

/** The files in git's own `folder` that could make it run a program, and its configuration without such lines. */
export function programsIn(folder: string, worktree?: string): { files: string[]; plain: string } {
  const [hooks, config, commondir] = ["hooks", "config", "commondir"].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  const [ofHooks, ofConfig, ofCommondir] = [hooks, config, commondir].map((path) => quietly(() => lstatSync(path)));
  const installed = ofHooks?.isDirectory()
    ? readdirSync(hooks).flatMap((name) => (/^blocked-|\.sample$/.test(name) ? [] : join(hooks, name)))
    : ofHooks && [hooks];
  const text = ofConfig?.isFile() ? readFileSync(config, "utf8") : undefined;
  const plain = plainConfiguration(text ?? "", folder, worktree);
  return {
    files: [...(installed ?? []), ...(ofConfig && plain !== text ? [config] : []), ...(ofCommondir ? [commondir] : [])],
    plain,
  };
}

/** Returns the files that were set aside, which keep all that was there. */
export function switchOffPrograms(folder: string, worktree: string): string[] {
  const { files, plain } = programsIn(folder, worktree);
  const aside = files.map(setAside);
  if (files.includes(join(folder, "config"))) writeFileSync(join(folder, "config"), plain, { flag: "wx" });
  return aside;
}
