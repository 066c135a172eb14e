// Node cannot redirect a file descriptor. So a bridge that speaks on standard output runs in a second process, where
// nothing that a plugin or its children print or read can touch the protocol.
import { once } from "node:events";
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import type { BridgeContext } from "../../core/index.ts";
import { whenStopped } from "./signals.ts";

const MARK = "ANNAL_PEER";
const INPUT = 3;
const OUTPUT = 4;

/** Runs the same command line again, and joins that process's peer to standard input and output. */
export async function runInChildProcess(): Promise<void> {
  const { spawn } = await import("node:child_process");
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    env: { ...process.env, [MARK]: "1" },
    stdio: ["ignore", 2, 2, "pipe", "pipe"],
  });
  const input = (child.stdio[INPUT] as Duplex).on("error", () => {});
  const output = (child.stdio[OUTPUT] as Duplex).on("error", () => {});
  process.stdin.pipe(input);
  output.pipe(process.stdout, { end: false });
  // If the reader has left, the child must not block on its output.
  process.stdout.on("error", () => output.destroy());
  // The signal is not forwarded: a terminal sends it to both processes, and a second one would interrupt the clean-up.
  whenStopped().catch(() => {
    process.stdin.unpipe(input);
    input.end();
  });
  const [status, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
  process.exitCode = status ?? 128 + constants.signals[signal];
}

/** In the second process, returns streams to the first one's standard input and output. */
export async function takePeer(): Promise<BridgeContext["peer"]> {
  if (process.env[MARK] === undefined) return undefined;
  delete process.env[MARK];
  const [{ Socket }, { Readable, Writable }] = await Promise.all([import("node:net"), import("node:stream")]);
  const readable = Readable.toWeb(new Socket({ fd: INPUT, writable: false }));
  return { readable, writable: Writable.toWeb(new Socket({ fd: OUTPUT, readable: false })) } as BridgeContext["peer"];
}
