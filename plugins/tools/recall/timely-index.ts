// As much of the index as can be had while a turn waits. It never waits for indexing.
import { isTalk } from "./kinds.ts";
import { jobFor, jobKeyOf, TAIL } from "./catch-up.ts";
import type { Pace } from "./pace.ts";
import type { Concept } from "./query.ts";
import { SegmentBuilder } from "./segment-builder.ts";
import { Segment } from "./segment.ts";
import { type Chat, endOf, readSlots, segmentsOf } from "./stored-index.ts";
import { TalkSegment } from "./talk-index.ts";

/** This much is searched however slow the machine is, so that what is recalled does not depend on its load. */
const ALWAYS = { indexed: 40_000, unindexed: TAIL.messages, characters: 60_000 };
/** Messages that the index lacks are read this many at a time. */
const CHUNK = 32;
const LONGEST_UNINDEXED = 20_000;

/** The stored segments of each open session that have been read, by their range. */
const cached = new Map<string, Map<string, TalkSegment>>();

export const forget = (chat: Chat): void => void cached.delete(jobKeyOf(chat));

const rangeOf = ({ from, to }: Segment): string => `${from} ${to}`;

export interface Wanted {
  concepts: Concept[];
  /** These need not be indexed. */
  isInSight(this: void, id: number): boolean;
  isLate(this: void): boolean;
  pace: Pace;
}

/** Indexes the talk of some messages in memory. */
async function chunkOf(chat: Chat, builder: SegmentBuilder, from: number, to: number, wanted: Wanted): Promise<Segment> {
  builder.begin(from);
  while (builder.to < to) {
    const message = chat.messages.get(builder.to);
    const isHidden = !isTalk(message) || wanted.isInSight(message.id);
    await builder.add(message, isHidden || message.text.length > LONGEST_UNINDEXED, wanted.pace);
  }
  const parts = await builder.finish(wanted.pace);
  return new Segment(from, to, async (part) => parts[part]!);
}

/** The segments, in the order of the chat, with the concepts looked up. When time runs out, the oldest are missing. */
export async function talkInTime(chat: Chat, wanted: Wanted): Promise<TalkSegment[]> {
  const { concepts, isLate, pace } = wanted;
  const slots = await readSlots(chat);
  const stored = segmentsOf(chat, slots);
  const [indexed, count] = [endOf(slots), chat.messages.count()];
  const known = cached.get(jobKeyOf(chat)) ?? new Map<string, TalkSegment>();
  cached.set(jobKeyOf(chat), known);
  for (const range of known.keys()) if (!stored.some((each) => rangeOf(each) === range)) known.delete(range);

  const found: TalkSegment[] = [];
  async function takeStored(goesOn: (segment: Segment) => boolean): Promise<void> {
    while (stored.length > 0 && goesOn(stored.at(-1)!)) {
      const segment = stored.pop()!;
      const talk = known.get(rangeOf(segment)) ?? (await TalkSegment.of(segment));
      talk.segment = segment;
      known.set(rangeOf(segment), talk);
      await talk.holdings(concepts);
      found.push(talk);
      await pace();
    }
  }
  let builder: SegmentBuilder | undefined;
  let [unread, characters] = [count, 0];
  async function takeUnindexed(goesOn: () => boolean): Promise<void> {
    while (unread > indexed && goesOn()) {
      builder ??= new SegmentBuilder(CHUNK);
      const from = Math.max(indexed, unread - CHUNK);
      found.push(await TalkSegment.of(await chunkOf(chat, builder, from, unread, wanted)));
      [unread, characters] = [from, characters + builder.characters];
    }
  }

  await takeStored(({ to }) => to > indexed - ALWAYS.indexed);
  await takeUnindexed(() => unread > count - ALWAYS.unindexed && characters < ALWAYS.characters);
  await takeStored(() => !isLate());
  await takeUnindexed(() => !isLate());
  if (unread > indexed) catchUpSoon(chat);
  return found.sort((a, b) => a.segment.from - b.segment.from);
}

/** It starts once the request is on its way. `firstBad` is a slot that must be built again. */
export function catchUpSoon(chat: Chat, firstBad?: number): void {
  setTimeout(() => jobFor(chat, firstBad), 100).unref();
}
