// Turns a plugin's local command into a subcommand.
import { AnnalError, type Client, type InterfaceContext, type LocalCommand, methodsOf } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import { lineDialog } from "../../../tui/line/dialog.ts";
import { Lines } from "../../../tui/line/lines.ts";
import { localCommandsOf } from "../../services/local-commands.ts";
import type { Invocation } from "../invocation.ts";
import { tell } from "../output.ts";
import type { CliCommand } from "./command.ts";

type Flags = NonNullable<InterfaceContext["flags"]>;

function contextOf(invocation: Invocation, flags: Flags): InterfaceContext {
  let client: Promise<Client> | undefined;
  let lines: Lines | undefined;
  const pick: InterfaceContext["pick"] = async (_title, options, other) => {
    tell(table(options.map(({ label, details = [] }, at) => [`${at + 1}`, label, ...details])));
    process.stderr.write("Which one? ");
    const typed = (await (lines ??= new Lines()).next())?.trim();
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
    flags,
    note: tell,
    pick: process.stdin.isTTY ? pick : undefined,
    withDialog: (_title, work) => work(lineDialog((lines ??= new Lines()))),
  };
}

export function subcommandOf({ name, description, cli = {} }: LocalCommand<never>): CliCommand<Flags> {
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
      // A user's plugin may have replaced the built-in command of this name.
      const command = localCommandsOf(await invocation.setup()).find((each) => each.name === name)!;
      const args = (usage.match(/[\w-]+/g) ?? []).flatMap((key) => flags[key] ?? []).join(" ");
      const output = await command.run(args, contextOf(invocation, flags));
      const { text, json = { text }, remark } = (typeof output === "object" && output) || { text: output || "" };
      await invocation.print(json, text);
      if (remark) tell(remark);
    },
  };
}
