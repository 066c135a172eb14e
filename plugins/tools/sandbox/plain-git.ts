// Recognises the lines that may write git's folder without a question: they run git, and nothing that could lose history.
import { resolve } from "node:path";
import { commandsOf, type SimpleCommand } from "../../lib/shell-commands.ts";

/** The usual way to write a long message. Nothing before it may be quoted, so that it cannot be part of another word. */
const MESSAGE_DOCUMENT = /^([^'"\\#`$<]* )"\$\(cat <<'EOF'\n(?:(?!EOF)[^\n]*\n)*EOF\n\s*\)"/;

const FLAGS: Record<string, RegExp> = {
  add: /^(-[AuNv]+|--(all|update|intent-to-add|verbose)?)$/,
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
  // A pattern that starts with a folder cannot expand to a flag.
  const isFine = (arg: string | undefined, at: number): boolean =>
    arg === undefined ? /^[\w.]+\/[\w./*-]*$/.test(written[at + 2]!) : !arg.startsWith("-") || FLAGS[name]!.test(arg);
  return args.every(isFine);
}

/** `add` if the line only stages and looks, `commit` if it also makes new commits, and otherwise undefined. */
export async function plainGitIn(line: string, cwd: string, root: string): Promise<"add" | "commit" | undefined> {
  const commands = await commandsOf(line.replace(MESSAGE_DOCUMENT, "$1message"));
  if (!commands?.every((command) => isPlain(command, [cwd, root]))) return undefined;
  return commands.some(({ words }) => words[1] === "commit") ? "commit" : "add";
}
