// What a query asks for.
import { datesIn, type Period } from "./dates.ts";
import { asksWhen, isAboutAnyWork, isFraming, isStopWord, otherFormsOf, relativesOf } from "./english.ts";
import { type Phrase, phraseOf } from "./phrase.ts";
import { WEIGHTS } from "./weights.ts";
import {
  fold,
  gramsOf,
  partsOf,
  runsOf,
  speakerTermOf,
  type Term,
  termOf,
  termsOfRun,
  UNSPACED,
  WORD,
} from "./words.ts";

const QUOTED = /["“”„「『]([^"“”„「『」』]*)["“”」』]/g;
const CONTRACTION = /\p{L}+['’]\p{L}+/gu;
/** "Friday" or "march" by itself may as well be a word to look for. */
const NAME_ALONE = /^(?!yesterday$|today$|tonight$)[a-z]+$/;
const MAX_CONCEPTS = 64;

/** One thing that is looked for. A passage has it if it has any of its forms. */
export interface Concept {
  weight: number;
  /** Each form with its weight. The first is the one in the query. */
  forms: Map<Term, number>;
  /** The term of its word as a speaker's name. */
  speaker?: Term;
  /** The concept is too common to add to the scores of neighbouring messages. */
  everywhere?: boolean;
}

export interface Query {
  /** In the order of their words. */
  concepts: Concept[];
  /** A hit must have every phrase. */
  phrases: Phrase[];
  /** Folded text that scores extra when it appears exactly: the whole query, and each path or identifier in it. */
  literals: string[];
  periods: Period[];
  asksWhen: boolean;
  /** A query of a word or two is a search for those exact words, not a question. */
  isLookUp: boolean;
  /** It names a time and nothing else. */
  isDateAlone: boolean;
}

function conceptOf(word: string, weight: number): Concept {
  const term = termOf(word);
  const others = otherFormsOf(term).map((other): [Term, number] => [other, WEIGHTS.otherForm]);
  const relatives = relativesOf(term).map((relative): [Term, number] => [relative, WEIGHTS.relative]);
  return { weight, forms: new Map([[term, 1], ...relatives, ...others]) };
}

function conceptsOfUnspaced(run: string): Concept[] {
  const { singles, pairs } = gramsOf(run);
  const concept = (gram: string, weight: number): Concept => ({ weight, forms: new Map([[gram, 1]]) });
  if (pairs.length === 0) return [concept(run, 1)];
  const meaningful = singles.filter((single) => /\p{sc=Han}/u.test(single));
  return [...pairs.map((pair) => concept(pair, 1)), ...meaningful.map((single) => concept(single, WEIGHTS.single))];
}

function conceptsOf(runs: string[], weightOf: (word: string) => number): Concept[] {
  const concepts = runs.flatMap((run, at) => {
    if (UNSPACED.test(run)) return conceptsOfUnspaced(run);
    const weight = weightOf(fold(run));
    if (weight === 0) return [];
    const whole = { ...conceptOf(run, weight), speaker: speakerTermOf(run) };
    // `set up` also finds `setup`.
    for (const pair of [runs.slice(Math.max(0, at - 1), at + 1), runs.slice(at, at + 2)]) {
      const isJoinable = pair.length === 2 && /^[a-z]+$/i.test(pair.join("")) && !isStopWord(fold(pair[0]!));
      if (isJoinable && pair[1]!.length > 1) whole.forms.set(termOf(pair.join("")), WEIGHTS.otherForm);
    }
    return [whole, ...partsOf(run).map((part) => conceptOf(part, weight * WEIGHTS.part))];
  });
  const distinct = new Map<Term, Concept>();
  for (const concept of concepts) {
    const [own] = concept.forms.keys();
    if (concept.weight > (distinct.get(own!)?.weight ?? 0)) distinct.set(own!, concept);
  }
  return [...distinct.values()].slice(0, MAX_CONCEPTS);
}

const runsIn = (text: string): string[] => (text.match(WORD) ?? []).flatMap(runsOf);

const withoutContractions = (text: string, kept = new Set<string>()): string =>
  text.replace(CONTRACTION, (word) =>
    isStopWord(word.toLowerCase()) && !kept.has(fold(runsIn(word)[0]!)) ? " " : word,
  );

/** The concepts of plain text, in which quotes and dates mean nothing special. */
export function tellingWordsOf(text: string, weightOf: (word: string) => number = () => 1): Concept[] {
  return conceptsOf(runsIn(withoutContractions(text)), (word) =>
    isStopWord(word) || isFraming(word) ? 0 : weightOf(word),
  );
}

/** The distinct terms of a text's words, without stop words. */
export function termsIn(text: string): Term[] {
  const runs = runsIn(withoutContractions(text)).filter((run) => !isStopWord(fold(run)) && !isFraming(fold(run)));
  return [...new Set(runs.flatMap(termsOfRun))];
}

export function queryOf(concepts: Concept[]): Query {
  return { concepts, phrases: [], literals: [], periods: [], asksWhen: false, isLookUp: false, isDateAlone: false };
}

export async function parseQuery(text: string, now: Date): Promise<Query> {
  const quotations = [...text.matchAll(QUOTED)].map(([, quoted]) => runsIn(quoted!));
  const phrases = quotations.flatMap((runs) => phraseOf(runs) ?? []);
  const quotedWords = new Set(quotations.flat().map(fold));
  const { periods, words } = await datesIn(text.replace(QUOTED, " "), now);
  const dateWords = new Set(runsIn(fold(words.join(" "))));
  const weightOf = (word: string): number => {
    if (isStopWord(word)) return quotedWords.has(word) ? WEIGHTS.framing : 0;
    return dateWords.has(word) || isFraming(word) ? WEIGHTS.framing : 1;
  };
  const runs = runsIn(withoutContractions(text, quotedWords));
  const telling = conceptsOf(runs, weightOf);
  const saysMore = runs.map(fold).some((word) => weightOf(word) === 1 && !isAboutAnyWork(word));

  const whole = fold(text.replace(QUOTED, "$1")).trim();
  const names = whole.split(/\s+/).map((chunk) => chunk.replace(/^[("'`]+|(?<![)"'`.,;:?!])[)"'`.,;:?!]+$/g, ""));
  return {
    concepts: telling.length > 0 ? telling : conceptsOf(runsIn(text), () => 1),
    phrases,
    literals: [...new Set([whole, ...names.filter((name) => /\w[_./:\\-]+\w/.test(name))])],
    periods,
    asksWhen: asksWhen(text),
    isLookUp: UNSPACED.test(text) ? whole.length <= 6 : names.length <= 2,
    isDateAlone: periods.length > 0 && phrases.length === 0 && !saysMore && !NAME_ALONE.test(whole),
  };
}
