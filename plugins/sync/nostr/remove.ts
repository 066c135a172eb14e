// Asks a relay to delete old packs (NIP-09), and checks what it kept.
import type { Filter } from "nostr-tools/filter";
import { codeOf, type PackVersion } from "annal/plugin";
import type { RelayClient } from "./client.ts";
import { Refusal } from "./faults.ts";
import { inGroups, PackReader } from "./reader.ts";
import { DELETION_KIND, KIND } from "./wire.ts";

/** With its `k` tag, a request has fewer tags than the common relays allow. */
const IDS_PER_REQUEST = 30;
const MOST_LISTED = 2000;
const CLOCK_SKEW_SECONDS = 86_400;

/** Pages backwards in time, which misses some events where more share a second than fit in a reply. */
async function pageIds(client: RelayClient, filter: Filter, since: number, until: number): Promise<string[]> {
  const ids = new Set<string>();
  while (until >= since) {
    const reply = await client.query({ ...filter, until, limit: client.limits.results });
    const events = reply.filter(({ created_at }) => created_at <= until);
    if (events.length === 0) break;
    const isNews = events.some(({ id }) => !ids.has(id));
    for (const { id } of events) ids.add(id);
    until = Math.min(...events.map(({ created_at }) => created_at)) - (isNews ? 0 : 1);
  }
  return [...ids];
}

async function listIds(client: RelayClient, filter: Filter, since: number, until: number): Promise<string[]> {
  const ids = await client.listIds({ ...filter, since, until }, MOST_LISTED);
  if (ids && ids.length <= MOST_LISTED) return ids;
  if (!client.reconciles || since === until) return pageIds(client, filter, since, until);
  const middle = Math.floor((since + until) / 2);
  return [...(await listIds(client, filter, since, middle)), ...(await listIds(client, filter, middle + 1, until))];
}

/** The events of the given packs, and those of no whole pack, such as the parts that a killed push has left. */
async function unwantedIds(client: RelayClient, author: string, packs: PackVersion[]): Promise<string[]> {
  // The events are listed first, so that a pack which arrives meanwhile is not taken for a leftover.
  const latest = Math.floor(Date.now() / 1000) + CLOCK_SKEW_SECONDS;
  const listed = await listIds(client, { kinds: [KIND], authors: [author] }, 1, latest);
  const digests = new Set(packs.map(({ digest }) => digest));
  const [wanted, unwanted] = [new Set<string>(), new Set<string>()];
  const reader = new PackReader(client, author, 0, ({ digest }, ids) => {
    for (const id of ids) (digests.has(digest) ? unwanted : wanted).add(id);
  });
  try {
    for await (const _ of reader.catchUp());
  } catch (error) {
    if (codeOf(error) !== "unverified") throw error;
  }
  return [...new Set([...unwanted, ...listed])].filter((id) => !wanted.has(id));
}

export async function removePacks(
  client: RelayClient,
  author: string,
  secret: Uint8Array,
  packs: PackVersion[],
): Promise<boolean> {
  const ids = await unwantedIds(client, author, packs);
  async function request(group: string[]): Promise<void> {
    const tags = [...group.map((id) => ["e", id]), ["k", String(KIND)]];
    await client.publish({ kind: DELETION_KIND, tags, content: "" }, secret).catch((error: Error) => {
      // What a relay refuses to delete is found below.
      if (!(error.cause instanceof Refusal)) throw error;
    });
  }
  const groups = inGroups(ids, IDS_PER_REQUEST);
  await Promise.all(groups.map(request));
  const kept = await Promise.all(groups.map((group) => client.query({ ids: group, authors: [author], limit: 1 })));
  return kept.flat().length === 0;
}
