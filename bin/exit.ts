// Every way that the process ends.
import { constants } from "node:os";
import { AnnalError, codeOf, type ErrorCode, messageOf } from "../core/index.ts";
import { sanitize } from "../tui/text/sanitize.ts";

const STATUSES: Partial<Record<ErrorCode, number>> = { usage: 2, unverified: 3, damaged: 3 };

const STUCK = "The work cannot go on, since it waits for a promise that nothing can settle; check your plugins.";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
type StopSignal = (typeof STOP_SIGNALS)[number];

/** The command was stopped from outside, and has nothing to add. */
export class Stopped extends Error {
  constructor(readonly signal: StopSignal) {
    super(`Stopped by ${signal}.`);
  }
}

/** Each is offered an error that nothing caught, and says whether it has dealt with it. */
export const strayErrorHandlers = new Set<(error: unknown) => boolean>();

let exiting: Promise<never> | undefined;

function describe(error: unknown): string {
  if (process.env.ANNAL_DEBUG && error instanceof Error) return error.stack ?? error.message;
  const isExpected =
    error instanceof AnnalError || (error instanceof Error && ("syscall" in error || "fault" in error));
  return isExpected ? error.message : `Unexpected error: ${messageOf(error)} (ANNAL_DEBUG=1 shows where).`;
}

/** Exits outright once the output is written, since a plugin's timer or socket would keep the process alive. */
export function exitWith(error: unknown): Promise<never> {
  // Waiting for an output that fails raises its error again.
  exiting ??= finish(error);
  return exiting;
}

async function finish(error: unknown): Promise<never> {
  if (error instanceof Stopped) process.exitCode = 128 + constants.signals[error.signal];
  else if (error !== undefined) {
    // Last of all, when the screen has given the terminal back.
    process.once("exit", () => process.stderr.write(`annal: ${sanitize(describe(error))}\n`));
    process.exitCode = (error instanceof AnnalError && STATUSES[error.code]) || 1;
  }
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit();
}

export function guardProcess(): void {
  process.on("uncaughtException", (error) => {
    if (![...strayErrorHandlers].some((handle) => handle(error))) void exitWith(error);
  });
  // A reader such as `head` may leave early, and a terminal may be closed.
  const readerLeft = (error: Error): boolean => ["EPIPE", "EIO", "ERR_STREAM_DESTROYED"].includes(codeOf(error) ?? "");
  process.stdout.on("error", (error: Error) => readerLeft(error) || void exitWith(error));
  process.stderr.on("error", () => {});
  // Node ignores this signal, so that a write past a size limit fails. The lock library would make it fatal.
  process.on("SIGXFSZ", () => {});
  process.once("beforeExit", () => void exitWith(new AnnalError("plugin", STUCK)));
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
