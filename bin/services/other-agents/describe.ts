// Puts the findings into words.
import { oneLine, plural } from "../../../core/index.ts";
import { shortList } from "../../../plugins/lib/format.ts";
import type { Findings, Offer } from "./search.ts";
import type { FoundServer } from "./servers.ts";

const MOST_NAMES = 8;

/** What one key accepts. A repository's server is not in it, since that would run a stranger's command. */
export const withoutRepositoryServers = (offer: Offer): Offer => ({
  ...offer,
  servers: offer.servers.filter(({ scope }) => scope !== "repository"),
});

export const isEmpty = ({ instructions, servers, conversations }: Offer): boolean =>
  instructions.length + servers.length + conversations.length === 0;

export function describeInUse({ inUse: { instructions, skills, commands } }: Findings): string[] {
  const rows = { Instructions: instructions, Skills: skills, Commands: commands.map((name) => `/${name}`) };
  return Object.entries(rows).flatMap(([kind, names]) =>
    names.length > 0 ? [oneLine(`${kind} in use: ${shortList(names, MOST_NAMES)}`)] : [],
  );
}

export const describeUnused = ({ unused }: Findings): string[] =>
  unused.map(({ shown, kinds }) =>
    oneLine(`Not in use: the ${kinds.join(" and ")} in ${shown}. Annal has its own; ask the agent how to set them.`),
  );

/** One line for each agent. */
export function describeOffer(whole: Offer): string[] {
  const { instructions, servers, conversations } = withoutRepositoryServers(whole);
  const items = [
    ...instructions.map(({ agent, shown }) => ({ agent, text: `the instructions in ${shown}` })),
    ...servers.map(({ agent, name, target }) => ({ agent, text: `the MCP server ${name} (${target})` })),
    ...conversations.map(({ agent, files }) => ({
      agent,
      text: `${plural(files.length, "conversation")} in this project`,
    })),
  ];
  return [...new Set(items.map(({ agent }) => agent))].map((agent) =>
    oneLine(`${agent} has ${items.flatMap((each) => (each.agent === agent ? each.text : [])).join(", ")}.`),
  );
}

/** `command` is the way to write bring-in where this is shown. */
export const describeRepositoryServers = (servers: FoundServer[], command: string): string[] =>
  servers
    .filter(({ scope }) => scope === "repository")
    .map(({ agent, name, target }) =>
      oneLine(
        `The repository has an MCP server for ${agent}: ${target}. If you trust that, \`${command} server ${name}\` turns it on.`,
      ),
    );
