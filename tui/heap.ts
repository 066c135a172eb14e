// Keeps V8's heap near the size of what is alive.
import type { Worker } from "node:worker_threads";

const IMPORT_NURSERY_BYTES = 24_000_000;
const POLL_MS = 50;

const setFlags = (flags: string): void => process.getBuiltinModule("node:v8").setFlagsFromString(flags);
const limitGrowth = (): void => setFlags("--semi-space-growth-factor=1 --heap-growing-percent=30");

function nurseryBytes(): number {
  const spaces = process.getBuiltinModule("node:v8").getHeapSpaceStatistics();
  return spaces.find(({ space_name: name }) => name === "new_space")?.space_size ?? 0;
}

function onceTrue(condition: () => boolean, action: () => void): void {
  const timer = setInterval(() => {
    if (!condition()) return;
    clearInterval(timer);
    action();
  }, POLL_MS).unref();
}

/** V8 lifts the nursery's limit whenever it sets up a worker's heap. What grows until the worker runs is given back. */
function limitAgainAfter(worker: Worker): void {
  const before = nurseryBytes();
  worker.once("online", () => {
    limitGrowth();
    const hasGrown = (): boolean => nurseryBytes() > 1.5 * before;
    if (!hasGrown()) return;
    // The next full collection then shrinks it. Left on, this flag would slow a search by a third.
    setFlags("--optimize-for-size");
    onceTrue(
      () => !hasGrown(),
      () => setFlags("--no-optimize-for-size"),
    );
  });
}

/**
 * Call this for work whose garbage is short-lived, such as frames. V8 would grow its nursery to over 100 MB, and
 * let the old space reach four times what is alive.
 */
export function keepHeapSmall(): void {
  limitGrowth();
  process.off("worker", limitAgainAfter).on("worker", limitAgainAfter);
}

/** The same for an import. Its batches would outlive the smallest nursery and be copied twice, so that may grow a little. */
export function keepHeapModest(): void {
  setFlags("--heap-growing-percent=100");
  onceTrue(() => nurseryBytes() >= IMPORT_NURSERY_BYTES, keepHeapSmall);
}
