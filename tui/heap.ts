/** For work whose garbage dies young, such as frames or an import. V8 would grow its nursery to over 100 MB for it. */
export function keepHeapSmall(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1");
}
