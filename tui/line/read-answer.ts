// Reads the answer to a question from a terminal. It uses raw mode, since only that shows when a line was begun, and
// whether it was pasted.
import pLimit from "p-limit";
import { createInterface } from "node:readline";
import type { ReadStream } from "node:tty";
import { type Input, Tokenizer } from "../terminal/input.ts";
import { inForeground, isSuspended } from "../terminal/job-control.ts";
import { graphemesOf, widthOf } from "../text/cells.ts";
import { sanitize } from "../text/sanitize.ts";
import { TypingGuard } from "../typing-guard.ts";

const [MARK_PASTES, UNMARK_PASTES] = ["\x1b[?2004h", "\x1b[?2004l"];
/** What was typed before raw mode began arrives within this time. */
const TYPED_AHEAD_MS = 30;

interface Asking {
  /** The prompt is printed once typing can answer. */
  prompt: string;
  /** The choices' keys, which the arrows go through. With them, words typed early count too, so typing prints the prompt. */
  keys?: string[];
  /** What was typed at an earlier question. */
  draft?: string;
  /** The user has just entered a line that was no answer, so more lines may follow. */
  wasTyping?: boolean;
  signal?: AbortSignal;
  /** The prompt is printed at once, and the answer never. */
  isHidden?: boolean;
  /** Where to read, if not from standard input. */
  terminal?: ReadStream;
}

export interface Typed {
  text: string;
  /** True if `TypingGuard` found that the text was typed after the question could be read. */
  deliberate: boolean;
  begunBefore: boolean;
  endedBy: "enter" | "escape" | "end-of-input" | "signal";
}

const write = (text: string): void => void process.stderr.write(text);
export const shown = (text: string): string => sanitize(text.replace(/[\n\t]/g, " "));
/** What takes `end` off the terminal's line. */
export const erased = (end: string): string => "\b \b".repeat(widthOf(shown(end)));

/** The end of a draft that a key erases, if any. */
export function erasedBy(key: string, draft: string): string {
  if (key === "backspace" || key === "ctrl+h") return graphemesOf(draft.slice(-64)).at(-1) ?? "";
  if (key === "ctrl+w") return /\S*\s*$/.exec(draft.slice(-256))![0];
  return key === "ctrl+u" ? draft : "";
}

export const canMarkPastes = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

const wantingMarks = new Set<object>();

/** The terminal marks pastes for as long as any reader wants that. */
export function markPastes(reader: object, wants: boolean): void {
  if (wants) wantingMarks.add(reader);
  else wantingMarks.delete(reader);
  if (canMarkPastes()) write(wantingMarks.size > 0 ? MARK_PASTES : UNMARK_PASTES);
}

/** Runs a function when no other prompt has the terminal. */
export const withTerminal = pLimit(1);

class AnswerReader {
  private readonly guard = new TypingGuard(() => this.showPrompt());
  private readonly tokenizer = new Tokenizer();
  private flushTimer: NodeJS.Timeout | undefined;
  private readonly terminal: ReadStream;
  private draft: string;
  private prompted = false;
  private ended = false;
  private takesTypedAhead = false;

  constructor(
    private readonly asking: Asking,
    private readonly resolve: (typed: Typed) => void,
  ) {
    this.draft = asking.draft ?? "";
    this.terminal = asking.terminal ?? process.stdin;
  }

  start(): void {
    const { asking } = this;
    this.terminal.setRawMode(true).setEncoding("utf8").on("data", this.onData).on("end", this.onEnd).resume();
    process.on("exit", this.unmarkPastes);
    asking.signal?.addEventListener("abort", this.onAbort);
    markPastes(this, true);
    this.guard.begunBefore = this.draft !== "";
    this.takesTypedAhead = !asking.wasTyping;
    // Waiting input is read between the timer and the immediate, however late the timer is.
    setTimeout(() => setImmediate(() => (this.takesTypedAhead = false)), TYPED_AHEAD_MS);
    this.guard.watch(asking.wasTyping === true || this.draft !== "");
    if (asking.isHidden) this.showPrompt();
  }

  private readonly unmarkPastes = (): void => markPastes(this, false);
  private readonly onData = (chunk: string): void => this.take(this.tokenizer.push(chunk));
  private readonly onEnd = (): void => this.end("end-of-input");
  private readonly onAbort = (): void => this.end("signal");

