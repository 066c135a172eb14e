// Formats counts, sizes, times, names and tables for people to read.
import { formatCount, oneLine, shortId, startOf } from "annal/plugin";

export const kilobytes = (bytes: number): string =>
  bytes > 0 && bytes < 100
    ? `${bytes} bytes`
    : `${bytes < 10_000 ? (bytes / 1000).toFixed(1) : Math.round(bytes / 1000)} KB`;

/** Local time, to the minute. */
export function localTime(iso: string): string {
  const date = new Date(iso);
  if (Number.isNaN(date.getTime())) return iso;
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

export function excerpt(text: string, length: number): string {
  return oneLine(text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text);
}

/** A server's text, in quotes and safe to print on one line. */
export const quote = (text: unknown): string =>
  `"${startOf(oneLine(typeof text === "string" ? text : ""), 300).replace(/[\p{Cc}\p{Cf}]/gu, "")}"`;

/** The first `most` names, and a count of the rest. */
export function shortList(names: string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${formatCount(names.length - most)} more` : "");
}

/** Choices are shown with numbers unless one of them is itself a number, which would make an answer ambiguous. */
export const areNumbered = (choices: string[]): boolean => !choices.some((choice) => /^\d+$/.test(choice));

/** Pads every column but the last. */
export function table(rows: string[][]): string {
  const widthOf = (column: number): number => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]!))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export const titleOf = ({ title, session }: { title?: string; session: string }): string => title || shortId(session);

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function age(iso: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / (24 * 60))}d`;
}

export function lineCount(text: string): number {
  let count = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count += 1;
  return count;
}

/** A run of at least `least` backticks that is longer than any in `text`. */
export function backticksAround(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** A Markdown code block, which keeps the text as it is. */
export function fenced(text: string, language = ""): string {
  const fence = backticksAround(text, 3);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** The start of `text` that fits in `bytes`, and an ellipsis if anything was cut. */
export function ellipsized(text: string, bytes: number): string {
  const start = startOf(text, bytes);
  return start === text ? text : `${start}…`;
}
