// Switches the terminal's modes on in `enter`, and off in `leave`, which every kind of exit calls.
import { type Input, Tokenizer } from "./input.ts";
import { inForeground, suspend } from "./job-control.ts";
import { afterOutput, writeOut } from "./output.ts";
import { Screen } from "./screen.ts";

/** Each mode has the sequence that switches it on, and the one that switches it off. */
const MODES = {
  noWrapping: ["\x1b[?7l", "\x1b[?7h"],
  bracketedPaste: ["\x1b[?2004h", "\x1b[?2004l"],
  focusReports: ["\x1b[?1004h", "\x1b[?1004l"],
  // Flag 1 tells keys apart, and flag 4 names the key of a US layout too.
  kittyKeys: ["\x1b[>5u", "\x1b[<u"],
  xtermKeys: ["\x1b[>4;2m", "\x1b[>4m"],
};
const MOUSE_MODE = ["\x1b[?1000h\x1b[?1002h\x1b[?1006h", "\x1b[?1006l\x1b[?1002l\x1b[?1000l"];
const ASK_BACKGROUND = "\x1b]11;?\x07";

interface TerminalListener {
  input(inputs: Input[]): void;
  /** The screen is blank, and may have another size. */
  reset(): void;
  closed(): void;
  /** Annal has taken the terminal, or is about to give it back. */
  owned(isOwned: boolean): void;
}

export class Terminal {
  readonly screen = new Screen(Object.create(process.stdout, { write: { value: writeOut } }) as NodeJS.WriteStream);
  active = false;
  private readonly tokenizer = new Tokenizer();
  private readonly modes: string[][];
  private flushTimer: NodeJS.Timeout | undefined;

  constructor(
    mouse: boolean,
    private readonly listener: TerminalListener,
  ) {
    this.modes = [...Object.values(MODES), ...(mouse ? [MOUSE_MODE] : [])];
    process.stdin.setEncoding("utf8");
    // Input that was typed early stays buffered until `enter`.
    process.stdin.pause().on("data", (chunk: string) => this.take(this.tokenizer.push(chunk)));
    process.stdin.on("end", () => listener.closed()).on("error", () => listener.closed());
    process.stdout.on("resize", () => this.redraw());
    process.prependListener("exit", () => this.leave());
  }

  enter(): void {
    process.stdin.setRawMode(true).resume();
    this.active = true;
    this.screen.reset();
    writeOut(this.modes.map(([on]) => on).join(""));
    this.listener.owned(true);
  }

  leave(): void {
    if (!this.active) return;
    this.active = false;
    this.listener.owned(false);
    writeOut(`\x1b[m${this.modes.map(([, off]) => off).join("")}`);
    this.screen.leave();
    process.stdin.pause().setRawMode(false);
  }

  /** The answer arrives as input, if the terminal gives one. */
  askForBackground(): void {
    writeOut(ASK_BACKGROUND);
  }

  redraw(): void {
    if (!this.active) return;
    this.screen.reset();
    this.listener.reset();
  }

  /** Hands the terminal, and with it Ctrl+C, to another program. It does nothing while a program already has it. */
  async handOver(use: () => Promise<void>): Promise<void> {
    if (!this.active) return;
    const interruptListeners = process.listeners("SIGINT");
    process.on("SIGINT", () => {});
    for (const listener of interruptListeners) process.off("SIGINT", listener);
    this.leave();
    try {
      await new Promise<void>(afterOutput);
      await use();
    } finally {
      process.removeAllListeners("SIGINT");
      for (const listener of interruptListeners) process.on("SIGINT", listener);
      this.enter();
      // Resize signals were missed while another program had the terminal.
      process.kill(process.pid, "SIGWINCH");
      this.listener.reset();
    }
  }

  /** Stops the whole job, as Ctrl+Z does outside raw mode. */
  suspend(): Promise<void> {
    return this.handOver(async () => {
      await suspend(0);
      await inForeground();
    });
  }

  private take(inputs: Input[]): void {
    clearTimeout(this.flushTimer);
    const { flushDelayMs } = this.tokenizer;
    if (flushDelayMs !== undefined) this.flushTimer = setTimeout(() => this.take(this.tokenizer.flush()), flushDelayMs);
    if (inputs.length > 0) this.listener.input(inputs);
  }
}
