// Splits what a user wrote into sentences, and tells whether a text is made of sentences that they typed.
import type { PluginContext, Message, TextRange } from "annal/plugin";

/** A run of line breaks, or the mark that closes a sentence. The dot of an abbreviation or a list's number is none. */
const BREAK = /\n\s*|(?<!\b(?:e\.g|i\.e|etc|vs|cf)|^ {0,8}\d{1,3}|\.)[.!?]["'”’)]?(?=\s)|[。！？]/gim;
const LIST_MARK = /^(?:[-*•]|\d{1,3}[.)])\s+/;

/** After a colon or a comma a sentence goes on over line breaks, since "Never:" changes the sense of each line below. */
export function sentencesIn(text: string): TextRange[] {
  const ranges: TextRange[] = [];
  let from = 0;
  let isInList = false;
  function end(to: number): void {
    const piece = text.slice(from, to);
    if (piece.trim()) ranges.push([to - piece.trimStart().length, from + piece.trimEnd().length]);
    from = to;
  }
  for (const { 0: mark, index } of text.matchAll(BREAK)) {
    const before = mark[0] === "\n" ? text.slice(Math.max(0, index - 8), index).trimEnd() : "";
    if (/[:：]$/.test(before)) isInList = true;
    else if (mark.lastIndexOf("\n") > 0) isInList = false;
    if (!isInList && !before.endsWith(",")) end(index + mark.length);
  }
  end(text.length);
  return ranges;
}

export const withoutListMark = (sentence: string): string => sentence.replace(LIST_MARK, "");

/** Two sentences are the same if they differ only in spacing, a list's mark, a first capital or a closing dot. */
export function keyOf(sentence: string): string {
  const plain = withoutListMark(sentence)
    .normalize()
    .replace(/\s+/g, " ")
    .replace(/[.!。！]$/, "");
  return plain.charAt(0).toLowerCase() + plain.slice(1);
}

/** The message of this turn in which the owner typed `text`, if every sentence of it is a whole, typed one. */
export function typedMessageOf(text: string, context: PluginContext): Message | undefined {
  const typedSentences = new Map<string, Message>();
  for (const { message, typed } of context.typedInTurn()) {
    for (const [from, to] of typed.length > 0 ? sentencesIn(message.text) : []) {
      if (typed.some(([start, end]) => start <= from && to <= end))
        typedSentences.set(keyOf(message.text.slice(from, to)), message);
    }
  }
  const found = sentencesIn(text).map((range) => typedSentences.get(keyOf(text.slice(...range))));
  return found.includes(undefined) ? undefined : found[0];
}
