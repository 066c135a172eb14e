// Opens packs from a remote, and compares them with the local chain.
import {
  AnnalError,
  digestOfBody,
  examine,
  hashOf,
  isCarried,
  isErasure,
  PURGE_KEY,
  UNNAMED_STAND_IN,
  unpack,
} from "../../../core/index.ts";
import type { Carried, JournalEvent, Pack, Session, SessionKeys } from "../../../core/index.ts";
import type { Extent } from "./remotes.ts";

/** A pack whose events match its name and link to each other. Their signatures are not checked yet. */
export interface OpenedPack extends Extent {
  first: number;
  prev: string | null;
  values: JournalEvent[];
  /** The same with the carried events among them, as `receive` takes them. */
  offered: (JournalEvent | Carried)[];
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

/** Whether stand-ins have come, and the session has yet to carry out their erasure. */
export const hasReplacements = ({ journal }: Session): boolean => journal.store.get(PURGE_KEY) !== undefined;

/** The hash of event `seq` according to the pack. `seq` may be the event just before the pack. */
export const hashIn = (opened: OpenedPack, seq: number): string | null =>
  seq < opened.first ? opened.prev : hashOf(opened.values[seq - opened.first]!);

/** The first seq at which the pack differs from our chain. That is its first seq if it does not start on ours. */
export function divergenceOf(session: Session, opened: OpenedPack): number {
  let seq = opened.first;
  while (seq < opened.events && isOurs(session, { events: seq + 1, head: hashIn(opened, seq)! })) seq += 1;
  return seq;
}

/** The pack is intact, but holds other events than its name says. Unlike a partial file, it will stay bad. */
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
  const offered = [...unpack(pack.bytes, keys)] as OpenedPack["offered"];
  for (const value of offered.filter((each) => !isCarried(each))) {
    const event = value as JournalEvent | null;
    const follows = event?.seq === pack.first + values.length && (head === undefined || event.prev === head);
    if (!follows || !isFlat(event)) throw new MislabelledPack();
    values.push(event);
    head = hashOf(event);
  }
  if (values.length !== pack.count || head !== pack.head || !Number.isSafeInteger(pack.first) || pack.first < 0) {
    throw refuse("A pack does not end with the event that it names.");
  }
  return { first: pack.first, events: pack.first + pack.count, head, prev: values[0]!.prev, values, offered };
}

/** Hashing a deeply nested field would overflow the stack. */
function isFlat({ v, session, prev, time, type, digest }: JournalEvent): boolean {
  return [v, session, prev ?? "", time, type, digest].every((field) => typeof field !== "object");
}

/** A pack's own events and the carried ones. */
export const eventsIn = ({ offered }: Pick<OpenedPack, "offered">): JournalEvent[] =>
  offered.map((each) => (isCarried(each) ? each.carried : each));

/** What a pack offers up to the event before `until`. */
export function offeredBefore({ offered }: OpenedPack, until: number): OpenedPack["offered"] {
  return offered.slice(0, offered.findLastIndex((each) => !isCarried(each) && each.seq < until) + 1);
}

/** Checks a pack that is not being stored. `receive` checks the events that it stores. */
export async function checkSignatures(opened: Pick<OpenedPack, "offered" | "first">, session: string): Promise<void> {
  const events = eventsIn(opened);
  function refuseAt(at: number, fault: string): AnnalError {
    const seq = opened.first + opened.offered.slice(0, at).filter((each) => !isCarried(each)).length;
    return refuse(`Verification failed at event ${seq}: ${fault}.`);
  }
  for (let start = 0; start < events.length; start += CHECKED_AT_ONCE) {
    const examined = await Promise.all(examine(events.slice(start, start + CHECKED_AT_ONCE), session));
    for (const [at, each] of examined.entries()) if ("fault" in each) throw refuseAt(start + at, each.fault);
  }
  // A stand-in's own signature does not cover its body.
  const entries = events.filter(isErasure).flatMap(({ body }) => body.events);
  const named = new Set(entries.map(({ seq, digest }) => `${seq} ${digest}`));
  const unnamed = events.findIndex((event) => event.erased && !named.has(`${event.seq} ${digestOfBody(event)}`));
  if (unnamed >= 0) throw refuseAt(unnamed, UNNAMED_STAND_IN);
}

/** Whether the error means that a pack is bad, as opposed to a local failure. */
export const isRefusal = (error: unknown): error is AnnalError =>
  error instanceof AnnalError && (error.code === "unverified" || error.code === "newer-format");
