// Results go to standard output, and everything else to standard error.
import { fstatSync, writeFileSync } from "node:fs";
import { oneLine } from "../core/index.ts";
import { sanitize } from "../tui/text/sanitize.ts";

const CLEAR_LINE = "\r\x1b[K";
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];

let passingLine = "";

/** A terminal's last line, which the next one replaces and `tell` takes away. The terminal cuts it to its width. */
export function setPassingLine(text = ""): void {
  if (text === passingLine) return;
  passingLine = text;
  process.stderr.write(CLEAR_LINE + (text && NO_WRAP + oneLine(sanitize(text)) + WRAP));
}

/** Exact for a file or a pipe, and harmless for a terminal. Resolves to false once the reader has left. */
export function write(chunk: string | Uint8Array): Promise<boolean> {
  const safe = process.stdout.isTTY && typeof chunk === "string" ? sanitize(chunk) : chunk;
  if (fstatSync(1).isFile()) {
    // Node's own stream passes over a short write, so a full disk would leave a cut file and no error.
    writeFileSync(1, safe);
    return Promise.resolve(true);
  }
  return new Promise((resolve) => process.stdout.write(safe, (error) => resolve(!error)));
}

export async function print(text: string): Promise<void> {
  await write(text.endsWith("\n") || text === "" ? text : `${text}\n`);
}

/** Prints a query's result as JSON or for people. */
export function printResult<Result>(
  json: boolean | undefined,
  result: Result,
  format: (result: Result) => string,
): Promise<void> {
  return print(json ? JSON.stringify(result) : format(result));
}

export function tell(text: string): void {
  setPassingLine();
  process.stderr.write(`${sanitize(text)}\n`);
}

/** Asks on the terminal. Anything but yes is no. */
export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await ask(`${question} [y/N]`));
}

/** The answer is empty at the end of input. */
export async function ask(question: string): Promise<string> {
  const { createInterface } = await import("node:readline");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on("SIGINT", () => {
    terminal.close();
    process.kill(process.pid, "SIGINT");
  });
  const answer = await new Promise<string>((resolve) => {
    terminal.on("close", () => setImmediate(resolve, ""));
    terminal.question(`${sanitize(question)} `, resolve);
  });
  terminal.close();
  return answer.trim();
}
