// One run of a shell, from its start until the last process closes its output.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  afterRunningFor,
  byteLength,
  formatCount,
  messageOf,
  type ToolContext,
  type ToolResult,
  type WrappedProcess,
} from "annal/plugin";
import { findProgram, findShell } from "./programs.ts";
import { commandEnvironment } from "./shell-environment.ts";
import { Output } from "./shell-output.ts";
import { Pipe } from "./shell-pipe.ts";
import { ProcessTree } from "./shell-processes.ts";
import { watchGroup } from "./shell-watchdog.ts";

/** Linux takes no argument of over 128 KiB. */
const MAX_COMMAND_BYTES = 100_000;
const MAX_OUTPUT_BYTES = 64_000_000;
const MAX_UNREAD_INPUT_BYTES = 1_000_000;
const PROGRESS_MS = 200;
const PROGRESS_CHARACTERS = 2000;
const ENDING_CHARACTERS = 20_000;
/** Lets a helper such as `> >(tee log)` finish, before it is taken for a background process. */
const HELPER_EXIT_MS = 150;
const GROUP_POLL_MS = 2000;

const HOLDS_OUTPUT =
  "Something is still running in the background. Its further output is dropped, and it ends when Annal closes.";
const RUNS_APART = "Something is still running in the background, with its output redirected.";

/** Only a background command has an input that stays open. */
export type Purpose = "command" | "background";

export function checked(command: string): string {
  if (command.includes("\0")) throw new Error("A command cannot hold a NUL character; use printf to make one.");
  if (byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error(`The command is over ${formatCount(MAX_COMMAND_BYTES)} bytes; write it to a file and run that.`);
  }
  return command;
}

export class Command {
  readonly output = new Output();
  private readonly processes: ProcessTree;
  /** Resolves when the shell has exited or was stopped. */
  private readonly exited: Promise<void>;
  /**
   * Resolves when the shell has exited and its output is closed. With an input, its process group must be empty too.
   */
  readonly finished: Promise<void>;
  private readonly stopped = new AbortController();
  /** What the process wrappers say of its ending. */
  notes: string[] = [];
  private telling: Promise<void> | undefined;
  private markExited!: () => void;
  private stopping: { reason: string; done: Promise<void> } | undefined;

  private constructor(
    private readonly shell: ChildProcess,
    private readonly pipe: Pipe,
    private readonly wrapped: WrappedProcess,
    folders: string[],
  ) {
    this.processes = new ProcessTree(shell, findProgram("ps", folders));
    this.exited = new Promise((resolve) => (this.markExited = resolve));
    shell.on("exit", this.markExited);
    shell.stdin?.on("error", () => {});
    this.finished = this.exited
      .then(() => pipe.ended())
      .then(() => (shell.stdin ? this.groupEmptied() : undefined))
      .then(watchGroup(shell.pid!))
      .then(() => this.tellWrappers());
    pipe.onData = (chunk) => {
      this.output.add(chunk);
      if (this.output.bytes <= MAX_OUTPUT_BYTES) return;
      void this.stop(
        `Stopped after ${formatCount(MAX_OUTPUT_BYTES)} bytes of output; send it to a file, or filter it.`,
      );
    };
  }

  /** `args` become `"$@"`, so the shell never parses them. `input` is the whole of its standard input. */
  static async start(
    text: string,
    context: ToolContext,
    purpose: Purpose,
    { args, input }: { args?: string[]; input?: string } = {},
  ): Promise<Command> {
    const { cwd, folders, signal, wrapProcess } = context;
    let pipe: Pipe | undefined;
    let wrapped: WrappedProcess | undefined;
    try {
      if (!existsSync(cwd)) throw new Error("the working directory no longer exists");
      const words = ["-c", "--", text, ...(args ? ["bash", ...args] : [])];
      const plain = { command: findShell(folders), args: words, cwd, env: commandEnvironment(cwd) };
      wrapped = await wrapProcess(plain, purpose);
      pipe = await Pipe.open(findProgram("mkfifo", folders) ?? "/usr/bin/mkfifo");
      signal.throwIfAborted();
      const shell = spawn(wrapped.command, wrapped.args, {
        cwd: wrapped.cwd,
        env: wrapped.env,
        stdio: [purpose === "background" || input !== undefined ? "pipe" : "ignore", pipe.writeEnd, pipe.writeEnd],
        // A new process session has no controlling terminal.
        detached: true,
      });
      await once(shell, "spawn");
      const command = new Command(shell, pipe, wrapped, folders);
      if (input !== undefined) shell.stdin!.end(input);
      return command;
    } catch (error) {
      pipe?.close();
      await wrapped?.exited({ failed: true, output: "" });
      throw new Error(`The command could not start: ${messageOf(error)}`, { cause: error });
    } finally {
      if (pipe) closeSync(pipe.writeEnd);
    }
  }

