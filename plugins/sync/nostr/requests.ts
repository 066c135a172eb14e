// The requests of NIP-01, NIP-42 and NIP-77, each tried once on one connection.
import { randomInt, randomUUID } from "node:crypto";
import type { Filter } from "nostr-tools/filter";
import type { RelayConnection } from "../../lib/relay-connection.ts";
import { Refusal } from "./faults.ts";
import { isEvent, type NostrEvent } from "./signing.ts";

export type Query = Filter & { limit: number };

/** No event of Annal's is near this size, so a larger one is not kept, let alone hashed. */
const MAX_EVENT_CHARACTERS = 64 * 1024;

export function eventIn([type, , event]: unknown[]): NostrEvent | undefined {
  if (type !== "EVENT" || !isEvent(event)) return undefined;
  const { id, pubkey, created_at, kind, tags, content, sig } = event;
  if (content.length + JSON.stringify(tags).length > MAX_EVENT_CHARACTERS) return undefined;
  return { id, pubkey, created_at, kind, tags, content, sig };
}

export function submit(connection: RelayConnection, verb: "EVENT" | "AUTH", event: NostrEvent): Promise<true> {
  return connection.exchange(event.id, [verb, event], ([type, , accepted, reason]) => {
    if (type !== "OK") return undefined;
    const refusal = new Refusal(reason);
    if (accepted === true || refusal.prefix === "duplicate") return true;
    throw refusal;
  });
}

/** The distinct events up to the relay's EOSE, or the first `limit` of them. None is checked yet. */
export function query(connection: RelayConnection, filter: Query, id: string): Promise<NostrEvent[]> {
  const events: NostrEvent[] = [];
  const isKnown = (event: NostrEvent): boolean =>
    events.some((known) => known.id === event.id && JSON.stringify(known) === JSON.stringify(event));
  // Some relays answer a repeated filter from a stale cache. Any time before 2001 makes it new, and excludes nothing.
  const since = randomInt(1, 1e9);
  return connection.exchange(id, ["REQ", id, { ...filter, since }], (message, progressed) => {
    if (message[0] === "CLOSED") throw new Refusal(message[2]);
    if (message[0] === "EOSE") return events;
    const event = eventIn(message);
    if (event && events.length < filter.limit && !isKnown(event)) {
      events.push(event);
      progressed();
    }
    return undefined;
  });
}

/** Listing a few hundred ids takes one or two rounds. */
const MAX_ROUNDS = 32;

/** The ids of all events that match, which no limit on results cuts short. It stops once it has more than `most`. */
export async function listIds(connection: RelayConnection, filter: Filter, most: number): Promise<string[]> {
  const { negentropyOf } = await import("./negentropy.ts");
  const negentropy = negentropyOf([]);
  const id = randomUUID();
  const ids = new Set<string>();
  let rounds = 0;
  try {
    return await connection.exchange(id, ["NEG-OPEN", id, filter, negentropy.initiate()], ([type, , body]) => {
      if (type !== "NEG-MSG" || typeof body !== "string" || ++rounds > MAX_ROUNDS) throw new Refusal(body);
      const reply = negentropy.reconcile(body, undefined, (needed) => ids.add(needed));
      if (reply === null || ids.size > most) return [...ids];
      connection.send(["NEG-MSG", id, reply]);
      return undefined;
    });
  } finally {
    connection.send(["NEG-CLOSE", id]);
  }
}
