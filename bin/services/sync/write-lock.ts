import type { World } from "../../../core/index.ts";

/** While anyone holds it, what would write to the journal waits, and then goes through in the order it came. */
export class WriteLock {
  private holds = 0;
  private refusal: Error | undefined;
  private waiting: { run(): void; reject(reason: unknown): void }[] = [];

  get held(): boolean {
    return this.holds > 0;
  }

  /** Returns the function that lets go. */
  hold(): () => void {
    let released = false;
    this.holds += 1;
    return () => {
      if (released) return;
      released = true;
      this.holds -= 1;
      while (!this.held && this.waiting.length > 0) this.waiting.shift()!.run();
    };
  }

  whenFree<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.refusal) return Promise.reject(this.refusal);
    if (!this.held) return work();
    return new Promise((resolve, reject) => this.waiting.push({ run: () => resolve(work()), reject }));
  }

  /** Turns away those who wait, and all who come later. */
  close(reason: Error): void {
    this.refusal = reason;
    for (const { reject } of this.waiting.splice(0)) reject(reason);
  }
}

/** A hold that lapses unless it is renewed, so that a remote that has gone quiet holds nobody up for long. */
export class Lease {
  private release: (() => void) | undefined;
  private stopTimer: (() => void) | undefined;

  constructor(
    private readonly lock: WriteLock,
    private readonly world: World,
  ) {}

  renew(milliseconds: number): void {
    this.release ??= this.lock.hold();
    this.stopTimer?.();
    this.stopTimer = this.world.after(milliseconds, () => this.end());
  }

  end(): void {
    const { release } = this;
    this.stopTimer?.();
    this.release = undefined;
    release?.();
  }
}
