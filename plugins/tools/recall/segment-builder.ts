// Writes the format that segment.ts describes.
import { KINDS, type Message } from "annal/plugin";
import { Occurrences } from "./occurrences.ts";
import type { Pace } from "./pace.ts";
import { isSpoken, passageCount, passageOf, searchedText, speakerOf } from "./passages.ts";
import { ASKS, FOLLOWERS, HIDDEN } from "./segment.ts";
import { Writer } from "./varints.ts";
import { WordCache } from "./word-cache.ts";
import { hashOf, speakerTermOf } from "./words.ts";

const BLOCK_BYTES = 2000;
const MOST_REPEATS = 4;
/** A term that is in fewer passages than one in this many narrows a phrase down without its followers. */
const COMMON_ONE_IN = 300;

/** These bound the memory and the time that building one takes. */
const FULL = { messages: 16_384, characters: 16_000_000, occurrences: 2_000_000 };

export class SegmentBuilder {
  from = 0;
  to = 0;
  characters = 0;
  /** The segment's latest message. */
  last: Message | undefined;
  private lastTime = 0;
  private readonly outline = new Writer();
  private readonly times = new Writer();
  private readonly occurrences = new Occurrences();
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
    this.last = undefined;
    this.occurrences.clear();
  }

  /** A hidden message keeps its place, and has no terms. */
  async add(message: Message, hidden: boolean, pace: Pace): Promise<void> {
    const { occurrences } = this;
    const text = hidden ? "" : searchedText(message);
    const asks = isSpoken(message.kind) && /[?？]\W{0,4}$/.test(text.slice(-5));
    this.outline.number(text.length * 16 + (asks ? ASKS : 0) + (hidden ? HIDDEN : KINDS.indexOf(message.kind)));
    const time = Date.parse(message.date) || 0;
    this.times.signed(time - this.lastTime);
    this.lastTime = time;

    for (const name of speakerOf(message)) occurrences.add(hashOf(speakerTermOf(name)) | 0);
    for (let index = 0; index < passageCount(text.length); index++) {
      const { start, end } = passageOf(text, index);
      this.words.scan(text, start, end, occurrences);
      occurrences.passage += 1;
      if (index % 16 === 0) await pace();
    }
    this.characters += text.length;
    this.last = message;
    this.to += 1;
  }

  async finish(pace: Pace): Promise<Uint8Array[]> {
    await this.occurrences.sort(pace);
    const blocks = new Blocks(this.occurrences);
    while (blocks.writeNext()) await pace();
    return [this.outline.take(), this.times.take(), blocks.directory.take(), ...blocks.written];
  }
}

/** Turns sorted occurrences into blocks. */
class Blocks {
  readonly directory = new Writer();
  readonly written: Uint8Array[] = [];
  private readonly block = new Writer();
  private readonly postings = new Writer();
  private readonly followers = new Writer();
  private hashBefore = 0;
  private at = 0;

  constructor(private readonly occurrences: Occurrences) {
    this.directory.number(occurrences.passage);
  }

  /** Writes a block or so, and says whether there is more. */
  writeNext(): boolean {
    const { pairs, length, passage: passages } = this.occurrences;
    for (const before = this.written.length; this.at < 2 * length;) {
      if (this.written.length > before) return true;
      const hash = pairs[this.at]! >>> 0;
      const count = this.writeTerm();
      this.addEntry(hash, this.postings);
      if (count > 8 && count * COMMON_ONE_IN > passages) this.addEntry(hash + FOLLOWERS, this.followers);
      this.followers.length = 0;
    }
    if (this.block.length > 0) this.written.push(this.block.take());
    return false;
  }

  /** Returns the number of its postings. */
  private writeTerm(): number {
    const { pairs, length } = this.occurrences;
    const hash = pairs[this.at]!;
    let { at } = this;
    let count = 0;
    for (let passageBefore = 0; at < 2 * length && pairs[at] === hash; count++) {
      const passage = pairs[at + 1]! >> 7;
      let repeats = 0;
      for (let more = true; more; repeats++) {
        const fingerprint = pairs[at + 1]! & 127;
        at += 2;
        more = at < 2 * length && pairs[at] === hash && pairs[at + 1]! >> 7 === passage;
        if (!more || (pairs[at + 1]! & 127) !== fingerprint) this.followers.byte(fingerprint | (more ? 128 : 0));
      }
      this.postings.number(4 * (passage - passageBefore) + Math.min(repeats, MOST_REPEATS) - 1);
      passageBefore = passage;
    }
    this.at = at;
    return count;
  }

  private addEntry(hash: number, content: Writer): void {
    const { block } = this;
    // So a long entry has a block of its own, which no search for a rare word has to open.
    if (block.length > 0 && block.length + content.length > BLOCK_BYTES) this.written.push(block.take());
    if (block.length === 0) this.directory.number(hash);
    block.number(block.length === 0 ? hash : hash - this.hashBefore);
    block.section(content);
    this.hashBefore = hash;
  }
}
