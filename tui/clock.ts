const MAX_REMEMBERED = 16;

/** Where each time stands on the monotonic clock. */
const anchors = new Map<string, number>();

/**
 * Milliseconds since an ISO time, negative before it. The wall clock is read only when a time is first seen, so a running
 * timer does not jump when the clock is set.
 */
export function since(time: string): number {
  if (!anchors.has(time)) anchors.set(time, performance.now() - (Date.now() - Date.parse(time)));
  const anchor = anchors.get(time)!;
  // The time that was asked for last is forgotten last.
  anchors.delete(time);
  anchors.set(time, anchor);
  if (anchors.size > MAX_REMEMBERED) anchors.delete(anchors.keys().next().value!);
  return performance.now() - anchor;
}
