// Lists what was said in a period, for a request that has a date and no other words.
import { KINDS } from "annal/plugin";
import { holds, type Period } from "./dates.ts";
import type { Pace } from "./pace.ts";
import { isSpoken } from "./passages.ts";
import type { Filters } from "./segment-scores.ts";
import { HIDDEN, type Segment } from "./segment.ts";

const YEAR_MS = 365 * 86_400_000;

/** The ids, oldest first. `named` are the periods that the query names, if any. */
export async function saidIn(segments: Segment[], named: Period[], filters: Filters, pace: Pace): Promise<number[]> {
  const { kinds = KINDS.filter(isSpoken), period, leftOut = [] } = filters;
  const isWithin = (time: number): boolean =>
    (!period || holds(period, time)) && (named.length === 0 || named.some((each) => holds(each, time)));
  const found: { id: number; time: number }[] = [];
  for (const segment of segments) {
    const times = await segment.times();
    await pace();
    if (!times.some(isWithin)) continue;
    for (const [at, kind] of (await segment.outline()).kinds.entries()) {
      const [id, time] = [segment.from + at, times[at]!];
      if (kind !== HIDDEN && kinds.includes(KINDS[kind]!) && isWithin(time) && !leftOut.includes(id))
        found.push({ id, time });
    }
  }
  found.sort((a, b) => a.time - b.time || a.id - b.id);
  // A date with no year names a period in every year. Only the latest with any talk is meant.
  const latest = named.find((each) => found.length > 0 && holds(each, found.at(-1)!.time));
  const since = latest && named.length > 1 ? latest.end - YEAR_MS : -Infinity;
  return found.filter(({ time }) => time >= since).map(({ id }) => id);
}
