// How well each message of one segment matches by itself.
import { type Kind, KINDS } from "annal/plugin";
import type { ArrayPool } from "./array-pool.ts";
import type { Period } from "./dates.ts";
import { fingerprintOf } from "./occurrences.ts";
import type { Pace } from "./pace.ts";
import type { Phrase } from "./phrase.ts";
import { type Priors, priorsOf } from "./priors.ts";
import type { Concept, Query } from "./query.ts";
import { decodePostings, type Entries, type Outline, readFollowed, readPostings, type Segment } from "./segment.ts";
import { WEIGHTS } from "./weights.ts";
import { hashOf } from "./words.ts";

/** People describe a day's events for some days afterwards. */
const TOLD_WITHIN_MS = 7 * 86_400_000;

export interface Filters {
  kinds?: Kind[];
  period?: Period;
  /** Messages that are no hits, and give nothing to their neighbours. */
  leftOut?: number[];
}

/** Each array has one value for each message. */
export interface Scores {
  own: Float32Array;
  bestPassage: Float32Array;
  /** For a long message, how much of the query lies in and beside its best passage. */
  inLongText: Float32Array;
  /** Multiplies the whole score. 0 rules the message out. */
  factor: Float32Array;
  /** 1 for a message that was said in a period that the query names. */
  dated: Float32Array;
  spoken: Uint8Array;
  asks: Uint8Array;
  /** How much its words count for its neighbours. A long message has many by chance. */
  reach: Float32Array;
  /** For each concept, how strongly the message has it. Missing if none has. */
  strengths: (Float32Array | undefined)[];
}

export async function scoresOf(
  segment: Segment,
  entries: Entries,
  query: Query,
  filters: Filters,
  arrays: ArrayPool,
  pace: Pace,
): Promise<Scores> {
  const { postings } = entries;
  const outline = await segment.outline();
  const priors = priorsOf(outline);
  const passages = new Passages(outline, priors, arrays);
  const strengths: Scores["strengths"] = [];
  for (const [at, concept] of query.concepts.entries()) {
    strengths.push(passages.add(concept, 1 << at, postings));
    await pace();
  }
  const { spoken, owners } = priors;
  const [factor, reach, dated] = [
    arrays.copyOf(priors.factor),
    arrays.copyOf(priors.reach),
    arrays.floats(spoken.length),
  ];
  const scores = { ...passages.best(query.concepts), factor, reach, dated, spoken, asks: outline.asks, strengths };
  if (filters.kinds) requireKinds(scores, outline, filters.kinds);
  for (const id of filters.leftOut?.filter((each) => each >= segment.from && each < segment.to) ?? []) {
    for (const column of [scores.own, scores.factor, scores.reach]) column[id - segment.from] = 0;
  }

  for (const { speaker } of query.concepts) {
    const said = postings.get(speaker!);
    if (said) readPostings(said, (passage) => (scores.factor[owners[passage]!]! *= WEIGHTS.speaker));
  }
  for (const phrase of query.phrases) requirePhrase(scores, phrase, entries, owners);
  if (filters.period || query.periods.length > 0)
    weighTimes(scores, await segment.times(), query.periods, filters.period);
  return scores;
}

class Passages {
  private readonly scores: Float32Array;
  private readonly strengths: Float32Array;
  /** A bit for each concept that it has. */
  private readonly held: Uint32Array;
  /** By message: its score if all its words were in one passage. */
  private readonly scattered: Float32Array;

  constructor(
    private readonly outline: Outline,
    private readonly priors: Priors,
    private readonly arrays: ArrayPool,
  ) {
    this.scores = arrays.floats(priors.owners.length);
    this.strengths = arrays.floats(priors.owners.length);
    this.held = arrays.integers(priors.owners.length);
    this.scattered = arrays.floats(outline.lengths.length);
  }

  /** Returns how strongly each message has the concept. */
  add({ forms, weight }: Concept, bit: number, postings: Entries["postings"]): Float32Array | undefined {
    const present = [...forms].filter(([term]) => postings.has(term));
    if (present.length === 0) return undefined;
    const ofMessages = this.arrays.floats(this.scattered.length);
    this.strengths.fill(0);
    for (const [term, share] of present)
      this.addForm(decodePostings(postings.get(term)!), share, weight, bit, ofMessages);
    return ofMessages;
  }

  private addForm(postings: Int32Array, share: number, weight: number, bit: number, ofMessages: Float32Array): void {
    const { scores, strengths, held, scattered } = this;
    const { owners, damping } = this.priors;
    const most = share * (1 + WEIGHTS.saturation);
    for (let at = 0; at < postings.length; at++) {
      const passage = postings[at]! >> 2;
      const repeats = (postings[at]! & 3) + 1;
      const message = owners[passage]!;
      const strength = (most * repeats) / (repeats + damping[message]!);
      const gain = strength - strengths[passage]!;
      if (gain <= 0) continue;
      held[passage]! |= bit;
      scores[passage]! += weight * gain;
      strengths[passage] = strength;
      const before = ofMessages[message]!;
      if (strength <= before) continue;
      scattered[message]! += weight * (strength - before);
      ofMessages[message] = strength;
    }
  }

