// Turns a local command into a subcommand.
import { AnnalError, methodsOf } from "../../../core/index.ts";
import type { Client, CommandOutput, InterfaceContext, LocalCommand } from "../../../core/index.ts";
import { COMMANDS } from "../../../plugins/commands/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import { Lines } from "../../../tui/line/lines.ts";
import { localCommandsOf } from "../../services/local-commands.ts";
import type { Invocation } from "../invocation.ts";
import { tell } from "../output.ts";
import type { CliCommand } from "./command.ts";

type Flags = NonNullable<InterfaceContext["flags"]>;

/** A local command that uses the launch itself, which a plugin cannot. */
export interface LaunchCommand<Context = InterfaceContext> extends Omit<LocalCommand, "run"> {
  run(args: string, context: Context, invocation: Invocation): Promise<CommandOutput> | CommandOutput;
}

/** What only the shell does around a command. `shared` runs the command, with any changes to its context. */
type Extension = (
  shared: (changes?: Partial<InterfaceContext>) => Promise<CommandOutput>,
  context: InterfaceContext,
  invocation: Invocation,
) => Promise<CommandOutput>;

function contextOf(invocation: Invocation, flags: Flags): InterfaceContext {
  let client: Promise<Client> | undefined;
  let lines: Lines | undefined;
  const pick: InterfaceContext["pick"] = async (_title, options, other) => {
    tell(table(options.map(({ label, details = [] }, at) => [`${at + 1}`, label, ...details])));
    process.stderr.write("Which one? ");
    const typed = (await (lines ??= new Lines()).nextLine())?.text.trim();
    const chosen =
      typed && (options[Number(typed) - 1] ?? options.find(({ label }) => label === typed) ?? other?.(typed));
    if (!chosen) throw new AnnalError("usage", "None of them was chosen.");
    return chosen.run();
  };
  return {
    client: methodsOf(async (name, params) => {
      const opened = await (client ??= invocation.openExisting());
      return opened[name as "query"](params as never);
    }),
    cwd: invocation.cwd,
    flags,
    note: tell,
    pick: process.stdin.isTTY ? pick : undefined,
    showMessage:
      process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb" && !invocation.flags.json
        ? async (place, text) => (await import("../chat.ts")).offerChatAt(invocation, place, text)
        : undefined,
    withDialog: (_title, work) => work((lines ??= new Lines()).dialog),
  };
}

export function subcommandOf(command: LaunchCommand): CliCommand<Flags> {
  const { name, description, cli = {} } = command;
  const { usage = "", positionals = {}, flags: own = {} } = cli;
  const flagList = Object.entries(own).map(
    ([key, flag]) => [key, { ...flag, requiresArg: flag.type === "string" }] as const,
  );
  return {
    usage: `${name} ${usage}`.trim(),
    description: cli.description ?? description,
    positionals,
    flags: Object.fromEntries(flagList),
    example: cli.example,
    async action(invocation, flags) {
      if (cli.aboutSetup) await invocation.warnOfSetup();
      // A list of words goes on after `--`, as for a text that starts with a dash.
      const rest = usage.includes("..") ? (flags.afterDashes ?? []) : [];
      const args = [...(usage.match(/[\w-]+/g) ?? []).map((key) => flags[key] ?? []), rest].flat().join(" ");
      const output = await command.run(args, contextOf(invocation, flags), invocation);
      if (!output) return;
      const { text, json = { text }, remark } = typeof output === "object" ? output : { text: output };
      await invocation.print(json, text);
      if (remark) tell(remark);
    },
  };
}

export function pluginSubcommand(
  command: LocalCommand,
  extension: Extension = (shared) => shared(),
): CliCommand<Flags> {
  return subcommandOf({
    ...command,
    async run(args, context, invocation) {
      // A user's plugin may have replaced the built-in command of this name.
      const found = localCommandsOf(await invocation.setup()).find(({ name }) => name === command.name);
      if (!found)
        throw new AnnalError("usage", `The plugin with \`annal ${command.name}\` is off; see \`annal plugins\`.`);
      return extension(async (changes) => found.run(args, { ...context, ...changes }), context, invocation);
    },
  });
}

/** The subcommand of the built-in local command `name`. */
export const builtIn = (name: string, extension?: Extension): CliCommand<Flags> =>
  pluginSubcommand(
    COMMANDS.find((each) => each.name === name)!,
    extension,
  );
