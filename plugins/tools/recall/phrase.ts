// An exact phrase: these very words in this order, whatever their case, their accents and the punctuation between them.
import { fold, gramsOf, type Term, termOf, UNSPACED, UNSPACED_CHARACTERS, WORD_CHARACTERS } from "./words.ts";

/** So few that they all lie within two passages. */
const MAX_TERMS = 6;
const LONGEST_GAP = 40;
const SPACED_LETTER = `(?![${UNSPACED_CHARACTERS}])[${WORD_CHARACTERS}]`;

export interface Phrase {
  /** The index has no positions. It narrows the search to passages with these, and their text decides. */
  terms: Term[];
  /** For folded text. */
  pattern: RegExp;
}

function termsOfRun(run: string): Term[] {
  if (!UNSPACED.test(run)) return [termOf(run)];
  const { singles, pairs } = gramsOf(run);
  return pairs.length > 0 ? pairs : singles;
}

export function phraseOf(runs: string[]): Phrase | undefined {
  if (runs.length === 0) return undefined;
  const spaced = runs.map((run) => !UNSPACED.test(run));
  const words = runs.map((run, at) => {
    const gap = `[^${WORD_CHARACTERS}]{${spaced[at - 1] && spaced[at] ? 1 : 0},${LONGEST_GAP}}`;
    return (at > 0 ? gap : "") + fold(run).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  });
  const [before, after] = [spaced[0] ? `(?<!${SPACED_LETTER})` : "", spaced.at(-1) ? `(?!${SPACED_LETTER})` : ""];
  return {
    terms: [...new Set(runs.flatMap(termsOfRun).slice(0, MAX_TERMS))],
    pattern: new RegExp(before + words.join("") + after, "u"),
  };
}

/** Where in `text` the first phrase lies, if it has them all. */
export function findPhrases(text: string, phrases: Phrase[]): { start: number; end: number } | undefined {
  const folded = fold(text);
  if (!phrases.every(({ pattern }) => pattern.test(folded))) return undefined;
  const match = phrases[0]!.pattern.exec(folded)!;
  return { start: unfolded(text, match.index), end: unfolded(text, match.index + match[0].length) };
}

/** Folding may change a text's length. This gives the place in it that has `offset` once folded. */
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
