/**
 * Call this for work whose garbage is short-lived, such as frames or an import. V8 would grow its nursery to over 100 MB, and
 * let the old space reach four times what is alive.
 */
export function keepHeapSmall(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=100");
}
