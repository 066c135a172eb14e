// Collects and echoes the line that is being typed in line mode. A terminal can do that itself, but then it does not
// tell which parts were pasted.
import { spawnSync } from "node:child_process";
import type { TextRange } from "../../core/index.ts";
import { type Input, Tokenizer } from "../terminal/input.ts";
import { beforeSuspending, inForeground } from "../terminal/job-control.ts";
import { canMarkPastes, erased, erasedBy, markPastes, shown } from "./read-answer.ts";

export const stty = (...modes: string[]): boolean =>
  spawnSync("stty", modes, { stdio: ["inherit", "ignore", "ignore"] }).status === 0;

interface Listener {
  line(text: string, typed: TextRange[]): void;
  end(): void;
}

export class LineEditor {
  draft = "";
  isHidden = false;
  private typed: TextRange[] = [];
  private readonly tokenizer = new Tokenizer();
  private flushTimer: NodeJS.Timeout | undefined;
  private isClosed = false;

  private constructor(private readonly listener: Listener) {
    process.stdin.setEncoding("utf8");
    beforeSuspending.add(this.leave);
    process.on("exit", this.leave).on("SIGCONT", this.onContinued);
  }

  /** Undefined if the terminal cannot mark pastes. */
  static open(listener: Listener): LineEditor | undefined {
    if (!process.stdin.isTTY || !canMarkPastes()) return undefined;
    const editor = new LineEditor(listener);
    if (editor.enter()) return editor;
    editor.close();
    return undefined;
  }

  push(chunk: string): void {
    this.take(this.tokenizer.push(chunk));
  }

  /** Adds text that does not count as typed. */
  add(text: string): void {
    this.draft += text;
    this.echo(shown(text));
  }

  takeDraft(): string {
    const { draft } = this;
    [this.draft, this.typed] = ["", []];
    return draft;
  }

  close(): void {
    this.isClosed = true;
    beforeSuspending.delete(this.leave);
    process.off("exit", this.leave).off("SIGCONT", this.onContinued);
    this.leave();
  }

  /** The terminal goes on turning Ctrl+C and Ctrl+Z into signals. */
  private enter(): boolean {
    markPastes(this, true);
    return stty("-icanon", "-echo", "min", "1", "time", "0");
  }

  /** A shell puts its own modes back when a job stops, and Node does so at exit. */
  private readonly leave = (): void => markPastes(this, false);

  private readonly onContinued = (): void =>
    void inForeground().then(() => !this.isClosed && !process.stdin.isRaw && this.enter());

  private echo(text: string): void {
    if (!this.isHidden) process.stderr.write(text);
  }

  private take(inputs: Input[]): void {
    clearTimeout(this.flushTimer);
    const { flushDelayMs } = this.tokenizer;
    if (flushDelayMs !== undefined) this.flushTimer = setTimeout(() => this.take(this.tokenizer.flush()), flushDelayMs);
    for (const input of inputs) {
      if (input.type === "text") this.type(input.text);
      else if (input.type === "key") this.press(input.name);
      else if (input.type === "paste") {
        for (const [at, line] of input.text.split(/\r\n?|\n/).entries()) {
          if (at > 0) this.endLine();
          this.add(line);
        }
      }
    }
  }

  private type(text: string): void {
    const [from, last] = [this.draft.length, this.typed.at(-1)];
    this.add(text);
    if (last?.[1] === from) last[1] = this.draft.length;
    else this.typed.push([from, this.draft.length]);
  }

  private press(key: string): void {
    if (key === "enter" || key === "ctrl+j") return this.endLine();
    if (key === "tab") return this.type("\t");
    if (key === "ctrl+d" && this.draft === "") return this.listener.end();
    const end = erasedBy(key, this.draft);
    const length = this.draft.length - end.length;
    this.draft = this.draft.slice(0, length);
    this.typed = this.typed.filter(([from]) => from < length).map(([from, to]) => [from, Math.min(to, length)]);
    this.echo(erased(end));
  }

  private endLine(): void {
    const { typed } = this;
    this.echo("\n");
    this.listener.line(this.takeDraft(), typed);
  }
}
