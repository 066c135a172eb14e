/** A half-open range: `until` is not included. */
export interface Range {
  from: number;
  until: number;
}

/** A set of sequence numbers. */
export class Ranges {
  /** The ranges are sorted, and no two touch. */
  private ranges: Range[] = [];

  /** The first number from 0 on that is not in the set. */
  get start(): number {
    return this.endAfter(0);
  }

  /** The first number from `from` on that is not in the set. */
  endAfter(from: number): number {
    return this.ranges.find((range) => range.from <= from && from <= range.until)?.until ?? from;
  }

  add(from: number, until: number): void {
    if (from >= until) return;
    const touching = this.ranges.filter((range) => range.until >= from && range.from <= until);
    const joined = {
      from: Math.min(from, touching[0]?.from ?? from),
      until: Math.max(until, touching.at(-1)?.until ?? until),
    };
    const before = this.ranges.filter((range) => range.until < from);
    this.ranges = [...before, joined, ...this.ranges.filter((range) => range.from > until)];
  }

  has(from: number, until: number): boolean {
    return this.ranges.some((range) => range.from <= from && until <= range.until);
  }

  gapsBelow(end: number): Range[] {
    const starts = [0, ...this.ranges.map(({ until }) => until)];
    const gaps = starts.map((from, at) => ({ from, until: Math.min(end, this.ranges[at]?.from ?? end) }));
    return gaps.filter(({ from, until }) => from < until);
  }
}
