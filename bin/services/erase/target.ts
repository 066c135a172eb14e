// Checks what the user asks to erase, and turns it into the functions that erase it from a text.
import {
  AnnalError,
  blank,
  byteLength,
  copyJson,
  quietly,
  type ErasedMessage,
  type EraseTarget,
  ERASED_MARKS,
  formatCount,
  markFor,
  MESSAGE_ERASED,
} from "../../../core/index.ts";
import { TextEraser } from "./text-eraser.ts";

/** A shorter text occurs by chance all over a chat. */
export const SHORTEST_TEXT = 4;
const LONGEST_TEXT = 65_536;
const MOST_TEXTS = 1000;
/** Of a long message, this many sentences at each end are looked for, which bounds the time. */
const SENTENCES_AT_EACH_END = 20;

const refuse = (why: string): AnnalError => new AnnalError("input", `${why} Nothing was erased.`);

export const TEXT_IS_TOO_LONG = refuse(
  `A text to erase has up to ${formatCount(LONGEST_TEXT)} characters; erase its whole message.`,
);

export function checkTexts(given: string[]): string[] {
  const texts = given.map((text) => text.toWellFormed().replaceAll("\r\n", "\n").trim());
  if (texts.length > MOST_TEXTS) throw refuse(`Up to ${formatCount(MOST_TEXTS)} texts can be erased at once.`);
  for (const text of texts) {
    if (text.length < SHORTEST_TEXT)
      throw refuse(`A text to erase has at least ${SHORTEST_TEXT} characters; give more of it.`);
    if (text.length > LONGEST_TEXT) throw TEXT_IS_TOO_LONG;
    if (ERASED_MARKS.test(text))
      throw refuse("That text has the mark of an earlier erasure in it; give the part before or after the mark.");
  }
  return [...new Set(texts)];
}

/** The parts of a message that Annal may have copied elsewhere, as into a rule or a title. */
function sentencesOf({ kind, text }: ErasedMessage): string[] {
  const all = kind === "user" ? text.split(/\n|(?<=[.!?]) /).filter((sentence) => sentence.includes(" ")) : [];
  return [...all.slice(0, SENTENCES_AT_EACH_END), ...all.slice(-SENTENCES_AT_EACH_END)];
}

/** What a call may have written to a file. A path has no space, and is not meant. */
function contentsOf({ kind, text }: ErasedMessage): string[] {
  const input: unknown = kind === "tool" && quietly(() => JSON.parse(text.slice(text.indexOf(" ") + 1)));
  const strings: string[] = [];
  copyJson(input, (each) => (strings.push(each), each));
  return strings.filter((each) => /\s/.test(each));
}

function quoteEraser(quotes: string[]): TextEraser["erase"] {
  const long = quotes.filter((quote) => byteLength(quote.trim()) >= MESSAGE_ERASED.length);
  return new TextEraser(long, { mark: (quote) => blank(quote) || quote, shortestPart: MESSAGE_ERASED.length }).erase;
}

export interface Erasers {
  texts(this: void, text: string): string;
  /** Erases the texts, and what quotes the whole of a message that goes. */
  quotes(this: void, text: string): string;
  /** Erases those, and single sentences of such a message too. */
  sentences(this: void, text: string): string;
  /** Erases only the arguments of a call that goes. */
  written(this: void, text: string): string;
}

export function erasersOf({ texts, messages }: EraseTarget): Erasers {
  const { erase } = new TextEraser(texts, { mark: markFor, shortestPart: 6 });
  const whole = quoteEraser(messages.flatMap(({ text }) => [text, erase(text)]));
  const parts = quoteEraser(messages.flatMap(sentencesOf));
  return {
    texts: erase,
    quotes: (text) => whole(erase(text)),
    sentences: (text) => parts(whole(erase(text))),
    written: quoteEraser(messages.flatMap(contentsOf)),
  };
}

/** Leaves alone a key that is a plain word. In a plugin's data that is the name of a field, which the plugin must find again. */
export const sparingFields =
  (erase: (text: string) => string) =>
  (text: string, isKey?: true): string =>
    isKey && /^[a-z][a-zA-Z]{0,11}$/.test(text) ? text : erase(text);
