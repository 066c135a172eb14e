// Which commands the prompt offers a rule for, and which words name them. The owner's configuration may hold any rule.
import type { SimpleCommand } from "../../lib/shell-commands.ts";
import { type Program, PROGRAMS } from "./programs.ts";

const setOf = (names: string): Set<string> => new Set(names.split(/\s+/));

/** Programs whose arguments are code, files to replace or hosts to reach. The names have no version suffix. */
const NEVER = setOf(`ash bash busybox csh dash fish ksh nu powershell pwsh sh tcsh zsh
  awk bc dc ed elixir emacs erl ex expect gawk gdb ghci groovy irb java julia lldb lua luajit mawk node nodejs nvim
  osascript perl php pypy python r rscript ruby sed tclsh ts-node tsx vi vim mysql psql sqlite
  . arch builtin caffeinate chroot chrt command coproc cross-env doas dotenv entr env eval exec faketime flock ionice
  ltrace nice nodemon nohup nsenter parallel pkexec runuser screen script setsid source stdbuf strace su sudo
  systemd-run taskset time timeout tmux unshare valgrind watch xargs xcrun xvfb-run
  at crontab launchctl open xdg-open fd find less man more rg sort split tar uniq unzip zip
  chgrp chmod chown cp dd install kill killall ln mv patch pkill rm rmdir shred tee truncate unlink
  curl ftp nc ncat rsync scp sftp socat ssh telnet wget`);

/** As a subcommand, these take a program, a package or a setting. */
const OPEN_ENDED = setOf(`add api apply call config create dlx do env eval exec explore i init install node run
  run-script set sh shell ssh tool x`);

/** In quotes one of these is a program's name, but a rule would read it as syntax. */
const KEYWORDS = setOf("case do done elif else esac fi for function if in select then until while");

/** For programs with too many open-ended subcommands to list, only these subcommands are offered. */
const SUBCOMMANDS = new Map([
  ["git", new Set([...PROGRAMS.keys()].flatMap((name) => /^git (.+)/.exec(name)?.[1] ?? []))],
  ["npm", setOf("audit list ls outdated start test view")],
  ["docker", setOf("images inspect logs ps")],
  ["podman", setOf("images inspect logs ps")],
  ["kubectl", setOf("describe get logs")],
]);

/** After these comes the name of one of the project's scripts. */
const SCRIPT_RUNNERS = new Set(["npm run", "pnpm run", "yarn run", "bun run", "deno task"]);
/** After these comes a program, which must be one of `PROGRAMS`. */
const LAUNCHERS = ["npx", "bunx", "pnpx", "uvx", "pnpm exec", "uv run", "poetry run", "bundle exec"]
  .concat("python -m", "python3 -m")
  .map((launcher) => launcher.split(" "));
/** Each of their subcommands has subcommands of its own. */
const NESTED = setOf("aws az gcloud gh glab");

const isName = (word: string | undefined): word is string => word !== undefined && /^[a-z][\w:-]*$/i.test(word);

const isNarrow = (word: string | undefined): word is string =>
  isName(word) && !OPEN_ENDED.has(word) && !NEVER.has(programOf(word));

/** `/usr/bin/Python3.12` is `python`. */
function programOf(path: string): string {
  return path.replace(/^.*\/|(?<=[a-z])[\d.]+$/gi, "").toLowerCase();
}

function launcherOf(words: SimpleCommand["words"]): string[] | undefined {
  return LAUNCHERS.find((start) => start.every((word, at) => word === words[at]));
}

/** The known program that these words run, and how many of them name it. */
export function knownProgram(words: string[]): { name: string; program: Program; length: number } | undefined {
  const start = launcherOf(words)?.length ?? 0;
  for (const length of [start + 1, start + 2]) {
    const naming = words.slice(start, length);
    const program = PROGRAMS.get(naming.join(" "));
    if (program && naming.every(isName)) return { name: naming.join(" "), program, length };
  }
  return undefined;
}

/** Returns undefined if every prefix that names the command would allow far more than the command itself. */
export function prefixToOffer(words: SimpleCommand["words"]): string[] | undefined {
  const [first, second, third] = words;
  if (first === undefined || !/^[\w./][\w./+-]{0,99}$/.test(first)) return undefined;
  const launcher = launcherOf(words);
  if (launcher) {
    const launched = words[launcher.length] ?? "";
    return isName(launched) && PROGRAMS.has(launched) ? [...launcher, launched] : undefined;
  }

  const program = programOf(first);
  const isLauncher = LAUNCHERS.some((start) => start.join(" ") === program);
  if (NEVER.has(program) || KEYWORDS.has(program) || isLauncher) return undefined;
  if (PROGRAMS.has(first)) return [first];
  if (SCRIPT_RUNNERS.has(`${program} ${second}`)) return isName(third) ? [first, second!, third] : undefined;
  const listed = SUBCOMMANDS.get(program);
  if (listed) return listed.has(second ?? "") ? [first, second!] : undefined;
  // A program that is not known here may be a wrapper or an interpreter, so its name alone is never offered.
  if (!isNarrow(second)) return undefined;
  if (!NESTED.has(program)) return [first, second];
  return isNarrow(third) ? [first, second, third] : undefined;
}
