// Parses the dates in imported files.
const YEAR_FIRST =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;
const MONTH_NAME = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b/i;
const DAY = /(?<![\d:+])\d\d?(?![\d:])/;
const ZONE = /\b(UTC?|GMT|[ECMP][SD]T)\b|:\d\d(\.\d+)?( ?[AP]M)?\s*(Z\b|[+-]\d\d)|\s[+-]\d\d:?\d\d\b/i;
const FILLER = /(?<=\d)(st|nd|rd|th)\b| at\b|\(.*\)/gi;
const MAX_CHARACTERS = 150;

/** Returns ISO 8601 in UTC. A time without a zone is taken as UTC, so a file reads the same on every machine. */
export function parseDate(value: unknown): string {
  const text = typeof value === "string" ? value.trim() : JSON.stringify(value);
  if (text.length > MAX_CHARACTERS) throw notADate(`${text.slice(0, 40)}…`);
  if (/^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text)) {
    throw new Error(`the date "${text}" could have its day or its month first; write it as 2026-01-31`);
  }
  const date = new Date(millisecondsOf(text));
  if (date.getUTCFullYear() >= 1000 && date.getUTCFullYear() <= 9999) return date.toISOString();
  throw notADate(text);
}

const notADate = (text: string): Error =>
  new Error(`"${text}" is not a date; write it as 2026-01-31 or 2026-01-31T09:30:00Z`);

function millisecondsOf(text: string): number {
  // Unix seconds and milliseconds are told apart by length. Twelve digits, as in 202601310930, are neither.
  if (/^\d{9,10}(\.\d+)?$/.test(text)) return Number(text) * 1000;
  if (/^\d{13}(\.\d+)?$/.test(text)) return Number(text);
  const yearFirst = YEAR_FIRST.exec(text);
  return yearFirst ? fromFields(yearFirst.slice(1)) : fromWords(text.replace(FILLER, ""));
}

/** Date.parse finds a date in almost any text, so the month's name, the year and the day are checked first. */
function fromWords(text: string): number {
  const [month, year, day = "1"] = [MONTH_NAME, /(?<![\d+])\d{4}\b/, DAY].map((part) => part.exec(text)?.[0]);
  if (!month || !year || new Date(`${day} ${month} ${year} UTC`).getUTCDate() !== Number(day)) return Number.NaN;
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
