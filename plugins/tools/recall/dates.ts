// Dates in a filter or a query, in local time.
import type { ParsedComponents, ParsedResult } from "chrono-node";
import { AnnalError } from "annal/plugin";

/** In milliseconds, from `start` up to but not including `end`. */
export interface Period {
  start: number;
  end: number;
}

export const holds = ({ start, end }: Period, time: number): boolean => start <= time && time < end;

/** The parser takes a while to load, so it is asked only about text that may have a date. */
const HINT_OF_DATE =
  /\b(?:(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|\w*day|tonight|ago|(?:last|this|past) (?:\w+ )?(?:night|morning|week|month|year)s?|\d{4}-\d\d-\d\d)\b/i;
const YEAR = /\b(?:in|of|during|from) (20\d\d)\b/i;
const YEARS_BACK = 15;

const between = (start: Date, end: Date): Period => ({ start: start.getTime(), end: end.getTime() });
const years = (year: number): Period => between(new Date(year, 0), new Date(year + 1, 0));
const months = (year: number, month: number): Period => between(new Date(year, month), new Date(year, month + 1));
const days = (year: number, month: number, day: number, count = 1): Period =>
  between(new Date(year, month, day), new Date(year, month, day + count));

function periodOfSide(side: ParsedComponents, text: string, yearsBack: number): Period {
  const date = side.date();
  const [year, month, day] = [date.getFullYear() - yearsBack, date.getMonth(), date.getDate()];
  if (/\byears?\b/i.test(text) && !side.isCertain("day")) return years(year);
  if (/\bweeks?\b/i.test(text)) return days(year, month, day - ((date.getDay() + 6) % 7), 7);
  const namesDay = (side.isCertain("day") || side.isCertain("weekday")) && !/\bmonths?\b/i.test(text);
  return namesDay ? days(year, month, day) : months(year, month);
}

/** The latest first. A date with no year stands for that of every year. */
function periodsOf({ start, end, text }: ParsedResult, now: Date): Period[] {
  if (!(["year", "month", "day", "weekday"] as const).some((unit) => start.isCertain(unit))) {
    if (!/\b(?:week|month|year)s?\b/i.test(text)) return [];
  }
  const everyYear = start.isCertain("month") && !start.isCertain("year");
  const upToNow = /\b(?:past|last \w+ \w+s)\b/i.test(text);
  const periods = Array.from({ length: everyYear ? YEARS_BACK : 1 }, (_, yearsBack) => ({
    start: periodOfSide(start, text, yearsBack).start,
    end: upToNow ? now.getTime() : periodOfSide(end ?? start, text, yearsBack).end,
  }));
  const isComingWeekday = start.isCertain("weekday") && !start.isCertain("day") && periods[0]!.start > now.getTime();
  if (isComingWeekday) {
    const date = start.date();
    return [days(date.getFullYear(), date.getMonth(), date.getDate() - 7)];
  }
  return everyYear ? periods.filter((period) => period.start <= now.getTime()) : periods;
}

/** The periods that a query names, and the words that name them. */
export async function datesIn(text: string, now: Date): Promise<{ periods: Period[]; words: string[] }> {
  const results = HINT_OF_DATE.test(text) ? (await import("chrono-node/en")).parse(text, now) : [];
  const dated = results.filter((result) => periodsOf(result, now).length > 0);
  const [, year] = YEAR.exec(text) ?? [];
  if (dated.length === 0 && year) return { periods: [years(Number(year))], words: [year] };
  return { periods: dated.flatMap((result) => periodsOf(result, now)), words: dated.map((result) => result.text) };
}

function isoPeriod(text: string): Period | undefined {
  const match =
    /^(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[+-]\d\d:?\d\d)?)?)?)?$/i.exec(text);
  if (!match) return undefined;
  const [year, month, day] = [Number(match[1]), Number(match[2] ?? 1) - 1, Number(match[3] ?? 1)];
  if (new Date(year, month, day).getMonth() !== month) return undefined;
  if (!match[4]) return match[3] ? days(year, month, day) : match[2] ? months(year, month) : years(year);
  const start = Date.parse(text);
  return Number.isNaN(start) ? undefined : { start, end: start + (match[6] ? 1 : match[5] ? 1000 : 60_000) };
}

/** The whole of the year, month, day or moment that a filter names. */
export async function periodOf(name: string, text: string, now: Date): Promise<Period> {
  const written = text.trim();
  const inWords = async (): Promise<Period | undefined> => {
    if (/^[\d/.-]+(?:$|T| \d)/.test(written)) return undefined;
    const { periods, words } = await datesIn(written, now);
    return words[0] === written ? periods[0] : undefined;
  };
  const period = isoPeriod(written) ?? (await inWords());
  if (period) return period;
  throw new AnnalError("usage", `"${name}" is a date such as 2025-03-04, 2025-03 or yesterday, not "${text}".`);
}
