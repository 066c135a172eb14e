// Brings the index up to the chat. It goes by the count of messages alone, so it does not matter how they arrived.
import { setTimeout as pause } from "node:timers/promises";
import { abortable, CLOSED } from "annal/plugin";
import { builderFor } from "./choose-builder.ts";
import { indexedBetween } from "./indexed.ts";
import { type Pace, pacer } from "./pace.ts";
import { type Indexed, SegmentBuilder } from "./segment-builder.ts";
import { Segment } from "./segment.ts";
import {
  append,
  BadPart,
  type Chat,
  checkOf,
  dropFirstVersion,
  dropIndex,
  endOf,
  readSlots,
  segmentsOf,
  sessionKeyOf,
  type Slot,
  truncate,
} from "./stored-index.ts";
import { forgetTerms } from "./words.ts";

/** A search indexes this much for itself in memory, and neither writes nor waits. */
export const TAIL = { messages: 192, characters: 500_000 };
const BATCH = { messages: 1024, characters: 2_000_000 };
const REPORT_MS = 250;
const MAX_REPAIRS = 3;
/** A job that follows an import waits this long for the next batch, and holds the import up when this far behind. */
const FOLLOWING = { patienceMs: 2000, mostBehind: 1024, pollMs: 5 };

export interface Progress {
  indexed: number;
  messages: number;
}

interface Job {
  indexed: number;
  done: Promise<void>;
  /** Until then it keeps its segment open for more messages, since a small one would soon be built again. */
  followsUntil: number;
  stop: AbortController;
}

/** A session's index has one writer at a time. */
const jobs = new Map<string, Job>();

async function nextBatch(chat: Chat, from: number, end: number, pace: Pace): Promise<Indexed[]> {
  const batch: Indexed[] = [];
  let characters = 0;
  for (const message of indexedBetween(chat, from, Math.min(end, from + BATCH.messages))) {
    batch.push(message);
    if ((characters += message.text.length) >= BATCH.characters) break;
    await pace();
  }
  return batch;
}

/** A new segment absorbs earlier ones that are under twice its size, so there are never many small ones. */
function slotsToKeep(slots: Slot[], end: number): Slot[] {
  const kept = [...slots];
  for (let last = kept.at(-1); last && !last.full && last.to - last.from < 2 * (end - last.to); last = kept.at(-1)) {
    kept.pop();
  }
  return kept;
}

/** Waits for a message after the first `count`, while the job follows an import. Returns how many there are. */
async function countAfter({ messages }: Chat, job: Job, count: number): Promise<number> {
  while (messages.count() === count && performance.now() < job.followsUntil) await pause(FOLLOWING.pollMs);
  return messages.count();
}

async function indexAll(chat: Chat, job: Job, firstBad: number): Promise<void> {
  const pace = pacer(job.stop.signal);
  let end = chat.messages.count();
  let slots = await readSlots(chat);
  if (slots.length === 0) await dropFirstVersion(chat, pace);
  if (firstBad < slots.length) await truncate(chat, slots, firstBad);
  slots = slots.slice(0, firstBad);

  const builder = await builderFor(job.followsUntil > 0 ? Infinity : end - endOf(slotsToKeep(slots, end)));
  try {
    while (endOf(slots) < end) {
      job.indexed = Math.max(job.indexed, endOf(slots));
      const kept = slotsToKeep(slots, end);
      builder.begin(endOf(kept));
      while (builder.to < end && !builder.full) {
        await builder.addAll(await nextBatch(chat, builder.to, end, pace), pace);
        job.indexed = Math.max(job.indexed, builder.to);
        if (builder.to === end && job.followsUntil > 0) end = await countAfter(chat, job, end);
      }
      const parts = await builder.finish(pace);
      const slot = {
        from: builder.from,
        to: builder.to,
        parts: parts.length,
        check: checkOf(parts),
        full: builder.full,
      };
      if (kept.length < slots.length) await truncate(chat, slots, kept.length);
      await append(chat, kept, slot, parts, pace);
      slots = [...kept, slot];
    }
  } finally {
    await builder.close?.();
  }
}

