import { randomBytes } from "node:crypto";
import type { World } from "../../core/util/world.ts";
import { until } from "./scratch.ts";

/** A clock that moves only when the test moves it. */
export class FakeWorld implements World {
  private time = Date.parse("2026-01-01T00:00:00Z");
  private shift = 0;
  private timers = new Set<{ delay: number; at: number; action: () => void }>();

  random = randomBytes;
  now = () => this.time + this.shift;
  elapsed = () => this.time;

  after(delay: number, action: () => void) {
    const timer = { delay, at: this.time + delay, action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  afterRunningFor(delay: number, action: () => void) {
    return this.after(delay, action);
  }

  /** What each running timer was set to. */
  get delays() {
    return [...this.timers].map(({ delay }) => delay);
  }

  advance(milliseconds: number) {
    this.time += milliseconds;
    for (const timer of [...this.timers].sort((a, b) => a.at - b.at)) {
      if (timer.at <= this.time && this.timers.delete(timer)) timer.action();
    }
  }

  /** Sets the wall clock forward or back. Timers do not notice. */
  shiftClock(milliseconds: number) {
    this.shift += milliseconds;
  }

  advanceToNextTimer() {
    if (this.timers.size === 0) throw new Error("No timer is running.");
    this.advance(Math.min(...[...this.timers].map(({ at }) => at)) - this.time);
  }

  /** Waits until a timer of exactly `delay` is running, and lets that much time pass. */
  async elapse(delay: number) {
    await until(
      () => this.delays.includes(delay),
      () => `a timer of ${delay} ms, among ${this.delays.join(", ")}`,
    );
    this.advance(delay);
  }
}
