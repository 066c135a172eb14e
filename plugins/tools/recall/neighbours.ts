// Scores a message by the messages around it, since an answer often lies beside the words that were asked about.
import type { ArrayPool } from "./array-pool.ts";
import type { Concept } from "./query.ts";
import type { Scores } from "./segment-scores.ts";
import { WEIGHTS } from "./weights.ts";

/** A word adds nothing to a message that is more than this many messages away. */
export const HORIZON = 256;
const FADED = 0.02;
/** A tool step weakens a word by only this factor, so that a request and its reply stay neighbours. */
const STEP_FADE = 0.98;
/** Upper bounds are kept for blocks of 2 to this power messages. */
const BLOCK_BITS = 4;
/** Keeps a bound above its score, however both are rounded. */
const ROUNDING = 1.0001;

/** A concept, and for each block the most that it can give to a message there, before its weight. */
interface Giver {
  weight: number;
  strengths: Float32Array;
  strongest: number;
  /** From the next few messages: to a call or a result, and to talk. */
  near: [Float32Array, Float32Array];
  /** From the same stretch of the chat. */
  topic: Float32Array;
}

/** Raises each block's bound to what reaches it from one side, where `given` fades with each message. */
function spread(bounds: Float32Array, given: Float32Array, step: 1 | -1, share: number, fade: number): void {
  const blockFade = fade ** (1 << BLOCK_BITS);
  for (let at = step > 0 ? 0 : given.length - 1, carried = 0; at >= 0 && at < given.length; at += step) {
    const own = ROUNDING * share * given[at]!;
    bounds[at] = Math.max(bounds[at]!, own, carried < FADED ? 0 : carried);
    carried = Math.max(own, carried * blockFade);
  }
}

function giverOf({ spoken, reach }: Scores, strengths: Float32Array, weight: number, arrays: ArrayPool): Giver {
  const column = (): Float32Array => arrays.floats((strengths.length >> BLOCK_BITS) + 1);
  const [byAny, byTalk, toAny, toTalk, topic] = [column(), column(), column(), column(), column()];
  let strongest = 0;
  for (let at = 0; at < strengths.length; at++) {
    if (strengths[at] === 0) continue;
    const [given, block] = [strengths[at]! * reach[at]!, at >> BLOCK_BITS];
    if (given > byAny[block]!) byAny[block] = given;
    if (given > byTalk[block]! && spoken[at] === 1) byTalk[block] = given;
    if (given > strongest) strongest = given;
  }
  for (const step of [1, -1] as const) {
    const share = step > 0 ? Math.max(WEIGHTS.asked, WEIGHTS.before) : WEIGHTS.after;
    spread(topic, byAny, step, 1, WEIGHTS.topicFade);
    for (const near of [toAny, toTalk]) spread(near, byAny, step, share, WEIGHTS.nearFade);
    spread(toTalk, byTalk, step, share, STEP_FADE);
  }
  return { weight, strengths, strongest, near: [toAny, toTalk], topic };
}

function gainOf({ weight, strengths }: Giver, at: number, near: number, topic: number): number {
  return weight * (near * (strengths[at] === 0 ? 1 : WEIGHTS.repeated) + WEIGHTS.topic * topic);
}

/** What the concepts of the messages around it add to a message. Few need more than the bound of their block. */
export class Neighbours {
  private readonly givers: Giver[];
  /** For each block, the most that a call or a result gains, and then the most that talk does. */
  private readonly most: Float32Array;

  constructor(
    private readonly scores: Scores,
    concepts: Concept[],
    arrays: ArrayPool,
  ) {
    this.givers = concepts
      .flatMap(({ weight, everywhere }, at) => {
        const strengths = scores.strengths[at];
        return strengths && !everywhere ? giverOf(scores, strengths, weight, arrays) : [];
      })
      .sort((a, b) => b.weight - a.weight);
    const most = (this.most = arrays.floats(2 * ((scores.own.length >> BLOCK_BITS) + 1)));
    for (const { weight, near, topic } of this.givers) {
      for (let at = 0; at < most.length; at++)
        most[at]! += weight * (near[at & 1]![at >> 1]! + WEIGHTS.topic * topic[at >> 1]!);
    }
  }

  mostFor(at: number): number {
    return this.most[2 * (at >> BLOCK_BITS) + this.scores.spoken[at]!]!;
  }

  /** Exact, unless it is under `needed`. Then it may be any lower figure. */
  scoreOf(at: number, needed: number): number {
    let [score, rest] = [0, 0];
    for (const giver of this.givers) rest += this.mostFrom(giver, at);
    for (const giver of this.givers) {
      if (ROUNDING * (score + rest) < needed) break;
      const most = this.mostFrom(giver, at);
      rest -= most;
      if (most > 0) score += this.exactlyFrom(giver, at);
    }
    return score;
  }

  private mostFrom(giver: Giver, at: number): number {
    const block = at >> BLOCK_BITS;
    return gainOf(giver, at, giver.near[this.scores.spoken[at]!]![block]!, giver.topic[block]!);
  }

  /** Looks outwards on both sides, until nothing further could give more. */
  private exactlyFrom(giver: Giver, at: number): number {
    const { spoken, asks, reach } = this.scores;
    const { strengths, strongest } = giver;
    const { nearFade, topicFade, asked, before, after } = WEIGHTS;
    let near = 0;
    let topic = strengths[at]! * reach[at]!;
    for (let step = -1; step <= 1; step += 2) {
      let afar = topicFade;
      let fromAny = 1;
      let fromTalk = spoken[at]!;
      for (let other = at + step; other >= 0 && other < strengths.length; other += step) {
        const isSpoken = spoken[other] === 1;
        if (strengths[other] !== 0) {
          const strength = strengths[other]! * reach[other]!;
          const share = step > 0 ? after : asks[other] === 1 ? asked : before;
          near = Math.max(near, strength * share * (isSpoken && fromTalk > fromAny ? fromTalk : fromAny));
          topic = Math.max(topic, strength * afar);
        }
        afar *= topicFade;
        fromAny *= nearFade;
        fromTalk *= isSpoken ? nearFade : STEP_FADE;
        const nearest = strongest * (fromTalk > fromAny ? fromTalk : fromAny);
        if ((nearest < near || nearest < FADED) && (strongest * afar < topic || strongest * afar < FADED)) break;
      }
    }
    return gainOf(giver, at, near < FADED ? 0 : near, topic < FADED ? 0 : topic);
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
