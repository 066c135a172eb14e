// Reads values out of records whose shape is another program's, and changes over time.
import { type HistoryMessage, isObject, sha256 } from "annal/plugin";
import { parseDate } from "./date.ts";

export type Fields = Record<string, unknown>;

/** Names are matched in any letter case. Anything but an object has no fields. */
export function fieldsOf(value: unknown): Fields {
  if (!isObject(value)) return {};
  if (!Object.keys(value).some((name) => /[A-Z\s]/.test(name))) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name.trim().toLowerCase(), field]));
}

export const stringOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** A type, role or kind. */
export const wordOf = (value: unknown): string => stringOf(value).trim().toLowerCase();

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const dateOf = (value: unknown): string | undefined =>
  value === undefined || value === null || value === "" || value === 0 ? undefined : parseDate(value);

/** Content is a string, or a list of strings and blocks. */
export function blocksOf(content: unknown): Fields[] {
  return (Array.isArray(content) ? content : [content]).map((block: unknown) => {
    const fields = typeof block === "string" ? { text: block } : fieldsOf(block);
    return { ...fields, type: wordOf(fields.type ?? fields.content_type) || "text" };
  });
}

/** The words of some content, with a note in place of each picture. */
export function textOf(content: unknown): string {
  const texts = blocksOf(content).map(({ type, text }) => {
    if (/image/.test(stringOf(type))) return "[image]";
    return /text|transcription/.test(stringOf(type)) ? stringOf(text) : "";
  });
  return paragraphs(texts);
}

export const paragraphs = (texts: string[]): string => texts.filter((text) => text.trim()).join("\n\n");

/** Formats a call as Annal formats its own. */
export const callText = (name: unknown, input: unknown): string =>
  `${stringOf(name) || "tool"} ${typeof input === "string" ? input : JSON.stringify(input ?? {})}`;

/** For a format without ids: tells equal messages of one file apart, by how many came before. */
export class Repeats {
  private readonly counts = new Map<string, number>();

  before({ kind, text }: HistoryMessage): number {
    const digest = sha256(kind + text);
    const count = this.counts.get(digest) ?? 0;
    this.counts.set(digest, count + 1);
    return count;
  }
}

export function wholeNumber(value: unknown): number | undefined {
  return ["number", "string"].includes(typeof value) && /^\d{1,15}$/.test(String(value)) ? Number(value) : undefined;
}
