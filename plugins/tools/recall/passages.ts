// What is searched of a message, and how a long one is cut. A change here needs a new INDEX_VERSION.
import type { Kind, Message } from "annal/plugin";
import { WORD_CHARACTERS } from "./words.ts";

const PASSAGE_CHARACTERS = 800;
const REST_OF_WORD = new RegExp(`[${WORD_CHARACTERS}]{0,100}`, "uy");
const SENTENCE_CHARACTERS = 300;
const SENTENCE_END = /[.?!]\s|[。？！\n]/;
const MEMORY_CALL = /^(?:zoom|recall) ?[{(]/;
const SPEAKER = /^(?:\[[^\]\n]{1,60}\] ?)?[*<]{0,2}(\p{Lu}[\p{L}'’-]{1,24}(?: \p{Lu}[\p{L}'’-]{1,24})?)[*>]{0,2}:/u;

export interface Span {
  start: number;
  end: number;
}

/** Whether someone said the message, as opposed to a call or its result. */
export const isSpoken = (kind: Kind): boolean => kind !== "tool" && kind !== "echo";

/** Calls of zoom and recall, and their results, only repeat the chat. Imported ones are known by their text alone. */
export function repeatsTheChat(message: Message, before: Message | undefined): boolean {
  const { kind, text, result } = message;
  if (kind === "tool") return MEMORY_CALL.test(text);
  if (kind !== "echo") return false;
  if (result) return result.name === "zoom" || result.name === "recall";
  return before?.kind === "tool" && MEMORY_CALL.test(before.text);
}

/** The text to search, of the same length as the message's. In a call's JSON, `\n` would join an n to the next word. */
export function searchedText({ kind, text }: Message): string {
  return kind === "tool" ? text.replace(/\\[\\nrt]/g, (escape) => (escape === "\\\\" ? escape : "  ")) : text;
}

/** The names before the colon of a line of a transcript, such as `Ada: hello`. */
export function speakerOf({ kind, text }: Message): string[] {
  return (isSpoken(kind) && SPEAKER.exec(text)?.[1]!.split(" ")) || [];
}

export const passageCount = (length: number): number => Math.max(1, Math.round(length / PASSAGE_CHARACTERS));

/** A message's passages are of one size, each moved on to the end of a word. */
export function passageOf(text: string, index: number): Span {
  const count = passageCount(text.length);
  const boundary = (at: number): number => {
    if (at === 0 || at === count) return at === 0 ? 0 : text.length;
    REST_OF_WORD.lastIndex = Math.floor((at * text.length) / count);
    REST_OF_WORD.test(text);
    return REST_OF_WORD.lastIndex;
  };
  // An unspaced run may go on, and the pair of characters across the cut belongs to the earlier passage.
  const end = boundary(index + 1);
  const runsOn = end < text.length && /^\p{L}/u.test(text.slice(end, end + 2));
  return { start: boundary(index), end: runsOn ? end + 2 : end };
}

export const keepSentences = (text: string, keeps: (sentence: string) => boolean): string =>
  text.split(SENTENCE_END).filter(keeps).join(". ");

/** Where the sentence that has this offset begins, or a place not far back if it is a long one. */
function sentenceStart(text: string, offset: number): number {
  const before = text.slice(Math.max(0, offset - SENTENCE_CHARACTERS / 2), offset).split(SENTENCE_END);
  const isCut = before.length === 1 && offset > SENTENCE_CHARACTERS / 2;
  return offset - (isCut ? before[0]!.replace(/^\S*/, "") : before.at(-1)!).length;
}

/** The whole of a short text. Of a longer one, the sentences that a span lies in. */
export function sentencesAround(text: string, { start, end }: Span): string {
  if (text.length <= SENTENCE_CHARACTERS) return text;
  const [rest] = text.slice(end, end + SENTENCE_CHARACTERS / 2).split(SENTENCE_END);
  return text.slice(sentenceStart(text, start), end) + rest!;
}

/** About `length` characters on one line, from the start of the sentence that a span begins in. */
export function excerptFrom(text: string, { start }: Span, length: number): string {
  const from = sentenceStart(text, start);
  const isCut = from + length < text.length;
  const kept = isCut ? `${text.slice(from, from + length).replace(/\s\S{0,30}$/, "")}…` : text.slice(from);
  return `${from > 0 ? "…" : ""}${kept.replace(/\s+/g, " ").trim().toWellFormed()}`;
}
