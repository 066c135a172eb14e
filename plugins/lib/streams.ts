// What the providers share in reading a streamed reply through a vendor's SDK.
import { setTimeout as delay } from "node:timers/promises";

/** The SDKs always have a timeout. This one is as long as core's idle timer can be, so that it never fires first. */
export const SDK_TIMEOUT_MS = 86_400_000;
export const WAIT_FOR_CLOSE_MS = 250;

/** Passes events to `reader` until its reply has ended, or the stream has. */
export async function readEvents<Event>(
  source: AsyncIterable<Event>,
  reader: { readonly ended: boolean; take(event: Event): void },
): Promise<void> {
  const events = source[Symbol.asyncIterator]();
  while (!reader.ended) {
    const next = await events.next();
    if (next.done) return;
    reader.take(next.value);
  }
  // Reading to the body's end keeps the connection for the next request, but the reply does not depend on it.
  await Promise.race([events.next().catch(() => {}), delay(WAIT_FOR_CLOSE_MS, undefined, { ref: false })]);
}
