// Reads a command line for what it will plainly need, so that the user is asked before it half runs.
// A wrong guess is safe: the sandbox then stops the command, or the user is asked in vain.
import { type Command, parse, type Redirect } from "unbash";
import { isInside, quietly } from "annal/plugin";

export interface Prediction {
  /** It changes git's index, refs or objects, and nothing else that the sandbox guards. */
  git: boolean;
  commits: boolean;
  /** The first words of a command that cannot work in the sandbox. */
  outside?: string;
  /** Each of its programs is known to change no file. */
  onlyReads: boolean;
  /** If it can write only what it names, the words that may be those names. */
  writesOnly?: string[];
}

const setOf = (words: string): Set<string> => new Set(words.split(/\s+/));

/** These talk to a daemon, need the user's logins, or act on other processes. */
const OUTSIDE = setOf(`sudo doas su docker docker-compose podman kubectl helm systemctl launchctl brew apt apt-get dnf
  gh glab aws gcloud az ssh scp sftp pkill killall open xdg-open crontab annal`);
/** These subcommands write a store of packages in the user's home, from which programs later run outside the sandbox. */
const WRITES_STORE: Record<string, RegExp> = {
  cargo: /^(add|fetch|install|update|publish)\b/,
  rustup: /^(install|update|default|(toolchain|target|component) (add|install))\b/,
  go: /^(get|install|mod (download|tidy))\b/,
  npm: /^(publish|login|link)\b|^(i|install|uninstall|update)\b.* (-g|--global)\b/,
  pnpm: /^(i|install|add|remove|update|publish)\b/,
  yarn: /^(install|add|remove|up|upgrade|publish)\b|^$/,
  bun: /^(i|install|add|remove|update)\b/,
  pipx: /^install\b/,
};
const READERS = setOf(`cat head tail less wc ls tree stat file du df pwd cd echo printf test [ true false which date
  whoami id uname env printenv grep rg fd find sed awk sort uniq cut tr nl od diff cmp comm jq basename dirname realpath
  readlink sha256sum seq sleep ps`);
