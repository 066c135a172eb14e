// Finds where the lines of a hunk stand in a file, wherever they were moved and however they were wrapped.
import { pairBraces } from "./braces.ts";
import { hashOfRun, type Stream, weightOf } from "./tokens.ts";

/** Weights, in characters. A match of `ALONE` needs no neighbour, and one under `DISTINCT` counts only next to another. */
export const ALONE = 64;
const DISTINCT = 20;
const SHORT = 8;

const SEED_TOKENS = 4;
const MOST_SEEDS = 16;
/** The search goes on after a run this long, and not inside it, so a file that repeats itself takes linear time. */
const LONG_RUN = 256;
const MOST_CANDIDATES = 2000;
/** How far from a match its short neighbours are looked for, in tokens. */
const GAP = { least: 40, most: 300, stray: 4 };

/** Equal tokens, from `at` in the pattern and from `to` in the file. */
export interface Match {
  at: number;
  to: number;
  length: number;
  /** Other code may well be the same by chance. */
  isWeak?: boolean;
}

export interface Search {
  pattern: Stream;
  file: Stream;
  /** The file's tokens that are matched already. The search adds its own. */
  taken: Uint8Array;
  /** Whether the pattern's line of this index is one that the edit left as it was. */
  isContext?(line: number): boolean;
  /** The line where the pattern once began, which decides between equal matches. */
  near?: number;
  /** `same`: they are the two sides of one hunk. `likely`: the file is the pattern's. `other`: the pattern may have moved here. */
  relation: "same" | "likely" | "other";
}

/** The places that have the whole pattern. This is the usual case, and a search for its longest token finds them quickly. */
function wholeRunsOf(pattern: Int32Array, file: Int32Array): Match[] {
  const { length } = pattern;
  let key = 0;
  for (let at = 1; at < length; at++) if (weightOf(pattern, at, at + 1) > weightOf(pattern, key, key + 1)) key = at;
  const runs: Match[] = [];
  for (let found = file.indexOf(pattern[key]!, key); found >= 0; found = file.indexOf(pattern[key]!, found + 1)) {
    let equal = 0;
    while (equal < length && pattern[equal] === file[found - key + equal]) equal++;
    if (equal === length) runs.push({ at: 0, to: found - key, length });
  }
  return runs;
}

/** The longest runs of equal tokens around each seed. */
function runsOf(pattern: Int32Array, file: Int32Array): Match[] {
  const seed = Math.min(SEED_TOKENS, pattern.length);
  const mask = 2 ** Math.ceil(Math.log2(8 * pattern.length + 1024)) - 1;
  const first = new Int32Array(mask + 1);
  const next = new Int32Array(pattern.length + 1);
  for (let at = pattern.length - seed; at >= 0; at--) {
    const slot = hashOfRun(pattern, at, seed) & mask;
    next[at + 1] = first[slot]!;
    first[slot] = at + 1;
  }
  const runs: Match[] = [];
  const reached = new Map<number, number>();
  for (let to = 0; to + seed <= file.length; to++) {
    let longest = 0;
    let entry = first[hashOfRun(file, to, seed) & mask]!;
    for (let tried = 0; entry > 0 && tried < MOST_SEEDS; entry = next[entry]!, tried++) {
      const at = entry - 1;
      if (pattern[at] !== file[to] || (reached.get(to - at) ?? 0) > to) continue;
      let [back, ahead] = [0, 0];
      while (at + ahead < pattern.length && pattern[at + ahead] === file[to + ahead]) ahead++;
      if (ahead < seed) continue;
      while (back < at && back < to && pattern[at - back - 1] === file[to - back - 1]) back++;
      reached.set(to - at, to + ahead);
      runs.push({ at: at - back, to: to - back, length: back + ahead });
      longest = Math.max(longest, ahead);
    }
    if (longest > LONG_RUN) to += longest - seed;
  }
  return runs;
}

const startsLine = ({ lines }: Stream, at: number): boolean => lines[at] !== lines[at - 1];

/** The place in the file of each token of the pattern, or -1. */
export function placesOf(matches: Match[], patternLength: number): Int32Array {
  const places = new Int32Array(patternLength).fill(-1);
  for (const { at, to, length } of matches)
    for (let offset = 0; offset < length; offset++) places[at + offset] = to + offset;
  return places;
}

class Matcher {
  private readonly matches: Match[] = [];
  private readonly used: Uint8Array;
  private readonly hasContext: boolean;

