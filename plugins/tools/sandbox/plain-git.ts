// Recognises the lines that may write git's folder without a question: they run git, and nothing that could lose history.
import { resolve } from "node:path";
import { commandsOf, type SimpleCommand } from "../../lib/shell-commands.ts";

/** The usual way to write a long message. Nothing before it may be quoted, so that it cannot be part of another word. */
const MESSAGE_DOCUMENT = /^([^'"\\#`$<]* )"\$\(cat <<'EOF'\n(?:(?!EOF)[^\n]*\n)*EOF\n\s*\)"/;

const FLAGS: Record<string, RegExp> = {
  add: /^(-[AuNv]+|--(all|update|intent-to-add|verbose)?)$/,
  mv: /^(-v|--)$/,
  rm: /^(-[rq]+|--(cached|quiet)?)$/,
  restore: /^(-[SW]+|--(staged|worktree)?)$/,
  checkout: /^(-b|--)$/,
  switch: /^-c$/,
  status: /^(-[sb]+|--(short|branch|porcelain)?)$/,
  diff: /^--(cached|staged|stat|name-only|name-status)?$/,
  log: /^(-n|-\d+|--(oneline|stat)?)$/,
  commit: /^(-[aqs]*m?|--(all|quiet|signoff|message(=.*)?)?)$/s,
};

function isPlain({ words, written }: SimpleCommand, folders: string[]): boolean {
  const [program, name = "", ...args] = words;
  // Another folder might hold a repository whose configuration a command has written.
  if (program === "cd")
    return words.length === 2 && /^\/|^\.$/.test(name) && folders.includes(resolve(folders[0]!, name));
  if (program !== "git" || !Object.hasOwn(FLAGS, name)) return false;
  // Other forms move to another commit, and may leave the present one with no name.
  const isNewBranch = args.length === 2 && /^-[bc]$/.test(args[0] ?? "");
  if (/^(checkout|switch)$/.test(name) && !isNewBranch && args[0] !== "--") return false;
  // A pattern that starts with a folder cannot expand to a flag.
  const isFine = (arg: string | undefined, at: number): boolean =>
    arg === undefined ? /^[\w.]+\/[\w./*-]*$/.test(written[at + 2]!) : !arg.startsWith("-") || FLAGS[name]!.test(arg);
  return args.every(isFine);
}

/** The subcommands of git that the line runs, or undefined unless all that it does is plain. */
export async function plainGitIn(line: string, cwd: string, root: string): Promise<string[] | undefined> {
  const commands = await commandsOf(line.replace(MESSAGE_DOCUMENT, "$1message"));
  if (!commands?.every((command) => isPlain(command, [cwd, root]))) return undefined;
  return commands.flatMap(({ words }) => (words[0] === "git" ? words[1]! : []));
}
