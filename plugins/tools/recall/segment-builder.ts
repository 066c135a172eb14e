// Writes the format that segment.ts describes. It also runs in a worker, and so takes no value from the SDK.

import { Occurrences } from "./occurrences.ts";
import type { Pace } from "./pace.ts";
import { passageCount, passageOf } from "./passages.ts";
import { ASKS, blockOf, ENTRY, entryKeyOf } from "./segment.ts";
import { Writer } from "./varints.ts";
import { WordCache } from "./word-cache.ts";
import { hashOf, speakerTermOf } from "./words.ts";

/** This makes a block about 2 KB. */
const OCCURRENCES_A_BLOCK = 1000;
/** Longer postings get a copy with only those in talk, unless most are. */
const SHORT_BYTES = 200;
const MOST_REPEATS = 4;
/** A term that is in fewer passages than one in this many narrows a phrase down without its followers. */
const COMMON_ONE_IN = 300;

/** These bound the memory and the time that building one takes. */
const FULL = { messages: 16_384, characters: 16_000_000, occurrences: 2_000_000 };

/** What the index takes of a message. */
export interface Indexed {
  /** An index into KINDS, or HIDDEN. */
  kind: number;
  isSpoken: boolean;
  time: number;
  speakers: string[];
  text: string;
}

/** Builds one segment after another. `from` and `to` are those of the current one. */
export interface Builder {
  readonly from: number;
  readonly to: number;
  readonly full: boolean;
  begin(from: number): void;
  /** Adds the next messages, and stops once the segment is full. */
  addAll(messages: Indexed[], pace: Pace): Promise<void>;
  finish(pace: Pace): Promise<Uint8Array[]>;
  close?(): Promise<unknown>;
}

export class SegmentBuilder implements Builder {
  from = 0;
  to = 0;
  characters = 0;

  private lastTime = 0;
  private readonly outline = new Writer();
  private readonly times = new Writer();
  private readonly occurrences = new Occurrences();
  private readonly speakers = new Set<number>();
  /** For each passage, whether it is talk. */
  private spoken: boolean[] = [];
  private readonly words: WordCache;

  /** One builder serves for any number of segments, which have about this many messages in all. */
  constructor(messages: number) {
    this.words = new WordCache(messages > 1000 ? 18 : 14);
  }

  get full(): boolean {
    const { messages, characters, occurrences } = FULL;
    return this.to - this.from >= messages || this.characters >= characters || this.occurrences.length >= occurrences;
  }

  begin(from: number): void {
    this.from = this.to = from;
    this.characters = this.lastTime = 0;

    this.occurrences.clear();
    this.speakers.clear();
    this.spoken = [];
  }

  async addAll(messages: Indexed[], pace: Pace): Promise<void> {
    for (const message of messages) if (!this.full) await this.add(message, pace);
  }

  async add({ kind, isSpoken, time, speakers, text }: Indexed, pace: Pace): Promise<void> {
    const { occurrences } = this;
    const asks = isSpoken && /[?？]\W{0,4}$/.test(text.slice(-5));
    this.outline.number(text.length * 16 + (asks ? ASKS : 0) + kind);
    this.times.signed(time - this.lastTime);
    this.lastTime = time;

    for (const hash of speakers.map(speakerTermOf).map(hashOf)) {
      this.speakers.add(hash);
      occurrences.add(hash | 0);
    }
    for (let index = 0; index < passageCount(text.length); index++) {
      const { start, end } = passageOf(text, index);
      this.words.scan(text, start, end, occurrences);
      occurrences.passage = this.spoken.push(isSpoken);
      if (index % 16 === 0) await pace();
    }
    this.characters += text.length;

    this.to += 1;
  }

  async finish(pace: Pace): Promise<Uint8Array[]> {
    await this.occurrences.sort(pace);
    const blocks = new Blocks(this.occurrences, this.spoken);
    while (blocks.writeSome()) await pace();
    const header = new Writer();
    for (const number of [this.occurrences.passage, blocks.writers.length, ...this.speakers]) header.number(number);
    return [this.outline, this.times, header, ...blocks.writers].map((writer) => writer.take());
  }
}

/** Turns sorted occurrences into blocks. */
class Blocks {
  readonly writers: Writer[];
  private readonly postings = new Writer();
  private readonly inTalk = new Writer();
  private readonly followers = new Writer();
  private at = 0;

  constructor(
    private readonly occurrences: Occurrences,
    private readonly spoken: boolean[],
  ) {
    // With a power of two, a term's blocks are in the same group of the store in every large segment.
    const length = 2 ** Math.round(Math.log2(Math.max(1, occurrences.length / OCCURRENCES_A_BLOCK)));
    this.writers = Array.from({ length }, () => new Writer());
  }

  /** Says whether there is more. */
  writeSome(): boolean {
    const { postings, inTalk, followers } = this;
    const { pairs, length, passage: passages } = this.occurrences;
    for (const end = Math.min(2 * length, this.at + 16 * OCCURRENCES_A_BLOCK); this.at < end;) {
      const hash = pairs[this.at]! >>> 0;
      const count = this.writeTerm();
      const isLong = postings.length > SHORT_BYTES && postings.length > 2 * inTalk.length;
      if (isLong) this.addEntry(hash, ENTRY.talk, inTalk);
      this.addEntry(hash, isLong ? ENTRY.long : ENTRY.short, postings);
      if (count > 8 && count * COMMON_ONE_IN > passages) this.addEntry(hash, ENTRY.followers, followers);
      followers.length = inTalk.length = 0;
    }
    return this.at < 2 * length;
  }

  /** Returns the number of its postings. */
  private writeTerm(): number {
    const { pairs, length } = this.occurrences;
    const hash = pairs[this.at]!;
    let { at } = this;
    let count = 0;
    for (let passageBefore = 0, talkBefore = 0; at < 2 * length && pairs[at] === hash; count++) {
      const passage = pairs[at + 1]! >> 7;
      let repeats = 0;
      for (let more = true; more; repeats++) {
        const fingerprint = pairs[at + 1]! & 127;
        at += 2;
        more = at < 2 * length && pairs[at] === hash && pairs[at + 1]! >> 7 === passage;
        if (!more || (pairs[at + 1]! & 127) !== fingerprint) this.followers.byte(fingerprint | (more ? 128 : 0));
      }
      const lowBits = Math.min(repeats, MOST_REPEATS) - 1;
      this.postings.number(4 * (passage - passageBefore) + lowBits);
      passageBefore = passage;
      if (!this.spoken[passage]) continue;
      this.inTalk.number(4 * (passage - talkBefore) + lowBits);
      talkBefore = passage;
    }
    this.at = at;
    return count;
  }

  private addEntry(hash: number, kind: number, content: Writer): void {
    const block = this.writers[blockOf(hash, kind, this.writers.length)]!;
    block.number(entryKeyOf(hash, kind, this.writers.length));
    block.section(content);
  }
}
