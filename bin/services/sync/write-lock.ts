import type { World } from "../../../core/index.ts";

/** While anyone holds this lock, writes to the journal wait. They then run in the order that they came. */
export class WriteLock {
  private holds = 0;
  private refusal: Error | undefined;
  private waiting: { run(): void; reject(reason: unknown): void }[] = [];

  get held(): boolean {
    return this.holds > 0;
  }

  /** Returns the function that releases this hold. */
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

  /** Rejects the waiting writes and all later ones. */
  close(reason: Error): void {
    this.refusal = reason;
    for (const { reject } of this.waiting.splice(0)) reject(reason);
  }
}

/** A hold that expires unless it is renewed, so that a silent remote does not block writes for long. */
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
