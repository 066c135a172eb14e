// Limits how many requests a relay gets at once.
import { setTimeout as sleep } from "node:timers/promises";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 30_000;

/** Lets several requests run at once, in order. After a rate limit it pauses, and starts again from one. */
export class Throttle {
  private concurrency: number;
  private running = 0;
  private readonly queue: (() => void)[] = [];
  private pause: Promise<void> | undefined;
  private pauseMs = FIRST_PAUSE_MS;
  private limitedSince: number | undefined;

  constructor(private readonly maxConcurrency: number) {
    this.concurrency = maxConcurrency;
  }

  async run<Result>(request: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((start) => {
      this.queue.push(start);
      this.startQueued();
    });
    try {
      const result = await request();
      this.concurrency = Math.min(this.maxConcurrency, this.concurrency + 1 / this.concurrency);
      this.pauseMs = Math.max(FIRST_PAUSE_MS, this.pauseMs / 2);
      this.limitedSince = undefined;
      return result;
    } finally {
      this.running -= 1;
      this.startQueued();
    }
  }

  /** For how long the relay has let nothing through. */
  get limitedSeconds(): number {
    return this.limitedSince === undefined ? 0 : (performance.now() - this.limitedSince) / 1000;
  }

  /** Requests that were refused together share one pause, and each pause is twice the last. */
  backOff(signal: AbortSignal): Promise<void> {
    if (this.pause) return this.pause;
    this.limitedSince ??= performance.now();
    this.concurrency = 1;
    this.pause = sleep(this.pauseMs, undefined, { signal })
      .catch(() => {})
      .then(() => {
        this.pause = undefined;
        this.startQueued();
      });
    this.pauseMs = Math.min(LONGEST_PAUSE_MS, this.pauseMs * 2);
    return this.pause;
  }

  private startQueued(): void {
    while (!this.pause && this.running + 1 <= this.concurrency && this.queue.length > 0) {
      this.running += 1;
      this.queue.shift()!();
    }
  }
}
