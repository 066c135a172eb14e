// Takes the stand-ins and erasures among events from outside. Nothing that it takes brings erased text back.
import { type Erasure, isErasure } from "../journal/erasures.ts";
import { digestOfBody, hashOf, type JournalEvent } from "../journal/event.ts";
import { namesOriginal, UNNAMED_STAND_IN } from "../journal/verify.ts";
import type { Session } from "../session/session.ts";
import { faultOfShape } from "./event-schemas.ts";
import { isStandInFor, noteReplacement, takeStandIn } from "./stand-ins.ts";

export class ErasureReceiver {
  /** The stand-ins that were offered for events which the session holds. They wait for their erasure. */
  private readonly offered = new Map<number, JournalEvent>();

  /** With `later`, a stand-in's erasure may be still to come, as in an events file. The caller checks them at the end. */
  constructor(
    private readonly session: Session,
    private readonly later: ((standIn: JournalEvent) => void) | undefined,
  ) {}

  /** Takes a verified event that is not the session's next: a carried one, or one that it holds. */
  offer(event: JournalEvent): void {
    const { journal } = this.session;
    if (isErasure(event)) journal.erasures.add(event);
    const isHeld = event.erased && event.seq < journal.length && hashOf(journal.read(event.seq)) === hashOf(event);
    if (isHeld && !faultOfShape(event)) this.offered.set(event.seq, event);
  }

  /** Prepares for the session's next event, or says why that cannot be taken. An erasure's stand-ins are put in place. */
  prepare(event: JournalEvent): string | undefined {
    if (isErasure(event)) return this.erase(event);
    if (!event.erased || this.session.journal.erasures.signing(event)) return undefined;
    this.later?.(event);
    return this.later ? undefined : UNNAMED_STAND_IN;
  }

  /** Takes the stand-ins at these seqs that still wait, if an erasure from outside the chain names them. */
  async takeWaiting(seqs: Iterable<number>): Promise<void> {
    const { session } = this;
    for (const seq of seqs) {
      const standIn = this.offered.get(seq);
      const erasure = standIn && session.journal.erasures.signingOutside(seq, digestOfBody(standIn));
      if (erasure) takeStandIn(session, standIn, erasure);
    }
    await session.journal.synced();
  }

  private erase({ body }: Erasure): string | undefined {
    const { session } = this;
    const { erasures } = session.journal;
    const changes: { held: JournalEvent; standIn: JournalEvent; fits: boolean }[] = [];
    for (const { seq, digest } of body.events) {
      const held = session.event(seq);
      // A stand-in is also current if a later erasure, which the chain has yet to reach, gives its digest.
      const isCurrent = (event: JournalEvent): boolean =>
        digestOfBody(event) === digest || erasures.signingOutside(seq, digestOfBody(event)) !== undefined;
      const standIn = this.offered.get(seq);
      this.offered.delete(seq);
      if (held.erased && digestOfBody(held) === digest) continue;
      if (standIn && isCurrent(standIn)) {
        const fits = isStandInFor(held, standIn.body);
        if (!fits && !held.erased) return `its stand-in for event ${seq} has words or values that the event never had`;
        if (digestOfBody(held) !== digestOfBody(standIn)) changes.push({ held, standIn, fits });
      } else if (!held.erased || !(isCurrent(held) || this.later)) return namesOriginal(seq);
      else if (this.later) this.later(held);
    }
    for (const { held, standIn, fits } of changes) {
      noteReplacement(session, { before: held, after: standIn.body });
      // Two devices that erased different things each keep their own stand-in, until one signs a stand-in without both.
      if (fits) session.replace(standIn);
    }
    return undefined;
  }
}