  constructor(private readonly search: Search) {
    const { length } = search.pattern.tokens;
    this.used = new Uint8Array(length);
    this.hasContext = this.contextIn({ at: 0, to: 0, length }) > 0;
  }

  /** Takes the runs that can stand alone. Those beside their old neighbours come first, and then the longest. */
  takeLongRuns(): void {
    const { pattern, file, near = 0 } = this.search;
    const distance = ({ at, to }: Match): number => Math.abs(file.lines[to]! - pattern.lines[at]! - near);
    const isUsable = (run: Match): boolean =>
      this.wholeLinesOf(run)?.length === run.length && this.freePartOf(run) === run;
    const whole = pattern.tokens.length <= LONG_RUN ? wholeRunsOf(pattern.tokens, file.tokens).filter(isUsable) : [];
    const runs = (whole.length > 0 ? whole : runsOf(pattern.tokens, file.tokens))
      .flatMap((run) => this.wholeLinesOf(run) ?? [])
      .map((run) => ({ ...run, isInPlace: this.contextIn(run) >= SHORT }))
      .sort((a, b) => Number(b.isInPlace) - Number(a.isInPlace) || b.length - a.length || distance(a) - distance(b))
      .slice(0, MOST_CANDIDATES);
    for (const run of runs) {
      const match = this.freePartOf(run);
      // If much of the run was found elsewhere, the rest is part of a copy.
      if (!match || this.weightOf(run) - this.weightOf(match) >= ALONE) continue;
      const trust = this.trustIn(match, run, runs);
      if (trust) this.take({ ...match, isWeak: trust === "weak" });
    }
  }

  /** Looks for the rest of the pattern next to what is matched, where a short line is unlikely to be there by chance. */
  fillGaps(): void {
    const { pattern, file, relation } = this.search;
    const [patternEnd, fileEnd] = [pattern.tokens.length, file.tokens.length];
    const sure = this.matches.filter(({ isWeak }) => !isWeak).sort((a, b) => a.at - b.at);
    if (sure.length === 0) return relation === "same" ? this.fill(0, patternEnd, 0, fileEnd) : undefined;
    for (let index = 0; index <= sure.length; index++) {
      const [before, after] = [sure[index - 1], sure[index]];
      const [from, until] = [before ? before.at + before.length : 0, after?.at ?? patternEnd];
      const [start, end] = [before ? before.to + before.length : 0, after?.to ?? fileEnd];
      const reach = Math.min(GAP.most, GAP.least + 2 * (until - from));
      if (end >= start && end - start <= reach) this.fill(from, until, start, end);
      else {
        if (before) this.fill(from, until, start, Math.min(fileEnd, start + reach), start - from);
        if (after) this.fill(from, until, Math.max(0, end - reach), end, end - until);
      }
    }
  }

  /** The matches, with each brace where its block ends. */
  withBracesPaired(): Match[] {
    const { pattern, file, taken } = this.search;
    if (this.matches.length === 0) return [];
    const places = placesOf(this.matches, pattern.tokens.length);
    const weak = placesOf(
      this.matches.filter(({ isWeak }) => isWeak),
      places.length,
    );
    pairBraces(pattern, file, places, taken);
    const matches: Match[] = [];
    for (const [at, to] of places.entries()) {
      const last = matches.at(-1);
      if (last && at === last.at + last.length && to === last.to + last.length) last.length++;
      // A brace that is found by a weak match is no surer than that.
      else if (to >= 0) matches.push({ at, to, length: 1, isWeak: weak[at]! >= 0 || (!this.used[at] && last?.isWeak) });
    }
    return matches;
  }

  /** Cuts a run down to whole lines of both sides. What is left of a line that somebody changed is no match. */
  private wholeLinesOf(run: Match): Match | undefined {
    const { pattern, file, isContext } = this.search;
    const isBorder = (offset: number): boolean => {
      const [at, to] = [run.at + offset, run.to + offset];
      // A line that was joined from many may reach beyond the hunk's context.
      if (at === 0 || at === pattern.tokens.length)
        return startsLine(file, to) || isContext?.(pattern.lines[Math.max(0, at - 1)]!) === true;
      return startsLine(file, to) && startsLine(pattern, at);
    };
    let [first, last] = [0, run.length];
    while (first < last && !isBorder(first)) first++;
    while (last > first && !isBorder(last)) last--;
    return last > first ? { at: run.at + first, to: run.to + first, length: last - first } : undefined;
  }

