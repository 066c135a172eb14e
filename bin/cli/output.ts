// Results go to standard output, and everything else to standard error.
import { fstatSync, writeFileSync } from "node:fs";
import type { ReadStream } from "node:tty";
import { type Client, oneLine } from "../../core/index.ts";
import { writeOut } from "../../tui/terminal/output.ts";
import { sanitize } from "../../tui/text/sanitize.ts";

const CLEAR_LINE = "\r\x1b[K";
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];

let progressLine = "";

/** Shows a temporary last line on a terminal, cut to its width. The next call replaces it, and `tell` clears it. */
export function setProgressLine(text = ""): void {
  if (text === progressLine) return;
  progressLine = text;
  process.stderr.write(CLEAR_LINE + (text && NO_WRAP + oneLine(sanitize(text)) + WRAP));
}

/** Writes exactly to a file or a pipe, and sanitized to a terminal. Resolves to false once the reader has left. */
export function write(chunk: string | Uint8Array): Promise<boolean> {
  const safe = process.stdout.isTTY && typeof chunk === "string" ? sanitize(chunk) : chunk;
  if (fstatSync(1).isFile()) {
    // Node's own stream ignores a short write, so a full disk would leave a cut file and no error.
    writeFileSync(1, safe);
    return Promise.resolve(true);
  }
  return new Promise((resolve) => writeOut(safe, (error) => resolve(!error)));
}

export async function print(text: string): Promise<void> {
  await write(text.endsWith("\n") || text === "" ? text : `${text}\n`);
}

export function tell(text: string): void {
  setProgressLine();
  process.stderr.write(`${sanitize(text)}\n`);
}

/** Prints the session's notices, until the returned function is called. */
export const tellNotices = (client: Client): (() => void) =>
  client.subscribe((told) => told.type === "notice" && tell(told.text));

/** Asks on the terminal. Anything but yes is no. */
export async function confirm(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await ask(`${question} [y/N]`));
}

/**
 * The answer is empty at the end of input. On a terminal, what was typed ahead or pasted is no answer, and a closing
 * hint such as `[y/N]` is printed only once typing counts.
 */
export async function ask(question: string, terminal?: ReadStream): Promise<string> {
  const text = sanitize(question);
  const { readAnswer, readLine } = await import("../../tui/line/read-answer.ts");
  if (!terminal && !process.stdin.isTTY) return (await readLine(`${text} `)).trim();
  const hint = /\[[^[]*\]$/.exec(text)?.[0] ?? "";
  setProgressLine();
  for (let wasTyping = false; ; wasTyping = true) {
    process.stderr.write(text.slice(0, text.length - hint.length));
    const typed = await readAnswer({ prompt: `${hint} `, wasTyping, terminal });
    if (typed.endedBy !== "enter") return "";
    if (typed.deliberate) return typed.text.trim();
    tell("\nWhat was pasted, or typed before the question, does not answer it.");
  }
}
