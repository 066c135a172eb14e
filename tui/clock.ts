import QuickLRU from "quick-lru";

/** Where each time stands on the monotonic clock. */
const anchors = new QuickLRU<string, number>({ maxSize: 16 });

/**
 * Milliseconds since an ISO time, negative before it. The wall clock is read only when a time is first seen, so a running
 * timer does not jump when the clock is set.
 */
export function since(time: string): number {
  if (!anchors.has(time)) anchors.set(time, performance.now() - (Date.now() - Date.parse(time)));
  return performance.now() - anchors.get(time)!;
}
