// Searches only what was said. That is a small part of a chat, so this is far quicker than ranking every message.
import { type Kind, KINDS } from "annal/plugin";
import { isSpoken } from "./passages.ts";
import type { Concept } from "./query.ts";
import { HIDDEN, type Outline, readPostings, type Segment } from "./segment.ts";
import type { Term } from "./words.ts";

/** Each concept is one bit of a number. */
export const MOST_CONCEPTS = 24;
const MOST_CACHED_TERMS = 400;
/** A short chat is counted as if it had this many more messages, since it cannot show which words are common. */
const UNSEEN_MESSAGES = 100;

interface Said {
  id: number;
  kind: Kind;
  length: number;
  asks: boolean;
  /** Its first passage in the segment, and in the segment's talk. */
  inSegment: number;
  inTalk: number;
  passages: number;
}

const talkOf = new WeakMap<Segment, TalkSegment>();

/** The talk of one segment. It remembers the terms that it has looked up. */
export class TalkSegment {
  private readonly places = new Map<Term, number[]>();

  private constructor(
    readonly segment: Segment,
    readonly said: Said[],
    /** For each passage of talk, its message's place in `said`. */
    readonly owners: number[],
  ) {}

  static async of(segment: Segment): Promise<TalkSegment> {
    if (!talkOf.has(segment)) talkOf.set(segment, TalkSegment.read(segment, await segment.outline()));
    return talkOf.get(segment)!;
  }

  private static read(segment: Segment, { kinds, asks, lengths, firstPassages }: Outline): TalkSegment {
    const spoken = KINDS.map(isSpoken);
    const said: Said[] = [];
    const owners: number[] = [];
    for (let at = 0; at < kinds.length; at++) {
      if (kinds[at] === HIDDEN || !spoken[kinds[at]!]) continue;
      const inSegment = firstPassages[at]!;
      const passages = firstPassages[at + 1]! - inSegment;
      const kind = KINDS[kinds[at]!]!;
      const inTalk = owners.length;
      for (let passage = 0; passage < passages; passage++) owners.push(said.length);
      said.push({
        id: segment.from + at,
        kind,
        length: lengths[at]!,
        asks: asks[at]! > 0,
        inSegment,
        inTalk,
        passages,
      });
    }
    return new TalkSegment(segment, said, owners);
  }

  /** The passages of talk that have the term. */
  async placesOf(term: Term): Promise<number[]> {
    const known = this.places.get(term);
    if (known) return known;
    const places = this.inTalk(await this.segment.postingsOf(term, true));
    if (this.places.size > MOST_CACHED_TERMS) this.places.clear();
    this.places.set(term, places);
    return places;
  }

  private inTalk(postings: Uint8Array | undefined): number[] {
    const { said } = this;
    const places: number[] = [];
    if (!postings || said.length === 0) return places;
    let at = 0;
    readPostings(postings, (passage) => {
      while (at + 1 < said.length && said[at + 1]!.inSegment <= passage) at++;
      const offset = passage - said[at]!.inSegment;
      if (offset >= 0 && offset < said[at]!.passages) places.push(said[at]!.inTalk + offset);
    });
    return places;
  }
}

interface Holdings {
  talk: TalkSegment;
  /** A bit for each concept that a passage has, and that a message has. */
  held: Int32Array;
  all: Int32Array;
}

/** Returns how many of the places lacked the bit. */
function mark({ talk: { owners }, held, all }: Holdings, places: number[], bit: number): number {
  let count = 0;
  for (let at = 0; at < places.length; at++) {
    const place = places[at]!;
    if ((held[place]! & bit) === 0) count++;
    held[place]! |= bit;
    all[owners[place]!]! |= bit;
  }
  return count;
}

export interface TalkMatch extends Omit<Said, "inSegment" | "inTalk"> {
  /** The concepts that its best passage has, and that any has. */
  best: number;
  all: number;
  passage: number;
}

/** What some segments' talk has of a query. */
export class TalkMatches {
  /** Each weight is multiplied by the concept's rarity in talk, from 0 to 1. */
  readonly concepts: Concept[];
  /** A bit for each concept that was never said. */
  readonly unsaid: number;
  /** For each of three bytes of bits, the weight of each of its values. */
  private readonly weights = new Float64Array(3 * 256);

