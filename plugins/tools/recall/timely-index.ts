// As much of the index as can be had while a turn waits. It never waits for indexing.
import QuickLRU from "quick-lru";
import { indexedOf } from "./indexed.ts";
import { isTalk } from "./kinds.ts";
import { jobFor, TAIL } from "./catch-up.ts";
import type { Pace } from "./pace.ts";
import type { Concept } from "./query.ts";
import { SegmentBuilder } from "./segment-builder.ts";
import { Segment } from "./segment.ts";
import { type Chat, endOf, readSlots, segmentsOf, sessionKeyOf } from "./stored-index.ts";
import { TalkSegment } from "./talk-index.ts";

/** This much is searched however slow the machine is, so that what is recalled does not depend on its load. */
const ALWAYS = { indexed: 40_000, unindexed: TAIL.messages, characters: 60_000 };
/** More is taken in until this time has passed, or this many messages. Ranking it all takes about twice as long again. */
const MOST = { ms: 15, indexed: 120_000 };
/** Messages that the index lacks are read this many at a time. */
const CHUNK = 32;
const LONGEST_UNINDEXED = 20_000;

/** For each session, the messages that were found for the user's draft. */
const promisingIn = new QuickLRU<string, number[]>({ maxSize: 3 });

export const keepInMind = (chat: Chat, ids: number[]): void => void promisingIn.set(sessionKeyOf(chat), ids);

export interface Wanted {
  concepts: Concept[];
  /** These need not be indexed. */
  isInSight(this: void, id: number): boolean;
  isAhead: boolean;
  pace: Pace;
}

/** Indexes the talk of some messages in memory. */
async function chunkOf(
  chat: Chat,
  builder: SegmentBuilder,
  from: number,
  to: number,
  wanted: Wanted,
): Promise<Segment> {
  builder.begin(from);
  while (builder.to < to) {
    const message = chat.messages.get(builder.to);
    const isHidden = !isTalk(message) || wanted.isInSight(message.id);
    await builder.add(indexedOf(message, isHidden || message.text.length > LONGEST_UNINDEXED), wanted.pace);
  }
  const parts = await builder.finish(wanted.pace);
  return new Segment(from, to, async (part) => parts[part]!);
}

/** The segments, in the order of the chat, with the concepts looked up. When time runs out, the oldest are missing. */
export async function talkInTime(chat: Chat, wanted: Wanted): Promise<TalkSegment[]> {
  const { concepts, isAhead, pace } = wanted;
  const until = performance.now() + MOST.ms;
  const slots = await readSlots(chat);
  const stored = new Set(segmentsOf(chat, slots).reverse());
  const [indexed, count] = [endOf(slots), chat.messages.count()];
  const promising = promisingIn.get(sessionKeyOf(chat)) ?? [];

  const found: TalkSegment[] = [];
  async function takeStored(isWanted: (segment: Segment) => boolean): Promise<void> {
    for (const segment of stored) {
      if (!isWanted(segment)) continue;
      stored.delete(segment);
      const talk = await TalkSegment.of(segment);
      for (const { forms } of concepts) for (const term of forms.keys()) await talk.placesOf(term);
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

  await takeStored(
    ({ from, to }) => isAhead || to > indexed - ALWAYS.indexed || promising.some((id) => from <= id && id < to),
  );
  await takeUnindexed(() => unread > count - ALWAYS.unindexed && characters < ALWAYS.characters);
  await takeStored(({ to }) => to > indexed - MOST.indexed && performance.now() < until);
  await takeUnindexed(() => performance.now() < until);
  if (unread > indexed) catchUpSoon(chat);
  return found.sort((a, b) => a.segment.from - b.segment.from);
}

/** It starts once the request is on its way. `firstBad` is a slot that must be built again. */
export function catchUpSoon(chat: Chat, firstBad?: number): void {
  setTimeout(() => jobFor(chat, firstBad), 100).unref();
}
