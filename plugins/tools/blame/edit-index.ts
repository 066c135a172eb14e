// Lists a session's events by the files and text that they changed. It is a projection, and any doubt builds it again.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { PluginContext } from "annal/plugin";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { isHash, keysOf, KINDS } from "./keys.ts";

const HEADER = "index";
const SUMMARY = "keys";
const CHUNK_NUMBERS = 16_384;
/** Fewer new events than this are read again each time, which costs less than a write. */
const LEAST_WRITTEN_EVENTS = 64;
const LEAST_SKIPPED_EVENTS = 256;
const PLUGINS = [...new Set(Object.values(EDIT_EVENTS).map((type) => type.split(":")[1]!))];
const MOST_SUMMARY_KEYS = 1000;
const LOW_BITS = 0xfffff;
const SLICE_MS = 8;

/** The index covers the first `events` events, and `sig` is that of the last. It has `numbers` keys and seqs in all. */
type Header = { events: number; sig: string; numbers: number };

/** A small session's keys, which other sessions read without opening it. A large one has none. */
export type Summary = { session: string; messages: number; keys?: number[] };

export const summaryIn = (other: { backedUp(key: string): Summary | undefined }): Summary | undefined =>
  other.backedUp(SUMMARY);

const chunksFor = (numbers: number): number => Math.ceil(numbers / CHUNK_NUMBERS);

/** Pairs of a key and a seq, from the chunk `first` on. Undefined if a chunk is missing. */
async function readPairs(
  { store }: PluginContext,
  { numbers }: Header,
  first: number,
): Promise<Int32Array | undefined> {
  const pairs = new Int32Array(numbers - first * CHUNK_NUMBERS);
  const bytes = new Uint8Array(pairs.buffer);
  for (let chunk = first, at = 0; chunk < chunksFor(numbers); chunk++, at += 4 * CHUNK_NUMBERS) {
    const stored = await store.get<Uint8Array>(`chunk ${chunk}`);
    if (stored?.length !== Math.min(4 * CHUNK_NUMBERS, bytes.length - at)) return undefined;
    bytes.set(stored, at);
  }
  return pairs;
}

async function writePairs(
  { store, journal }: PluginContext,
  pairs: Int32Array,
  first: number,
  events: number,
  old?: Header,
): Promise<void> {
  const numbers = first * CHUNK_NUMBERS + pairs.length;
  const length = Math.max(chunksFor(numbers), chunksFor(old?.numbers ?? 0)) - first;
  const chunks = Array.from({ length }, (_, at): [string, Uint8Array | undefined] => {
    const part = pairs.slice(at * CHUNK_NUMBERS, (at + 1) * CHUNK_NUMBERS);
    return [`chunk ${first + at}`, part.length > 0 ? new Uint8Array(part.buffer) : undefined];
  });
  await store.batch([...chunks, [HEADER, { events, sig: journal.get(events - 1).sig, numbers }]]);
}

/** The events from `from` on that may bear on edits. A long history that was imported since the last turn is never read. */
async function seqsToRead({ journal, messages, turn }: PluginContext, from: number): Promise<number[]> {
  const [events, idleFrom] = [journal.count(), Math.max(from, journal.idleFrom())];
  const idleUntil = turn === undefined ? events : Math.max(idleFrom, messages.get(turn).seq);
  if (idleUntil - idleFrom < LEAST_SKIPPED_EVENTS) return range(from, events);
  const ofPlugins = (await Promise.all(PLUGINS.map((name) => journal.seqsOf(name, idleFrom)))).flat();
  const between = ofPlugins.filter((seq) => seq < idleUntil).sort((a, b) => a - b);
  return [...range(from, idleFrom), ...between, ...range(idleUntil, events)];
}

async function scan(context: PluginContext, seqs: Iterable<number>): Promise<number[]> {
  const pairs: number[] = [];
  let pausedAt = performance.now();
  for (const seq of seqs) {
    for (const key of keysOf(context, context.journal.get(seq))) pairs.push(key, seq);
    if (performance.now() - pausedAt < SLICE_MS) continue;
    await yieldToEventLoop();
    context.signal.throwIfAborted();
    pausedAt = performance.now();
  }
  return pairs;
}

const range = (from: number, until: number): number[] => Array.from({ length: until - from }, (_, at) => from + at);

