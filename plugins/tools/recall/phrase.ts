// An exact phrase: these very words in this order, whatever their case, their accents and the punctuation between them.
import type { Span } from "./passages.ts";
import { fold, gramsOf, type Term, termOf, UNSPACED, UNSPACED_CHARACTERS, WORD_CHARACTERS } from "./words.ts";

/** A phrase has few enough key terms that they all lie within two passages. */
const MAX_KEY_TERMS = 6;
const GAP = new RegExp(`[^${WORD_CHARACTERS}]{0,40}`, "uy");
const SPACED_LETTER = `(?![${UNSPACED_CHARACTERS}])[${WORD_CHARACTERS}]`;
const WITHIN_WORD = new RegExp(`(?<=${SPACED_LETTER})${SPACED_LETTER}`, "uy");

export interface Phrase {
  /** The index narrows the search to the passages with all of these, and then their text decides. */
  keyTerms: { term: Term; next?: Term }[];
  /** The words, without case or accents. */
  words: string[];
}

function keyTermsOf(run: string, next: string | undefined): Phrase["keyTerms"] {
  if (!UNSPACED.test(run))
    return [{ term: termOf(run), next: next && !UNSPACED.test(next) ? termOf(next) : undefined }];
  const { singles, pairs } = gramsOf(run);
  return (pairs.length > 0 ? pairs : singles).map((term) => ({ term }));
}

export function phraseOf(runs: string[]): Phrase | undefined {
  if (runs.length === 0) return undefined;
  return {
    keyTerms: runs.flatMap((run, at) => keyTermsOf(run, runs[at + 1])).slice(0, MAX_KEY_TERMS),
    words: runs.map(fold),
  };
}

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

/** Where the words end, if they stand at `start`. */
function endOfWords(folded: string, start: number, words: string[]): number | undefined {
  let at = start;
  for (const word of words) {
    if (matchesAt(WITHIN_WORD, folded, at)) return undefined;
    matchesAt(GAP, folded, at);
    if (!folded.startsWith(word, GAP.lastIndex)) return undefined;
    at = GAP.lastIndex + word.length;
  }
  return matchesAt(WITHIN_WORD, folded, at) ? undefined : at;
}

function findWords(folded: string, words: string[]): Span | undefined {
  for (let start = folded.indexOf(words[0]!); start >= 0; start = folded.indexOf(words[0]!, start + 1)) {
    const end = endOfWords(folded, start, words);
    if (end !== undefined) return { start, end };
  }
  return undefined;
}

/** Where in `text` the first phrase lies, if it has them all. */
export function findPhrases(text: string, phrases: Phrase[]): Span | undefined {
  const folded = fold(text);
  const [first, ...others] = phrases.map(({ words }) => findWords(folded, words));
  if (!first || others.includes(undefined)) return undefined;
  return { start: unfolded(text, first.start), end: unfolded(text, first.end) };
}

/** Folding may change a text's length. This maps an offset in the folded text back to the original. */
function unfolded(text: string, offset: number): number {
  let [at, left] = [0, offset];
  for (const step of [4096, 64, 1]) {
    for (; at < text.length; at += step) {
      const { length } = fold(text.slice(at, at + step));
      if (length > left) break;
      left -= length;
    }
  }
  return Math.min(at, text.length);
}
