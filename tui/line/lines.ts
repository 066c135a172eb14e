// Reads standard input a line at a time. A half-typed line is never redrawn, so replies can stream past it.
import { closeSync, constants, openSync, readSync } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { quietly, type TerminalDialog, type TextRange } from "../../core/index.ts";
import { sanitize } from "../text/sanitize.ts";
import { LineEditor, stty } from "./line-editor.ts";
import { readHidden, withTerminal } from "./read-answer.ts";

/** Lines that reach a terminal closer together than this were pasted. */
const PASTE_GAP_MS = 20;

export const tell = (text: string): void => void process.stderr.write(`${sanitize(text)}\n`);

export interface Line {
  text: string;
  /** It is one of several lines that were pasted into a terminal. */
  pasted?: boolean;
  /** The parts that are known to be typed. */
  typed?: TextRange[];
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
  readonly dialog: TerminalDialog = {
    signal: new AbortController().signal,
    show: tell,
    address: (url, opened) => tell(`${opened ? "Opening" : "Open"} this address in a browser:\n\n${url}\n`),
    ask: (question, takenBack) => this.askHidden(sanitize(question), takenBack),
    askText: (question, begun) => this.askText(sanitize(question), begun),
  };
  private readonly input = new PassThrough();
  private readonly reader = createInterface({ input: this.input, terminal: false, crlfDelay: Infinity });
  private readonly waiting: Line[] = [];
  private readonly burst: Line[] = [];
  private editor: LineEditor | undefined;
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
    this.reader.on("line", (text) => this.addToBurst({ text: this.takeBegun() + text.replace(/^\ufeff/, "") }));
    this.reader.on("close", () => {
      this.endBurst();
      this.ended = true;
      this.wake();
    });
  }

  /** From now on, a terminal's lines say which parts of them were typed. */
  trackTyping(): this {
    this.editor = LineEditor.open({ line: (text, typed) => this.addToBurst({ text, typed }), end: () => this.close() });
    return this;
  }

  add(line: Line): void {
    this.waiting.push(line);
    this.wake();
  }

  /** Makes `text` the start of the next line. */
  begin(text: string): void {
    if (this.editor) return this.editor.add(text);
    this.begun = text;
    process.stderr.write(sanitize(text));
  }

  takeBegun(): string {
    if (this.editor) return this.editor.takeDraft();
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
    const { editor } = this;
    const hide = (isHidden: boolean): unknown =>
      editor ? (editor.isHidden = isHidden) : stty(isHidden ? "-echo" : "echo");
    return withTerminal(async () => {
      hide(true);
      process.stderr.write(`${question} `);
      const answer = await this.nextLine(signal);
      hide(false);
      process.stderr.write("\n");
      return answer?.text.trim();
    });
  }

  /** What was typed or pasted ahead is the start of the text, since it would otherwise be sent as messages. */
  private async askText(question: string, begun = ""): Promise<string | undefined> {
    if (!process.stdin.isTTY) return begun || this.askHidden(question);
    this.endBurst();
    const rest = [...this.waiting.splice(0).map(({ text }) => text), this.takeBegun()].join("\n");
    return begun && !rest ? begun : readHidden(question, begun ? `${begun}\n${rest}` : rest);
  }

  close(): void {
    process.stdin.off("data", this.onData);
    if (!process.stdin.isRaw) process.stdin.pause();
    this.editor?.close();
    this.reader.close();
  }

  /** In raw mode the input belongs to a question, so it is ignored here. */
  private readonly onData = (chunk: string | Buffer): void => {
    if (process.stdin.isRaw) return;
    if (this.editor) this.editor.push(chunk.toString());
    else this.input.write(chunk);
  };

  private addToBurst(line: Line): void {
    this.burst.push(line);
    clearTimeout(this.burstTimer);
    if (process.stdin.isTTY) this.burstTimer = setTimeout(() => this.endBurst(), PASTE_GAP_MS);
    else this.endBurst();
  }

  private endBurst(): void {
    const rest = this.burst.length > 0 ? (this.editor?.draft ?? takeUnfinishedLine()) : "";
    const pasted = this.inPaste || this.burst.length > 1 || rest !== "";
    this.inPaste = rest !== "";
    // On a terminal, a question reads its own lines.
    const atQuestion = process.stdin.isTTY ? undefined : this.openQuestion();
    for (const { text, typed } of this.burst.splice(0))
      if (!this.intercept(text)) this.add({ text, pasted, typed: pasted ? undefined : typed, atQuestion });
    if (rest && !this.editor) this.input.write(rest);
  }
}
