// Sorts incoming packs into those that extend the session, duplicates, unlinked packs and invalid ones.
import { createHash } from "node:crypto";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { AnnalError, type Pack, receive, type Session } from "../../../core/index.ts";
import {
  checkSignatures,
  hashIn,
  isOurs,
  isRefusal,
  MislabelledPack,
  openPack,
  divergenceOf,
  type OpenedPack,
} from "./chain.ts";
import type { PullMirror } from "./mirror.ts";
import type { Ranges } from "./ranges.ts";
import { type Extent, isExtent } from "./remotes.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";
import type { UnlinkedPacks, Comparison } from "./unlinked-packs.ts";

const QUEUED_BYTES = 500_000;
const QUEUED_PACKS = 256;
const MAX_UNREADABLE = 10_000;

/** What the sorter needs of a remote. */
export interface Source {
  /** The events of our chain that the remote has shown. */
  holds: Ranges;
  /** The digests of the packs that were just pushed. They need no checking when they are read back. */
  sent: Set<string>;
  /** Called when the remote has sent something valid and new. */
  progressed(): void;
  refused(why: AnnalError): void;
}

interface Offer {
  pack: Pack;
  sources: Source[];
}

export const digestOf = ({ first, count, head, bytes }: Pack): string =>
  createHash("sha256").update(`${first} ${count} ${head} `).update(bytes).digest("base64");

