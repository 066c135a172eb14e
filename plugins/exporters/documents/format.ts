// Formats dates, sizes and counts for both formats, and makes control characters visible.
import { visibleForm } from "../../lib/visible-form.ts";

/** C0 but tab and newline, DEL, C1, line separators, the controls that reorder text, and tags outside a flag. */
export const CONTROLS =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|(?<!\u{1f3f4}[\u{e0020}-\u{e007e}]{0,6})[\u{e0000}-\u{e007f}]/gu;

export const visible = (text: string): string => text.replaceAll("\r\n", "\n").replace(CONTROLS, visibleForm);

export function sizeOf(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_950 ? `${(bytes / 1000).toFixed(1)} KB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}

/** In UTC, so that a session gives the same document on every machine. */
export function momentOf(date: string): { day: string; time: string } {
  const moment = new Date(date);
  if (Number.isNaN(moment.getTime())) return { day: "Undated", time: "" };
  const [, day, time] = /, 0?(.*) (\d\d:\d\d):/.exec(moment.toUTCString())!;
  return { day: day!, time: time! };
}

export function periodOf([first, last]: [string, string]): string {
  const [start, end] = [momentOf(first), momentOf(last)];
  if (start.day !== end.day) return `${start.day} – ${end.day}`;
  return `${start.day}, ${start.time}${start.time === end.time ? "" : `–${end.time}`}`;
}
