// The clock and randomness. They are passed in, so that a simulation replays from its seed.
import { randomBytes } from "node:crypto";
import { abortable } from "./abort.ts";
import { afterRunningFor } from "./running-time.ts";

export interface World {
  /** The wall clock, for dates. */
  now(): number;
  /** Milliseconds since some fixed moment, for intervals. Setting the wall clock does not move it. */
  elapsed(): number;
  /** Returns the function that cancels the timer. */
  after(milliseconds: number, action: () => void): () => void;
  /** Like `after`, but the time in which the process was suspended does not count. */
  afterRunningFor: World["after"];
  random(bytes: number): Buffer;
}

/** Random bytes are drawn 4 KB at a time, which costs no more than drawing 16. */
let unusedRandom = Buffer.alloc(0);

export const realWorld: World = {
  now: Date.now,
  elapsed: () => performance.now(),
  after(milliseconds, action) {
    const timer = setTimeout(action, milliseconds);
    return () => clearTimeout(timer);
  },
  afterRunningFor,
  random(bytes) {
    if (unusedRandom.length < bytes) unusedRandom = randomBytes(Math.max(bytes, 4096));
    const taken = unusedRandom.subarray(0, bytes);
    unusedRandom = unusedRandom.subarray(bytes);
    return taken;
  },
};

export async function sleep(world: World, milliseconds: number, signal: AbortSignal): Promise<void> {
  let cancel: (() => void) | undefined;
  const elapsed = new Promise<void>((resolve) => (cancel = world.after(milliseconds, resolve)));
  await abortable(elapsed, signal).finally(cancel);
}
