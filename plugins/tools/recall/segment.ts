// A segment indexes a run of messages, and never changes. It is a list of parts, each a string of varints:
//   0  outline    for each message: its length, whether it ends in a question, and its kind
//   1  times      for each message: the milliseconds since the one before
//   2  header     the number of passages and of blocks, and the hash of each speaker's name
//   3… blocks     entries, each a key and a section. A term's hash decides its block, and so needs no directory
// A posting is the step from the passage before, with how often the term is in this one in its two low bits.
// A common term also has its followers: for each posting, a byte for each word that comes next in that passage, with
// the word's fingerprint in seven bits, and the high bit set on all but the last.
import { passageCount } from "./passages.ts";
import { Reader } from "./varints.ts";
import { hashOf, isSpeakerTerm, type Term } from "./words.ts";

const PARTS = { outline: 0, times: 1, header: 2, firstBlock: 3 };
export const HIDDEN = 7;
export const ASKS = 8;

/**
 * The kinds of entry. A term has either `short`, with all its postings, or both `talk`, with those in talk, and `long`.
 * `long` and `followers` lie in the next blocks, so that a search of talk need not open them.
 */
export const ENTRY = { short: 0, talk: 1, long: 2, followers: 3 };

/** A hash is even. */
export const blockOf = (hash: number, kind: number, blocks: number): number =>
  (hash / 2 + Math.max(0, kind - 1)) % blocks;
export const entryKeyOf = (hash: number, kind: number, blocks: number): number =>
  4 * Math.floor(hash / 2 / blocks) + kind;

/** What a segment has of a query's terms. */
export interface Entries {
  postings: Map<Term, Uint8Array>;
  followers: Map<Term, Uint8Array>;
}

let decoded = new Int32Array(1024);

/** Each number is a passage times 4, plus how often the term is in it, less 1. The next call overwrites them. */
export function decodePostings(postings: Uint8Array): Int32Array {
  if (decoded.length < postings.length) decoded = new Int32Array(2 * postings.length);
  const into = decoded;
  let count = 0;
  for (let at = 0, last = 0; at < postings.length;) {
    let posting = postings[at++]!;
    // Nearly every posting of a long list is one byte.
    if (posting >= 128) {
      posting &= 127;
      for (let shift = 7; postings[at - 1]! >= 128; shift += 7) posting |= (postings[at++]! & 127) << shift;
    }
    into[count++] = last = (last & ~3) + posting;
  }
  return into.subarray(0, count);
}

export function readPostings(postings: Uint8Array, visit: (passage: number) => void): void {
  const all = decodePostings(postings);
  for (let at = 0; at < all.length; at++) visit(all[at]! >> 2);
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

interface Header {
  passages: number;
  blocks: number;
  speakers: Set<number>;
}

/** It keeps its header and outline, which every search needs. */
export class Segment {
  private knownHeader: Header | undefined;
  private knownOutline: Outline | undefined;

  constructor(
    readonly from: number,
    readonly to: number,
    /** Each search replaces it, since the store may have been opened again. */
    public part: (index: number) => Promise<Uint8Array>,
  ) {}

  async header(): Promise<Header> {
    return (this.knownHeader ??= readHeader(new Reader(await this.part(PARTS.header))));
  }

  async outline(): Promise<Outline> {
    return (this.knownOutline ??= readOutline(new Reader(await this.part(PARTS.outline)), this.to - this.from));
  }

  async times(): Promise<Float64Array> {
    const reader = new Reader(await this.part(PARTS.times));
    const times = new Float64Array(this.to - this.from);
    for (let at = 0, time = 0; at < times.length; at++) times[at] = time += reader.signed();
    return times;
  }

  /** With `talkIsEnough`, the postings of calls and results may be missing. */
  async postingsOf(term: Term, talkIsEnough = false): Promise<Uint8Array | undefined> {
    const hash = hashOf(term);
    if (isSpeakerTerm(term) && !(await this.header()).speakers.has(hash)) return undefined;
    const entry = await this.entryOf(hash, ENTRY.short, ENTRY.talk);
    return (entry?.kind === ENTRY.talk && !talkIsEnough ? await this.entryOf(hash, ENTRY.long) : entry)?.bytes;
  }

  async followersOf(term: Term): Promise<Uint8Array | undefined> {
    return (await this.entryOf(hashOf(term), ENTRY.followers))?.bytes;
  }

  private async entryOf(
    hash: number,
    kind: number,
    otherKind = kind,
  ): Promise<{ kind: number; bytes: Uint8Array } | undefined> {
    const { blocks } = this.knownHeader ?? (await this.header());
    const reader = new Reader(await this.part(PARTS.firstBlock + blockOf(hash, kind, blocks)));
    const [wanted, other] = [entryKeyOf(hash, kind, blocks), entryKeyOf(hash, otherKind, blocks)];
    for (; !reader.done; reader.skipSection()) {
      const key = reader.number();
      if (key === wanted || key === other) return { kind: key % 4, bytes: reader.section() };
    }
    return undefined;
  }
}

function readHeader(reader: Reader): Header {
  const header = { passages: reader.number(), blocks: reader.number(), speakers: new Set<number>() };
  while (!reader.done) header.speakers.add(reader.number());
  return header;
}

function readOutline(reader: Reader, count: number): Outline {
  const [kinds, asks] = [new Uint8Array(count), new Uint8Array(count)];
  const [lengths, firstPassages] = [new Uint32Array(count), new Uint32Array(count + 1)];
  for (let at = 0; at < count; at++) {
    const entry = reader.number();
    kinds[at] = entry & HIDDEN;
    asks[at] = entry & ASKS ? 1 : 0;
    lengths[at] = entry >>> 4;
    firstPassages[at + 1] = firstPassages[at]! + passageCount(entry >>> 4);
  }
  return { kinds, asks, lengths, firstPassages };
}
