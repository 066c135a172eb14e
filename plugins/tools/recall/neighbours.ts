// What a message gains from the words around it, since an answer often lies beside the words that were asked about.
import type { Columns } from "./columns.ts";
import type { Pace } from "./pace.ts";
import type { Concept } from "./query.ts";
import type { Sheet } from "./segment-scores.ts";
import { WEIGHTS } from "./weights.ts";

/** Every word has faded to nothing within this many messages. */
export const HORIZON = 256;
const FADED = 0.02;
/** A request and its reply are neighbours, with however many tool steps between them. Each costs only this. */
const STEP_FADE = 0.98;

export interface Surroundings {
  /** From the words of the next few messages on either side. */
  near: Float32Array;
  /** From the words of the same stretch of the chat. */
  topic: Float32Array;
}

/** Writes, for each message, the strongest trace of a concept that reaches it from one side. */
function sweep(sheet: Sheet, strengths: Float32Array, step: 1 | -1, { near, topic }: Surroundings): void {
  const { spoken, asks, reach } = sheet;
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

export async function surroundingsOf(
  sheet: Sheet,
  concepts: Concept[],
  columns: Columns,
  pace: Pace,
): Promise<Surroundings> {
  const blank = (): Surroundings => ({
    near: columns.floats(sheet.own.length),
    topic: columns.floats(sheet.own.length),
  });
  const [total, traces] = [blank(), blank()];
  for (const [at, { weight, everywhere }] of concepts.entries()) {
    const strengths = sheet.strengths[at];
    if (!strengths || everywhere) continue;
    traces.near.fill(0);
    traces.topic.fill(0);
    sweep(sheet, strengths, 1, traces);
    sweep(sheet, strengths, -1, traces);
    addTraces(total, traces, strengths, weight);
    await pace();
  }
  return total;
}

/** Adds what one concept, of this weight, gives to each message. */
function addTraces(total: Surroundings, traces: Surroundings, strengths: Float32Array, weight: number): void {
  const { repeated, topic } = WEIGHTS;
  for (let at = 0; at < strengths.length; at++) {
    total.near[at]! += weight * traces.near[at]! * (strengths[at] === 0 ? 1 : repeated);
    total.topic[at]! += weight * topic * traces.topic[at]!;
  }
}

/** Whether the message just before or after it matches or, if it is spoken, one of the next `count` spoken ones. */
export function isBesideMatch({ own, spoken }: Sheet, at: number, count: number): boolean {
  const matchesTowards = (step: number): boolean => {
    if (own[at + step]! > 0) return true;
    let left = count * spoken[at]!;
    for (let other = at + step; left > 0 && Math.abs(other - at) < HORIZON; other += step) {
      if (spoken[other] !== 1) continue;
      if (own[other]! > 0) return true;
      left -= 1;
    }
    return false;
  };
  return matchesTowards(-1) || matchesTowards(1);
}