export class PackSorter {
  /** Counts what was appended to the session. */
  readonly received = { events: 0, messages: 0 };
  /** The events that unreadable packs claim to hold. Such a file may still be being copied. */
  private readonly unreadable = new Map<string, Extent & { first: number }>();
  private readonly queue: Offer[] = [];
  private queuedBytes = 0;
  private lastWork: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: Session,
    private readonly unlinked: UnlinkedPacks<Source>,
    private readonly mirror: PullMirror,
    private readonly standIns: SeenStandIns,
    /** Called for each verified pack that this machine lacked. */
    private readonly onNewEvents: (extent: Extent) => void,
  ) {}

  /** Queues a pack. This waits only if the queue is full, so reading overlaps with storing. */
  async offer(pack: Pack, source: Source): Promise<void> {
    this.queuedBytes += pack.bytes?.length ?? 0;
    if (this.queue.push({ pack, sources: [source] }) === 1) void this.inOrder(() => this.takeQueued());
    if (this.queuedBytes > QUEUED_BYTES || this.queue.length > QUEUED_PACKS) await this.finished();
  }

  /** Waits for the queue. Rejects if the session could not store a pack. */
  async finished(): Promise<void> {
    await this.lastWork;
  }

  /** The length of the longest chain that ends in an unreadable pack of which no good copy has come, or 0. */
  get longestUnreadable(): number {
    const lacked = [...this.unreadable.values()].filter(
      (each) => !isOurs(this.session, each) && !this.unlinked.has(each),
    );
    return lacked.reduce((longest, { events }) => Math.max(longest, events), 0);
  }

  /** Ranks the branches. The erasures in packs that were not stored are taken first, whichever branch wins. */
  compare(published: () => Extent): Promise<Comparison> {
    return this.inOrder(async () => {
      await this.standIns.apply();
      return this.unlinked.compare(published());
    });
  }

  private inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.lastWork.then(work);
    this.lastWork = result;
    result.catch(() => {});
    return result;
  }

  private async takeQueued(): Promise<void> {
    const offers = this.queue.splice(0);
    this.queuedBytes = 0;
    while (offers.length > 0) {
      const offer = offers.shift()!;
      const opened = this.isKnown(offer) ? undefined : this.open(offer);
      if (!opened) continue;
      if (this.extendsOurs(opened)) await this.extend(offer, opened, offers);
      else await this.keepUnlinked(offer, opened);
    }
  }

  private isKnown({ pack, sources }: Offer): boolean {
    const { first, count, head } = pack;
    if (!isOurs(this.session, { events: first + count, head })) {
      return sources.every((source) => this.unlinked.alsoFrom(source, pack));
    }
    if (sources.every(({ holds }) => holds.has(first, first + count))) return true;
    if (!(pack.bytes instanceof Uint8Array) || !sources.every(({ sent }) => sent.delete(digestOf(pack)))) return false;
    this.markHeld(sources, first, first + count);
    return true;
  }

  private open({ pack, sources }: Offer): OpenedPack | undefined {
    try {
      return openPack(pack, this.session.journal.keys);
    } catch (error) {
      const claim = { first: pack.first, events: pack.first + pack.count, head: pack.head };
      const mayBeCut = !(error instanceof MislabelledPack) && isExtent(claim);
      if (mayBeCut && this.unreadable.size < MAX_UNREADABLE) this.unreadable.set(claim.head, claim);
      return this.refuse(sources, error);
    }
  }

  private extendsOurs(opened: OpenedPack): boolean {
    const { length, headHash } = this.session.journal;
    return (
      !this.session.isBusy() &&
      opened.first <= length &&
      length < opened.events &&
      hashIn(opened, length - 1) === headHash
    );
  }

  /** Appends the pack and those in `waiting` that continue it, so that they share one disk sync. */
  private async extend(offer: Offer, opened: OpenedPack, waiting: Offer[]): Promise<void> {
    const { session } = this;
    const taken = [{ offer, opened }];
    while (waiting[0]?.pack.first === taken.at(-1)!.opened.events) {
      await yieldToEventLoop();
      const next = this.open(waiting[0]);
      if (next && next.prev !== taken.at(-1)!.opened.head) break;
      const nextOffer = waiting.shift()!;
      if (next) taken.push({ offer: nextOffer, opened: next });
    }

    const before = session.journal.length;
    const count = ({ type }: { type: string }): void => {
      // An event that this machine writes meanwhile clears `foreign`, and must not be counted.
      if (!session.foreign) return;
      this.received.events += 1;
      if (type === "message") this.received.messages += 1;
    };
    session.onAppend.add(count);
    const events = taken.flatMap((each) => each.opened.offered);
    const failure: unknown = await receive(session, events).then(
      () => undefined,
      (error: unknown) => error,
    );
    session.onAppend.delete(count);
    if (!failure) await this.mirror.add(taken.map((each) => each.offer.pack));

    while (taken[0] && isOurs(session, taken[0].opened)) {
      const stored = taken.shift()!;
      this.markHeld(stored.offer.sources, stored.opened.first, stored.opened.events);
      this.onNewEvents(stored.opened);
    }
    // A local write that came in between does not make the pack invalid, so the pack is sorted again.
    const isOvertaken = failure instanceof AnnalError && ["diverged", "locked"].includes(failure.code);
    if (failure && !isOvertaken) this.refuse(taken.shift()?.offer.sources ?? [], failure);
    waiting.unshift(
      ...taken.map((each) => each.offer),
      ...(await this.unlinked.release(before + 1, session.journal.length)),
    );
  }

  private async keepUnlinked({ pack, sources }: Offer, opened: OpenedPack): Promise<void> {
    try {
      await checkSignatures(opened, this.session.id);
    } catch (error) {
      return this.refuse(sources, error);
    }
    this.standIns.add(opened);
    const divergence = isOurs(this.session, opened) ? opened.events : divergenceOf(this.session, opened);
    this.markHeld(sources, opened.first, divergence);
    if (divergence === opened.events) return;
    await this.unlinked.keep(opened, pack.bytes, sources);
    this.onNewEvents(opened);
  }

  private markHeld(sources: Source[], from: number, until: number): void {
    for (const source of sources) {
      source.holds.add(from, until);
      source.progressed();
    }
  }

  private refuse(sources: Source[], error: unknown): undefined {
    if (!isRefusal(error)) throw error;
    for (const source of sources) source.refused(error);
  }
}
