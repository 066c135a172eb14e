// Small helpers for measuring, cutting, decoding and formatting text.
import { hash } from "node:crypto";
import { AnnalError } from "./errors.ts";

/** The text that replaces a credential. */
export const MASKED = "[masked credential]";

export const byteLength = (text: string): number => Buffer.byteLength(text);

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

export const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

export const oneLine = (text: string): string => text.replace(/\r\n|[\n\r\v\f\u0085\u2028\u2029]/g, " ");

const encoder = new TextEncoder();

/** The longest start of `text` that fits in `bytes`, never ending inside a character. */
export function startOf(text: string, bytes: number): string {
  if (text.length <= bytes && byteLength(text) <= bytes) return text;
  return text.slice(0, encoder.encodeInto(text, Buffer.allocUnsafe(Math.max(0, bytes))).read);
}

/** Keeps the head and tail of a text over `limit` characters. `dropped` more were already taken from its middle. */
export function clipMiddle(text: string, limit: number, dropped = 0): string {
  if (text.length <= limit && dropped === 0) return text;
  const half = Math.floor(Math.min(limit, text.length) / 2);
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  const missing = text.length - head.length - tail.length + dropped;
  return `${head}\n[${formatCount(missing)} characters are missing here]\n${tail}`;
}

/** Decodes UTF-8 and drops a byte order mark. `name` says what is being read, for the error. */
export function decodeText(bytes: Uint8Array, name: string, mayBeCut = false): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: mayBeCut });
  } catch {
    throw new AnnalError("input", `${name} is not UTF-8 text; save it as UTF-8 and try again.`);
  }
}

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const shortId = (id: string): string => id.slice(0, 8);
