// The slash commands that an editor offers: the local ones, and those that run in the host.
import { AnnalError, type BridgeContext, type Client } from "annal/plugin";
import { textOf } from "../../lib/reports.ts";

export interface EditorCommand {
  name: string;
  description: string;
  usage?: string;
  inHost: boolean;
  run(args: string, note: (text: string) => void): Promise<string | void>;
}

/** As on the screen, a command that runs in the host cannot take the name of a local one. */
export async function commandsOf(client: Client, context: BridgeContext): Promise<EditorCommand[]> {
  const local = (await context.commands(client.session)).filter(({ hidden }) => !hidden);
  const inHost = (await client.commands()).filter(({ name }) => !local.some((own) => own.name === name));
  return [
    ...local.map((command): EditorCommand => ({
      ...command,
      inHost: false,
      async run(args, note) {
        if (args && command.usage === undefined)
          throw new AnnalError("usage", `/${command.name} takes nothing after it.`);
        return textOf(await command.run(args, { client, note }));
      },
    })),
    ...inHost.map((info): EditorCommand => ({
      ...info,
      inHost: true,
      run: async (args) => (await client.command({ name: info.name, args })).text,
    })),
  ];
}
