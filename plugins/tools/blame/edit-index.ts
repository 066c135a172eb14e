// Lists a session's events by the files and text that they changed. It is a projection, and any doubt builds it again.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { PluginContext } from "annal/plugin";
import { isHash, keysOf, KINDS } from "./keys.ts";

const HEADER = "index";
const SUMMARY = "keys";
const CHUNK_NUMBERS = 16_384;
/** Fewer new events than this are read again each time, which costs less than a write. */
const LEAST_WRITTEN_EVENTS = 64;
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

/** Before a session's first turn, only reports can hold edits. So a long imported history is never read. */
async function startOf(context: PluginContext): Promise<{ from: number; earlier: number[] }> {
  const { journal, messages, turn, events } = context;
  if (journal.hasHadTurn()) return { from: 0, earlier: [] };
  const from = turn === undefined ? journal.count() : messages.get(turn).seq;
  const reports = await events.read({ limit: Infinity });
  return { from, earlier: reports.flatMap(({ seq }) => (seq < from ? seq : [])) };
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

function* range(from: number, until: number, earlier: number[] = []): Generator<number> {
  yield* earlier;
  for (let seq = from; seq < until; seq++) yield seq;
}

function joined(first: Int32Array, second: number[]): Int32Array {
  if (second.length === 0) return first;
  const both = new Int32Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

async function summarize({ store, session }: PluginContext, messages: number, pairs?: Int32Array): Promise<void> {
  const keys = pairs && pairs.length <= CHUNK_NUMBERS && [...new Set(pairs.filter((key, at) => at % 2 === 0 && isHash(key)))];
  const summary: Summary =
    keys && keys.length <= MOST_SUMMARY_KEYS ? { session, messages, keys } : { session, messages: 0 };
  const held = await store.getBackedUp<Summary>(SUMMARY, () => ({ session, messages: 0 }));
  if (JSON.stringify(held) !== JSON.stringify(summary)) await store.setBackedUp(SUMMARY, summary);
}

/** A fork or a repair inherits the store, but its events have other seqs. */
const fits = ({ journal }: PluginContext, header: Header | undefined): boolean =>
  header !== undefined && header.events <= journal.count() && journal.get(header.events - 1).sig === header.sig;

async function update(context: PluginContext, wantsAll: boolean): Promise<Int32Array> {
  const { store, journal, messages } = context;
  const [events, count] = [journal.count(), messages.count()];
  const stored = await store.get<Header>(HEADER);
  const header = fits(context, stored) && journal.hasHadTurn() ? stored : undefined;
  const first = wantsAll || !header ? 0 : Math.floor(header.numbers / CHUNK_NUMBERS);
  const old = header && (await readPairs(context, header, first));
  const { from, earlier } = old ? { from: header.events, earlier: [] } : await startOf(context);
  const pairs = joined(old ?? new Int32Array(), await scan(context, range(from, events, earlier)));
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

/** An edit's keys may come from any event of its call, so those of each edit from an erased event to the turn's end go. */
function editsAfterErased({ journal }: PluginContext, pairs: Int32Array): Set<number> {
  const seqs = seqsUnder(pairs, [KINDS.erasure, KINDS.edit, KINDS.turnEnd]);
  const [edits, ends] = [seqs.get(KINDS.edit)!, seqs.get(KINDS.turnEnd)!];
  const entries = seqs
    .get(KINDS.erasure)!
    .map((seq) => journal.get(seq))
    .flatMap(({ type, body }) => (type === "erasure" ? body.events : []));
  return new Set(
    entries.flatMap(({ seq }) =>
      edits.slice(countBefore(edits, seq), countBefore(edits, ends[countBefore(ends, seq)] ?? Infinity)),
    ),
  );
}

async function erase(context: PluginContext): Promise<void> {
  const { store, journal, messages } = context;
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
  const events = journal.count();
  const old = await update(context, true);
  const stale = editsAfterErased(context, old);
  const again = await scan(context, stale);
  // The other keys say nothing of the text, and must stay in order.
  const kept = old.filter((_, at) => !isHash(old[at & ~1]!) || !stale.has(old[at | 1]!));
  const pairs = joined(
    kept,
    again.filter((_, at) => isHash(again[at & ~1]!)),
  );
  await writePairs(context, pairs, 0, events, await store.get<Header>(HEADER));
  await summarize(context, messages.count(), pairs);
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
export function keepUp(context: PluginContext, mostEvents = Infinity): Promise<void> {
  return inTurn(context, async () => {
    const header = await context.store.get<Header>(HEADER);
    if (context.journal.count() - (fits(context, header) ? header!.events : 0) <= mostEvents)
      await update(context, false);
  });
}

/** The seqs under each of the keys. Those of a kind of event are in order. It first brings the index up to the journal. */
export async function lookUp(context: PluginContext, keys: number[]): Promise<Map<number, number[]>> {
  return seqsUnder(await inTurn(context, () => update(context, true)), keys);
}

/** A key is a digest of text, which must not outlast it. So the keys of erased events are made again from their stand-ins. */
export const forgetErased = (context: PluginContext): Promise<void> => inTurn(context, () => erase(context));