  best(concepts: Concept[]): Pick<Scores, "own" | "bestPassage" | "inLongText"> {
    const column = (): Float32Array => this.arrays.floats(this.scattered.length);
    const best = { own: column(), bestPassage: column(), inLongText: column() };
    this.findBest(best.own, best.bestPassage, best.inLongText, sharesOf(concepts));
    return best;
  }

  private findBest(own: Float32Array, bestPassage: Float32Array, inLongText: Float32Array, shares: Float32Array): void {
    const { scores, scattered, held } = this;
    const { damping } = this.priors;
    const { firstPassages } = this.outline;
    const { elsewhere, saturation } = WEIGHTS;
    for (let message = 0; message < own.length; message++) {
      if (scattered[message] === 0) continue;
      const first = firstPassages[message]!;
      const end = firstPassages[message + 1]!;
      let best = first;
      let score = scores[first]!;
      for (let passage = first + 1; passage < end; passage++)
        if (scores[passage]! > score) score = scores[(best = passage)]!;
      own[message] = score + elsewhere * (scattered[message]! - score);
      bestPassage[message] = best - first;
      if (damping[message]! <= saturation) continue;
      // A sentence may lie across a cut.
      const before = shares[held[best]! | (best > first ? held[best - 1]! : 0)]!;
      const after = shares[held[best]! | (best + 1 < end ? held[best + 1]! : 0)]!;
      inLongText[message] = before > after ? before : after;
    }
  }
}

const knownShares = new WeakMap<Concept[], Float32Array>();

/** For each set of bits, from 0 to 1: how much of the query those concepts are, beyond one word. */
function sharesOf(concepts: Concept[]): Float32Array {
  if (knownShares.has(concepts)) return knownShares.get(concepts)!;
  const sums = new Float64Array(1 << concepts.length);
  for (const [at, { weight }] of concepts.entries()) {
    for (let lower = 0; lower < 1 << at; lower++) sums[(1 << at) + lower] = sums[lower]! + weight;
  }
  const heaviest = Math.max(0, ...concepts.map(({ weight }) => weight));
  const shares = Float32Array.from(sums, (sum) => (sum > heaviest ? (sum - heaviest) / (sums.at(-1)! - heaviest) : 0));
  knownShares.set(concepts, shares);
  return shares;
}

function requireKinds({ factor }: Scores, { kinds }: Outline, wanted: Kind[]): void {
  const isWanted = KINDS.map((kind) => wanted.includes(kind));
  for (let message = 0; message < kinds.length; message++) if (!isWanted[kinds[message]!]) factor[message] = 0;
}

/** Rules out each message that lacks the phrase's key terms within one passage and the next. */
function requirePhrase(
  { factor }: Scores,
  { keyTerms }: Phrase,
  { postings, followers }: Entries,
  owners: Uint16Array,
): void {
  const found = new Uint8Array(owners.length + 1);
  for (const [at, { term, next }] of keyTerms.entries()) {
    const mark = (passage: number): void => void (found[passage]! |= 1 << at);
    const [places, following] = [postings.get(term), followers.get(term)];
    if (places && following && next !== undefined) readFollowed(places, following, fingerprintOf(hashOf(next)), mark);
    else if (places) readPostings(places, mark);
  }
  const possible = new Uint8Array(factor.length);
  for (let passage = 0; passage < owners.length; passage++) {
    const next = owners[passage + 1] === owners[passage] ? found[passage + 1]! : 0;
    if ((found[passage]! | next) === (1 << keyTerms.length) - 1) possible[owners[passage]!] = 1;
  }
  for (let message = 0; message < factor.length; message++) factor[message]! *= possible[message]!;
}

function weighTimes({ factor, dated, spoken }: Scores, times: Float64Array, named: Period[], filter?: Period): void {
  for (let message = 0; message < times.length; message++) {
    const time = times[message]!;
    if (filter && (time < filter.start || time >= filter.end)) factor[message] = 0;
    let closeness = 0;
    for (const { start, end } of named) {
      if (time >= start) closeness = Math.max(closeness, time < end ? 1 : 0.7 * (1 - (time - end) / TOLD_WITHIN_MS));
    }
    factor[message]! *= 1 + (WEIGHTS.dated - 1) * closeness;
    if (closeness === 1) dated[message] = spoken[message]!;
  }
}

/** The messages of `first` from `from` on, and then those of `second`. */
export function joinScores(first: Scores, from: number, second: Scores, arrays: ArrayPool): Scores {
  const kept = first.own.length - from;
  const join = (earlier?: Float32Array, later?: Float32Array): Float32Array => {
    const column = arrays.floats(kept + second.own.length);
    if (earlier) column.set(earlier.subarray(from));
    if (later) column.set(later, kept);
    return column;
  };
  const strengths = second.strengths.map((later, at) => {
    const earlier = first.strengths[at];
    return later || earlier?.subarray(from).some(Boolean) ? join(earlier, later) : undefined;
  });
  const names = ["own", "bestPassage", "inLongText", "factor", "dated", "reach"] as const;
  const flags = (name: "spoken" | "asks"): Uint8Array => {
    const column = new Uint8Array(kept + second.own.length);
    column.set(first[name].subarray(from));
    column.set(second[name], kept);
    return column;
  };
  const columns = Object.fromEntries(names.map((name) => [name, join(first[name], second[name])]));
  return { ...second, ...columns, spoken: flags("spoken"), asks: flags("asks"), strengths };
}
