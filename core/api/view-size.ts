// A full view is built from hundreds of events. Its size is stored at closing, so that a launch can read it later.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { LiveView } from "../memory/live-view.ts";
import { treeOf } from "../memory/tree.ts";
import { addressesOf, endOf } from "../memory/view.ts";
import type { Session } from "../session/session.ts";
import { quietly } from "../util/errors.ts";

const KEY = "view size";
/** A shorter view is read at once. */
const FEWEST_LINES = 64;
const SLICE_MS = 3;

interface Parts {
  session: Session;
  view: LiveView;
}

interface ViewSize {
  lines: number;
  bytes: number;
  /** How many messages its lines cover. */
  covered: number;
}

const readings = new WeakMap<Session, Promise<void>>();

/** All that the size depends on. */
const versionOf = ({ session, view }: Parts): string => `${session.state.head} ${view.sizes.high}`;

function storedSize(parts: Parts): ViewSize | undefined {
  const stored = quietly(() => JSON.parse(String(parts.session.journal.store.get(KEY) ?? null)) as unknown);
  return Array.isArray(stored) && stored[0] === versionOf(parts) ? (stored[1] as ViewSize) : undefined;
}

export function sizeOfView(parts: Parts): ViewSize {
  const stored = storedSize(parts);
  if (stored) return stored;
  const { lines, bytes } = parts.view.current();
  return { lines: lines.length, bytes, covered: endOf(lines) };
}

export function storeViewSize(parts: Parts): void {
  if (storedSize(parts)) return;
  const size = sizeOfView(parts);
  if (size.lines < FEWEST_LINES) return;
  parts.session.journal.store.put(KEY, Buffer.from(JSON.stringify([versionOf(parts), size])));
}

async function fillTreeCache(session: Session, covered: number): Promise<void> {
  const { spans, asOf } = session.state.view;
  const addresses = addressesOf(spans);
  for (let id = spans.reduce((sum, n) => sum + n, 0); id < covered; id++) addresses.push({ id, n: 1 });
  let sliceEnd = 0;
  for (const address of addresses) {
    if (performance.now() > sliceEnd) {
      await yieldToEventLoop();
      sliceEnd = performance.now() + SLICE_MS;
    }
    treeOf(session).line(address, asOf);
  }
}

/**
 * Reads the view's lines in slices, between which keys are handled. Undefined if there is no need to wait. It never
 * rejects, since whoever uses the view next meets the same error.
 */
export function readViewInSlices(parts: Parts): Promise<void> | undefined {
  const { session } = parts;
  const size = storedSize(parts);
  if (!size) return undefined;
  if (!readings.has(session)) {
    const reading = fillTreeCache(session, size.covered).catch(() => {});
    readings.set(session, reading);
  }
  return readings.get(session);
}
