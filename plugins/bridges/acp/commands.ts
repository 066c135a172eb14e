// The slash commands that an editor offers: those of the plugins, and /compact.
import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { type Client, formatCount } from "annal/plugin";

export interface Typed {
  name: string;
  args: string;
}

const COMPACT = { name: "compact", description: "Merge the view of the chat down" };

export async function commandsOf(client: Client): Promise<AvailableCommand[]> {
  const offered = (await client.commands()).filter(({ name }) => name !== COMPACT.name);
  return [
    COMPACT,
    ...offered.map(({ usage, ...command }) => ({ ...command, ...(usage && { input: { hint: usage } }) })),
  ];
}

/** Anything else that starts with a slash, such as a path, is a message. */
export async function commandIn(text: string, client: Client): Promise<Typed | undefined> {
  const [, name, args = ""] = /^\/([\w-]+)(?:\s(.*))?$/s.exec(text.trim()) ?? [];
  const isOffered = name !== undefined && (await commandsOf(client)).some((command) => command.name === name);
  return isOffered ? { name, args: args.trim() } : undefined;
}

export async function runCommand(typed: Typed, client: Client): Promise<string | undefined> {
  if (typed.name !== COMPACT.name) return (await client.command(typed)).text;
  const { before, after } = await client.compact();
  return `The view went from ${formatCount(before)} to ${formatCount(after)} bytes.`;
}
