// Verifies events from outside and appends them. They have no other way in.
import type { Carried } from "../journal/erasures.ts";
import { hashOf, type JournalEvent } from "../journal/event.ts";
import type { Journal } from "../journal/journal.ts";
import { batchesOf, examine, type Examined, outOfOrder, verificationFailure } from "../journal/verify.ts";
import type { Session } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { isObject } from "../util/json.ts";
import { shortId } from "../util/text.ts";

/** The session's key signed two histories. They differ at `seq`, and perhaps before the first event that was offered. */
export class Divergence extends AnnalError {
  constructor(
    readonly session: string,
    readonly seq: number,
  ) {
    super("diverged", `Session ${shortId(session)} has another history here: the two differ at event ${seq}.`);
  }
}

export const isCarried = (value: unknown): value is Carried => isObject(value) && "carried" in value;

/** The events with what each must carry, as `receive` takes them. */
export async function* withCarried(
  journal: Journal,
  from: number,
  until: number,
): AsyncGenerator<JournalEvent | Carried> {
  const sent = new WeakSet<JournalEvent>();
  for await (const event of journal.scan(from, until)) {
    for (const carried of journal.erasures.carriedBy(event)) {
      if (!sent.has(carried)) yield { carried };
      sent.add(carried);
    }
    yield event;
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
 *
 * A stand-in must follow its carried erasure. Only a session that is still being built may pass `checkLater` instead.
 * Carried stand-ins at the very end replace their events, so an erasure can be taken without the branch that it is on.
 */
export async function receive(
  session: Session,
  offered: Offered,
  checkLater?: (standIn: JournalEvent) => void,
): Promise<number> {
  const [{ faultOfContent }, { ErasureReceiver }] = await Promise.all([
    import("./event-schemas.ts"),
    import("./receive-erasure.ts"),
  ]);
  const erasures = new ErasureReceiver(session, checkLater);
  const { journal } = session;
  let added = 0;
  /** The seqs of the carried events since the last that was not carried. */
  let trailing: number[] = [];

  function take(examined: Examined, carried: boolean): void {
    if ("fault" in examined) throw verificationFailure(journal.length, examined.fault);
    const { event, hash } = examined;
    if (carried) {
      trailing.push(event.seq);
      return erasures.offer(event);
    }
    trailing = [];
    if (event.seq > journal.length) throw verificationFailure(journal.length, outOfOrder(event.seq));
    if (event.seq < journal.length) {
      if (hash === hashOf(journal.read(event.seq))) return erasures.offer(event);
      throw new Divergence(session.id, event.seq);
    }
    if (event.prev !== journal.headHash) throw new Divergence(session.id, event.seq - 1);
    if (session.isBusy()) throw new AnnalError("locked", "A turn is running here; try again when it has finished.");
    const fault = faultOfContent(session, event) ?? erasures.prepare(event);
    if (fault) throw verificationFailure(event.seq, fault);
    session.accept(examined);
    added += 1;
  }

  try {
    for await (const batch of batchesOf(offered)) {
      const batchBefore = session.durable();
      const events = batch.map((value) => (isCarried(value) ? value.carried : value));
      for (const [at, examined] of examine(events, session.id).entries()) take(await examined, isCarried(batch[at]));
      // Waiting here keeps a slow disk from letting the whole stream gather in memory.
      await batchBefore;
    }
    if (trailing.length > 0) await erasures.takeWaiting(trailing);
  } finally {
    await session.durable();
  }
  return added;
}
