import { setImmediate } from "node:timers/promises";

/** Call it for each file. It lets the screen take keys in between, however many files there are. */
export async function loadParser(): Promise<typeof import("./manifest.ts")> {
  await setImmediate();
  return import("./manifest.ts");
}
