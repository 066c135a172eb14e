// The marks that stand in the place of erased text. None is longer than what it replaces, so no line of the tree grows.
import { byteLength } from "../util/text.ts";

export const ERASED = "[erased]";
/** It replaces a text that is shorter than `ERASED`. */
const ERASED_SHORT = "█";
/** It replaces a whole message's text, and what quotes it. A text that is shorter becomes empty. */
export const MESSAGE_ERASED = "[message erased]";

/** Splitting by it keeps the marks, at the odd positions. */
export const ERASED_MARKS = /(\[erased\]|█|\[message erased\])/;

export const markFor = (text: string): string => (byteLength(text) < ERASED.length ? ERASED_SHORT : ERASED);

export const blank = (text: string): string => (byteLength(text) < MESSAGE_ERASED.length ? "" : MESSAGE_ERASED);

/** Whether `standIn` is `text` with marks in the place of some parts, or is empty. */
export function isErasedFrom(text: string, standIn: string): boolean {
  const pieces = standIn.split(ERASED_MARKS).filter((_, at) => at % 2 === 0);
  if (pieces.length === 1) return standIn === "" || standIn === text;
  const [first, last] = [pieces.shift()!, pieces.pop()!];
  let at = first.length;
  for (const piece of pieces) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}
