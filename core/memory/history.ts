// Reads and writes the mark that starts every line of imported history. Core adds it, so no compactor can lose it.
import type { Message } from "../session/events.ts";

/** `mixed` covers both, and each stretch of its text then begins with `[history]` or `[live]`. */
export type Era = "live" | "history" | "mixed";

export interface Marked {
  era: Era;
  /** The first and last day of its history. */
  days: string[];
  /** The text without its mark. */
  body: string;
}

/** What a compactor leaves free for the longest mark. */
export const MARK_BYTES = 40;

const MARK = /^\[(partly )?history ([\d?-]{10})(?:\.\.([\d?-]{10}))?\] ?/;

export function readMark(text: string): Marked {
  const [mark, partly, first, last] = MARK.exec(text) ?? [];
  if (!mark) return { era: "live", days: [], body: text };
  return { era: partly ? "mixed" : "history", days: [first!, last ?? first!], body: text.slice(mark.length) };
}

export function markOfMessage({ imported, date }: Pick<Message, "imported" | "date">): string {
  return imported ? `[history ${/^\d{4}-\d\d-\d\d/.exec(date)?.[0] ?? "????-??-??"}] ` : "";
}

export function markOfHalves(halves: Marked[]): string {
  const days = halves.flatMap((half) => half.days).sort();
  if (days.length === 0) return "";
  const partly = halves.every(({ era }) => era === "history") ? "" : "partly ";
  return `[${partly}history ${days[0] === days.at(-1) ? days[0] : `${days[0]}..${days.at(-1)}`}] `;
}

/** Formats a half for a mixed line, and escapes any [history] or [live] in its own text. */
export function stretchOf({ era, body }: Marked): string {
  return era === "mixed" ? body : `[${era}] ${body.replace(/\[(history|live)\]/g, "($1)")}`;
}

/** Two halves, word for word, as one line. */
export function joinHalves(left: string, right: string): string {
  const halves = [readMark(left), readMark(right)];
  const mark = markOfHalves(halves);
  const isMixed = readMark(mark).era === "mixed";
  return mark + halves.map((half) => (isMixed ? stretchOf(half) : half.body)).join("\n");
}

/** Puts `mark` before a compactor's text, in place of any mark that the compactor copied. */
export function withMark(mark: string, text: string): string {
  const { era, body } = readMark(text);
  return era === "live" ? mark + text : withMark(mark, body);
}
