// Reads standard input a line at a time. The terminal does the editing, so replies can stream past a half-typed line.
import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { type Dialog, quietly } from "../../core/index.ts";
import { sanitize } from "../text/sanitize.ts";
import { withTerminal } from "./read-answer.ts";

/** Lines that reach a terminal closer together than this were pasted. */
const PASTE_GAP_MS = 20;

export const tell = (text: string): void => void process.stderr.write(`${sanitize(text)}\n`);

export interface Line {
  text: string;
  /** It is one of several lines that were pasted into a terminal. */
  pasted?: boolean;
  /** It began as an earlier line, so it is not known which parts of it were typed. */
  restored?: boolean;
  /** The id of the question that was in sight when it was typed. */
  atQuestion?: string;
}

/** Takes the line that the terminal holds back until Enter. Raw mode releases it. */
function takeUnfinishedLine(): string {
  if (!process.stdin.isTTY || process.stdin.isRaw || process.stdin.readableEnded) return "";
  const terminal = quietly(() => openSync("/dev/tty", constants.O_RDONLY | constants.O_NONBLOCK));
  if (terminal === undefined) return "";
  const bytes = Buffer.alloc(4096);
  process.stdin.setRawMode(true);
  const length = quietly(() => readSync(terminal, bytes)) ?? 0;
  process.stdin.setRawMode(false);
  closeSync(terminal);
  return bytes.toString("utf8", 0, length);
}

export class Lines {
  readonly dialog: Dialog = {
    signal: new AbortController().signal,
    show: tell,
    address: (url, opened) => tell(`${opened ? "Opening" : "Open"} this address in a browser:\n\n${url}\n`),
    ask: (question, takenBack) => this.askHidden(sanitize(question), takenBack),
  };
  private readonly input = new PassThrough();
  private readonly reader = createInterface({ input: this.input, terminal: false, crlfDelay: Infinity });
  private readonly waiting: Line[] = [];
  private readonly burst: string[] = [];
  private burstTimer: NodeJS.Timeout | undefined;
  private begun = "";
  /** The last line of a paste is still to come. */
  private inPaste = false;
  private ended = false;
  private wake: () => void = () => {};

  /** `intercept` is called with each line as it arrives, and returns whether it has handled it. */
  constructor(
    private readonly intercept: (line: string) => boolean = () => false,
    private readonly openQuestion: () => string | undefined = () => undefined,
  ) {
    process.stdin.on("data", this.onData).on("end", () => this.input.end());
    this.reader.on("line", (typed) => {
      this.burst.push(this.takeBegun() + typed.replace(/^\ufeff/, ""));
      clearTimeout(this.burstTimer);
      if (process.stdin.isTTY) this.burstTimer = setTimeout(() => this.endBurst(), PASTE_GAP_MS);
      else this.endBurst();
    });
    this.reader.on("close", () => {
      this.endBurst();
      this.ended = true;
      this.wake();
    });
  }

  add(line: Line): void {
    this.waiting.push(line);
    this.wake();
  }

  /** Makes `text` the start of the next line. */
  begin(text: string): void {
    this.begun = text;
    process.stderr.write(sanitize(text));
  }

  takeBegun(): string {
    const { begun } = this;
    this.begun = "";
    return begun;
  }

  /** Resolves to undefined at the end of input, or when the signal aborts. Only one call may wait at a time. */
  async nextLine(signal?: AbortSignal): Promise<Line | undefined> {
    signal?.addEventListener("abort", () => this.wake());
    while (this.waiting.length === 0 && !this.ended && !signal?.aborted) {
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return signal?.aborted ? undefined : this.waiting.shift();
  }

  /** A terminal does not echo the answer. Node puts its modes back however the process ends. */
  async askHidden(question: string, signal?: AbortSignal): Promise<string | undefined> {
    if (!process.stdin.isTTY) return (await this.nextLine(signal))?.text.trim();
    const stty = (mode: string): unknown => spawnSync("stty", [mode], { stdio: ["inherit", "ignore", "ignore"] });
    return withTerminal(async () => {
      stty("-echo");
      process.stderr.write(`${question} `);
      const answer = await this.nextLine(signal);
      stty("echo");
      process.stderr.write("\n");
      return answer?.text.trim();
    });
  }

  close(): void {
    process.stdin.off("data", this.onData);
    if (!process.stdin.isRaw) process.stdin.pause();
    this.reader.close();
  }

  /** In raw mode the input belongs to a question, so it is ignored here. */
  private readonly onData = (chunk: string | Buffer): void => {
    if (!process.stdin.isRaw) this.input.write(chunk);
  };

  private endBurst(): void {
    const rest = this.burst.length > 0 ? takeUnfinishedLine() : "";
    const pasted = this.inPaste || this.burst.length > 1 || rest !== "";
    this.inPaste = rest !== "";
    // On a terminal, a question reads its own lines.
    const atQuestion = process.stdin.isTTY ? undefined : this.openQuestion();
    for (const text of this.burst.splice(0)) if (!this.intercept(text)) this.add({ text, pasted, atQuestion });
    if (rest) this.input.write(rest);
  }
}
