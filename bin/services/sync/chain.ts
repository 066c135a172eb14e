// Packs from a remote, held against the chain that is here.
import { AnnalError, examine, hashOf, unpack } from "../../../core/index.ts";
import type { JournalEvent, Pack, Session, SessionKeys } from "../../../core/index.ts";
import type { Extent } from "./remotes.ts";

/** A pack that opens, holds what it claims, and is linked within itself. Its signatures are yet to be checked. */
export interface OpenedPack extends Extent {
  first: number;
  prev: string | null;
  values: JournalEvent[];
}

const CHECKED_AT_ONCE = 256;

export const hashAt = (session: Session, seq: number): string | null =>
  seq < 0 ? null : hashOf(session.journal.read(seq));

export const extentAt = (session: Session, events: number): Extent | undefined =>
  events > 0 ? { events, head: hashAt(session, events - 1)! } : undefined;

export function isOurs(session: Session, { events, head }: Extent): boolean {
  const isInRange = Number.isInteger(events) && events > 0 && events <= session.journal.length;
  return isInRange && hashAt(session, events - 1) === head;
}

/** The hash that a run gives to `seq`, which may be the event just before it. */
export const hashIn = (opened: OpenedPack, seq: number): string | null =>
  seq < opened.first ? opened.prev : hashOf(opened.values[seq - opened.first]!);

/** The first seq at which a run leaves our chain. It is the run's own first if it does not begin on our chain. */
export function divergenceOf(session: Session, opened: OpenedPack): number {
  let seq = opened.first;
  while (seq < opened.events && isOurs(session, { events: seq + 1, head: hashIn(opened, seq)! })) seq += 1;
  return seq;
}

/** A pack that is whole, but holds other events than it names. Waiting does not mend it. */
export class MislabelledPack extends AnnalError {
  constructor() {
    super("unverified", "A pack's events are not the run that it names.");
  }
}

const refuse = (fault: string): AnnalError => new AnnalError("unverified", fault);

export function openPack(pack: Pack, keys: SessionKeys): OpenedPack {
  if (!(pack.bytes instanceof Uint8Array)) throw refuse("A pack has no bytes.");
  const values: JournalEvent[] = [];
  let head: string | undefined;
  for (const value of unpack(pack.bytes, keys)) {
    const event = value as JournalEvent | null;
    const follows = event?.seq === pack.first + values.length && (head === undefined || event.prev === head);
    if (!follows || !isFlat(event)) throw new MislabelledPack();
    values.push(event);
    head = hashOf(event);
  }
  if (values.length !== pack.count || head !== pack.head || !Number.isSafeInteger(pack.first) || pack.first < 0) {
    throw refuse("A pack does not end with the event that it names.");
  }
  return { first: pack.first, events: pack.first + pack.count, head, prev: values[0]!.prev, values };
}

/** Hashing a field that is nested without end would overflow the stack. */
function isFlat({ v, session, prev, time, type, digest }: JournalEvent): boolean {
  return [v, session, prev ?? "", time, type, digest].every((field) => typeof field !== "object");
}

/** For a run that is not stored now. `receive` checks those that are. */
export async function checkSignatures({ values, first }: OpenedPack, session: string): Promise<void> {
  for (let start = 0; start < values.length; start += CHECKED_AT_ONCE) {
    const examined = await Promise.all(examine(values.slice(start, start + CHECKED_AT_ONCE), session));
    for (const [at, each] of examined.entries()) {
      if ("fault" in each) throw refuse(`Verification failed at event ${first + start + at}: ${each.fault}.`);
    }
  }
}

/** A bad pack, and no fault of this machine's. */
export const isRefusal = (error: unknown): error is AnnalError =>
  error instanceof AnnalError && (error.code === "unverified" || error.code === "newer-format");
