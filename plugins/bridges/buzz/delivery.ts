// Sends the first message of an outbox, or decides how it must be drafted again.
import { type Connection, RelayFault } from "./connection.ts";
import { type Identity, KINDS, nowInSeconds } from "./events.ts";
import type { Draft } from "./ledger.ts";

/** Buzz refuses an event that is dated over 15 minutes ago, even one that it has. */
const FRESH_SECONDS = 600;

/** `drafts` replace the outbox, and must be journaled before they are sent. */
export type Step = { sent: true } | { drafts: Draft[] } | { refused: string };

export async function deliver(connection: Connection, identity: Identity, outbox: Draft[]): Promise<Step> {
  const { id, tags, content, created_at } = outbox[0]!;
  const event = identity.sign(KINDS.chat, tags, content, created_at);
  let refusal: RelayFault | undefined;
  // The id differs if the installation's key has changed since the draft was made.
  if (event.id === id && Math.abs(nowInSeconds() - created_at) < FRESH_SECONDS) {
    try {
      await connection.publish(event);
      return { sent: true };
    } catch (error) {
      if (!(error instanceof RelayFault) || error.prefix !== "invalid") throw error;
      refusal = error;
    }
  }
  // New drafts have new ids, so an earlier attempt must be known to have failed.
  const channel = tags.find(([name]) => name === "h")![1]!;
  const stored = await connection.query({ ids: [id], kinds: [KINDS.chat], "#h": [channel] });
  if (stored.some((each) => each.id === id)) return { sent: true };
  if (!refusal) return { drafts: identity.draft(outbox) };
  if (!tags.some(([name]) => name === "e")) return { refused: `the relay ${refusal.message}` };
  // The thread may be too deep, or the mention deleted.
  return { drafts: identity.draft(outbox.map((draft) => ({ ...draft, tags: tags.filter(([name]) => name !== "e") }))) };
}
