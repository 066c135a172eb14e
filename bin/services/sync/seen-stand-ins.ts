// Gathers the stand-ins in packs that are not stored, since an erasure holds on whichever branch it was signed.
import {
  digestOfBody,
  type Erasure,
  hashOf,
  isErasure,
  isStandInFor,
  type JournalEvent,
  type Session,
  takeStandIn,
} from "../../../core/index.ts";
import { eventsIn, isOurs, type OpenedPack } from "./chain.ts";

interface Seen {
  standIn: JournalEvent;
  erasure: Erasure;
  isApplied: boolean;
}

export class SeenStandIns {
  /** By the hash of their event, and then by the digest of their body. */
  private readonly byHash = new Map<string, Map<string, Seen>>();

  constructor(private readonly session: Session) {}

  /** The pack must have passed `checkSignatures`. */
  add(opened: OpenedPack): void {
    const events = eventsIn(opened);
    const erasures = new Map(
      events.filter(isErasure).flatMap((erasure) => erasure.body.events.map(({ digest }) => [digest, erasure])),
    );
    for (const standIn of events.filter(({ erased }) => erased)) {
      const [hash, digest] = [hashOf(standIn), digestOfBody(standIn)];
      const forms = this.byHash.get(hash) ?? new Map<string, Seen>();
      if (!forms.has(digest)) forms.set(digest, { standIn, erasure: erasures.get(digest)!, isApplied: false });
      this.byHash.set(hash, forms);
    }
  }

  /** The form of an event that has the least text. */
  leastOf(event: JournalEvent): JournalEvent {
    const forms = this.byHash.size > 0 ? (this.byHash.get(hashOf(event))?.values() ?? []) : [];
    return [...forms].reduce((least, { standIn }) => (isStandInFor(least, standIn.body) ? standIn : least), event);
  }

  /** Makes an erasure due for each event of the session that has more than a stand-in of it. */
  async apply(): Promise<void> {
    if (this.byHash.size === 0) return;
    const { faultOfShape } = await import("../../../core/schemas.ts");
    const { session } = this;
    for (const [head, forms] of this.byHash) {
      for (const seen of forms.values()) {
        const { standIn, erasure, isApplied } = seen;
        if (isApplied || !isOurs(session, { events: standIn.seq + 1, head })) continue;
        seen.isApplied = true;
        if (!faultOfShape(standIn)) takeStandIn(session, standIn, erasure);
      }
    }
    await session.journal.synced();
  }
}
