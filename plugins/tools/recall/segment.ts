// A segment indexes a run of messages, and never changes. It is a list of parts, each a string of varints:
//   0  outline    for each message: its length, whether it ends in a question, and its kind
//   1  times      for each message: the milliseconds since the one before
//   2  directory  the number of passages, and the first hash of each block
//   3… blocks     for each term's hash, in order: the step from the one before, and its postings
// A posting is the step from the passage before, with how often the term is in this one in its two low bits.
import { type Kind, KINDS, type Message } from "../../../core/index.ts";
import type { Pace } from "./pace.ts";
import { isSpoken, passageCount, passageOf, searchedText, speakerOf } from "./passages.ts";
import { Reader, Writer } from "./varints.ts";
import { speakerTermOf, type Term, termsOf, WORD } from "./words.ts";

const PARTS = { outline: 0, times: 1, directory: 2, firstBlock: 3 };
const BLOCK_BYTES = 3000;
const HIDDEN = 7;
const ASKS = 8;
export const MOST_REPEATS = 4;

/** These bound the memory and the time that building one takes. */
const FULL = { messages: 16_384, characters: 16_000_000, words: 150_000, terms: 150_000 };

/** The index knows a term by this alone: FNV-1a, in 31 bits. Two terms may share one, so hits are checked against their text. */
export function hashOf(term: Term): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < term.length; at++) hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}

export class SegmentBuilder {
  characters = 0;
  to: number;
  private passages = 0;
  private lastTime = 0;
  private readonly outline = new Writer();
  private readonly times = new Writer();
  private readonly postings = new Map<number, number[]>();
  /** Most words come again, and then need no stemming. */
  private readonly postingsOfWord = new Map<string, number[][]>();

  constructor(readonly from: number) {
    this.to = from;
  }

  get full(): boolean {
    const { messages, characters, terms } = FULL;
    return this.to - this.from >= messages || this.characters >= characters || this.postings.size >= terms;
  }

  /** A hidden message keeps its place, and has no terms. */
  async add(message: Message, hidden: boolean, pace: Pace): Promise<void> {
    const text = hidden ? "" : searchedText(message);
    const asks = isSpoken(message.kind) && /[?？]\W{0,4}$/.test(text.slice(-5));
    this.outline.number(text.length * 16 + (asks ? ASKS : 0) + (hidden ? HIDDEN : KINDS.indexOf(message.kind)));
    const time = Date.parse(message.date) || 0;
    this.times.signed(time - this.lastTime);
    this.lastTime = time;

    for (const name of speakerOf(message)) this.post(this.postingsOf(speakerTermOf(name)));
    for (let index = 0; index < passageCount(text.length); index++) {
      const { start, end } = passageOf(text, index);
      this.addPassage(text.slice(start, end));
      if (index % 16 === 0) await pace();
    }
    this.characters += text.length;
    this.to += 1;
  }

  async finish(pace: Pace): Promise<Uint8Array[]> {
    const [directory, block, postings] = [new Writer(), new Writer(), new Writer()];
    const blocks: Uint8Array[] = [];
    directory.number(this.passages);
    let hashBefore = 0;
    for (const hash of Int32Array.from(this.postings.keys()).sort()) {
      writePostings(this.postings.get(hash)!, postings);
      // So a long list has a block of its own, which no search for a rare word has to open.
      if (block.length > 0 && block.length + postings.length > BLOCK_BYTES) {
        blocks.push(block.take());
        await pace();
      }
      if (block.length === 0) directory.number(hash);
      block.number(block.length === 0 ? hash : hash - hashBefore);
      block.section(postings);
      hashBefore = hash;
    }
    return [this.outline.take(), this.times.take(), directory.take(), ...blocks, block.take()];
  }

  private addPassage(passage: string): void {
    for (const word of passage.match(WORD) ?? []) {
      const lists = this.postingsOfWord.get(word) ?? this.learn(word);
      for (const list of lists) this.post(list);
    }
    this.passages += 1;
  }

  private learn(word: string): number[][] {
    const lists = termsOf(word).map((term) => this.postingsOf(term));
    if (this.postingsOfWord.size < FULL.words) this.postingsOfWord.set(word, lists);
    return lists;
  }

  private postingsOf(term: Term): number[] {
    const hash = hashOf(term);
    let list = this.postings.get(hash);
    if (!list) this.postings.set(hash, (list = []));
    return list;
  }

  private post(list: number[]): void {
    const last = list.length - 1;
    if (last < 0 || list[last]! >> 2 !== this.passages) list.push(this.passages << 2);
    else if ((list[last]! & 3) < MOST_REPEATS - 1) list[last]! += 1;
  }
}

function writePostings(list: number[], writer: Writer): void {
  let passageBefore = 0;
  for (const posting of list) {
    writer.number(posting - (passageBefore << 2));
    passageBefore = posting >> 2;
  }
}

export function readPostings(postings: Uint8Array, visit: (passage: number, repeats: number) => void): void {
  const reader = new Reader(postings);
  for (let passage = 0; !reader.done;) {
    const posting = reader.number();
    passage += posting >> 2;
    visit(passage, (posting & 3) + 1);
  }
}

/** The messages of a segment, by their place in it. */
export interface Outline {
  /** Undefined for a hidden message. */
  kinds: (Kind | undefined)[];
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
    const reader = new Reader(await this.part(PARTS.outline));
    const count = this.to - this.from;
    const kinds: Outline["kinds"] = [];
    const [asks, lengths, firstPassages] = [new Uint8Array(count), new Uint32Array(count), new Uint32Array(count + 1)];
    for (let at = 0; at < count; at++) {
      const entry = reader.number();
      kinds.push((entry & HIDDEN) === HIDDEN ? undefined : KINDS[entry & HIDDEN]);
      asks[at] = entry & ASKS;
      lengths[at] = entry >>> 4;
      firstPassages[at + 1] = firstPassages[at]! + passageCount(lengths[at]!);
    }
    return { kinds, asks, lengths, firstPassages };
  }

  async times(): Promise<Float64Array> {
    const reader = new Reader(await this.part(PARTS.times));
    let time = 0;
    return new Float64Array(this.to - this.from).map(() => (time += reader.signed()));
  }

  /** The postings of each of these terms that it has. */
  async lookUp(terms: Iterable<Term>): Promise<{ passages: number; postings: Map<Term, Uint8Array> }> {
    const directory = new Reader(await this.part(PARTS.directory));
    const passages = directory.number();
    const firstHashes: number[] = [];
    while (!directory.done) firstHashes.push(directory.number());

    const postings = new Map<Term, Uint8Array>();
    for (const term of terms) {
      const hash = hashOf(term);
      const block = firstHashes.findLastIndex((first) => first <= hash);
      const found = block < 0 ? undefined : findIn(await this.part(PARTS.firstBlock + block), hash);
      if (found) postings.set(term, found);
    }
    return { passages, postings };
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
