// Gathers a session's erasures and stand-ins from any source, and gives each event the form that has the least text.
import { randomBytes } from "node:crypto";
import {
  blank,
  type Carried,
  changeDigests,
  changeFreeText,
  digestOfBody,
  type Erasure,
  examine,
  hashOf,
  isCarried,
  isErasure,
  isStandInFor,
  type JournalEvent,
  keyedOrigin,
  type Offered,
  readMark,
  type Replacement,
  type SessionEvent,
  type SessionKeys,
} from "../../../core/index.ts";
import { faultOfShape } from "../../../core/schemas.ts";
import { blankMessage } from "./compare.ts";

/** What the erasures say of one stand-in's digest. */
interface Naming {
  erasures: Erasure[];
  /** It is known to be of another branch's event. */
  isElsewhere: boolean;
}

/** An erasure that is signed again keeps the place of its first signing. Clocks differ, and so do the seqs of branches. */
function mayFollow(later: Naming, earlier: Naming): boolean {
  const first = ({ erasures }: Naming, place: (erasure: Erasure) => number): number => Math.min(...erasures.map(place));
  const places = [({ seq }: Erasure): number => seq, ({ time }: Erasure): number => Date.parse(time)];
  return places.some((place) => first(later, place) > first(earlier, place));
}

export class KnownErasures {
  /** By seq: each event that was met with more text than a stand-in of it has. */
  readonly replaced = new Map<number, Replacement>();
  /** By seq: the events that lost all their free text, since their stand-in was not found. No erasure names these yet. */
  readonly blanked = new Map<number, JournalEvent>();
  private readonly erasures = new Map<string, Erasure>();
  /** Both are by seq, and then by the digest of a stand-in's body. */
  private readonly namings = new Map<number, Map<string, Naming>>();
  private readonly standIns = new Map<number, Map<string, JournalEvent>>();
  private readonly trusted = new Set<string>();

  constructor(private readonly keys: SessionKeys) {}

  get isEmpty(): boolean {
    return this.erasures.size + this.trusted.size === 0;
  }

  /**
   * Takes a verified event, and ignores all but erasures and stand-ins. Anyone can make up a stand-in, so one counts only
   * if an erasure names it, or if it is `trusted`, as one from this machine's database is.
   */
  add(event: JournalEvent, { trusted = false, elsewhere = [] as number[] } = {}): void {
    if (event.erased && !faultOfShape(event)) {
      const digest = digestOfBody(event);
      this.standIns.set(event.seq, (this.standIns.get(event.seq) ?? new Map()).set(digest, event));
      if (trusted) this.trusted.add(digest);
    }
    if (!isErasure(event) || this.erasures.has(hashOf(event))) return;
    this.erasures.set(hashOf(event), event);
    for (const { seq, digest } of event.body.events) {
      const namings = this.namings.get(seq) ?? new Map<string, Naming>();
      const { erasures = [], isElsewhere = elsewhere.includes(seq) } = namings.get(digest) ?? {};
      this.namings.set(seq, namings.set(digest, { erasures: [...erasures, event], isElsewhere }));
    }
  }

  /** The erasure or stand-in with that hash. */
  find(seq: number, hash: string): JournalEvent | undefined {
    const erasure = this.erasures.get(hash);
    return erasure?.seq === seq ? erasure : this.copiesOf(seq).find((copy) => hashOf(copy) === hash);
  }

  /** The erasures that make this stand-in valid. */
  signing(standIn: JournalEvent): Erasure[] {
    return standIn.erased ? (this.namings.get(standIn.seq)?.get(digestOfBody(standIn))?.erasures ?? []) : [];
  }

  isGenuine(event: JournalEvent): boolean {
    return !event.erased || this.signing(event).length > 0 || this.trusted.has(digestOfBody(event));
  }

  /** Whether this machine made the stand-in, chose it or held it. */
  maySign(standIn: JournalEvent): boolean {
    const digest = digestOfBody(standIn);
    const blanked = this.blanked.get(standIn.seq);
    if (blanked) return digestOfBody(blanked) === digest;
    return this.trusted.has(digest) || (this.replaced.has(standIn.seq) && this.isGenuine(standIn));
  }

