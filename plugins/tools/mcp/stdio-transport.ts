// The stdio transport. The SDK's own ends only the first process, shares Annal's terminal, and has no output limit.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { codeOf, messageOf, type ProcessSpec, statOf } from "annal/plugin";
import { floodGuard, MAX_MESSAGE_BYTES, TOO_LONG } from "./output-limits.ts";
import { reaperOf } from "./reaper.ts";

const LOG_CHARACTERS = 16_000;
/** A pause after each chunk of standard error keeps endless output from using up Annal's time. */
const LOG_PAUSE_MS = 5;
/** How long to wait for an exited server's last output, when a descendant still holds its pipes. */
const FINAL_OUTPUT_MS = 200;

export class ServerProcess implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the connection ended, unless Annal chose to end it. */
  fault: string | undefined;
  /** The end of its standard error, from the start of a line. */
  log = "";
  private readonly buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  private readonly isFlood = floodGuard();
  private child: ChildProcessWithoutNullStreams | undefined;
  private reap: (() => Promise<void>) | undefined;
  private closing: Promise<void> | undefined;

  constructor(private readonly spec: ProcessSpec) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.spec;
    if (this.closing) throw new Error("it was stopped");
    if (!statOf(cwd)?.isDirectory()) throw new Error("the directory that it runs in does not exist");
    // In a new process session, the server neither draws on the screen nor gets the user's Ctrl+C.
    const child = spawn(command, args, { cwd, env, detached: true });
    if (child.pid !== undefined) this.attach(child);
    await once(child, "spawn").catch((error: unknown) => {
      throw new Error(`its command ${codeOf(error) === "ENOENT" ? "was not found" : `cannot run (${codeOf(error)})`}`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.closing || !this.child) throw new Error("it has stopped");
    this.child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    if (this.closing) return this.closing;
    this.closing = Promise.resolve(this.reap?.()).then(() => {
      this.child?.stdout.destroy();
      this.child?.stderr.destroy();
    });
    this.onclose?.();
    return this.closing;
  }

  private attach(child: ChildProcessWithoutNullStreams): void {
    this.child = child;
    this.reap = reaperOf(child);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.on("error", () => {});
    child.on("error", () => {});
    child.stdout.on("data", (chunk: Buffer) => this.take(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.log += text;
      if (this.log.length > LOG_CHARACTERS) this.log = this.log.slice(-LOG_CHARACTERS).replace(/^.*/, "");
      child.stderr.pause();
      setTimeout(() => child.stderr.resume(), LOG_PAUSE_MS);
    });
    const drained = new Promise((resolve) => child.on("close", resolve));
    child.on("exit", (status, signal) => {
      const how = signal ? `it was ended by ${signal}` : `it exited with status ${status}`;
      void Promise.race([drained, sleep(FINAL_OUTPUT_MS)]).then(() => this.fail(how));
    });
  }

  private fail(fault: string): void {
    if (!this.closing) this.fault = fault;
    void this.close();
  }

  private take(chunk: Buffer): void {
    if (this.closing) return void this.child!.stdout.pause();
    if (this.isFlood(chunk.toString("latin1"))) return this.fail("it flooded its standard output");
    try {
      this.buffer.append(chunk);
    } catch {
      return this.fail(TOO_LONG);
    }
    for (;;) {
      try {
        const message = this.buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(new Error(messageOf(error)));
      }
    }
  }
}
