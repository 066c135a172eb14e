// Standard input, a line at a time. The terminal does the editing, so replies can stream past a half-typed line.
import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

export class Lines {
  private readonly reader = createInterface({ input: process.stdin, terminal: false, crlfDelay: Infinity });
  private readonly waiting: string[] = [];
  private ended = false;
  private wake: () => void = () => {};

  /** `jumpsQueue` sees each line as it arrives, and says whether it has dealt with it. */
  constructor(jumpsQueue: (line: string) => boolean = () => false) {
    this.reader.on("line", (typed) => {
      const line = typed.replace(/^\ufeff/, "");
      if (!jumpsQueue(line)) this.add(line);
    });
    this.reader.on("close", () => {
      this.ended = true;
      this.wake();
    });
  }

  add(line: string): void {
    this.waiting.push(line);
    this.wake();
  }

  /** Undefined at the end of input, or when the signal aborts. One caller at a time. */
  async next(signal?: AbortSignal): Promise<string | undefined> {
    signal?.addEventListener("abort", () => this.wake());
    while (this.waiting.length === 0 && !this.ended && !signal?.aborted) {
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return signal?.aborted ? undefined : this.waiting.shift();
  }

  /** A terminal does not echo the answer. Node puts its modes back however the process ends. */
  async askHidden(question: string, signal?: AbortSignal): Promise<string | undefined> {
    if (!process.stdin.isTTY) return (await this.next(signal))?.trim();
    const stty = (mode: string): unknown => spawnSync("stty", [mode], { stdio: ["inherit", "ignore", "ignore"] });
    stty("-echo");
    process.stderr.write(`${question} `);
    const answer = await this.next(signal);
    stty("echo");
    process.stderr.write("\n");
    return answer?.trim();
  }

  close(): void {
    this.reader.close();
  }
}
