const YEAR_FIRST =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;
const MONTH_NAME = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b/i;
const ZONE = /(Z|UTC|GMT|\b[ECMP][SD]T|\s[+-]\d\d:?\d\d)(\s*\(.*\))?$/i;

/** Seconds and milliseconds since 1970 are told apart by size: this many seconds is the year 5138. */
const MOST_SECONDS = 1e11;

/** Returns ISO 8601 in UTC. A time without a zone is taken as UTC, so a file reads the same on every machine. */
export function parseDate(value: unknown): string {
  const text = typeof value === "string" ? value.trim() : JSON.stringify(value);
  if (/^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text)) {
    throw new Error(`the date "${text}" could have its day or its month first; write it as 2026-01-31`);
  }
  const date = new Date(millisecondsOf(text));
  if (date.getUTCFullYear() >= 1000 && date.getUTCFullYear() <= 9999) return date.toISOString();
  throw new Error(`"${text}" is not a date; write it as 2026-01-31 or 2026-01-31T09:30:00Z`);
}

function millisecondsOf(text: string): number {
  if (/^\d{9,13}(\.\d+)?$/.test(text)) return Number(text) < MOST_SECONDS ? Number(text) * 1000 : Number(text);
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) return fromFields(yearFirst.slice(1));
  // Date.parse finds a date in almost any text, so it sees only what names its month and year.
  if (!MONTH_NAME.test(text) || !/\b\d{4}\b/.test(text)) return Number.NaN;
  return Date.parse(ZONE.test(text) ? text : `${text} UTC`);
}

function fromFields([year, month, day, hour, minute, second, fraction = "0", zone = "Z"]: string[]): number {
  const two = (digits = "0"): string => digits.padStart(2, "0");
  const calendarDay = `${year}-${two(month)}-${two(day)}`;
  // Date.parse would roll 30 February over into March.
  if (new Date(calendarDay).getUTCDate() !== Number(day)) return Number.NaN;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}` : "Z";
  return Date.parse(`${calendarDay}T${two(hour)}:${two(minute)}:${two(second)}.${fraction}${offset}`);
}
