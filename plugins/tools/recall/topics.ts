// What a new message is about, for recalled talk. It needs no index.
import { ASKS_OF_THE_PAST, isRoutine } from "./english.ts";
import { type Concept, tellingWordsOf } from "./query.ts";
import { RECALLED, WEIGHTS } from "./weights.ts";
import { fold, WORD } from "./words.ts";

/** Of a longer message, this much of its start and of its end is read. */
const READ_CHARACTERS = 1000;
const MOST_WORDS = 16;
const MOST_QUESTIONS = 2;
const IDENTIFIER = /\p{Ll}\p{Lu}|\p{L}_\p{L}/u;
const CAPITALISED = /^\p{Lu}\p{Ll}/u;

export interface Topic {
  concepts: Concept[];
  /** It is a question, or it refers to the past. A weaker match is then worth showing. */
  asks: boolean;
}

const asks = (text: string): boolean => /[?？]\W*$/.test(text.slice(-8)) || ASKS_OF_THE_PAST.test(text);

/** Identifiers, and words that have a capital in the middle of a sentence. They are folded. */
function namesIn(text: string): Set<string> {
  const isName = ({ 0: word, index }: RegExpExecArray): boolean =>
    IDENTIFIER.test(word) || (CAPITALISED.test(word) && /[\p{L},] $/u.test(text.slice(Math.max(0, index - 2), index)));
  return new Set([...text.matchAll(WORD)].filter(isName).map(([word]) => fold(word)));
}

function topicOf(text: string): Topic[] {
  const names = namesIn(text);
  const all = tellingWordsOf(text, (word) => (isRoutine(word) ? WEIGHTS.routine : names.has(word) ? RECALLED.name : 1));
  const concepts = all.sort((a, b) => b.weight - a.weight).slice(0, MOST_WORDS);
  const telling = concepts.reduce((sum, { weight }) => sum + Math.floor(weight), 0);
  return telling >= (asks(text) ? 1 : 2) ? [{ concepts, asks: asks(text) }] : [];
}

/** The last questions of a message, and then all of it. One such as "ok, run the tests" has no topic. */
export function topicsOf(message: string): Topic[] {
  const isLong = message.length > 2 * READ_CHARACTERS;
  const text = (isLong ? `${message.slice(0, READ_CHARACTERS)}\n${message.slice(-READ_CHARACTERS)}` : message).trim();
  const questions = text.split(/(?<=[.?!])\s+|(?<=[。？！])|\n+/).filter(asks);
  return [...new Set([...questions.slice(-MOST_QUESTIONS), text])].flatMap(topicOf);
}
