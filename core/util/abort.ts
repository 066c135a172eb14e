// Helpers for work that an AbortSignal can stop.
import { setMaxListeners } from "node:events";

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
