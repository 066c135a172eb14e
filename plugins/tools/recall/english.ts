// What a search knows of English, beyond the stemmer. None of it is in the index.
import { stopwords } from "@orama/stopwords/english";
import verbs from "english-verbs-irregular/dist/verbs.json" with { type: "json" };
import plurals from "irregular-plurals";
import { type Term, termOf } from "./words.ts";

/** Words that frame a question about the past, and are seldom in its answer. */
const FRAMING =
  `a s also ever just many much anything something thing things kind kinds type types sort way ways say said
  says tell told mention mentioned talk talked discuss discussed remember recall remind earlier previously recently likely
  please again exactly`.split(/\s+/);

const NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");

const STOP_WORDS = new Set([...stopwords, "a", "s"]);
const FRAMING_WORDS = new Set(FRAMING);

/** These two functions take a word in lower case. */
export const isStopWord = (word: string): boolean => STOP_WORDS.has(word.replace("’", "'"));
export const isFraming = (word: string): boolean => FRAMING_WORDS.has(word);

let families: Map<Term, Term[]> | undefined;

function listFamilies(): Map<Term, Term[]> {
  const lists = [
    ...Object.entries(verbs).map(([verb, pasts]) => [verb, ...pasts.flat()]),
    ...plurals,
    ...NUMBERS.map((name, number) => [name, String(number)]),
  ];
  const found = new Map<Term, Term[]>();
  for (const list of lists) {
    const terms = list.map(termOf);
    for (const term of terms) found.set(term, [...new Set([...(found.get(term) ?? []), ...terms])]);
  }
  return found;
}

/** The forms that no stemmer joins: buy and bought, child and children, three and 3. */
export function otherFormsOf(term: Term): Term[] {
  families ??= listFamilies();
  return families.get(term)?.filter((other) => other !== term) ?? [];
}

/** Pairs of endings that the stemmer does not join: allergy and allergic, painter and paint, colour and color. */
const RELATED_ENDINGS: [long: string, short: string][] = [
  ["i", ""],
  ["er", ""],
  ["our", "or"],
  ["is", ""],
];
const SHORTEST_ROOT = 5;

/** Guesses related words. Most guesses are not words, and cost only a look-up. */
export function relativesOf(term: Term): Term[] {
  if (!/^[a-z]+$/.test(term)) return [];
  return RELATED_ENDINGS.flatMap(([long, short]) => {
    const shortened = term.endsWith(long) ? term.slice(0, -long.length) + short : undefined;
    if (shortened) return shortened.length >= SHORTEST_ROOT ? shortened : [];
    return term.length >= SHORTEST_ROOT && term.endsWith(short) ? term.slice(0, term.length - short.length) + long : [];
  });
}

export const asksWhen = (query: string): boolean =>
  /^\W*(?:when|how long|(?:what|which) (?:day|date|month|year))\b/i.test(query);

export const TELLS_WHEN =
  /\b(?:yesterday|today|tonight|tomorrow|ago|since|(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend|(?:last|next|this) (?:night|week|month|year|spring|summer|autumn|fall|winter)|(?:19|20)\d\d|(?:jan|febr)uary|march|april|june|july|august|(?:septem|octo|novem|decem)ber|(?:day|week|month|year)s)\b/i;