  private freePartOf(run: Match): Match | undefined {
    const isFree = (offset: number): boolean => !this.used[run.at + offset] && !this.search.taken[run.to + offset];
    let first = 0;
    while (first < run.length && !isFree(first)) first++;
    let last = first;
    while (last < run.length && isFree(last)) last++;
    if (last - first === run.length) return run;
    return this.wholeLinesOf({ at: run.at + first, to: run.to + first, length: last - first });
  }

  private weightOf({ at, length }: Match): number {
    return weightOf(this.search.pattern.tokens, at, at + length);
  }

  /** The weight of the run's tokens that the edit left as they were. */
  private contextIn({ at, length }: Match): number {
    const { pattern, isContext } = this.search;
    let weight = 0;
    for (let token = at; isContext && token < at + length; token++)
      if (isContext(pattern.lines[token]!)) weight += weightOf(pattern.tokens, token, token + 1);
    return weight;
  }

  private trustIn(match: Match, run: Match, runs: Match[]): "sure" | "weak" | undefined {
    const { pattern, file, relation, taken } = this.search;
    const { at, to, length } = match;
    const [weight, context] = [this.weightOf(match), this.contextIn(match)];
    if (length === file.tokens.length && length === pattern.tokens.length) return "sure";
    // Away from its neighbours, it may be the original of a copy that is gone.
    const isAway = relation === "likely" && length < pattern.tokens.length && context < SHORT && this.hasContext;
    if (weight >= ALONE) return isAway ? "weak" : "sure";
    if (relation === "other") return undefined;
    if (relation === "same") return weight >= SHORT ? "sure" : undefined;
    if (length === pattern.tokens.length && (context > 0 || to === 0)) return "sure";
    if (at === 0 && to === 0 && this.search.near === 0 && weight >= SHORT) return "sure";
    if (weight < DISTINCT) return undefined;
    const isRival = (other: Match): boolean =>
      other !== run && other.at <= at && other.at + other.length >= at + length && !taken[other.to + at - other.at];
    if (runs.some(isRival)) return undefined;
    return context >= SHORT || 2 * length >= file.tokens.length ? "sure" : "weak";
  }

  /**
   * Matches the longest run of whole lines within two ranges, and then the same on both sides of it. With a
   * match on one side only, `shift` is how far that one has moved, and a short line must have moved about as far.
   */
  private fill(from: number, until: number, start: number, end: number, shift?: number): void {
    const { pattern, file, taken } = this.search;
    if ((until - from) * (end - start) > GAP.most ** 2) return;
    const isEqual = (at: number, to: number): boolean =>
      at >= from &&
      to >= start &&
      at < until &&
      to < end &&
      pattern.tokens[at] === file.tokens[to] &&
      !this.used[at] &&
      !taken[to];
    // A short match that lies in order between sure ones is no chance.
    for (const match of this.matches.filter((each) => this.weightOf(each) < ALONE))
      if (match.at >= from && match.at < until && match.to >= start && match.to < end) match.isWeak = false;
    // Of two equal runs, the one that touches a neighbour is the likelier.
    const scoreOf = ({ at, to, length }: Match): number =>
      2 * length + Number((at === from && to === start) || (at + length === until && to + length === end));
    let best: Match | undefined;
    for (let at = from; at < until; at++) {
      for (let to = start; to < end; to++) {
        if (!isEqual(at, to) || isEqual(at - 1, to - 1)) continue;
        let length = 1;
        while (isEqual(at + length, to + length)) length++;
        const match = length >= (best?.length ?? 0) ? this.wholeLinesOf({ at, to, length }) : undefined;
        if (match && (!best || scoreOf(match) > scoreOf(best))) best = match;
      }
    }
    if (!best) return;
    const isAstray = shift !== undefined && Math.abs(best.to - best.at - shift) > GAP.stray;
    if (isAstray && weightOf(pattern.tokens, best.at, best.at + best.length) < DISTINCT) return;
    this.take(best);
    this.fill(from, best.at, start, best.to, shift);
    this.fill(best.at + best.length, until, best.to + best.length, end, shift);
  }

  private take(match: Match): void {
    this.matches.push(match);
    this.used.fill(1, match.at, match.at + match.length);
    this.search.taken.fill(1, match.to, match.to + match.length);
  }
}

/** Each match covers whole lines of the file. No token of either side is in two. */
export function findMatches(search: Search): Match[] {
  if (search.pattern.tokens.length === 0) return [];
  const matcher = new Matcher(search);
  matcher.takeLongRuns();
  matcher.fillGaps();
  return matcher.withBracesPaired();
}
