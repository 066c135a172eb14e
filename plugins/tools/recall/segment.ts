// A segment indexes a run of messages, and never changes. It is a list of parts, each a string of varints:
//   0  outline    for each message: its length, whether it ends in a question, and its kind
//   1  times      for each message: the milliseconds since the one before
//   2  directory  the number of passages, and the first hash of each block
//   3… blocks     for each term's hash, in order: the step from the one before, and its postings
// A posting is the step from the passage before, with how often the term is in this one in its two low bits.
// The entry after that of a common term has its followers: for each posting, a byte for each word that comes next in
// that passage, with the word's fingerprint in seven bits, and the high bit set on all but the last.
import { passageCount } from "./passages.ts";
import { Reader } from "./varints.ts";
import { hashOf, type Term } from "./words.ts";

const PARTS = { outline: 0, times: 1, directory: 2, firstBlock: 3 };
export const HIDDEN = 7;
export const ASKS = 8;
/** A term's hash is even, and this is added for the entry of its followers. */
export const FOLLOWERS = 1;

/** What a segment has of a query's terms. */
export interface Entries {
  passages: number;
  postings: Map<Term, Uint8Array>;
  followers: Map<Term, Uint8Array>;
}

export function readPostings(postings: Uint8Array, visit: (passage: number, repeats: number) => void): void {
  const reader = new Reader(postings);
  for (let passage = 0; !reader.done;) {
    const posting = reader.number();
    passage += posting >> 2;
    visit(passage, (posting & 3) + 1);
  }
}

/** Visits the passages in which a word with this fingerprint follows the term. */
export function readFollowed(
  postings: Uint8Array,
  followers: Uint8Array,
  fingerprint: number,
  visit: (passage: number) => void,
): void {
  let at = 0;
  readPostings(postings, (passage) => {
    do if ((followers[at]! & 127) === fingerprint) visit(passage);
    while (followers[at++]! >= 128);
  });
}

/** The messages of a segment, by their index in it. */
export interface Outline {
  /** An index into KINDS, or HIDDEN. */
  kinds: Uint8Array;
  asks: Uint8Array;
  lengths: Uint32Array;
  /** Each message's first passage, and then the number of passages. */
  firstPassages: Uint32Array;
}

export class Segment {
  constructor(
    readonly from: number,
    readonly to: number,
    private readonly part: (index: number) => Promise<Uint8Array>,
  ) {}

  async outline(): Promise<Outline> {
    return readOutline(new Reader(await this.part(PARTS.outline)), this.to - this.from);
  }

  async times(): Promise<Float64Array> {
    const reader = new Reader(await this.part(PARTS.times));
    let time = 0;
    return new Float64Array(this.to - this.from).map(() => (time += reader.signed()));
  }

  async lookUp(terms: Iterable<Term>, followed: Iterable<Term>): Promise<Entries> {
    const directory = new Reader(await this.part(PARTS.directory));
    const passages = directory.number();
    const firstHashes: number[] = [];
    while (!directory.done) firstHashes.push(directory.number());

    const entriesOf = async (wanted: Iterable<Term>, offset: number): Promise<Map<Term, Uint8Array>> => {
      const entries = new Map<Term, Uint8Array>();
      for (const term of wanted) {
        const hash = hashOf(term) + offset;
        const block = firstHashes.findLastIndex((first) => first <= hash);
        const found = block < 0 ? undefined : findIn(await this.part(PARTS.firstBlock + block), hash);
        if (found) entries.set(term, found);
      }
      return entries;
    };
    return { passages, postings: await entriesOf(terms, 0), followers: await entriesOf(followed, FOLLOWERS) };
  }
}

function findIn(block: Uint8Array, wanted: number): Uint8Array | undefined {
  const reader = new Reader(block);
  for (let hash = 0; !reader.done && hash <= wanted; reader.skipSection()) {
    hash += reader.number();
    if (hash === wanted) return reader.section();
  }
  return undefined;
}

function readOutline(reader: Reader, count: number): Outline {
  const [kinds, asks] = [new Uint8Array(count), new Uint8Array(count)];
  const [lengths, firstPassages] = [new Uint32Array(count), new Uint32Array(count + 1)];
  for (let at = 0; at < count; at++) {
    const entry = reader.number();
    kinds[at] = entry & HIDDEN;
    asks[at] = entry & ASKS;
    lengths[at] = entry >>> 4;
    firstPassages[at + 1] = firstPassages[at]! + passageCount(entry >>> 4);
  }
  return { kinds, asks, lengths, firstPassages };
}
