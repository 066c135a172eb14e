// Verifies events from outside and appends them. They have no other way in.
import { AnnalError } from "../util/errors.ts";
import { hashOf } from "../journal/event.ts";
import { batchesOf, type Examined, examine, outOfOrder, verificationFailure } from "../journal/verify.ts";
import type { Session } from "../session/session.ts";

/** The session's key signed two histories. They differ at `seq`, and perhaps before the first event that was offered. */
export class Divergence extends AnnalError {
  constructor(
    readonly session: string,
    readonly seq: number,
  ) {
    super("diverged", `Session ${session.slice(0, 8)} has another history here: the two differ at event ${seq}.`);
  }
}

/** Parsed JSON that claims to be events, in order. Values of an async source are taken in batches, so end it promptly. */
export type Offered = Iterable<unknown> | AsyncIterable<unknown>;

/**
 * Extends a session with what follows its head, and returns how many events that was, once they are on disk. Events
 * that it holds are passed over. It appends nothing of its own, and works without the writer key.
 *
 * It stops at the first event that it cannot take, and keeps those before it, each of which was verified. It throws:
 * - `Divergence`, for a validly signed event that does not fit the history here;
 * - `unverified`, for one that is forged, malformed or of a newer format, or that leaves a gap;
 * - `locked`, for a new event while a turn is running here.
 */
export async function receive(session: Session, offered: Offered): Promise<number> {
  const { faultOfContent } = await import("./event-schemas.ts");
  const { journal } = session;
  let added = 0;

  function take(examined: Examined): void {
    if ("fault" in examined) throw verificationFailure(journal.length, examined.fault);
    const { event, hash } = examined;
    if (event.seq > journal.length) throw verificationFailure(journal.length, outOfOrder(event.seq));
    if (event.seq < journal.length) {
      if (hash === hashOf(journal.read(event.seq))) return;
      throw new Divergence(session.id, event.seq);
    }
    if (event.prev !== journal.headHash) throw new Divergence(session.id, event.seq - 1);
    if (session.isBusy()) throw new AnnalError("locked", "A turn is running here; try again when it has finished.");
    const fault = faultOfContent(session, event);
    if (fault) throw verificationFailure(event.seq, fault);
    session.accept(examined);
    added += 1;
  }

  try {
    for await (const batch of batchesOf(offered)) {
      const batchBefore = session.durable();
      for (const examined of examine(batch, session.id)) take(await examined);
      // Waiting here keeps a slow disk from letting the whole stream gather in memory.
      await batchBefore;
    }
  } finally {
    await session.durable();
  }
  return added;
}
