// Scores a message by the messages around it, since an answer often lies beside the words that were asked about.
import type { ArrayPool } from "./array-pool.ts";
import type { Pace } from "./pace.ts";
import type { Concept } from "./query.ts";
import type { Scores } from "./segment-scores.ts";
import { WEIGHTS } from "./weights.ts";

/** A word adds nothing to a message that is more than this many messages away. */
export const HORIZON = 256;
const FADED = 0.02;
/** A tool step weakens a word by only this factor, so that a request and its reply stay neighbours. */
const STEP_FADE = 0.98;

export interface NeighbourScores {
  /** From the words of the next few messages on either side. */
  near: Float32Array;
  /** From the words of the same stretch of the chat. */
  topic: Float32Array;
}

/** Writes, for each message, the highest score that a concept passes to it from one side. */
function sweep(scores: Scores, strengths: Float32Array, step: 1 | -1, { near, topic }: NeighbourScores): void {
  const { spoken, asks, reach } = scores;
  const { nearFade, topicFade, asked } = WEIGHTS;
  const share = step > 0 ? WEIGHTS.before : WEIGHTS.after;
  let fromAny = 0;
  let fromSpoken = 0;
  let fromAfar = 0;
  for (let at = step > 0 ? 0 : strengths.length - 1; at >= 0 && at < strengths.length; at += step) {
    const strength = strengths[at]! * reach[at]!;
    if (strength === 0 && fromAfar === 0 && fromSpoken === 0) continue;
    const isSpoken = spoken[at] === 1;
    const trace = isSpoken && fromSpoken > fromAny ? fromSpoken : fromAny;
    if (trace > near[at]!) near[at] = trace;
    fromAfar = faded(fromAfar * topicFade, strength);
    if (fromAfar > topic[at]!) topic[at] = fromAfar;

    const given = strength * (step > 0 && asks[at] === 1 ? asked : share);
    fromAny = faded(fromAny * nearFade, given);
    fromSpoken = isSpoken ? faded(fromSpoken * nearFade, given) : faded(fromSpoken * STEP_FADE, 0);
  }
}

function faded(carried: number, given: number): number {
  const stronger = carried > given ? carried : given;
  return stronger < FADED ? 0 : stronger;
}

export async function neighbourScoresOf(
  scores: Scores,
  concepts: Concept[],
  arrays: ArrayPool,
  pace: Pace,
): Promise<NeighbourScores> {
  const blank = (): NeighbourScores => ({
    near: arrays.floats(scores.own.length),
    topic: arrays.floats(scores.own.length),
  });
  const [total, ofConcept] = [blank(), blank()];
  for (const [at, { weight, everywhere }] of concepts.entries()) {
    const strengths = scores.strengths[at];
    if (!strengths || everywhere) continue;
    ofConcept.near.fill(0);
    ofConcept.topic.fill(0);
    sweep(scores, strengths, 1, ofConcept);
    sweep(scores, strengths, -1, ofConcept);
    addConceptScores(total, ofConcept, strengths, weight);
    await pace();
  }
  return total;
}

/** Adds what one concept, of this weight, gives to each message. */
function addConceptScores(
  total: NeighbourScores,
  ofConcept: NeighbourScores,
  strengths: Float32Array,
  weight: number,
): void {
  const { repeated, topic } = WEIGHTS;
  for (let at = 0; at < strengths.length; at++) {
    total.near[at]! += weight * ofConcept.near[at]! * (strengths[at] === 0 ? 1 : repeated);
    total.topic[at]! += weight * topic * ofConcept.topic[at]!;
  }
}

/** Whether the next message on one side matches or, if this one is spoken, one of the next `count` spoken ones. */
export function matchesTowards({ own, spoken }: Scores, at: number, step: 1 | -1, count: number): boolean {
  if (own[at + step]! > 0) return true;
  let left = count * spoken[at]!;
  for (let other = at + step; left > 0 && Math.abs(other - at) < HORIZON; other += step) {
    if (spoken[other] !== 1) continue;
    if (own[other]! > 0) return true;
    left -= 1;
  }
  return false;
}

export const isBesideMatch = (scores: Scores, at: number, count: number): boolean =>
  matchesTowards(scores, at, -1, count) || matchesTowards(scores, at, 1, count);
