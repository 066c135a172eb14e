// Shortens a text to its most informative sentences, word for word, and marks every cut.
import { byteLength, startOf } from "annal/plugin";
import { CUT } from "./item.ts";

export const FAILURE =
  /\b(?<!\b(?:0|no) )(?:fail(?:s|ed|ing|ures?)?|errors?|fatal|panic|denied|refused|cancelled|not (?:found|ok|run)|timed out)\b(?!:? 0\b)|[a-z](?:Error|Exception):/i;
export const DECISION =
  /\b(?:always|never|must|don't|do not|only|instead|remember|prefer|decided|because|fixed|todo)\b/i;
const ATTACHMENT = /^\[(?:Picture|PDF): /;
/** Signs of a path, an identifier or a number. */
const NAME = /\w[./_]\w|[a-z][A-Z]|`|\d+/g;
const SENTENCE_END = /\n|(?<=[.!?…]) |(?<=[。！？])/;

/** Only this many characters at each end of a text are read, so the work is bounded. */
const READ_AT_START = 3000;
const READ_AT_END = 1500;
const SHORTEST_FRAGMENT = 40;
const TRIVIAL_BYTES = 11;
const MOST_NAMES = 2;
const CUT_BYTES = byteLength(CUT);
const GAP_BYTES = byteLength(` ${CUT} `);

/** Matches whitespace and control characters, except a single space, which is common and needs no change. */
const UNEVEN_GAP = /[\s\x00-\x1f\x7f-\x9f](?:[\s\x00-\x1f\x7f-\x9f]+|(?<! ))/g;

export const flatten = (text: string): string => text.replace(UNEVEN_GAP, " ").trim();

const fits = (text: string, bytes: number): boolean => text.length <= bytes && byteLength(text) <= bytes;

/** Cuts a one-line text to `bytes`, between words if possible. A mark that touches a word means it was cut. */
export function clip(text: string, bytes: number): string {
  if (!text || fits(text, bytes)) return text;
  const start = startOf(text, bytes - CUT_BYTES);
  const space = start.lastIndexOf(" ");
  return (space > start.length / 3 ? start.slice(0, space + 1) : start) + CUT;
}

function sentencesOf(text: string): string[] {
  if (text.length <= READ_AT_START + READ_AT_END) return text.split(SENTENCE_END).map(flatten).filter(Boolean);
  const start = sentencesOf(text.slice(0, READ_AT_START).toWellFormed());
  const end = sentencesOf(text.slice(-READ_AT_END).toWellFormed());
  const broken = start.pop() ?? "";
  // The end's first sentence lacks its beginning, which may have held a "not".
  return [...start, broken + CUT, ...end.slice(1)];
}

const isTrivial = (sentence: string): boolean => fits(sentence, TRIVIAL_BYTES);

function namesIn(sentence: string): number {
  let count = 0;
  for (NAME.lastIndex = 0; count < MOST_NAMES && NAME.test(sentence);) count++;
  return count;
}

/** Sorts sentences best first. A text's subject tends to come at its start, after any greeting, or at its end. */
function rank(sentences: string[]): { sentence: string; at: number }[] {
  const opening = sentences.findIndex((sentence) => !isTrivial(sentence));
  function scoreOf(sentence: string, at: number): number {
    const position = at === opening ? 5 : at === sentences.length - 1 ? 2 : 0;
    const names = namesIn(sentence);
    const signs =
      (FAILURE.test(sentence) ? 3 : 0) + (DECISION.test(sentence) ? 3 : 0) + (ATTACHMENT.test(sentence) ? 4 : 0);
    return position + names + signs - (isTrivial(sentence) ? 2 : 0);
  }
  if (sentences.length === 1) return [{ sentence: sentences[0]!, at: 0 }];
  const rated = sentences.map((sentence, at) => ({ sentence, at, score: scoreOf(sentence, at) }));
  return rated.sort((a, b) => b.score - a.score);
}

/** One flat line of at most `bytes`. A sentence is kept from its start, so that none loses a leading "do not". */
export function excerpt(text: string, bytes: number): string {
  if (text.length <= READ_AT_START) {
    const whole = flatten(text);
    if (fits(whole, bytes)) return whole;
  }
  const sentences = sentencesOf(text);
  const kept = new Map<number, string>();
  const seen = new Set([CUT]);
  let room = bytes - GAP_BYTES;
  for (const { sentence, at } of rank(sentences)) {
    if (seen.has(sentence)) continue;
    seen.add(sentence);
    const cost = kept.has(at - 1) || kept.has(at + 1) ? 1 : GAP_BYTES;
    if (kept.size > 0 && room - cost < Math.min(SHORTEST_FRAGMENT, byteLength(sentence))) break;
    // When there is much room, the best sentence may not take all of it.
    const most = kept.size === 0 && sentences.length > 1 && room > 200 ? Math.floor(room * 0.7) : room - cost;
    kept.set(at, clip(sentence, most));
    room -= byteLength(kept.get(at)!) + cost;
  }

  const pieces: string[] = [];
  for (const at of sentences.keys()) {
    const piece = kept.get(at) ?? CUT;
    if (piece !== CUT || !pieces.at(-1)?.endsWith(CUT)) pieces.push(piece);
  }
  return clip(pieces.join(" "), bytes);
}
