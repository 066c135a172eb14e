import type { Pace } from "./pace.ts";
import { WHOLE_WORD } from "./word-cache.ts";

const RADIX_BITS = 11;
const STRIDE = 1 << 17;

/** A seven-bit hash of a word, which the index stores with the word before it. */
export const fingerprintOf = (hash: number): number => (hash >>> 1) & 127;

/** Every occurrence of every term in a segment. It is reused for the next segment, to spare the garbage collector. */
export class Occurrences {
  length = 0;
  /** The passage that is being read. */
  passage = 0;
  /** In pairs: the term's hash; and its passage, with the fingerprint of the next word in the low seven bits. */
  pairs = new Int32Array(1 << 12);
  private spare = new Int32Array(0);
  private lastWord = -1;

  clear(): void {
    this.length = 0;
    this.passage = 0;
    this.lastWord = -1;
  }

  add(hash: number): void {
    const at = 2 * this.length++;
    if (at === this.pairs.length) this.grow();
    this.pairs[at] = hash & ~WHOLE_WORD;
    this.pairs[at + 1] = this.passage << 7;
    if ((hash & WHOLE_WORD) === 0) return;
    if (this.lastWord >= 0) this.pairs[this.lastWord + 1]! |= fingerprintOf(hash);
    this.lastWord = at;
  }

  /** Sorts by unsigned hash, and then by passage. It is a radix sort, which can pause. */
  async sort(pace: Pace): Promise<void> {
    const end = 2 * this.length;
    if (this.spare.length < this.pairs.length) this.spare = new Int32Array(this.pairs.length);
    for (let shift = 1; shift < 32; shift += RADIX_BITS) {
      const starts = bucketStartsOf(this.pairs, end, shift);
      for (let from = 0; from < end; from += STRIDE) {
        distribute(this.pairs.subarray(from, Math.min(end, from + STRIDE)), this.spare, starts, shift);
        await pace();
      }
      [this.pairs, this.spare] = [this.spare, this.pairs];
    }
  }

  private grow(): void {
    const larger = new Int32Array(2 * this.pairs.length);
    larger.set(this.pairs);
    this.pairs = larger;
  }
}

const digitOf = (hash: number, shift: number): number => (hash >>> shift) & ((1 << RADIX_BITS) - 1);

/** Where the pairs with each digit begin, once they are sorted by it. */
function bucketStartsOf(pairs: Int32Array, end: number, shift: number): Int32Array {
  const starts = new Int32Array((1 << RADIX_BITS) + 1);
  for (let at = 0; at < end; at += 2) starts[digitOf(pairs[at]!, shift) + 1]! += 2;
  for (let digit = 1; digit < starts.length; digit++) starts[digit]! += starts[digit - 1]!;
  return starts;
}

function distribute(pairs: Int32Array, sorted: Int32Array, starts: Int32Array, shift: number): void {
  for (let at = 0; at < pairs.length; at += 2) {
    const place = (starts[digitOf(pairs[at]!, shift)]! += 2) - 2;
    sorted[place] = pairs[at]!;
    sorted[place + 1] = pairs[at + 1]!;
  }
}