  /** Null if it is still running, or did not exit by itself. */
  get exitCode(): number | null {
    return this.stopping ? null : this.shell.exitCode;
  }

  /** Why the command failed, or undefined if it succeeded. Read it once the shell has exited. */
  get failure(): string | undefined {
    const { exitCode, signalCode } = this.shell;
    if (this.stopping) return this.stopping.reason;
    if (signalCode) return `Ended by ${signalCode}.`;
    return exitCode === 0 ? undefined : `Exit status ${exitCode}.`;
  }

  send(text: string, close: boolean): void {
    const { stdin } = this.shell;
    if (!stdin?.writable) throw new Error("The command's input is closed.");
    if (stdin.writableLength > MAX_UNREAD_INPUT_BYTES) throw new Error("The command is not reading its input.");
    if (close) stdin.end(text);
    else stdin.write(text);
  }

  /** Shows the user the end of the output while `work` lasts. */
  async showing<Result>(work: Promise<Result>, { progress }: ToolContext): Promise<Result> {
    let shown = 0;
    const timer = setInterval(() => {
      if (this.output.bytes !== shown) progress(this.output.latest(PROGRESS_CHARACTERS));
      shown = this.output.bytes;
    }, PROGRESS_MS);
    return work.finally(() => clearInterval(timer));
  }

  /** Waits for the shell, and not for what it leaves in the background. */
  async result(seconds: number, signal: AbortSignal): Promise<ToolResult> {
    const late = `Stopped at the timeout of ${seconds} s; give a longer one if the command needs it.`;
    const stopTimer = afterRunningFor(seconds * 1000, () => void this.stop(late));
    const cancel = (): void => void this.stop("Stopped because the turn was interrupted.");
    signal.addEventListener("abort", cancel);
    if (signal.aborted) cancel();
    try {
      await this.exited;
      stopTimer();
      const leftover = this.stopping ? undefined : await this.describeLeftover();
      await this.stopping?.done;
      await this.tellWrappers();
      const { failure } = this;
      const notes = [failure, this.stopping ? undefined : leftover, ...this.notes].filter((note) => note !== undefined);
      const { text, dropped } = this.output.take(true);
      return {
        text: withNotes(text, notes),
        dropped,
        failed: failure !== undefined,
        running: leftover ? this.finished : undefined,
      };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  /** Ends the shell and its descendants. The first reason is the one that the result gives. */
  stop(reason: string): Promise<void> {
    this.stopping ??= { reason, done: this.endEverything() };
    return this.stopping.done;
  }

  private tellWrappers(): Promise<void> {
    const ending = { failed: this.failure !== undefined, output: this.output.latest(ENDING_CHARACTERS) };
    return (this.telling ??= this.wrapped.exited(ending).then((notes) => void (this.notes = notes)));
  }

  private async endEverything(): Promise<void> {
    await this.processes.end();
    this.pipe.drain();
    this.pipe.close();
    this.shell.stdin?.destroy();
    // A shell that no signal reaches, as after `exec sudo`, must hold up neither the result nor Node.
    this.shell.unref();
    this.markExited();
    this.stopped.abort();
  }

  /** Waits for the process group to empty, so that a cancel can still end `server > log 2>&1 &`. */
  private async groupEmptied(): Promise<void> {
    const { signal } = this.stopped;
    while (!signal.aborted && (await this.processes.hasOwnGroupLeft())) {
      await sleep(GROUP_POLL_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  private async describeLeftover(): Promise<string | undefined> {
    if (this.pipe.drain()) await Promise.race([this.pipe.closed, sleep(HELPER_EXIT_MS)]);
    if (this.pipe.drain()) return HOLDS_OUTPUT;
    return (await this.processes.hasOwnGroupLeft()) ? RUNS_APART : undefined;
  }
}

export function withNotes(text: string, notes: string[]): string {
  if (notes.length === 0) return text;
  const gap = text === "" || text.endsWith("\n") ? "" : "\n";
  return `${text}${gap}[${notes.join(" ")}]`;
}
