// Ends the process, with the right message and exit status.
import { constants } from "node:os";
import { AnnalError, codeOf, type ErrorCode, lacksAddressSpace, messageOf } from "../../core/index.ts";
import { queueTerminalOutput, writeOut } from "../../tui/terminal/output.ts";
import { sanitize } from "../../tui/text/sanitize.ts";
import { Stopped } from "../services/signals.ts";

const STATUSES: Partial<Record<ErrorCode, number>> = { usage: 2, unverified: 3, damaged: 3, "spending-cap": 4 };

const STUCK = "The work cannot go on, since it waits for a promise that nothing can settle; check your plugins.";

/** Each handler is called with an uncaught error, and returns whether it has handled it. */
export const uncaughtErrorHandlers = new Set<(error: unknown) => boolean>();

let exiting: Promise<never> | undefined;

function describe(error: unknown): string {
  if (process.env.ANNAL_DEBUG && error instanceof Error) return error.stack ?? error.message;
  const isExpected =
    error instanceof AnnalError || (error instanceof Error && ("syscall" in error || "fault" in error));
  return isExpected || lacksAddressSpace(error)
    ? messageOf(error)
    : `Unexpected error: ${messageOf(error)} (ANNAL_DEBUG=1 shows where).`;
}

/** Exits outright once the output is written, since a plugin's timer or socket would keep the process alive. */
export function exitWith(error: unknown): Promise<never> {
  // Flushing a failed output raises its error again, so only the first call counts.
  exiting ??= finish(error);
  return exiting;
}

async function finish(error: unknown): Promise<never> {
  if (error instanceof Stopped) process.exitCode = 128 + constants.signals[error.signal];
  else if (error !== undefined) {
    // The message is printed last, after the screen has restored the terminal.
    process.once("exit", () => process.stderr.write(`annal: ${sanitize(describe(error))}\n`));
    process.exitCode = (error instanceof AnnalError && STATUSES[error.code]) || 1;
  }
  await Promise.all([new Promise((done) => writeOut("", done)), new Promise((done) => process.stderr.write("", done))]);
  process.exit();
}

export function guardProcess(): void {
  queueTerminalOutput();
  process.on("uncaughtException", (error) => {
    if (![...uncaughtErrorHandlers].some((handle) => handle(error))) void exitWith(error);
  });
  // A reader such as `head` may leave early, and a terminal may be closed.
  const readerLeft = (error: Error): boolean => ["EPIPE", "EIO", "ERR_STREAM_DESTROYED"].includes(codeOf(error) ?? "");
  process.stdout.on("error", (error: Error) => readerLeft(error) || void exitWith(error));
  process.stderr.on("error", () => {});
  // Node ignores this signal, so that a write past a size limit fails. The lock library would make it fatal.
  process.on("SIGXFSZ", () => {});
  process.once("beforeExit", () => void exitWith(new AnnalError("plugin", STUCK)));
}
