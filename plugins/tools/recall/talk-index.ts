// Searches only what was said. That is a small part of a chat, so this is far quicker than ranking every message.
import { type Kind, KINDS } from "annal/plugin";
import { isSpoken } from "./passages.ts";
import type { Concept } from "./query.ts";
import { HIDDEN, readPostings, type Segment } from "./segment.ts";
import type { Term } from "./words.ts";

/** Each concept is one bit of a number. */
export const MOST_CONCEPTS = 24;
const MOST_CACHED_TERMS = 200;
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

/** The talk of one segment. It remembers the terms that it has looked up. */
export class TalkSegment {
  private readonly places = new Map<Term, number[]>();

  private constructor(
    /** May be replaced by a later reading of the same segment. */
    public segment: Segment,
    readonly said: Said[],
    readonly passages: number,
  ) {}

  static async of(segment: Segment): Promise<TalkSegment> {
    const { kinds, asks, lengths, firstPassages } = await segment.outline();
    const spoken = KINDS.map(isSpoken);
    const said: Said[] = [];
    let inTalk = 0;
    for (let at = 0; at < kinds.length; at++) {
      if (kinds[at] === HIDDEN || !spoken[kinds[at]!]) continue;
      const inSegment = firstPassages[at]!;
      const passages = firstPassages[at + 1]! - inSegment;
      const kind = KINDS[kinds[at]!]!;
      said.push({
        id: segment.from + at,
        kind,
        length: lengths[at]!,
        asks: asks[at]! > 0,
        inSegment,
        inTalk,
        passages,
      });
      inTalk += passages;
    }
    return new TalkSegment(segment, said, inTalk);
  }

  /** For each passage of talk, a bit for each concept that it has. */
  async holdings(concepts: Concept[]): Promise<Holdings> {
    const terms = concepts.flatMap(({ forms }) => [...forms.keys()]);
    const known = new Map(terms.map((term) => [term, this.places.get(term)]));
    const missing = terms.filter((term) => !known.get(term));
    if (missing.length > 0) {
      const { postings } = await this.segment.lookUp(missing, []);
      if (this.places.size > MOST_CACHED_TERMS) this.places.clear();
      for (const term of missing) known.set(term, this.inTalk(postings.get(term)));
      for (const [term, places] of known) this.places.set(term, places!);
    }
    const held = new Int32Array(this.passages);
    const counts = concepts.map(({ forms }, at) => {
      let count = 0;
      for (const term of forms.keys()) count += mark(held, known.get(term)!, 1 << at);
      return count;
    });
    return { talk: this, held, counts };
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

/** Returns how many of the places lacked the bit. */
function mark(held: Int32Array, places: number[], bit: number): number {
  let count = 0;
  for (let at = 0; at < places.length; at++) {
    if ((held[places[at]!]! & bit) === 0) count++;
    held[places[at]!]! |= bit;
  }
  return count;
}

interface Holdings {
  talk: TalkSegment;
  held: Int32Array;
  /** How many passages have each concept. */
  counts: number[];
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
  private readonly weights = new Map<number, number>();

  private constructor(
    concepts: Concept[],
    private readonly holdings: Holdings[],
  ) {
    const passages = holdings.reduce((sum, { held }) => sum + held.length, UNSEEN_MESSAGES);
    const counts = concepts.map((_, at) => holdings.reduce((sum, each) => sum + each.counts[at]!, 0));
    this.unsaid = counts.reduce((bits, count, at) => (count === 0 ? bits | (1 << at) : bits), 0);
    this.concepts = concepts.map((concept, at) => {
      const rarity = Math.log(passages / Math.max(1, counts[at]!)) / Math.log(passages);
      return { ...concept, weight: concept.weight * rarity };
    });
  }

  /** `segments` are in the order of the chat. */
  static async of(segments: TalkSegment[], asked: Concept[], pace: () => unknown): Promise<TalkMatches> {
    const concepts = asked.slice(0, MOST_CONCEPTS);
    const holdings: Holdings[] = [];
    for (const segment of segments) {
      holdings.push(await segment.holdings(concepts));
      await pace();
    }
    return new TalkMatches(concepts, holdings);
  }

  weightOf(bits: number): number {
    if (bits === 0) return 0;
    let sum = this.weights.get(bits);
    if (sum === undefined) {
      sum = this.concepts.reduce((total, { weight }, at) => total + ((bits >> at) & 1) * weight, 0);
      this.weights.set(bits, sum);
    }
    return sum;
  }

  /**
   * The `count` messages that score most, and at least `least`, best first. Each is scored with the two that were said
   * before it, the nearer first. No score may exceed the weight of the concepts that the three have.
   */
  best(count: number, least: number, scoreOf: (match: TalkMatch, before: TalkMatch[]) => number): Scored[] {
    let top: Scored[] = [];
    const sorted = (): Scored[] => top.sort((a, b) => b.score - a.score || b.match.id - a.match.id).slice(0, count);
    let bar = Math.max(least, Number.MIN_VALUE);
    for (const [index, { talk, held }] of this.holdings.entries()) {
      let [last, earlier] = [0, 1].map((back) => this.matchAt(index, -1 - back)?.all ?? 0) as [number, number];
      for (let at = 0; at < talk.said.length; at++) {
        const all = allOf(talk.said[at]!, held);
        const most = this.weightOf(all | last | earlier);
        earlier = last;
        last = all;
        if (most < bar) continue;
        const match = this.matchAt(index, at)!;
        const before = [this.matchAt(index, at - 1), this.matchAt(index, at - 2)].filter((each) => each !== undefined);
        const score = scoreOf(match, before);
        if (score >= bar && top.push({ match, before, score }) >= 2 * count) bar = (top = sorted()).at(-1)!.score;
      }
    }
    return sorted();
  }

  /** A negative `at` reaches into the segments before, if none is missing between. */
  private matchAt(index: number, at: number): TalkMatch | undefined {
    const { talk, held } = this.holdings[index]!;
    if (at < 0) {
      const before = this.holdings[index - 1]?.talk;
      return before?.segment.to === talk.segment.from ? this.matchAt(index - 1, before.said.length + at) : undefined;
    }
    const said = talk.said[at]!;
    const { id, kind, length, asks, inTalk, passages } = said;
    let passage = 0;
    for (let other = 1; other < passages; other++) {
      if (this.weightOf(held[inTalk + other]!) > this.weightOf(held[inTalk + passage]!)) passage = other;
    }
    return { id, kind, length, asks, passages, best: held[inTalk + passage]!, all: allOf(said, held), passage };
  }
}

function allOf({ inTalk, passages }: Said, held: Int32Array): number {
  let all = 0;
  for (let at = 0; at < passages; at++) all |= held[inTalk + at]!;
  return all;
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
