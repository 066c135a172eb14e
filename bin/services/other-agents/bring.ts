// Brings in the instructions, MCP servers and conversations of other agents that the user has accepted.
import { isAbsolute, resolve } from "node:path";
import {
  AnnalError,
  type Client,
  type Home,
  type ImportFile,
  isInside,
  messageOf,
  resolvePath,
} from "../../../core/index.ts";
import { EVERY_PROJECT } from "../../../plugins/tools/instructions/standing.ts";
import { addServer } from "../../../plugins/tools/mcp/add-server.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { recordOf, updateRecord } from "./record.ts";
import type { Offer } from "./search.ts";

const HISTORY = "the other agents' history";

/** What this module needs of a launch of `annal`. */
interface Here {
  home: Home;
  project: string;
  setup(): Promise<LoadedSetup>;
}

/** The chat that takes the conversations, and the way to import them there. */
export interface Destination {
  open(): Promise<Client>;
  /** `done` is called once all of them are in. */
  importFiles(name: string, files: ImportFile[], done: () => Promise<void>): Promise<string | void>;
}

export async function bringInstructions({ home, project }: Here, { instructions }: Offer): Promise<string[]> {
  for (const { path } of instructions) {
    await updateRecord(home, isAbsolute(path) ? EVERY_PROJECT : project, (held) => ({
      instructions: [...new Set([...(held.instructions ?? []), path])],
    }));
  }
  return instructions.length > 0 ? [`Now in use: ${instructions.map(({ shown }) => shown).join(", ")}.`] : [];
}

/** A server that was one project's is added switched off, and is then switched on in this chat alone. */
export async function bringServers(here: Here, { servers }: Offer, to: Destination): Promise<string[]> {
  const credentials = (await here.setup()).registry.credentialsOf("mcp");
  const lines: string[] = [];
  for (const { name, entry, directory, scope } of servers) {
    try {
      await addServer(credentials, { name, entry: { ...entry, enabled: scope === "user" }, directory });
      if (scope !== "user") await (await to.open()).command({ name: "mcp", args: `enable ${name}` });
      lines.push(`Added the MCP server ${name}${scope === "user" ? "" : ", switched on in this chat only"}.`);
    } catch (error) {
      lines.push(`The MCP server ${name} is not on: ${messageOf(error)}`);
    }
  }
  return lines;
}

export async function bringConversations(
  { home, project }: Here,
  offer: Offer,
  to: Destination,
): Promise<string | void> {
  const files = offer.conversations.flatMap((each) => each.files);
  if (files.length === 0) return undefined;
  const { visibility } = await (await to.open()).status();
  if (visibility !== "private")
    return `The conversations are left out, since this chat is ${visibility}; bring them into a private one.`;
  return to.importFiles(HISTORY, files, () => updateRecord(home, project, () => ({ importedAt: offer.at })));
}

/** Stops using instructions that were brought in. `written` is their path as a list shows it. */
export async function dropInstructions({ home, project }: Here, written: string): Promise<string> {
  for (const owner of [project, EVERY_PROJECT]) {
    const held = recordOf(home, owner).instructions ?? [];
    const kept = held.filter((path) => !isInside(resolve(project, path), resolvePath(project, written)));
    if (kept.length === held.length) continue;
    await updateRecord(home, owner, () => ({ instructions: kept }));
    return `No longer in use: ${held.flatMap((path) => (kept.includes(path) ? [] : path)).join(", ")}.`;
  }
  throw new AnnalError("not-found", `${written} was not brought in; /instructions lists what is in use.`);
}
