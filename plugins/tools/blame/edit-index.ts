// Lists a session's events by the files and text that they changed. It is a projection, and any doubt builds it again.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { PluginContext } from "annal/plugin";
import { isHash, keysOf } from "./keys.ts";

const HEADER = "index";
const SUMMARY = "keys";
const CHUNK_NUMBERS = 16_384;
/** Fewer new events than this are read again each time, which costs less than a write. */
const LEAST_WRITTEN_EVENTS = 64;
const MOST_SUMMARY_KEYS = 1000;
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

/** Before a session's first turn, only reports can hold edits. So a long imported history is never read. */
async function startOf(context: PluginContext): Promise<{ from: number; earlier: number[] }> {
  const { journal, messages, turn, events } = context;
  if (journal.hasHadTurn()) return { from: 0, earlier: [] };
  const from = turn === undefined ? journal.count() : messages.get(turn).seq;
  const reports = await events.read({ limit: Infinity });
  return { from, earlier: reports.flatMap(({ seq }) => (seq < from ? seq : [])) };
}

/** The pairs of some events, and whether an erasure is among them. */
async function scan(context: PluginContext, seqs: Iterable<number>): Promise<{ pairs: number[]; hasErasure: boolean }> {
  const pairs: number[] = [];
  let hasErasure = false;
  let pausedAt = performance.now();
  for (const seq of seqs) {
    const event = context.journal.get(seq);
    for (const key of keysOf(context, event)) pairs.push(key, seq);
    hasErasure ||= (event.type as string) === "erasure";
    if (performance.now() - pausedAt < SLICE_MS) continue;
    await yieldToEventLoop();
    context.signal.throwIfAborted();
    pausedAt = performance.now();
  }
  return { pairs, hasErasure };
}

function* range(from: number, until: number, earlier: number[] = []): Generator<number> {
  yield* earlier;
  for (let seq = from; seq < until; seq++) yield seq;
}

function joined(first: Int32Array, second: number[]): Int32Array {
  const both = new Int32Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

async function summarize({ store, session }: PluginContext, messages: number, pairs?: Int32Array): Promise<void> {
  const keys = pairs && [...new Set(pairs.filter((key, at) => at % 2 === 0 && isHash(key)))];
  const summary: Summary =
    keys && keys.length <= MOST_SUMMARY_KEYS ? { session, messages, keys } : { session, messages: 0 };
  const held = await store.getBackedUp<Summary>(SUMMARY, () => ({ session, messages: 0 }));
  if (JSON.stringify(held) !== JSON.stringify(summary)) await store.setBackedUp(SUMMARY, summary);
}

async function update(context: PluginContext, wantsAll: boolean): Promise<Int32Array> {
  const { store, journal, messages } = context;
  const [events, count] = [journal.count(), messages.count()];
  const stored = await store.get<Header>(HEADER);
  const isOfThisChain = stored && stored.events <= events && journal.get(stored.events - 1).sig === stored.sig;
  const header = isOfThisChain && journal.hasHadTurn() ? stored : undefined;
  const first = wantsAll || !header ? 0 : Math.floor(header.numbers / CHUNK_NUMBERS);
  let old = header && (await readPairs(context, header, first));
  let added = old && (await scan(context, range(header!.events, events)));
  // A key is a digest of text, which must not outlast it.
  if (!added || added.hasErasure) {
    const { from, earlier } = await startOf(context);
    [old, added] = [undefined, await scan(context, range(from, events, earlier))];
  }
  const pairs = joined(old ?? new Int32Array(), added.pairs);
  if (!old) await writePairs(context, pairs, 0, events, stored);
  else if (events - header!.events >= LEAST_WRITTEN_EVENTS) await writePairs(context, pairs, first, events);
  await summarize(context, count, old && first > 0 ? undefined : pairs);
  return pairs;
}

/** A session's index has one writer at a time. */
const updates = new Map<string, Promise<unknown>>();

function inTurn(context: PluginContext, wantsAll: boolean): Promise<Int32Array> {
  const key = `${context.home} ${context.session}`;
  const run = (): Promise<Int32Array> => update(context, wantsAll);
  const next = (updates.get(key) ?? Promise.resolve()).then(run, run);
  const forget = (): unknown => updates.get(key) === next && updates.delete(key);
  updates.set(key, next);
  next.then(forget, forget);
  return next;
}

/** Does nothing if that would read more than `mostEvents`. */
export async function keepUp(context: PluginContext, mostEvents = Infinity): Promise<void> {
  const behind = context.journal.count() - ((await context.store.get<Header>(HEADER))?.events ?? 0);
  if (behind <= mostEvents) await inTurn(context, false);
}

/** The seqs under each of the keys, oldest first. It first brings the index up to the journal. */
export async function lookUp(context: PluginContext, keys: number[]): Promise<Map<number, number[]>> {
  const pairs = await inTurn(context, true);
  const found = new Map(keys.map((key) => [key, [] as number[]]));
  for (let at = 0; at < pairs.length; at += 2) found.get(pairs[at]!)?.push(pairs[at + 1]!);
  return found;
}

/** Removes every digest of text. The next use builds the index again. */
export async function drop(context: PluginContext): Promise<void> {
  await updates.get(`${context.home} ${context.session}`)?.catch(() => {});
  const stored = await context.store.get<Header>(HEADER);
  if (!stored) return;
  const chunks = Array.from({ length: chunksFor(stored.numbers) }, (_, at): [string, undefined] => [
    `chunk ${at}`,
    undefined,
  ]);
  await summarize(context, 0);
  await context.store.batch([...chunks, [HEADER, undefined]]);
}