/** Starts an indexing job, or stops the running one from waiting for more. It outlives its callers, and ends with the host. */
export function jobFor(chat: Chat, firstBad = Infinity): Job {
  const key = sessionKeyOf(chat);
  const running = jobs.get(key);
  if (running) return Object.assign(running, { followsUntil: 0 });
  const job: Job = { indexed: 0, done: Promise.resolve(), followsUntil: 0, stop: new AbortController() };
  job.done = indexAll(chat, job, firstBad)
    .catch((error: unknown) => {
      // The caller may belong to a new host that replaced the closed one. If not, its next read throws this too.
      if (error !== CLOSED) throw error;
    })
    .finally(() => jobs.delete(key));
  // This prevents an unhandled rejection. Callers that await the job still get the error.
  job.done.catch(() => {});
  jobs.set(key, job);
  return job;
}

async function endsSoon({ done }: Job, { signal }: Chat): Promise<boolean> {
  return abortable(Promise.race([done.then(() => true), pause(REPORT_MS, false, { ref: false })]), signal);
}

async function waitFor(job: Job, chat: Chat, report?: (progress: Progress) => void): Promise<void> {
  while (!(await endsSoon(job, chat))) report?.({ indexed: job.indexed, messages: chat.messages.count() });
}

/** Returns within a moment: with how far the index has got, or with nothing when a search would not have to wait. */
export async function advance(chat: Chat): Promise<Progress | undefined> {
  while (chat.messages.count() - endOf(await readSlots(chat)) > TAIL.messages) {
    const job = jobFor(chat);
    if (!(await endsSoon(job, chat))) return { indexed: job.indexed, messages: chat.messages.count() };
  }
  return undefined;
}

/** Indexes an import as it arrives, which spares reading its messages back from the disk. */
export async function follow(chat: Chat): Promise<void> {
  const count = chat.messages.count();
  const key = sessionKeyOf(chat);
  if (!jobs.has(key) && count - endOf(await readSlots(chat)) <= TAIL.messages) return;
  const job = jobFor(chat);
  job.followsUntil = performance.now() + FOLLOWING.patienceMs;
  // An index that lacked older messages is left to catch up by itself.
  const isJustBehind = (behind: number): boolean => behind > FOLLOWING.mostBehind && behind < 4 * FOLLOWING.mostBehind;
  while (jobs.get(key) === job && isJustBehind(count - job.indexed)) await pause(FOLLOWING.pollMs);
}

/** Leaves nothing that was derived from the messages, in the store or in memory. */
export async function eraseIndex(chat: Chat): Promise<void> {
  if (jobs.has(sessionKeyOf(chat))) {
    const { stop, done } = jobFor(chat);
    stop.abort(CLOSED);
    await done.catch(() => {});
  }
  forgetTerms();
  await dropIndex(chat);
}

export async function keepUp(chat: Chat, mostBehind: number): Promise<void> {
  if (chat.messages.count() - endOf(await readSlots(chat)) >= mostBehind) await jobFor(chat).done;
}

/** Indexes the newest messages in memory. Returns undefined if they are too many for one search. */
async function tailFrom(chat: Chat, from: number, to: number): Promise<Segment[] | undefined> {
  if (to <= from) return [];
  if (to - from > TAIL.messages) return undefined;
  const pace = pacer(chat.signal);
  const builder = new SegmentBuilder(to - from);
  builder.begin(from);
  for (const message of indexedBetween(chat, from, to)) {
    await builder.add(message, pace);
    if (builder.characters > TAIL.characters) return undefined;
  }
  const parts = await builder.finish(pace);
  return [new Segment(from, to, async (part) => parts[part]!)];
}

/** Runs `read` on segments that cover every message, and again if a part of one turns out to be bad. */
export async function withIndex<Result>(
  chat: Chat,
  read: (segments: Segment[]) => Promise<Result>,
  report?: (progress: Progress) => void,
): Promise<Result> {
  const count = chat.messages.count();
  for (let repairs = 0, catchUps = 0; ;) {
    const slots = await readSlots(chat);
    const tail = await tailFrom(chat, endOf(slots), count);
    if (!tail) {
      if (++catchUps > 2 * MAX_REPAIRS) throw new BadPart(0);
      await waitFor(jobFor(chat), chat, report);
      continue;
    }
    try {
      return await read([...segmentsOf(chat, slots), ...tail]);
    } catch (error) {
      if (!(error instanceof BadPart)) throw error;
      const wasReplaced = JSON.stringify((await readSlots(chat))[error.slot]) !== JSON.stringify(slots[error.slot]);
      if (wasReplaced) continue;
      if (++repairs > MAX_REPAIRS) throw error;
      await waitFor(jobFor(chat, error.slot), chat, report);
    }
  }
}