function joined(first: Int32Array, second: number[]): Int32Array {
  if (second.length === 0) return first;
  const both = new Int32Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

async function summarize({ store, session }: PluginContext, messages: number, pairs?: Int32Array): Promise<void> {
  const keys = pairs &&
    pairs.length <= CHUNK_NUMBERS && [...new Set(pairs.filter((key, at) => at % 2 === 0 && isHash(key)))];
  const summary: Summary =
    keys && keys.length <= MOST_SUMMARY_KEYS ? { session, messages, keys } : { session, messages: 0 };
  const held = await store.getBackedUp<Summary>(SUMMARY, () => ({ session, messages: 0 }));
  if (JSON.stringify(held) !== JSON.stringify(summary)) await store.setBackedUp(SUMMARY, summary);
}

/** A fork or a repair inherits the store, but its events have other seqs. */
const fits = ({ journal }: PluginContext, header: Header | undefined): boolean =>
  header !== undefined && header.events <= journal.count() && journal.get(header.events - 1).sig === header.sig;

/** Returns the pairs, or without `wantsAll` only the last. It gives up if it would read more than `mostEvents`. */
async function update(context: PluginContext, wantsAll: boolean, mostEvents = Infinity): Promise<Int32Array> {
  const { store, journal, messages } = context;
  const stored = await store.get<Header>(HEADER);
  const header = fits(context, stored) ? stored : undefined;
  const first = wantsAll || !header ? 0 : Math.floor(header.numbers / CHUNK_NUMBERS);
  const old = header && (await readPairs(context, header, first));
  const [from, events, count] = [old ? header.events : 0, journal.count(), messages.count()];
  const seqs = await seqsToRead(context, from);
  if (seqs.length > mostEvents) return new Int32Array();
  const pairs = joined(old ?? new Int32Array(), await scan(context, seqs));
  if (!old) await writePairs(context, pairs, 0, events, stored);
  else if (events - from >= LEAST_WRITTEN_EVENTS) await writePairs(context, pairs, first, events);
  await summarize(context, count, old && first > 0 ? undefined : pairs);
  return pairs;
}

/** How many of the sorted seqs lie before `seq`. */
export function countBefore(seqs: number[], seq: number): number {
  let [low, high] = [0, seqs.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (seqs[middle]! < seq) low = middle + 1;
    else high = middle;
  }
  return low;
}

function seqsUnder(pairs: Int32Array, keys: number[]): Map<number, number[]> {
  const found = new Map(keys.map((key) => [key, [] as number[]]));
  // A table of the keys' low bits rules out most pairs sooner than the map can.
  const mayBeWanted = new Uint8Array(LOW_BITS + 1);
  for (const key of keys) mayBeWanted[key & LOW_BITS] = 1;
  for (let at = 0; at < pairs.length; at += 2)
    if (mayBeWanted[pairs[at]! & LOW_BITS]) found.get(pairs[at]!)?.push(pairs[at + 1]!);
  return found;
}

async function erase(context: PluginContext, hasChanged: boolean): Promise<void> {
  const { store } = context;
  const stored = await store.get<Header>(HEADER);
  if (!stored) return;
  if (!fits(context, stored)) {
    await summarize(context, 0);
    const chunks = Array.from({ length: chunksFor(stored.numbers) }, (_, at): [string, undefined] => [
      `chunk ${at}`,
      undefined,
    ]);
    return store.batch([...chunks, [HEADER, undefined]]);
  }
  if (!hasChanged) return;
  const old = await readPairs(context, stored, 0);
  const edits = old ? seqsUnder(old, [KINDS.edit]).get(KINDS.edit)! : [];
  const isEdit = new Set(edits);
  const again = await scan(context, edits);
  const kept = old?.filter((_, at) => !isEdit.has(old[at | 1]!));
  const pairs = joined(kept ?? new Int32Array(), again);
  await writePairs(context, pairs, 0, old ? stored.events : 1, stored);
  await summarize(context, 0);
}

/** A session's index has one writer at a time. */
const jobs = new Map<string, Promise<unknown>>();

function inTurn<Result>({ home, session }: PluginContext, run: () => Promise<Result>): Promise<Result> {
  const key = `${home} ${session}`;
  const next = (jobs.get(key) ?? Promise.resolve()).then(run, run);
  const forget = (): unknown => jobs.get(key) === next && jobs.delete(key);
  jobs.set(key, next);
  next.then(forget, forget);
  return next;
}

/** Does nothing if that would read more than `mostEvents`. */
export async function keepUp(context: PluginContext, mostEvents?: number): Promise<void> {
  await inTurn(context, () => update(context, false, mostEvents));
}

/** The seqs under each of the keys. Those of a kind of event are in order. It first brings the index up to the journal. */
export async function lookUp(context: PluginContext, keys: number[]): Promise<Map<number, number[]>> {
  return seqsUnder(await inTurn(context, () => update(context, true)), keys);
}

/** A key is a digest of text, which must not outlast it. So the edits are listed again, from their stand-ins. */
export const forgetErased = (context: PluginContext, hasChanged: boolean): Promise<void> =>
  inTurn(context, () => erase(context, hasChanged));
