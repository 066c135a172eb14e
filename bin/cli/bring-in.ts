// Offers other agents' instructions, MCP servers and conversations, and brings in what the user accepts.
import { AnnalError, type Client } from "../../core/index.ts";
import type { SessionContext, Workspace } from "../../tui/workspace.ts";
import {
  bringConversations,
  bringInstructions,
  bringServers,
  type Destination,
  dropInstructions,
} from "../services/other-agents/bring.ts";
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
  if (args.startsWith("drop ")) return dropInstructions(invocation, args.slice("drop ".length).trim());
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
