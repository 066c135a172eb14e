// Follows a session: subscribes, catches up, and then yields packs as they arrive. After any failure it starts again.
import { randomUUID } from "node:crypto";
import type { Filter } from "nostr-tools/filter";
import type { Pack } from "annal/plugin";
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

class Subscription {
  private readonly events: NostrEvent[] = [];
  private isOver = false;
  private wake = (): void => {};
  private cleanUp = (): void => {};

  static open(client: RelayClient, filter: Filter): Promise<Subscription> {
    return client.read(async (connection) => {
      const subscription = new Subscription();
      const id = randomUUID();
      const end = (): void => subscription.end();
      const timer = setTimeout(end, RENEW_MS);
      const stopListening = connection.listen(id, {
        onMessage: (message) => subscription.onMessage(message),
        fail: end,
      });
      subscription.cleanUp = (): void => {
        clearTimeout(timer);
        stopListening();
        connection.send(["CLOSE", id]);
      };
      // Some relays take a limit of 0 for none at all.
      await query(connection, { ...filter, limit: 1 }, id).catch((error: unknown) => {
        end();
        throw error;
      });
      // What came before now is stored, and catching up finds it.
      subscription.events.length = 0;
      return subscription;
    });
  }

  async *batches(): AsyncGenerator<NostrEvent[]> {
    while (this.events.length > 0 || !this.isOver) {
      if (this.events.length > 0) yield this.events.splice(0);
      else await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }

  end(): void {
    if (!this.isOver) this.cleanUp();
    this.isOver = true;
    this.wake();
  }

  private onMessage(message: unknown[]): void {
    const event = eventIn(message);
    if (event?.tags.some(([name]) => name === "pack")) this.events.push(event);
    if (message[0] === "CLOSED" || this.events.length >= MAX_WAITING_EVENTS) this.end();
    this.wake();
  }
}

export async function* follow(
  client: RelayClient,
  reader: PackReader,
  waiting: (reason: string) => void,
): AsyncGenerator<Pack> {
  for (let pauseMs = SHORTEST_PAUSE_MS; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 2)) {
    let subscription: Subscription | undefined;
    try {
      subscription = await Subscription.open(client, reader.allLeads);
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