  private constructor(
    concepts: Concept[],
    private readonly holdings: Holdings[],
    /** How many passages have each concept. */
    counts: number[],
  ) {
    const passages = holdings.reduce((sum, { held }) => sum + held.length, UNSEEN_MESSAGES);
    this.unsaid = counts.reduce((bits, count, at) => (count === 0 ? bits | (1 << at) : bits), 0);
    this.concepts = concepts.map((concept, at) => {
      const rarity = Math.log(passages / Math.max(1, counts[at]!)) / Math.log(passages);
      return { ...concept, weight: concept.weight * rarity };
    });
    for (let at = 0; at < MOST_CONCEPTS; at++) {
      const [table, bit, weight] = [256 * (at >> 3), 1 << (at & 7), this.concepts[at]?.weight ?? 0];
      for (let lower = 0; lower < bit; lower++)
        this.weights[table + bit + lower] = this.weights[table + lower]! + weight;
    }
  }

  /** `segments` are in the order of the chat. */
  static async of(segments: TalkSegment[], asked: Concept[], pace: () => unknown): Promise<TalkMatches> {
    const concepts = asked.slice(0, MOST_CONCEPTS);
    const holdings = segments.map((talk) => ({
      talk,
      held: new Int32Array(talk.owners.length),
      all: new Int32Array(talk.said.length),
    }));
    const counts = concepts.map(() => 0);
    for (const [at, { forms }] of concepts.entries()) {
      for (const term of forms.keys()) {
        for (const each of holdings) counts[at]! += mark(each, await each.talk.placesOf(term), 1 << at);
        await pace();
      }
    }
    return new TalkMatches(concepts, holdings, counts);
  }

  weightOf(bits: number): number {
    const { weights } = this;
    return weights[bits & 255]! + weights[256 + ((bits >> 8) & 255)]! + weights[512 + ((bits >> 16) & 255)]!;
  }

  /**
   * The `count` messages that score most, best first. No score may exceed the weight of the message's concepts or, with
   * `lent`, of those and the concepts of the two messages before it. `scoreOf` is then given these, the nearer first.
   */
  best(
    { count, least, lent }: { count: number; least: number; lent?: boolean },
    scoreOf: (match: TalkMatch, before: TalkMatch[]) => number,
  ): Scored[] {
    let top: Scored[] = [];
    const sorted = (): Scored[] => top.sort((a, b) => b.score - a.score || b.match.id - a.match.id).slice(0, count);
    let bar = Math.max(least, Number.MIN_VALUE);
    for (const [index, { all }] of this.holdings.entries()) {
      for (let at = this.nextOver(bar, all, 0, lent); at < all.length; at = this.nextOver(bar, all, at + 1, lent)) {
        const match = this.matchAt(index, at)!;
        const before = lent ? [1, 2].flatMap((back) => this.matchAt(index, at - back) ?? []) : [];
        const score = scoreOf(match, before);
        if (score >= bar && top.push({ match, before, score }) >= 2 * count) bar = (top = sorted()).at(-1)!.score;
      }
    }
    return sorted();
  }

  /** The next message that could score `bar`. The first two of a segment may be lent words by the segment before. */
  private nextOver(bar: number, all: Int32Array, from: number, lent?: boolean): number {
    let at = from;
    if (lent && at < 2) return at;
    while (at < all.length && this.weightOf(lent ? all[at]! | all[at - 1]! | all[at - 2]! : all[at]!) < bar) at++;
    return at;
  }

  /** A negative `at` reaches into the segments before, if none is missing between. */
  private matchAt(index: number, at: number): TalkMatch | undefined {
    const { talk, held, all } = this.holdings[index]!;
    if (at < 0) {
      const before = this.holdings[index - 1]?.talk;
      return before?.segment.to === talk.segment.from ? this.matchAt(index - 1, before.said.length + at) : undefined;
    }
    const { id, kind, length, asks, inTalk, passages } = talk.said[at]!;
    let passage = 0;
    for (let other = 1; other < passages; other++) {
      if (this.weightOf(held[inTalk + other]!) > this.weightOf(held[inTalk + passage]!)) passage = other;
    }
    return { id, kind, length, asks, passages, best: held[inTalk + passage]!, all: all[at]!, passage };
  }
}

export interface Scored {
  match: TalkMatch;
  before: TalkMatch[];
  score: number;
}

export function bitCount(bits: number): number {
  let count = 0;
  for (let rest = bits; rest !== 0; rest &= rest - 1) count++;
  return count;
}
