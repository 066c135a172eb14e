// Offers other agents' instructions, MCP servers and conversations, and brings in what the user accepts.
import { isAbsolute, resolve } from "node:path";
import { AnnalError, type Client, type ImportFile, isInside, messageOf, resolvePath } from "../../core/index.ts";
import { EVERY_PROJECT } from "../../plugins/tools/instructions/standing.ts";
import { addServer } from "../../plugins/tools/mcp/add-server.ts";
import type { SessionContext, Workspace } from "../../tui/workspace.ts";
import {
  describeInUse,
  describeOffer,
  describeRepositoryServers,
  describeUnused,
  isEmpty,
  withoutRepositoryServers,
} from "../services/other-agents/describe.ts";
import { recordOf, updateRecord } from "../services/other-agents/record.ts";
import { type Findings, type Offer, searchOtherAgents } from "../services/other-agents/search.ts";
import type { Invocation } from "./invocation.ts";
import { confirm, tell } from "./output.ts";

const KINDS = ["instructions", "servers", "conversations"] as const;
const NOTHING = "There is nothing more to bring in from other agents.";
const HISTORY = "the other agents' history";

/** The chat that takes the conversations, and the way to import them there. */
export interface Destination {
  open(): Promise<Client>;
  /** `done` is called once all of them are in. */
  importFiles(name: string, files: ImportFile[], done: () => Promise<void>): Promise<string | void>;
}

/** What each launch has last listed. A yes accepts that, and nothing that has appeared since. */
const listed = new WeakMap<Invocation, Offer>();

const search = async (invocation: Invocation, signal?: AbortSignal): Promise<Findings> =>
  searchOtherAgents(await invocation.setup(), invocation, signal);

async function list(invocation: Invocation, findings: Findings, command: string): Promise<string[]> {
  const { offer } = findings;
  listed.set(invocation, offer);
  const lines = [
    ...describeInUse(findings),
    ...describeUnused(findings),
    ...describeRepositoryServers(offer.servers, command),
    ...describeOffer(offer),
  ];
  return lines.map(await invocation.mask());
}

async function bringInstructions({ home, project }: Invocation, { instructions }: Offer): Promise<string[]> {
  for (const { path } of instructions) {
    await updateRecord(home, isAbsolute(path) ? EVERY_PROJECT : project, (held) => ({
      instructions: [...new Set([...(held.instructions ?? []), path])],
    }));
  }
  return instructions.length > 0 ? [`Now in use: ${instructions.map(({ shown }) => shown).join(", ")}.`] : [];
}

/** A server that was one project's is added switched off, and is then switched on in this chat alone. */
async function bringServers(invocation: Invocation, { servers }: Offer, to: Destination): Promise<string[]> {
  const credentials = (await invocation.setup()).registry.credentialsOf("mcp");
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

async function bringConversations(
  { home, project }: Invocation,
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

/** `note` gets what is done at once. An import may take a while. */
async function bring(
  invocation: Invocation,
  offer: Offer,
  to: Destination,
  note: (text: string) => void,
): Promise<string | void> {
  if (isEmpty(offer)) return NOTHING;
  listed.delete(invocation);
  const lines = [...(await bringInstructions(invocation, offer)), ...(await bringServers(invocation, offer, to))];
  if (offer.conversations.length === 0) return lines.join("\n");
  if (lines.length > 0) note(lines.join("\n"));
  return bringConversations(invocation, offer, to);
}

/** Stops using instructions that were brought in. `written` is their path as a list shows it. */
async function drop({ home, project }: Invocation, written: string): Promise<string> {
  for (const owner of [project, EVERY_PROJECT]) {
    const held = recordOf(home, owner).instructions ?? [];
    const kept = held.filter((path) => !isInside(resolve(project, path), resolvePath(project, written)));
    if (kept.length === held.length) continue;
    await updateRecord(home, owner, () => ({ instructions: kept }));
    return `No longer in use: ${held.flatMap((path) => (kept.includes(path) ? [] : path)).join(", ")}.`;
  }
  throw new AnnalError("not-found", `${written} was not brought in; /instructions lists what is in use.`);
}

function inShell(invocation: Invocation): Destination {
  let client: Promise<Client> | undefined;
  return {
    open: () => (client ??= invocation.openCurrent()),
    async importFiles(name, files, done) {
      await (await import("./import-history.ts")).importHistory(invocation, name, { files, free: true });
      await done();
    },
  };
}

function choose(offer: Offer, args: string, command: string): Offer {
  const none: Offer = { instructions: [], servers: [], conversations: [], at: offer.at };
  const kind = KINDS.find((each) => each === args);
  if (args === "yes") return withoutRepositoryServers(offer);
  if (kind) return { ...none, [kind]: withoutRepositoryServers(offer)[kind] };
  const servers = offer.servers.filter(({ name }) => args === `server ${name}`);
  if (servers.length > 0) return { ...none, servers };
  throw new AnnalError(
    "usage",
    `Write ${command} to see what there is, and then add yes, ${KINDS.join(", ")}, server NAME or drop PATH.`,
  );
}

/** Runs `/bring-in`, or `annal bring-in` where there is no `chat`. */
export async function bringIn(
  args: string,
  note: SessionContext["note"],
  invocation: Invocation,
  chat?: Destination,
): Promise<string | void> {
  const command = chat ? "/bring-in" : "annal bring-in";
  if (args.startsWith("drop ")) return drop(invocation, args.slice("drop ".length).trim());
  // In a chat a yes may be one stray key, so it needs a list before it.
  if (args && !(chat && args === "yes" && !listed.has(invocation))) {
    const offer = listed.get(invocation) ?? (await search(invocation)).offer;
    return bring(invocation, choose(offer, args.replace(/\s+/g, " "), command), chat ?? inShell(invocation), note);
  }
  const findings = await search(invocation);
  const next = isEmpty(withoutRepositoryServers(findings.offer)) ? NOTHING : `\`${command} yes\` brings that in.`;
  return [...findings.problems, ...(await list(invocation, findings, command)), next].join("\n");
}

/** Tells a project's first launch what there is. Nothing waits for it, and it asks no question. */
export async function offerAtLaunch(
  invocation: Invocation,
  show: Parameters<Workspace["onFindings"]>[0],
  signal: AbortSignal,
): Promise<void> {
  const findings = await search(invocation, signal);
  if (findings.usesOthers || findings.unused.length > 0 || !isEmpty(findings.offer)) {
    const { length } = findings.problems;
    const passedOver = length > 0 ? ["Some files are passed over; /bring-in says why."] : [];
    const lines = [...passedOver, ...(await list(invocation, findings, "/bring-in"))];
    signal.throwIfAborted();
    show(lines.join("\n"), !isEmpty(withoutRepositoryServers(findings.offer)));
  }
  await updateRecord(invocation.home, invocation.project, () => ({ searched: true }));
}

/** Ends `annal doctor`, which has listed the offer. Only a person is asked, and not again after a no. */
export async function offerAfterDoctor(invocation: Invocation, whole: Offer): Promise<void> {
  const { home, project, flags } = invocation;
  const offer = withoutRepositoryServers(whole);
  if (isEmpty(offer) || flags.json) return;
  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !flags.yes && !recordOf(home, project).declined;
  const agrees = canAsk && (await confirm("Bring in what the other agents have?"));
  if (canAsk) await updateRecord(home, project, () => ({ searched: true, declined: agrees ? undefined : true }));
  const outcome = agrees
    ? await bring(invocation, offer, inShell(invocation), tell)
    : "`annal bring-in yes` brings in what the other agents have.";
  if (outcome) tell(outcome);
}
