// The clock and randomness, which tests can replace, and helpers for abort signals.
import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { afterRunningFor } from "./running-time.ts";

/** Time and randomness, passed in so that a simulation replays from its seed. */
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

/** A controller with no limit on listeners. Past ten, Node 20 would print a warning over the screen. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Rejects with the signal's reason as soon as it aborts, whether or not `work` heeds it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Runs `work` with a controller of its own that also aborts with `parent`. AbortSignal.any leaks on Node 20. */
export async function withController<T>(
  parent: AbortSignal,
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  parent.throwIfAborted();
  const controller = sharedController();
  const abort = (): void => controller.abort(parent.reason);
  parent.addEventListener("abort", abort);
  try {
    return await work(controller);
  } finally {
    parent.removeEventListener("abort", abort);
  }
}

export async function sleep(world: World, milliseconds: number, signal: AbortSignal): Promise<void> {
  let cancel: (() => void) | undefined;
  const elapsed = new Promise<void>((resolve) => (cancel = world.after(milliseconds, resolve)));
  await abortable(elapsed, signal).finally(cancel);
}
