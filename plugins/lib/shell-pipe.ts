import { execFile } from "node:child_process";
import { constants, openSync, readSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "annal/plugin";

const END_POLL_MS = 250;
const CHUNK_BYTES = 65_536;
/** No pipe holds more, so whatever comes after this much is new. */
const CAPACITY_BYTES = 1 << 20;

/**
 * One real pipe for both stdout and stderr, which keeps their order. The "pipes" of `spawn` are sockets, on which
 * `echo hi > /dev/stderr` fails under Linux. It never keeps Node alive.
 */
export class Pipe {
  /** Resolves when the reading end is closed: by `close`, or because every writer is gone. */
  readonly closed: Promise<void>;
  private readonly reader: Socket;
  onData: (chunk: Buffer) => void = () => {};

  private constructor(
    private readonly readEnd: number,
    /** The caller closes it, once a child has it. */
    readonly writeEnd: number,
  ) {
    this.reader = new Socket({ fd: readEnd, readable: true, writable: false }).unref();
    this.reader.on("data", (chunk: Buffer) => this.onData(chunk)).on("error", () => this.close());
    this.closed = new Promise((resolve) => this.reader.on("close", () => resolve()));
  }

  static async open(mkfifo: string): Promise<Pipe> {
    const folder = await mkdtemp(join(tmpdir(), "annal-pipe-"));
    try {
      const path = join(folder, "output");
      await promisify(execFile)(mkfifo, [path]);
      // The pipe reads as ended until it has a writer, so no wait may come between these two.
      const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      return new Pipe(readEnd, openSync(path, constants.O_WRONLY));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Reads all that was written so far, without waiting, and says whether any process can still write. */
  drain(): boolean {
    for (let total = 0; total <= CAPACITY_BYTES && !this.reader.destroyed;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      try {
        const size = readSync(this.readEnd, chunk);
        if (size === 0) this.close();
        else this.onData(chunk.subarray(0, size));
        total += size;
      } catch (error) {
        if (codeOf(error) === "EAGAIN") break;
        throw error;
      }
    }
    return !this.reader.destroyed;
  }

  /** Like `closed`, but it also polls, since macOS does not report that a FIFO's last writer has gone. */
  async ended(): Promise<void> {
    const timer = setInterval(() => this.drain(), END_POLL_MS).unref();
    this.drain();
    await this.closed;
    clearInterval(timer);
  }

  close(): void {
    this.reader.destroy();
  }
}
