// The built program in a real pseudo-terminal, read through a terminal emulator.
import { createRequire } from "node:module";
import { spawn } from "@lydell/node-pty";
import type { Terminal } from "@xterm/headless";
import { type Annal, PROGRAM } from "./cli.ts";
import { afterTest, until } from "./scratch.ts";

// Its exports differ between require and import, and mocha may use either.
const xterm = createRequire(import.meta.url)("@xterm/headless");

const FRAME = { start: "\x1b[?2026h", end: "\x1b[?2026l" };

export const KEYS = {
  enter: "\r",
  tab: "\t",
  shiftTab: "\x1b[Z",
  // As terminals with the kitty protocol send it, so that no timer must tell it from the start of a sequence.
  escape: "\x1b[27u",
  backspace: "\x7f",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
  home: "\x1b[H",
  end: "\x1b[F",
  pageUp: "\x1b[5~",
  pageDown: "\x1b[6~",
  ctrlHome: "\x1b[1;5H",
  ctrlEnd: "\x1b[1;5F",
  altUp: "\x1b[1;3A",
  f1: "\x1bOP",
  f2: "\x1bOQ",
  f3: "\x1bOR",
  f4: "\x1bOS",
  f6: "\x1b[17~",
  f7: "\x1b[18~",
};

export const ctrl = (letter: string) => String.fromCharCode(letter.toUpperCase().charCodeAt(0) - 64);

export interface TerminalOptions {
  args?: string[];
  columns?: number;
  rows?: number;
  /** In place of the built program. */
  command?: string[];
}

export class TestTerminal {
  readonly emulator: Terminal;
  readonly pty: ReturnType<typeof spawn>;
  /** Every byte that the program wrote. */
  raw = "";
  exit: { exitCode: number; signal?: number } | undefined;

  constructor(
    annal: Pick<Annal, "cwd" | "env">,
    { args = [], columns = 100, rows = 30, command }: TerminalOptions = {},
  ) {
    this.emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
    const [file, ...rest] = command ?? [process.execPath, PROGRAM, ...args];
    this.pty = spawn(file!, rest, { name: "xterm-256color", cols: columns, rows, cwd: annal.cwd, env: annal.env });
    let unshown = "";
    this.pty.onData((data) => {
      this.raw += data;
      unshown += data;
      // As a terminal with synchronised output does, it shows no part of a frame until the frame has ended.
      const begun = unshown.lastIndexOf(FRAME.start);
      const whole = begun > unshown.lastIndexOf(FRAME.end) ? begun : unshown.length;
      this.emulator.write(unshown.slice(0, whole));
      unshown = unshown.slice(whole);
    });
    this.pty.onExit((exit) => (this.exit = exit));
    afterTest(() => this.kill("SIGKILL"));
  }

  /** Starts the chat, and waits for its composer. */
  static async open(annal: Annal, options: TerminalOptions = {}) {
    const terminal = new TestTerminal(annal, options);
    await until(
      () => terminal.emulator.modes.bracketedPasteMode && terminal.text.trim(),
      () => `the chat in:\n${terminal.text}`,
    );
    return terminal;
  }

  get lines() {
    const { active } = this.emulator.buffer;
    return Array.from({ length: this.emulator.rows }, (_, y) =>
      active.getLine(active.baseY + y)!.translateToString(true),
    );
  }

  get text() {
    return this.lines.join("\n");
  }

  get cursor() {
    const { cursorX: x, cursorY: y } = this.emulator.buffer.active;
    return { x, y };
  }

  cell(x: number, y: number) {
    return this.emulator.buffer.active.getLine(y)!.getCell(x)!;
  }

  /** The first cell of a text, in a row with no wide character before it. */
  cellOf(text: string) {
    const y = this.lines.findIndex((line) => line.includes(text));
    return this.cell(this.lines[y]!.indexOf(text), y);
  }

  type(...keys: string[]) {
    this.pty.write(keys.join(""));
  }

  send(text: string) {
    this.type(text, KEYS.enter);
  }

  /** Answers the open question with the choice whose label starts so, once keys count. */
  async choose(label: string) {
    const choice = new RegExp(`\\[(\\w)\\] ${label.replace(/[^\w ]/g, "\\$&")}`);
    const inLineMode = () => this.emulator.buffer.active.type === "normal";
    await until(
      () => this.has(choice) && (!inLineMode() || this.lines[this.cursor.y]!.startsWith("Type a")),
      () => `${choice} in:\n${this.text}`,
    );
    const key = [...this.text.matchAll(new RegExp(choice, "g"))].at(-1)![1]!;
    this.type(key);
    const marked = inLineMode() ? new RegExp(`: ${key}\\s*$`) : `▸${key}◂`;
    await this.shows(marked);
    this.type(KEYS.enter);
    await until(
      () => (inLineMode() ? !this.lines[this.cursor.y]!.endsWith(`: ${key}`) : !this.has(marked)),
      () => `${label} to be taken in:\n${this.text}`,
    );
  }

  paste(text: string) {
    this.type(`\x1b[200~${text.replaceAll("\n", "\r")}\x1b[201~`);
  }

  resize(columns: number, rows: number) {
    this.emulator.resize(columns, rows);
    this.pty.resize(columns, rows);
  }

  has(pattern: string | RegExp) {
    return typeof pattern === "string" ? this.text.includes(pattern) : pattern.test(this.text);
  }

  async shows(...patterns: (string | RegExp)[]) {
    await until(
      () => patterns.every((pattern) => this.has(pattern)),
      () => `${patterns.join(" and ")} in:\n${this.text}`,
    );
  }

  async hides(pattern: string | RegExp) {
    await until(
      () => !this.has(pattern),
      () => `${pattern} to leave:\n${this.text}`,
    );
  }

  async exited() {
    await until(
      () => this.exit,
      () => `the program to exit:\n${this.text}`,
    );
    await new Promise<void>((resolve) => this.emulator.write("", resolve));
    return this.exit!;
  }

  async quit() {
    this.type(ctrl("d"));
    return this.exited();
  }

  async kill(signal: string) {
    if (!this.exit) this.pty.kill(signal);
    return this.exited();
  }
}