  /** The seqs that an erasure names, in order. */
  seqs(): number[] {
    return [...this.namings.keys()].sort((a, b) => a - b);
  }

  /** Those whose latest stand-in has not been found. */
  lost(): number[] {
    return this.seqs().filter((seq) => this.isLost(seq));
  }

  /** The known stand-in with the least text, or else the event itself, which must be genuine. */
  leastOf(event: JournalEvent): JournalEvent {
    const copies = this.copiesOf(event.seq).filter((copy) => hashOf(copy) === hashOf(event));
    let least = event;
    for (const copy of copies) {
      if (!least.erased || (isStandInFor(least, copy.body) && !isStandInFor(copy, least.body))) least = copy;
    }
    // Two devices may have erased different texts, so that neither stand-in lacks both.
    const other = copies.find((copy) => !isStandInFor(copy, least.body));
    if (other) this.replaced.set(event.seq, { before: least, after: other.body });
    else if (least !== event) this.replaced.set(event.seq, { before: event, after: least.body });
    return least;
  }

  /** Like `leastOf`, but an event whose latest stand-in is lost loses all its free text. */
  apply(event: JournalEvent): JournalEvent {
    const { seq } = event;
    const least = this.leastOf(event);
    if (!this.isLost(seq) || isErasure(event) || faultOfShape(least)) return least;
    if (this.blanked.get(seq)?.sig !== event.sig) {
      const body = blankBody(least as SessionEvent, this.keys);
      this.blanked.set(seq, { ...least, salt: randomBytes(16).toString("hex"), body, erased: true });
    }
    return this.blanked.get(seq)!;
  }

  /** Puts each stand-in after the erasures that it needs, for `receive`. */
  *withErasures(events: Iterable<JournalEvent>, sent = new Set<Erasure>()): Generator<JournalEvent | Carried> {
    for (const event of events) {
      for (const carried of this.signing(event)) if (!sent.has(carried) && sent.add(carried)) yield { carried };
      yield event;
    }
  }

  /** Applies what is known to unverified events. A faulty one passes unchanged, for `receive` to refuse. */
  async *applyTo(offered: Offered): AsyncGenerator {
    const sent = new Set<Erasure>();
    for await (const value of offered) {
      const given = isCarried(value) ? value.carried : (value as JournalEvent | null);
      const examined = this.namings.has(given?.seq ?? -1) && (await examine([given], this.keys.session)[0]!);
      if (!examined || "fault" in examined || faultOfShape(examined.event)) yield value;
      else if (!this.isGenuine(examined.event)) {
        // It may be from an erasure that is not known here. It stays, and what it should also lack is noted.
        this.leastOf(examined.event);
        yield value;
      } else {
        const event = this.apply(examined.event);
        if (!isCarried(value)) yield* this.withErasures([event], sent);
        else if (event === examined.event) yield value;
      }
    }
  }

  private copiesOf(seq: number): JournalEvent[] {
    return [...(this.standIns.get(seq)?.values() ?? [])].filter((copy) => this.isGenuine(copy));
  }

  private isLost(seq: number): boolean {
    const namings = [...(this.namings.get(seq) ?? [])];
    const copies = this.standIns.get(seq) ?? new Map<string, JournalEvent>();
    const found = namings.flatMap(([digest, naming]) => (copies.has(digest) ? naming : []));
    // A trusted stand-in that no known erasure names is from a later one.
    if ([...copies.keys()].some((digest) => this.trusted.has(digest) && !this.namings.get(seq)?.has(digest)))
      return false;
    return namings.some(
      ([digest, naming]) =>
        !copies.has(digest) && !naming.isElsewhere && !found.some((each) => mayFollow(each, naming)),
    );
  }
}

function blankBody({ type, body }: SessionEvent, keys: SessionKeys): object {
  if (type === "message") {
    const origin = body.imported && body.origin ? keyedOrigin(keys, body.origin) : body.origin;
    return changeDigests(type, { ...blankMessage(body), origin }, () => "");
  }
  // The mark of imported history is no part of what was said, and the tree depends on it.
  const blankSummary = (text: string): string =>
    text.slice(0, text.length - readMark(text).body.length) + blank(readMark(text).body);
  return changeDigests(type, changeFreeText(type, body, type === "summary" ? blankSummary : blank), () => "");
}
