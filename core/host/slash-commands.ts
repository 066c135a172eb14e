// Lists and runs the slash commands that run in the host.
import { blame, type Registered } from "../agent/registry.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { Methods } from "../api/client.ts";
import type { Command, CommandContext, PromptCommand } from "../api/entry-points.ts";
import type { CommandInfo, EnteredCommand } from "../api/types.ts";
import { AnnalError } from "../util/errors.ts";
import { isCommandName } from "../api/slash-line.ts";

const isPrompt = (command: PromptCommand | undefined): boolean =>
  typeof command?.name === "string" && isCommandName(command.name) && typeof command.expand === "function";

/** The prompt commands of this session. None takes the name of a registered command, or of an earlier one. */
async function promptCommands(host: Runtime, launch: Launch, wanted?: string): Promise<Registered<PromptCommand>[]> {
  const { registry } = host;
  const listeners = registry.all("listener").filter(({ item }) => item.when === "commands");
  const answers = await host.tellPlugins("commands", launch, host.signal, { wanted });
  const taken = new Set(registry.items("command").map(({ name }) => name));
  return listeners.flatMap(({ plugin }, at) =>
    (Array.isArray(answers[at]) ? (answers[at] as PromptCommand[]) : []).flatMap((item) => {
      if (!isPrompt(item))
        host.warnOnce(blame(plugin, 'on("commands")', "a command needs a plain name and expand()").message);
      else if (!taken.has(item.name) && taken.add(item.name)) return [{ plugin, item }];
      return [];
    }),
  );
}

export async function listCommands(
  host: Runtime,
  launch: Launch,
  { wanted, noPrompts }: { wanted?: string; noPrompts?: boolean },
): Promise<CommandInfo[]> {
  const infoOf = ({ name, description, usage }: Command | PromptCommand): CommandInfo => ({
    name,
    description,
    usage,
  });
  const registered = host.registry.items("command").filter(({ hidden }) => !hidden);
  const prompts = noPrompts ? [] : await promptCommands(host, launch, wanted);
  return [...registered.map(infoOf), ...prompts.map(({ item }) => ({ ...infoOf(item), prompt: true as const }))];
}

/** Returns what to show the user. */
export async function runCommand(
  host: Runtime,
  launch: Launch,
  client: Methods,
  { name, args, id, data, attachments: own = [] }: EnteredCommand,
): Promise<string | undefined> {
  // A command may be what mends the configuration. One that asks a model meets the fault there.
  await host.refresh(launch).catch(() => {});
  const command = host.registry.find("command", name);
  const prompt = command
    ? undefined
    : (await promptCommands(host, launch, name)).find(({ item }) => item.name === name);
  const plugin = (command ?? prompt)?.plugin;
  if (plugin === undefined) throw new AnnalError("usage", `There is no command /${name}; /help lists them.`);
  try {
    const context: CommandContext = { ...host.contextFor(plugin, launch, host.signal), client };
    if (command) return (await command.item.run(args, context))?.toString();
    const line = `/${name} ${args}`.trim();
    const expanded = await prompt!.item.expand(args, context);
    const { text, attachments = [] } = typeof expanded === "string" ? { text: expanded } : expanded;
    const whole = `${line}\n\n${text}`;
    const files = attachments.map((file) => ({ name: file.name, data: Buffer.from(file.bytes).toString("base64") }));
    await client.submit({
      id,
      text: data ? `${whole}\n\n${data}` : whole,
      steer: id === undefined,
      expandedFrom: line,
      wordsEnd: prompt!.item.mentions ? whole.length : line.length,
      attachments: [...own, ...files],
    });
    return undefined;
  } catch (error) {
    throw host.registry.blameUnlessBuiltIn(plugin, `command /${name}`, error);
  }
}
