// Turns the signals that stop a process into an error, so that work can clean up.
import { constants } from "node:os";
import { abortable } from "../../core/index.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
type StopSignal = (typeof STOP_SIGNALS)[number];

/** The process received a signal to stop. No message is printed for this error. */
export class Stopped extends Error {
  constructor(readonly signal: StopSignal) {
    super(`Stopped by ${signal}.`);
  }
}

/** Rejects with `Stopped` at the first signal to stop. A second one ends the process at once. */
export function whenStopped({ outlivesTerminal = false } = {}): Promise<never> {
  let received = false;
  const stopped = new Promise<never>((_, reject) => {
    for (const signal of STOP_SIGNALS) {
      process.on(signal, () => {
        if (signal === "SIGHUP" && outlivesTerminal) return;
        if (received && signal !== "SIGHUP") process.exit(128 + constants.signals[signal]);
        received = true;
        reject(new Stopped(signal));
      });
    }
  });
  // The signal may come before anyone waits for it.
  stopped.catch(() => {});
  return stopped;
}

/** Throws the signal's reason as soon as it aborts, even while `items` hangs. */
export async function* untilAborted<Item>(items: AsyncIterable<Item>, signal: AbortSignal): AsyncGenerator<Item> {
  const iterator = items[Symbol.asyncIterator]();
  try {
    for (let next; !(next = await abortable(iterator.next(), signal)).done;) yield next.value;
  } finally {
    iterator.return?.().catch(() => {});
  }
}
