// Limits how many requests a relay gets at once.
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 30_000;

/** Lets several requests run at once, in order. After a rate limit it pauses, and starts again from one. */
export class Throttle {
  private concurrency: number;
  private readonly limit: LimitFunction;
  private pause: Promise<void> | undefined;
  private pauseMs = FIRST_PAUSE_MS;
  private limitedSince: number | undefined;

  constructor(private readonly maxConcurrency: number) {
    this.concurrency = maxConcurrency;
    this.limit = pLimit(maxConcurrency);
  }

  run<Result>(request: () => Promise<Result>): Promise<Result> {
    return this.limit(async () => {
      while (this.pause) await this.pause;
      const result = await request();
      this.concurrency = Math.min(this.maxConcurrency, this.concurrency + 1 / this.concurrency);
      this.limit.concurrency = Math.floor(this.concurrency);
      this.pauseMs = Math.max(FIRST_PAUSE_MS, this.pauseMs / 2);
      this.limitedSince = undefined;
      return result;
    });
  }

  /** For how long the relay has let nothing through. */
  get limitedSeconds(): number {
    return this.limitedSince === undefined ? 0 : (performance.now() - this.limitedSince) / 1000;
  }

  /** Requests that were refused together share one pause, and each pause is twice the last. */
  backOff(signal: AbortSignal): Promise<void> {
    if (this.pause) return this.pause;
    this.limitedSince ??= performance.now();
    this.limit.concurrency = this.concurrency = 1;
    this.pause = sleep(this.pauseMs, undefined, { signal })
      .catch(() => {})
      .then(() => (this.pause = undefined));
    this.pauseMs = Math.min(LONGEST_PAUSE_MS, this.pauseMs * 2);
    return this.pause;
  }
}
