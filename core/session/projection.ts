// Keeps the checkpoint and indexes that make opening and reading cost the same at any length. All can be rebuilt.
import { hashOf } from "../journal/event.ts";
import type { Journal } from "../journal/journal.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { sortable } from "../journal/store.ts";
import { sha256 } from "../util/text.ts";
import type { SessionEvent } from "./events.ts";
import { fold, INITIAL_STATE, PROJECTION_VERSION, projectionHash, type State } from "./fold.ts";
import { indexOrigin } from "./origins.ts";
import { type UsageRow, withRow } from "./usage.ts";

const CHECKPOINT_KEY = "checkpoint";
const USAGE_PREFIX = "u";
const EVENTS_PER_CHECKPOINT = 256;

export const PLUGIN_EVENT_PREFIX = "plugin:";

/** Each of these keys holds the seq of an event. */
export const indexKeys = {
  message: (id: number): string => `m${sortable(id)}`,
  summary: (id: number, n: number): string => `s${sortable(id)}+${n}`,
  input: (input: string): string => `i${sha256(input).slice(0, 32)}`,
  pluginEvent: (plugin: string, seq: number): string => `p${sha256(plugin).slice(0, 16)}${sortable(seq)}`,
};

/** The stopgap summaries are listed in order, each by its seq. */
export const stopgapKeys = { count: "g", at: (index: number): string => `g${sortable(index)}` };

export const numberAt = ({ store }: Journal, key: string): number => Number(store.get(key)?.toString() ?? 0);

function listStopgap(journal: Journal, seq: number): void {
  const count = numberAt(journal, stopgapKeys.count);
  // The events after a checkpoint are folded again at each opening.
  if (count > 0 && numberAt(journal, stopgapKeys.at(count - 1)) >= seq) return;
  journal.store.put(stopgapKeys.at(count), Buffer.from(String(seq)));
  journal.store.put(stopgapKeys.count, Buffer.from(String(count + 1)));
}

export const originOf = ({ type, body }: SessionEvent): string | undefined =>
  (type === "message" && body.origin) || undefined;

export function indexKeyOf({ type, body, seq }: SessionEvent): string | undefined {
  if (type === "message") return indexKeys.message(body.id);
  if (type === "summary") return indexKeys.summary(body.id, body.n);
  if (type === "input.queued") return indexKeys.input(body.input);
  return type.startsWith(PLUGIN_EVENT_PREFIX) ? indexKeys.pluginEvent(type.split(":")[1]!, seq) : undefined;
}

/** The event that an index key names, checked to be one that belongs under it. */
export function lookUp(journal: Journal, key: string): SessionEvent | undefined {
  const seq = journal.store.get(key);
  if (!seq) return undefined;
  const event = journal.readCached(Number(seq.toString())) as SessionEvent;
  if (indexKeyOf(event) !== key) throw journal.damaged(`its index names the wrong event, ${event.seq}`);
  return event;
}

export const queuedEventOf = (
  journal: Journal,
  input: string,
): Extract<SessionEvent, { type: "input.queued" }> | undefined =>
  lookUp(journal, indexKeys.input(input)) as Extract<SessionEvent, { type: "input.queued" }> | undefined;

/** Folds one event, and stages what it adds to the index. */
export function project(journal: Journal, state: State, event: SessionEvent): State {
  const key = indexKeyOf(event);
  if (key) journal.store.put(key, Buffer.from(String(event.seq)));
  if (event.type === "summary" && event.body.stopgap) listStopgap(journal, event.seq);
  const origin = originOf(event);
  if (origin !== undefined) indexOrigin(journal, origin, event.seq);
  const next = fold(state, event);
  if (state.lastDay.length > 0 && state.lastDay[0]!.day !== next.lastDay[0]!.day) {
    journal.store.put(USAGE_PREFIX + sortable(event.seq), sealJson(journal.sealer, state.lastDay));
  }
  // An erasure changes events that the last checkpoint was folded from.
  if (next.events % EVENTS_PER_CHECKPOINT === 0 || event.type === "erasure") writeCheckpoint(journal, next);
  return next;
}

/** The usage by day. A day may be stored twice, since clocks differ between machines, so rows are merged. */
export async function usageRows(journal: Journal, state: State): Promise<UsageRow[]> {
  const keys = await journal.store.keys({ gte: USAGE_PREFIX, lt: USAGE_PREFIX + sortable(state.events) });
  const earlier = keys.flatMap((key) => openJson<UsageRow[]>(journal.sealer, journal.store.get(key)!));
  const days = new Map<string, UsageRow[]>();
  for (const row of [...earlier, ...state.lastDay]) days.set(row.day, withRow(days.get(row.day) ?? [], row));
  return [...days.keys()].sort().flatMap((day) => days.get(day)!);
}

export function writeCheckpoint(journal: Journal, state: State): void {
  const checkpoint = { version: PROJECTION_VERSION, hash: projectionHash(state), state };
  journal.store.put(CHECKPOINT_KEY, sealJson(journal.sealer, checkpoint));
}

/** A checkpoint that is missing, old or damaged gives the initial state, so the journal is folded again. */
function readCheckpoint(journal: Journal): State {
  try {
    const sealed = journal.store.get(CHECKPOINT_KEY)!;
    const { version, hash, state } = openJson<{ version: number; hash: string; state: State }>(journal.sealer, sealed);
    return version === PROJECTION_VERSION && hash === projectionHash(state) ? state : INITIAL_STATE;
  } catch {
    return INITIAL_STATE;
  }
}

export async function loadState(journal: Journal): Promise<State> {
  let state = readCheckpoint(journal);
  if (state.events > 0 && hashOf(journal.read(state.events - 1)) !== state.head) {
    throw journal.damaged(`event ${state.events - 1} is not the one that its checkpoint names`);
  }
  for await (const event of journal.scan(state.events, journal.length)) {
    if (event.prev !== state.head) throw journal.damaged(`event ${event.seq} does not follow the event before it`);
    state = project(journal, state, event as SessionEvent);
  }
  return state;
}
