// Lists and runs slash commands, for the terminal and editors alike.
import {
  type CommandOutput,
  type Input,
  type InterfaceContext,
  type LocalCommand,
  type Methods,
  parseSlashLine,
} from "annal/plugin";

export type ListedCommand<Context = InterfaceContext> = LocalCommand<Context> & { inHost?: true; prompt?: true };

export const textOf = (output: CommandOutput): string | void => (typeof output === "object" ? output?.text : output);

/** Adds the commands that run in the host. They cannot take the name of a local one. */
export async function withHostCommands<Context extends InterfaceContext>(
  local: LocalCommand<Context>[],
  client: Methods,
  which: Parameters<Methods["commands"]>[0] = {},
): Promise<ListedCommand<Context>[]> {
  const listed = local.filter(({ hidden }) => !hidden);
  const inHost = (await client.commands(which)).filter(({ name }) => !listed.some((own) => own.name === name));
  const run = (name: string) => async (args: string, context: Context) =>
    (await context.client.command({ name, args })).text;
  return [...listed, ...inHost.map((info) => ({ ...info, inHost: true as const, run: run(info.name) }))];
}

/** Runs the prompt command `name` in place of a message that starts with it. Only the user's words are its arguments. */
export async function sendPrompt(
  client: Methods,
  name: string,
  { id, text, wordsEnd = text.length, attachments }: Input,
): Promise<void> {
  const args = parseSlashLine(text.slice(0, wordsEnd).trim())?.args ?? "";
  await client.command({ name, args, id, data: text.slice(wordsEnd).replace(/^\n\n/, ""), attachments });
}

/** A command in the host need not state its usage, so it checks its own arguments. */
export const takesArguments = ({ usage, inHost }: ListedCommand<never>): boolean =>
  usage !== undefined || inHost === true;
