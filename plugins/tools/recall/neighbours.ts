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
const BLOCK = 1 << BLOCK_BITS;
/** Keeps a bound above its score, however both are rounded. */
const ROUNDING = 1.0001;

const TOPIC_FADES = Float64Array.from({ length: HORIZON }, (_, distance) => WEIGHTS.topicFade ** distance);

/** A concept, and for each block the most that it can give to a message there, before its weight. */
interface Giver {
  weight: number;
  strengths: Float32Array;
  /** The most that any message gives, and that any in each block does. */
  strongest: number;
  given: Float32Array;
  /** From the next few messages: to a call or a result, and then to talk. */
  near: Float32Array;
  /** From the same stretch of the chat. */
  topic: Float32Array;
}

const higher = (a: number, b: number): number => (a > b ? a : b);
const unlessFaded = (strength: number): number => (ROUNDING * strength < FADED ? 0 : ROUNDING * strength);

/** Raises each block's bounds to what reaches it from one side. */
function spread(
  { given, near, topic }: Giver,
  byTalk: Float32Array,
  talkFades: Float32Array,
  step: number,
  share: number,
): void {
  const topicFade = WEIGHTS.topicFade ** BLOCK;
  const nearFade = WEIGHTS.nearFade ** BLOCK;
  let afar = 0;
  let fromAny = 0;
  let fromTalk = 0;
  for (let at = step > 0 ? 0 : given.length - 1; at >= 0 && at < given.length; at += step) {
    const own = given[at]!;
    const toAny = unlessFaded(share * higher(own, fromAny));
    topic[at] = higher(topic[at]!, unlessFaded(higher(own, afar)));
    near[2 * at] = higher(near[2 * at]!, toAny);
    near[2 * at + 1] = higher(near[2 * at + 1]!, higher(toAny, unlessFaded(share * fromTalk)));
    afar = higher(own, afar * topicFade);
    fromAny = higher(own, fromAny * nearFade);
    fromTalk = higher(byTalk[at]!, fromTalk * talkFades[at]!);
  }
}

/** Fills in the most that each block gives, and returns the most of all. A question counts for more, as it gives more. */
function findGiven(
  { spoken, asks, reach }: Scores,
  strengths: Float32Array,
  byAny: Float32Array,
  byTalk: Float32Array,
): number {
  const ofQuestion = Math.max(1, WEIGHTS.asked / WEIGHTS.before);
  let strongest = 0;
  for (let at = 0; at < strengths.length; at++) {
    if (strengths[at] === 0) continue;
    const block = at >> BLOCK_BITS;
    const given = strengths[at]! * reach[at]! * (asks[at] === 1 ? ofQuestion : 1);
    if (spoken[at] === 1 && given > byTalk[block]!) byTalk[block] = given;
    if (given <= byAny[block]!) continue;
    byAny[block] = given;
    if (given > strongest) strongest = given;
  }
  return strongest;
}

/** How much each block weakens what passes through it from talk to talk. */
function talkFadesOf(spoken: Uint8Array, fades: Float32Array): Float32Array {
  const ofTalk = WEIGHTS.nearFade / STEP_FADE;
  fades.fill(STEP_FADE ** BLOCK);
  for (let at = 0; at < spoken.length; at++) if (spoken[at] === 1) fades[at >> BLOCK_BITS]! *= ofTalk;
  return fades;
}

function giverOf(
  scores: Scores,
  strengths: Float32Array,
  weight: number,
  talkFades: Float32Array,
  arrays: ArrayPool,
): Giver {
  const { length } = talkFades;
  const [given, byTalk, topic, near] = [
    arrays.floats(length),
    arrays.floats(length),
    arrays.floats(length),
    arrays.floats(2 * length),
  ];
  const giver = { weight, strengths, strongest: findGiven(scores, strengths, given, byTalk), given, near, topic };
  spread(giver, byTalk, talkFades, 1, WEIGHTS.before);
  spread(giver, byTalk, talkFades, -1, WEIGHTS.after);
  return giver;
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
    const talkFades = talkFadesOf(scores.spoken, arrays.floats((scores.own.length >> BLOCK_BITS) + 1));
    this.givers = concepts
      .flatMap(({ weight, everywhere }, at) => {
        const strengths = scores.strengths[at];
        return strengths && !everywhere ? giverOf(scores, strengths, weight, talkFades, arrays) : [];
      })
      .sort((a, b) => b.weight - a.weight);
    const most = (this.most = arrays.floats(2 * talkFades.length));
    for (const { weight, near, topic } of this.givers) {
      for (let at = 0; at < most.length; at++) most[at]! += weight * (near[at]! + WEIGHTS.topic * topic[at >> 1]!);
    }
  }

  mostFor(at: number): number {
    return this.most[2 * (at >> BLOCK_BITS) + this.scores.spoken[at]!]!;
  }

  /** Exact, unless it is under `needed`. Then it may be any lower figure. */
  scoreOf(at: number, needed: number): number {
    const { givers } = this;
    let score = 0;
    let rest = 0;
    for (let each = 0; each < givers.length; each++) rest += this.mostFrom(givers[each]!, at);
    for (let each = 0; each < givers.length && ROUNDING * (score + rest) >= needed; each++) {
      const giver = givers[each]!;
      const most = this.mostFrom(giver, at);
      rest -= most;
      if (most > 0) score += gainOf(giver, at, this.nearFrom(giver, at), this.topicFrom(giver, at));
    }
    return score;
  }

  private mostFrom(giver: Giver, at: number): number {
    const block = at >> BLOCK_BITS;
    return gainOf(giver, at, giver.near[2 * block + this.scores.spoken[at]!]!, giver.topic[block]!);
  }

  /** Looks outwards on both sides, until nothing further could give more. */
  private nearFrom({ strengths, strongest, near: bounds }: Giver, at: number): number {
    const { spoken, asks, reach } = this.scores;
    if (bounds[2 * (at >> BLOCK_BITS) + spoken[at]!] === 0) return 0;
    const { nearFade, asked, before, after } = WEIGHTS;
    let near = 0;
    for (let step = -1; step <= 1; step += 2) {
      const most = ROUNDING * strongest * (step > 0 ? after : before);
      let fromAny = 1;
      let fromTalk = spoken[at]!;
      for (let other = at + step; other >= 0 && other < strengths.length; other += step) {
        const fade = higher(fromTalk, fromAny);
        if (most * fade < higher(near, FADED)) break;
        const isSpoken = spoken[other] === 1;
        const share = step > 0 ? after : asks[other] === 1 ? asked : before;
        near = higher(near, strengths[other]! * reach[other]! * share * (isSpoken ? fade : fromAny));
        fromAny *= nearFade;
        fromTalk *= isSpoken ? nearFade : STEP_FADE;
      }
    }
    return near < FADED ? 0 : near;
  }

  /** The same, and it passes over blocks that cannot give more. */
  private topicFrom({ strengths, strongest, given }: Giver, at: number): number {
    const { reach } = this.scores;
    let topic = strengths[at]! * reach[at]!;
    for (let step = -1; step <= 1; step += 2) {
      for (let other = at + step; other >= 0 && other < strengths.length; other += step) {
        const fade = TOPIC_FADES[step * (other - at)]!;
        const least = higher(topic, FADED) / ROUNDING;
        if (strongest * fade < least) break;
        if (given[other >> BLOCK_BITS]! * fade < least) other = step > 0 ? other | (BLOCK - 1) : other & -BLOCK;
        else topic = higher(topic, strengths[other]! * reach[other]! * fade);
      }
    }
    return topic < FADED ? 0 : topic;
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
