// Node's writes to a terminal block the whole process while the terminal does not read, as after Ctrl+S or over a
// stalled connection. Here they wait in one queue instead, so that turns and other terminals' requests go on.
import { writeSync } from "node:fs";
import { codeOf } from "../../core/index.ts";

type Done = (error?: Error | null) => void;
type TerminalStream = NodeJS.WriteStream & { fd: number; _handle: { setBlocking(blocks: boolean): void } };

const SLOWEST_RETRY_MS = 50;

const queue: { stream: TerminalStream; bytes: Uint8Array; done: Done | undefined }[] = [];
const onDrained = new Set<() => void>();
let retry: NodeJS.Timeout | undefined;
let isHeld = false;
let isExiting = false;
let writeStandardOutput = process.stdout.write.bind(process.stdout);

/** Returns how many bytes the terminal took. Other programs may share the descriptor, so it is left blocking. */
function offer({ fd, _handle: handle }: TerminalStream, bytes: Uint8Array): number {
  handle.setBlocking(isExiting);
  try {
    return writeSync(fd, bytes);
  } catch (error) {
    // Any other error means that the terminal is closed.
    return codeOf(error) === "EAGAIN" ? 0 : bytes.length;
  } finally {
    handle.setBlocking(true);
  }
}

function flush(delay = 1): void {
  clearTimeout(retry);
  retry = undefined;
  if (isHeld) return;
  let sent = 0;
  for (let next; (next = queue[sent]);) {
    const taken = offer(next.stream, next.bytes);
    next.bytes = next.bytes.subarray(taken);
    if (taken > 0) delay = 1;
    if (next.bytes.length === 0) sent += 1;
    else if (taken === 0) break;
  }
  for (const { done } of queue.splice(0, sent)) if (done) process.nextTick(done);
  if (queue.length > 0) retry = setTimeout(flush, delay, Math.min(2 * delay, SLOWEST_RETRY_MS));
  else {
    for (const listener of onDrained) process.nextTick(listener);
    onDrained.clear();
  }
}

/** Call this once, before anything is written. */
export function queueTerminalOutput(): void {
  for (const stream of [process.stdout, process.stderr] as TerminalStream[]) {
    if (!stream.isTTY) continue;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const encoding = rest.find((each) => typeof each === "string") as BufferEncoding | undefined;
      const bytes = typeof chunk === "string" ? Buffer.from(chunk, encoding) : Buffer.from(chunk);
      queue.push({ stream, bytes, done: rest.find((each) => typeof each === "function") as Done | undefined });
      if (!retry) flush();
      return true;
    };
  }
  writeStandardOutput = process.stdout.write.bind(process.stdout);
  process.on("exit", () => {
    isExiting = true;
    holdOutput(false);
  });
}

/** Keeps output back while another job has the terminal. */
export function holdOutput(holds: boolean): void {
  isHeld = holds;
  flush();
}

export const isOutputWaiting = (): boolean => queue.length > 0;

/** Calls the listener once, when the terminal has taken all output. */
export function afterOutput(listener: () => void): void {
  if (isOutputWaiting()) onDrained.add(listener);
  else listener();
}

/** Annal's own way to standard output, which `reserveStandardOutput` leaves open. */
export const writeOut = (chunk: string | Uint8Array, done?: Done): boolean => writeStandardOutput(chunk, done);

/** While it is reserved, what a plugin or library writes to standard output goes to standard error. */
export function reserveStandardOutput(isReserved: boolean): void {
  const divert = (...args: unknown[]): boolean => {
    process.stderr.write(...(args as [string]));
    return true;
  };
  process.stdout.write = isReserved ? divert : writeStandardOutput;
}