  private take(inputs: Input[]): void {
    clearTimeout(this.flushTimer);
    const { flushDelayMs } = this.tokenizer;
    if (flushDelayMs !== undefined) this.flushTimer = setTimeout(() => this.take(this.tokenizer.flush()), flushDelayMs);
    for (const input of inputs) {
      if (this.ended) return;
      if (input.type === "key") this.press(input.name);
      else if (input.type === "text" || input.type === "paste") this.type(input.text, input.type === "paste");
    }
  }

  private type(text: string, pasted: boolean): void {
    if (this.asking.keys) this.showPrompt();
    const followsEnter = this.guard.noteText(text, pasted, this.draft);
    if (this.takesTypedAhead) this.guard.begunBefore = true;
    const added = followsEnter ? `\n${text}` : text;
    this.draft += added;
    this.echo(shown(added));
  }

  private press(key: string): void {
    // A line that was typed before raw mode began ends in a line feed.
    if (key === "enter" || key === "ctrl+j") this.enter();
    else if (key === "tab") this.type("\t", false);
    else if (key === "down" || key === "up") this.select(key === "down" ? 1 : -1);
    else if (key === "escape") this.end("escape");
    else if (key === "ctrl+d" && this.draft === "") this.end("end-of-input");
    else if (key === "ctrl+c") process.kill(process.pid, "SIGINT");
    else this.erase(erasedBy(key, this.draft));
  }

  private enter(): void {
    if (this.draft === "") this.guard.deliberate = this.guard.armed;
    if (this.draft === "" && !this.guard.armed && !this.asking.isHidden) this.guard.restart(true);
    else this.guard.afterEnter(() => this.end("enter"));
  }

  private select(step: 1 | -1): void {
    const { keys = [] } = this.asking;
    const key = keys[keys.indexOf(this.draft) + step];
    if (!this.guard.armed || key === undefined || (this.draft !== "" && !keys.includes(this.draft))) return;
    this.erase(this.draft);
    this.type(key, false);
  }

  private showPrompt(): void {
    if (!this.prompted) write(this.asking.prompt + (this.asking.isHidden ? "" : shown(this.draft)));
    this.prompted = true;
  }

  private erase(end: string): void {
    this.draft = this.draft.slice(0, this.draft.length - end.length);
    this.echo(erased(end));
  }

  private echo(text: string): void {
    if (this.prompted && !this.asking.isHidden) write(text);
  }

  private end(endedBy: Typed["endedBy"]): void {
    const { deliberate, begunBefore } = this.guard;
    this.ended = true;
    this.guard.stop();
    clearTimeout(this.flushTimer);
    this.asking.signal?.removeEventListener("abort", this.onAbort);
    process.off("exit", this.unmarkPastes);
    this.unmarkPastes();
    this.terminal.off("data", this.onData).off("end", this.onEnd).setRawMode(false);
    if (this.terminal.listenerCount("data") === 0) this.terminal.pause();
    if (this.prompted) write("\n");
    this.resolve({ text: this.draft, deliberate, begunBefore, endedBy });
  }
}

export async function readAnswer(asking: Asking): Promise<Typed> {
  const nothing = { text: "", deliberate: false, begunBefore: false };
  if (isSuspended()) await inForeground();
  if (asking.signal?.aborted) return { ...nothing, text: asking.draft ?? "", endedBy: "signal" };
  if ((asking.terminal ?? process.stdin).readableEnded) return { ...nothing, endedBy: "end-of-input" };
  return new Promise((resolve) => new AnswerReader(asking, resolve).start());
}

/** Reads a text without showing it. A paste keeps its lines. Undefined if the user gives up. */
export async function readHidden(question: string, draft?: string): Promise<string | undefined> {
  const { text, endedBy } = await withTerminal(() => readAnswer({ prompt: `${question} `, isHidden: true, draft }));
  return endedBy === "enter" ? text.trim() : undefined;
}

/** Reads a line with Node's editor, starting from `draft`. The result is empty at the end of input. */
export async function readLine(prompt: string, draft?: string): Promise<string> {
  const editor = createInterface({
    input: process.stdin,
    output: process.stderr,
    terminal: draft === undefined ? undefined : true,
  });
  const line = await new Promise<string>((resolve) => {
    editor.on("close", () => setImmediate(resolve, "")).question(prompt, resolve);
    if (draft) editor.write(shown(draft));
  });
  editor.close();
  return line;
}
