// Follows a session: subscribes, catches up, and then yields packs as they arrive. After any failure it starts again.
import { randomUUID } from "node:crypto";
import type { Filter } from "nostr-tools/filter";
import type { Pack } from "annal/plugin";
import type { RelayConnection } from "../../lib/relay-connection.ts";
import type { RelayClient } from "./client.ts";
import { ConnectionLost } from "./faults.ts";
import type { PackReader } from "./reader.ts";
import { eventIn, query } from "./requests.ts";
import type { NostrEvent } from "./signing.ts";

/** Subscriptions are renewed this often, since a connection can die or a relay can drop one silently. */
const RENEW_MS = 60_000;
const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** A reader that falls further behind catches up from the relay instead. */
const MAX_WAITING_EVENTS = 200;

interface Subscription {
  batches(): AsyncGenerator<NostrEvent[]>;
  end(): void;
}

async function subscribe(connection: RelayConnection, filter: Filter): Promise<Subscription> {
  const id = randomUUID();
  const events: NostrEvent[] = [];
  let isOver = false;
  let wake = (): void => {};
  const timer = setTimeout(end, RENEW_MS);
  const stopListening = connection.listen(id, { onMessage, fail: end });
  function end(): void {
    if (!isOver) connection.send(["CLOSE", id]);
    isOver = true;
    clearTimeout(timer);
    stopListening();
    wake();
  }
  function onMessage(message: unknown[]): void {
    const event = eventIn(message);
    if (event?.tags.some(([name]) => name === "pack")) events.push(event);
    if (message[0] === "CLOSED" || events.length >= MAX_WAITING_EVENTS) end();
    wake();
  }
  async function* batches(): AsyncGenerator<NostrEvent[]> {
    while (events.length > 0 || !isOver) {
      if (events.length > 0) yield events.splice(0);
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  }
  // Some relays take a limit of 0 for none at all.
  await query(connection, { ...filter, limit: 1 }, id).catch((error: unknown) => {
    end();
    throw error;
  });
  // What came before now is stored, and catching up finds it.
  events.length = 0;
  return { batches, end };
}

export async function* follow(
  client: RelayClient,
  reader: PackReader,
  waiting: (reason: string) => void,
): AsyncGenerator<Pack> {
  for (let pauseMs = SHORTEST_PAUSE_MS; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 2)) {
    let subscription: Subscription | undefined;
    try {
      subscription = await client.read((connection) => subscribe(connection, reader.allLeads));
      yield* reader.catchUp();
      const caughtUp = performance.now();
      for await (const events of subscription.batches()) yield* reader.take(events);
      // A relay that ends each subscription at once is polled, less and less often.
      if (performance.now() - caughtUp > pauseMs) pauseMs = SHORTEST_PAUSE_MS;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      waiting(`Waiting for ${client.url} to come back`);
    } finally {
      subscription?.end();
    }
    await client.pause(pauseMs);
  }
}
