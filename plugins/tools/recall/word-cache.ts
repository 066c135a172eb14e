// From text to the hashes of its terms. This is the inner loop of indexing, so a word seen before is never even copied.
import { hashOf, partsOf, runsOf, termOf, termsOfRun, UNSPACED, WORD } from "./words.ts";

/** The low bit of a hash that is emitted: this is a whole word, and not a part of one. */
export const WHOLE_WORD = 1;

/** An entry is two hashes of the word as it is written, how many terms it has, and their hashes. */
const ENTRY = { size: 8, count: 2, terms: 3 };
/** Anything beyond ASCII is left for `WORD` to judge. */
const IS_SEPARATOR = Uint8Array.from({ length: 128 }, (_, code) => Number(/\W/.test(String.fromCharCode(code))));
const PLAIN = /^\w+$/;
const MAX_PARTS = 50_000;

/** A direct-mapped cache of fixed size: a new word evicts the one in its entry. */
export class WordCache {
  private readonly entries: Int32Array;
  /** A new identifier is mostly made of known parts. */
  private readonly parts = new Map<string, number>();

  constructor(private readonly bits: number) {
    this.entries = new Int32Array(ENTRY.size << bits);
  }

  scan(text: string, start: number, end: number, output: { add(hash: number): void }): void {
    const { entries, bits } = this;
    for (let at = start; at < end; at++) {
      const wordStart = at;
      let first = 0x811c9dc5 | 0;
      let second = 1;
      for (; at < end; at++) {
        const code = text.charCodeAt(at);
        if (code < 128 && IS_SEPARATOR[code] === 1) break;
        first = Math.imul(first ^ code, 0x01000193);
        second = Math.imul((second >>> 13) ^ (second + code), 0x5bd1e995);
      }
      if (at === wordStart) continue;

      const entry = (second >>> (32 - bits)) * ENTRY.size;
      if (entries[entry] === first && entries[entry + 1] === second) {
        const termsEnd = entry + ENTRY.terms + entries[entry + ENTRY.count]!;
        for (let term = entry + ENTRY.terms; term < termsEnd; term++) output.add(entries[term]!);
        continue;
      }
      const hashes = this.hashesOf(text.slice(wordStart, at));
      for (const hash of hashes) output.add(hash);
      if (hashes.length > ENTRY.size - ENTRY.terms) continue;
      entries[entry] = first;
      entries[entry + 1] = second;
      entries[entry + ENTRY.count] = hashes.length;
      for (let term = 0; term < hashes.length; term++) entries[entry + ENTRY.terms + term] = hashes[term]!;
    }
  }

  private hashesOf(chunk: string): number[] {
    if (PLAIN.test(chunk)) return this.hashesOfSpaced(chunk);
    const runs = (chunk.match(WORD) ?? []).flatMap(runsOf);
    return runs.flatMap((run) =>
      UNSPACED.test(run) ? termsOfRun(run).map((term) => hashOf(term) | 0) : this.hashesOfSpaced(run),
    );
  }

  private hashesOfSpaced(run: string): number[] {
    const hashes = [hashOf(termOf(run)) | WHOLE_WORD];
    for (const part of partsOf(run)) {
      let hash = this.parts.get(part);
      if (hash === undefined) {
        if (this.parts.size === MAX_PARTS) this.parts.clear();
        this.parts.set(part, (hash = hashOf(termOf(part)) | 0));
      }
      hashes.push(hash);
    }
    return hashes;
  }
}
