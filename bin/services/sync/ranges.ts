import { append, type MIR, subtract } from "multi-integer-range";
import { formatCount } from "../../../core/index.ts";

/** A half-open range: `until` is not included. */
export interface Range {
  from: number;
  until: number;
}

export function describeRange({ from, until }: Range): string {
  return until - from === 1 ? `event ${formatCount(from)}` : `events ${formatCount(from)} to ${formatCount(until - 1)}`;
}

/** A set of sequence numbers. The library's ranges include both ends. */
export class Ranges {
  private ranges: MIR = [];

  /** The first number from 0 on that is not in the set. */
  get start(): number {
    return this.endAfter(0);
  }

  /** The first number from `from` on that is not in the set. */
  endAfter(from: number): number {
    return subtract([[from, Infinity]], this.ranges)[0]![0];
  }

  add(from: number, until: number): void {
    if (from < until) this.ranges = append(this.ranges, [[from, until - 1]]);
  }

  has(from: number, until: number): boolean {
    return this.ranges.some(([first, last]) => first <= from && until <= last + 1);
  }

  gapsBelow(end: number): Range[] {
    return subtract(end > 0 ? [[0, end - 1]] : [], this.ranges).map(([from, last]) => ({ from, until: last + 1 }));
  }
}