const WRITING_FLAG = /^(--in-place|--output|-delete$|-exec|-fprint|-x$|-X$)/;
/** These write only the paths among their arguments, and what is below those. */
const FILE_PROGRAMS = setOf("sed cp mv rm rmdir mkdir touch chmod ln tee");
/** The shell expands such a word, or it is a folder without a name. */
const NO_PLAIN_NAME = /[$`*?[{]|(^|\/)(\.\.?|~)\/*$/;
const WRAPPERS = setOf("command env exec nice nohup time timeout xargs");

/** These rewrite the working tree, protected files included, or need git's configuration or the user's keys. */
const GIT_OUTSIDE = setOf("am cherry-pick fetch filter-branch gc merge pull push rebase revert");
const GIT_STATE = setOf("add commit mv restore rm update-index update-ref");

type GitNeed = "reads" | "files" | "git" | "outside";

function gitNeed([name = "", ...args]: string[]): GitNeed {
  const has = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));
  const operands = args.filter((arg) => !arg.startsWith("-"));
  const [action = ""] = operands;
  if (has(/^--(help|dry-run)$/)) return "reads";
  if (GIT_OUTSIDE.has(name)) return "outside";
  // With --force, git would stage the sandbox's masked copy of an env file.
  if (GIT_STATE.has(name)) return name === "add" && has(/^(-\w*f|--force)/) ? "outside" : "git";
  const lists = operands.length === 0 || has(/^(-l|--(list|(no-)?contains|(no-)?merged|points-at|sort|format))\b/);
  switch (name) {
    case "branch":
      if (has(/^(-[dDmMcCut]$|--(delete|move|copy|track|set-upstream|unset-upstream))/)) return "outside";
      return lists ? "reads" : operands.length === 1 ? "git" : "outside";
    case "tag":
      return lists ? "reads" : has(/^-s$/) ? "outside" : "git";
    case "checkout":
    case "switch":
      if (name === "checkout" && args[0] === "--") return "git";
      return has(/^-[bc]$/) && operands.length === 1 ? "git" : "outside";
    case "reset":
      return has(/^--(hard|merge|keep)$/) ? "outside" : "git";
    case "apply":
      return has(/^(--cached|--index|--3way|-3)$/) ? "git" : "files";
    case "config":
      return has(/^(--get|--list|-l$)/) || /^(get|list)$/.test(action) || (operands.length < 2 && !has(/^--unset/))
        ? "reads"
        : "outside";
    case "stash":
      return /^(list|show)$/.test(action) ? "reads" : "outside";
    case "bisect":
    case "remote":
    case "submodule":
    case "worktree":
      return /^(list|show|status|log|get-url|)$/.test(action) ? "reads" : "outside";
    default:
      return /^(clean|clone|init|format-patch|archive)$/.test(name) ? "files" : "reads";
  }
}

/** The words from the program's name on, without `env X=1`, `timeout 5` and the like before it. */
function unwrapped(words: string[]): string[] {
  const [first = "", ...rest] = words;
  const name = first.slice(first.lastIndexOf("/") + 1);
  if (name === "command" && /^-[vV]$/.test(rest[0] ?? "")) return ["which"];
  const inner = WRAPPERS.has(name) ? rest.findIndex((word) => !/^(-|\d|\w+=|\{\})/.test(word)) : -1;
  return inner < 0 ? [name, ...rest] : unwrapped(rest.slice(inner));
}

function afterGitOptions(args: string[]): string[] {
  return args[0]?.startsWith("-") ? afterGitOptions(args.slice(/^-[cC]$/.test(args[0]) ? 2 : 1)) : args;
}

/** Every command and redirection of the line, at any depth. The text of a here-document is neither. */
function nodesOf(line: string): { commands: string[][]; targets: string[] } {
  const commands: string[][] = [];
  const targets: string[] = [];
  JSON.stringify(parse(line), (_, node: Command | Redirect | null | undefined) => {
    if (node?.type === "Command" && node.name) {
      const args = node.suffix.flatMap((each) => (each.type === "Word" ? each.value : []));
      commands.push(unwrapped([node.name.value, ...args]));
    }
    if (node?.type === "Redirect" && /^&?>[>|]?$/.test(node.operator)) targets.push(node.target?.value ?? "");
    return node;
  });
  return { commands, targets };
}

/** `folders` are the agent's. */
export function predict(line: string, folders: string[]): Prediction {
  const nodes = quietly(() => nodesOf(line));
  const { commands = [], targets = [] } = nodes ?? {};
  const onlyReads = nodes !== undefined && targets.every((target) => /^\/(dev|tmp)\//.test(target));
  const prediction: Prediction = { git: false, commits: false, onlyReads };
  const written = [...targets];
  let writesByName = nodes !== undefined && !/\bxargs\b/.test(line);
  // A repository in a scratch folder is the command's own to change.
  const entered = /(?:\bcd|-C) +["']?(\/tmp\/[^\s"';&|)]*)/.exec(line)?.[1];
  const isInScratch =
    entered === undefined ? /\bmktemp\b.*\bgit\b/s.test(line) : !folders.some((folder) => isInside(folder, entered));
  for (const [name = "", ...args] of commands) {
    if (name === "git") {
      const words = afterGitOptions(args);
      const need = isInScratch ? "files" : gitNeed(words);
      if (need === "outside") prediction.outside ??= `git ${words[0]}`;
      prediction.git ||= need === "git";
      prediction.commits ||= need === "git" && words[0] === "commit";
      prediction.onlyReads &&= need === "reads";
      writesByName &&= need === "reads";
      continue;
    }
    const isHelp = args.length === 1 && /^--(version|help)$/.test(args[0]!);
    if (OUTSIDE.has(name) && !isHelp) prediction.outside ??= name;
    if (Object.hasOwn(WRITES_STORE, name) && WRITES_STORE[name]!.test(args.join(" "))) {
      prediction.outside ??= [name, ...args.slice(0, 1)].join(" ");
    }
    const writes = args.some((arg) => WRITING_FLAG.test(arg) || (name === "sed" && /^-\w*i/.test(arg)));
    if (isHelp || (READERS.has(name) && !writes)) continue;
    prediction.onlyReads = false;
    writesByName &&= FILE_PROGRAMS.has(name);
    written.push(...args);
  }
  if (writesByName && !written.some((word) => NO_PLAIN_NAME.test(word))) prediction.writesOnly = written;
  return prediction;
}
