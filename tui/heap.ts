/**
 * Call this for work whose garbage is short-lived, such as frames. V8 would grow its nursery to over 100 MB, and
 * let the old space reach four times what is alive.
 */
export function keepHeapSmall(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=100");
}

/** The same for an import, whose batches outlive a small nursery and would be copied twice. */
export function keepOldSpaceSmall(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=100");
}
