// What a new message is about, for recalled talk. It needs no index.
import { ASKS_OF_THE_PAST, isRoutine } from "./english.ts";
import { type Concept, tellingWordsOf } from "./query.ts";
import { WEIGHTS } from "./weights.ts";

/** Of a longer message, this much of its start and of its end is read. */
const READ_CHARACTERS = 1000;
const MOST_WORDS = 16;
const MOST_QUESTIONS = 2;

export interface Topic {
  concepts: Concept[];
  /** It is a question, or it refers to the past. A weaker match is then worth showing. */
  asks: boolean;
}

const asks = (text: string): boolean => /[?？]\W*$/.test(text.slice(-8)) || ASKS_OF_THE_PAST.test(text);

function topicOf(text: string): Topic[] {
  const concepts = tellingWordsOf(text, (word) => (isRoutine(word) ? WEIGHTS.routine : 1)).slice(0, MOST_WORDS);
  const telling = concepts.filter(({ weight }) => weight === 1).length;
  return telling >= (asks(text) ? 1 : 2) ? [{ concepts, asks: asks(text) }] : [];
}

/** The last questions of a message, and then all of it. One such as "ok, run the tests" has no topic. */
export function topicsOf(message: string): Topic[] {
  const isLong = message.length > 2 * READ_CHARACTERS;
  const text = (isLong ? `${message.slice(0, READ_CHARACTERS)}\n${message.slice(-READ_CHARACTERS)}` : message).trim();
  const questions = text.split(/(?<=[.?!])\s+|(?<=[。？！])|\n+/).filter(asks);
  return [...new Set([...questions.slice(-MOST_QUESTIONS), text])].flatMap(topicOf);
}
