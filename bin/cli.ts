import yargs, { type Argv } from "yargs";
import { AnnalError, MODES, REASONING_LEVELS } from "../core/index.ts";
import { auth, login, logout, models, usage as usageCommand } from "./commands/accounts.ts";
import { builtInBridges, runBridge } from "./commands/bridge.ts";
import { chat } from "./commands/chat.ts";
import type { CliCommand } from "./commands/command.ts";
import { config } from "./commands/config.ts";
import { doctor } from "./commands/doctor.ts";
import { exportSession } from "./commands/export.ts";
import { importHistory } from "./commands/import.ts";
import { inspect, verify } from "./commands/journal.ts";
import { memory, view, zoom } from "./commands/memory.ts";
import { plugins, tools, trust } from "./commands/plugins.ts";
import { recall } from "./commands/recall.ts";
import { repair } from "./commands/repair.ts";
import { resolve, run } from "./commands/run.ts";
import { answer, approve, cancel, compact, deny, pending, submit } from "./commands/scripts.ts";
import { serve, stop } from "./commands/serve.ts";
import { deleteCommand, list, newSession, rename, set, status } from "./commands/sessions.ts";
import { backup, fork, share } from "./commands/sharing.ts";
import { sync } from "./commands/sync.ts";
import { type CommonFlags, Invocation } from "./invocation.ts";

declare const ANNAL_VERSION: string;

const COMMANDS: CliCommand[] = [
  chat,
  run,
  newSession,
  fork,
  list,
  rename,
  deleteCommand,
  set,
  resolve,
  status,
  view,
  zoom,
  recall,
  memory,
  inspect,
  verify,
  repair,
  exportSession,
  importHistory,
  share,
  backup,
  sync,
  serve,
  stop,
  submit,
  pending,
  approve,
  deny,
  answer,
  cancel,
  compact,
  usageCommand,
  config,
  models,
  login,
  logout,
  auth,
  doctor,
  trust,
  plugins,
  tools,
];

const text = (describe: string) => ({ type: "string", requiresArg: true, describe, group: "Common flags:" }) as const;
const toggle = (describe: string) => ({ type: "boolean", describe, group: "Common flags:" }) as const;

const COMMON_FLAGS = {
  session: text("An id's start or an exact title (default: the project's session)"),
  cwd: text("The directory to work in"),
  model: text("PROVIDER/MODEL for the agent"),
  compactor: text("PROVIDER/MODEL for summaries, or extractive"),
  reasoning: text(REASONING_LEVELS.join(", ")),
  "compactor-reasoning": text("The same, for the compactor"),
  mode: text(MODES.join(", ")),
  "max-turns": text("The most tool steps in a turn (default: 1000)"),
  home: text("Annal's folder (default: $ANNAL_HOME or ~/.annal)"),
  yes: toggle("Skip confirmations. It never approves a tool call"),
  json: toggle("Print the result as JSON"),
};

/** Of a flag that is given twice, the last counts. */
function keepLast(flags: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(flags)) {
    if (Array.isArray(value) && !["_", "--", "prompt", "words"].includes(name)) flags[name] = value.at(-1);
  }
}

function parserFor(args: string[], unknownFlagsAreWords = false): Argv<CommonFlags> {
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
    .middleware(keepLast, true)
    .exitProcess(false)
    .fail((message: string | null, error: Error | undefined) => {
      if (error && error.name !== "YError") throw error;
      const cause = (message ?? error!.message).replace(/\s*\n\s*/g, " ").replace(/\.$/, "");
      throw new AnnalError("usage", `${cause}; see \`annal --help\`.`);
    });
}

const nameOf = (command: CliCommand): string => command.usage.split(" ")[0]!;

export async function runCommandLine(given: string[]): Promise<void> {
  const args = given[0] === "help" ? [...given.slice(1), "--help"] : given;
  const [first = ""] = args;
  if (first === "completion" && args.length === 1) return void parserFor([]).showCompletionScript();
  if (!first.startsWith("-") && ![...COMMANDS.map(nameOf), "completion"].includes(first)) {
    const end = args.includes("--") ? args.indexOf("--") : args.length;
    const flags = await parserFor(args.slice(1, end), true).help(false).version(false).parseAsync();
    const own = [...flags._.map(String), ...args.slice(end)];
    return Invocation.run(flags, (invocation) => runBridge(invocation, first, own));
  }

  const wantsHelp = args.includes("--help") || args.includes("-h");
  // yargs lays out the help of any command that it runs, needed or not, except for the default command.
  const named = wantsHelp ? undefined : COMMANDS.find((command) => nameOf(command) === first);
  const commands = named ? [{ ...named, usage: named.usage.replace(first, "$0") }] : COMMANDS;
  const parser = parserFor(named ? args.slice(1) : args)
    .strict()
    .version(ANNAL_VERSION)
    .wrap(Math.min(110, process.stdout.columns || 110));
  // With help on, yargs also takes a last word "help" for a request, as in `annal run I need help`.
  if (wantsHelp) parser.help().alias("help", "h");
  else parser.help(false);

  for (const { usage, description, flags = {}, positionals = {}, example, action } of commands) {
    const define = (command: Argv<CommonFlags>): Argv<CommonFlags> => {
      for (const [name, positional] of Object.entries(positionals)) command.positional(name, positional);
      return command.options(flags).example(example[0], example[1]);
    };
    parser.command(usage, description, define, (parsed) => {
      const afterDashes = parsed._.slice(usage.startsWith("$0") ? 0 : 1);
      return Invocation.run(parsed, (invocation) => action(invocation, { ...parsed, afterDashes } as never));
    });
  }
  if (wantsHelp || first === "--get-yargs-completions") {
    for (const { name, description } of await builtInBridges()) parser.command(name, description);
    parser.command("completion", "Print the script that completes these commands in your shell", (command) =>
      command.example("source <(annal completion)", "For bash, zsh or fish, by $SHELL"),
    );
  }
  await parser.parseAsync();
}
