// What scoring needs to know of a segment's messages, whatever the query. It is computed once for each segment.
import { KINDS } from "annal/plugin";
import { isSpoken } from "./passages.ts";
import { HIDDEN, type Outline } from "./segment.ts";
import { WEIGHTS } from "./weights.ts";

/** No search may change these. */
export interface Priors {
  /** The message that each passage is of. The other arrays have one value for each message. */
  owners: Uint16Array;
  /** BM25's allowance for the length of its passages. */
  damping: Float32Array;
  factor: Float32Array;
  reach: Float32Array;
  spoken: Uint8Array;
}

const known = new WeakMap<Outline, Priors>();

export function priorsOf(outline: Outline): Priors {
  if (!known.has(outline)) known.set(outline, compute(outline));
  return known.get(outline)!;
}

function compute({ kinds, asks, lengths, firstPassages }: Outline): Priors {
  const { saturation, lengthPenalty, usualLength } = WEIGHTS;
  const spokenKinds = KINDS.map(isSpoken);
  const column = (): Float32Array => new Float32Array(kinds.length);
  const [damping, factor, reach] = [column(), column(), column()];
  const [owners, spoken] = [new Uint16Array(firstPassages.at(-1)!), new Uint8Array(kinds.length)];
  for (let message = 0; message < kinds.length; message++) {
    const passages = firstPassages[message + 1]! - firstPassages[message]!;
    for (let passage = firstPassages[message]!; passage < firstPassages[message + 1]!; passage++)
      owners[passage] = message;
    damping[message] = saturation * (1 - lengthPenalty + (lengthPenalty * lengths[message]!) / passages / usualLength);
    if (kinds[message] === HIDDEN) continue;
    const isTalk = spokenKinds[kinds[message]!];
    const brevity = isTalk && passages > 1 ? passages ** -WEIGHTS.longTalk : 1;
    spoken[message] = isTalk ? 1 : 0;
    reach[message] = 1 / Math.sqrt(passages);
    factor[message] = (isTalk ? WEIGHTS.spoken : 1) * brevity * (asks[message] === 1 ? WEIGHTS.question : 1);
  }
  return { owners, damping, factor, reach, spoken };
}
