// Lists and runs slash commands, for the terminal and editors alike.
import type { CommandOutput, InterfaceContext, LocalCommand, Methods } from "annal/plugin";

export type ListedCommand<Context = InterfaceContext> = LocalCommand<Context> & { inHost?: true; prompt?: true };

export const textOf = (output: CommandOutput): string | void => (typeof output === "object" ? output?.text : output);

/** Adds the commands that run in the host. They cannot take the name of a local one. `wanted` was just entered. */
export async function withHostCommands<Context extends InterfaceContext>(
  local: LocalCommand<Context>[],
  client: Methods,
  wanted?: string,
): Promise<ListedCommand<Context>[]> {
  const listed = local.filter(({ hidden }) => !hidden);
  const inHost = (await client.commands({ wanted })).filter(({ name }) => !listed.some((own) => own.name === name));
  const run = (name: string) => async (args: string, context: Context) =>
    (await context.client.command({ name, args })).text;
  return [...listed, ...inHost.map((info) => ({ ...info, inHost: true as const, run: run(info.name) }))];
}

/** A command in the host need not state its usage, so it checks its own arguments. */
export const takesArguments = ({ usage, inHost }: ListedCommand<never>): boolean =>
  usage !== undefined || inHost === true;
