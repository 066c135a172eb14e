import yargs, { type Argv } from "yargs";
import { AnnalError, expandPath } from "../../core/index.ts";
import { builtInBridges, runBridge } from "./commands/bridge.ts";
import type { CliCommand } from "./commands/command.ts";
import { COMMANDS, COMMON_FLAGS } from "./commands/index.ts";
import { pluginSubcommand } from "./commands/local.ts";
import { type CommonFlags, Invocation } from "./invocation.ts";
import { print } from "./output.ts";

declare const ANNAL_VERSION: string;

/** Flags of other coding agents, each with a hint at what Annal has instead. */
const FOREIGN_FLAGS: [RegExp, string][] = [
  [/^Unknown arguments?: (p|print)\b(?!-)/, "`annal run PROMPT` prints one answer"],
  [
    /^Unknown arguments?: (c|continue|r|resume)\b(?!-)/,
    "`annal` always resumes, and --session chooses from `annal list`",
  ],
];

/** If a flag is given twice, the last value counts. */
function keepLast(flags: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(flags)) {
    if (Array.isArray(value) && !["_", "--", "prompt", "words", "add-dir"].includes(name)) flags[name] = value.at(-1);
  }
}

/** A shell leaves `~` as it is in `--flag=~/x` and in quotes. */
function expandPaths(flags: Record<string, unknown>): void {
  for (const name of ["cwd", "home", "file", "output", "prompt-file", "from"]) {
    if (typeof flags[name] === "string") flags[name] = expandPath(flags[name]);
  }
}

function parserFor(
  args: string[],
  unknownFlagsAreWords = false,
  running?: () => CliCommand | undefined,
): Argv<CommonFlags> {
  return yargs(args)
    .scriptName("annal")
    .parserConfiguration({
      "parse-positional-numbers": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "boolean-negation": false,
      "unknown-options-as-args": unknownFlagsAreWords,
    })
    .detectLocale(false)
    .options(COMMON_FLAGS)
    .middleware([keepLast, expandPaths], true)
    .exitProcess(false)
    .fail((message: string | null, error: Error | undefined) => {
      if (error && error.name !== "YError") throw error;
      const cause = (message ?? error!.message).replace(/\s*\n\s*/g, " ").replace(/\.$/, "");
      const refusal = cause.startsWith("Unknown argument") && running?.()?.unknownArgument;
      if (refusal) throw new AnnalError("usage", refusal);
      const hint = FOREIGN_FLAGS.find(([flags]) => flags.test(cause))?.[1] ?? "see `annal --help`";
      throw new AnnalError("usage", `${cause}; ${hint}.`);
    });
}

const nameOf = (command: CliCommand): string => command.usage.split(" ")[0]!;

export async function runCommandLine(given: string[]): Promise<void> {
  const args = given[0] === "help" ? [...given.slice(1), "--help"] : given;
  const [first = ""] = args;
  if (first === "completion" && args.length <= 2 && !args[1]?.startsWith("-")) {
    return print((await import("./completion/scripts.ts")).scriptFor(args[1]));
  }
  if (first === "--complete") {
    const { candidatesFor } = await import("./completion/candidates.ts");
    return print((await candidatesFor(args.slice(1))).join("\n"));
  }
  if (!first.startsWith("-") && ![...COMMANDS.map(nameOf), "completion"].includes(first)) {
    const end = args.includes("--") ? args.indexOf("--") : args.length;
    const flags = await parserFor(args.slice(1, end), true).help(false).version(false).parseAsync();
    const own = [...flags._.map(String), ...args.slice(end)];
    return Invocation.run(flags, async (invocation) => {
      if (await runBridge(invocation, first, own)) return;
      const found = (await invocation.setup()).registry.find("localCommand", first)?.item;
      if (found?.cli) return dispatch(args, [pluginSubcommand(found)], (_, action) => action(invocation));
      const hint = "see `annal --help`, or send a prompt with `annal run`";
      throw new AnnalError("usage", `There is no command "${first}"; ${hint}.`);
    });
  }
  return dispatch(args, COMMANDS, Invocation.run);
}

/** Parses the line for one of the `known` commands, and has `launch` run its action. */
async function dispatch(args: string[], known: CliCommand[], launch: typeof Invocation.run): Promise<void> {
  const [first = ""] = args;
  const wantsHelp = args.includes("--help") || args.includes("-h");
  // yargs lays out the help of any command that it runs, needed or not, except for the default command.
  const named = wantsHelp ? undefined : known.find((command) => nameOf(command) === first);
  const commands = named ? [{ ...named, usage: named.usage.replace(first, "$0") }] : known;
  let running = named;
  const parser = parserFor(named ? args.slice(1) : args, false, () => running)
    .strict()
    .version(ANNAL_VERSION)
    .alias("version", "v")
    .wrap(Math.min(110, process.stdout.columns || 110));
  // With help on, yargs also takes a last word "help" for a request, as in `annal run I need help`.
  if (wantsHelp) parser.help().alias("help", "h");
  else parser.help(false);

  for (const each of commands) {
    const { usage, description, flags = {}, positionals = {}, example, action } = each;
    const define = (command: Argv<CommonFlags>): Argv<CommonFlags> => {
      running = each;
      for (const [name, positional] of Object.entries(positionals)) command.positional(name, positional);
      // A group of its own comes before the common flags.
      if (example) command.example(...example);
      return command.options(flags).group(Object.keys(flags), "Flags:");
    };
    parser.command(usage, description, define, (parsed) => {
      const afterDashes = parsed._.slice(usage.startsWith("$0") ? 0 : 1);
      return launch(parsed, (invocation) => action(invocation, { ...parsed, afterDashes } as never));
    });
  }
  if (!wantsHelp) return parser.parseAsync().then(() => {});
  for (const { name, description } of await builtInBridges()) parser.command(name, description);
  parser.command("completion [shell]", "Print the script that completes these commands in your shell", (command) =>
    command
      .positional("shell", { type: "string", describe: "bash, zsh or fish (default: by $SHELL)" })
      .example("source <(annal completion bash)", "In ~/.bashrc")
      .example("source <(annal completion zsh)", "In ~/.zshrc; it runs compinit if nothing has yet")
      .example("annal completion fish | source", "In ~/.config/fish/config.fish"),
  );
  // yargs would print the help with `console`, which goes to standard error once the plugins are loaded.
  let help = "";
  await parser.parseAsync(args, {}, (_error, _flags, output) => void (help = output));
  await print(help);
}
