// Keeps the signed erasures that a journal knows: those in its chain, and those that came ahead of it with a stand-in.
// A stand-in is an erased event: its signed fields are the original's, and its body lacks the erased text.
import { digestOfBody, hashOf, type JournalEvent } from "./event.ts";
import { openJson, type Sealer, sealJson } from "./seal.ts";
import { sortable, type Store } from "./store.ts";

export interface ErasureBody {
  /** Each erased event, and the digest of its stand-in. */
  events: { seq: number; digest: string }[];
}

export type Erasure = JournalEvent<ErasureBody>;

/** An event that travels out of its place, so that the next one can be checked. */
export interface Carried {
  carried: JournalEvent;
}

export const isErasure = (event: JournalEvent): event is Erasure => event.type === "erasure";

const COUNT_KEY = "x";
const keyAt = (index: number): string => COUNT_KEY + sortable(index);

interface Chain {
  store: Store;
  sealer: Sealer;
  length: number;
  read(seq: number): JournalEvent;
}

/** What one erasure says of one event: the digest of its stand-in. */
interface Naming {
  digest: string;
  erasure: Erasure;
}

export class Erasures {
  /** They are read at first use, so that opening costs nothing. */
  private loaded: { byHash: Map<string, Erasure>; bySeq: Map<number, Naming[]> } | undefined;
  private readonly inChain = new WeakSet<Erasure>();

  constructor(private readonly chain: Chain) {}

  get count(): number {
    return Number(this.chain.store.get(COUNT_KEY)?.toString() ?? 0);
  }

  all(): Erasure[] {
    return [...this.load().byHash.values()];
  }

  /** The events in the chain that an erasure names. One that only an erasure from outside it names may be an original. */
  seqs(): number[] {
    return [...this.load().bySeq.keys()].filter((seq) => seq < this.chain.length).sort((a, b) => a - b);
  }

  naming(seq: number): Naming[] {
    return this.load().bySeq.get(seq) ?? [];
  }

  /** `erasure` must be verified. */
  add(erasure: Erasure): void {
    const { store, sealer } = this.chain;
    if (this.load().byHash.has(hashOf(erasure))) return;
    store.put(keyAt(this.count), sealJson(sealer, erasure));
    store.put(COUNT_KEY, Buffer.from(String(this.count + 1)));
    this.remember(erasure);
  }

  isInChain(erasure: Erasure): boolean {
    const { chain, inChain } = this;
    if (inChain.has(erasure)) return true;
    if (erasure.seq < chain.length && hashOf(chain.read(erasure.seq)) === hashOf(erasure)) inChain.add(erasure);
    return inChain.has(erasure);
  }

  /** The chain's latest entry for an event, which is the one that counts. */
  latest(seq: number): Naming | undefined {
    const inChain = this.naming(seq).filter(({ erasure }) => this.isInChain(erasure));
    return inChain.sort((a, b) => a.erasure.seq - b.erasure.seq).at(-1);
  }

  /** The erasure that makes a stand-in valid: the chain's latest for it, or else one that the chain does not hold. */
  signing(standIn: JournalEvent): Erasure | undefined {
    const digest = digestOfBody(standIn);
    const latest = this.latest(standIn.seq);
    return latest?.digest === digest ? latest.erasure : this.signingOutside(standIn.seq, digest);
  }

  /** An erasure that gives this digest for an event, and that the chain does not hold. */
  signingOutside(seq: number, digest: string): Erasure | undefined {
    return this.naming(seq).find((each) => each.digest === digest && !this.isInChain(each.erasure))?.erasure;
  }

  /** The stand-ins that the chain's own erasures do not cover, as after a partial pull or a divergence. */
  unsigned(): JournalEvent[] {
    const isSettled = (seq: number): boolean =>
      this.naming(seq).every(({ digest }) => digest === this.latest(seq)?.digest);
    const events = this.seqs().flatMap((seq) => (isSettled(seq) ? [] : this.chain.read(seq)));
    return events.filter((event) => event.erased && digestOfBody(event) !== this.latest(event.seq)?.digest);
  }

  /** What must travel before `event`: a stand-in's erasure, or an erasure's stand-ins. */
  carriedBy(event: JournalEvent): JournalEvent[] {
    if (event.erased) return [this.signing(event) ?? []].flat();
    if (!isErasure(event)) return [];
    const standIns = event.body.events.map(({ seq }) => this.chain.read(seq));
    const others = new Set(standIns.flatMap((standIn) => this.signing(standIn) ?? []));
    return [...[...others].filter((other) => hashOf(other) !== hashOf(event)), ...standIns];
  }

  private load(): NonNullable<Erasures["loaded"]> {
    if (this.loaded) return this.loaded;
    const { store, sealer } = this.chain;
    this.loaded = { byHash: new Map(), bySeq: new Map() };
    for (let at = 0; at < this.count; at++) this.remember(openJson<Erasure>(sealer, store.get(keyAt(at))!));
    return this.loaded;
  }

  private remember(erasure: Erasure): void {
    const { byHash, bySeq } = this.load();
    byHash.set(hashOf(erasure), erasure);
    for (const { seq, digest } of erasure.body.events) bySeq.set(seq, [...this.naming(seq), { digest, erasure }]);
  }
}
