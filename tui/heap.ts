import type { Worker } from "node:worker_threads";

const IMPORT_NURSERY_BYTES = 24_000_000;

const setFlags = (): void =>
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30");

const setFlagsOnceOnline = (worker: Worker): unknown => worker.once("online", setFlags);

/**
 * Call this for work whose garbage is short-lived, such as frames. V8 would grow its nursery to over 100 MB, and
 * let the old space reach four times what is alive.
 */
export function keepHeapSmall(): void {
  setFlags();
  // V8 lets the nursery grow again whenever it sets up a worker's heap.
  process.off("worker", setFlagsOnceOnline).on("worker", setFlagsOnceOnline);
}

/** The same for an import. Its batches would outlive the smallest nursery and be copied twice, so that may grow a little. */
export function keepHeapModest(): void {
  const v8 = process.getBuiltinModule("node:v8");
  v8.setFlagsFromString("--heap-growing-percent=100");
  const timer = setInterval(() => {
    const nursery = v8.getHeapSpaceStatistics().find(({ space_name: name }) => name === "new_space");
    if (nursery && nursery.space_size < IMPORT_NURSERY_BYTES) return;
    keepHeapSmall();
    clearInterval(timer);
  }, 50).unref();
}
