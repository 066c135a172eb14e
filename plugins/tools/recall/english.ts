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

let families: Map<string, string[][]> | undefined;

/** Each family under the first two letters of each of its words. Those are its stem's too, so few need to be stemmed. */
function listFamilies(): Map<string, string[][]> {
  const lists = [
    ...Object.entries(verbs).map(([verb, pasts]) => [verb, ...pasts.flat()]),
    ...plurals,
    ...NUMBERS.map((name, number) => [name, String(number)]),
  ];
  const found = new Map<string, string[][]>();
  for (const list of lists) {
    for (const word of list) {
      const start = word.slice(0, 2).toLowerCase();
      if (!found.get(start)?.push(list)) found.set(start, [list]);
    }
  }
  return found;
}

/** The forms that no stemmer joins: buy and bought, child and children, three and 3. */
export function otherFormsOf(term: Term): Term[] {
  families ??= listFamilies();
  const own = families.get(term.slice(0, 2))?.filter((list) => list.some((word) => termOf(word) === term)) ?? [];
  // The stemmer leaves the plural of a word that ends in u, such as SKUs or menus.
  const ofU = /^[a-z]{2,}us?$/.test(term) ? [term.endsWith("s") ? term.slice(0, -1) : `${term}s`] : [];
  return [...new Set([...own.flat().map(termOf), ...ofU])].filter((other) => other !== term);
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

/** Words that a question about a date has beside it, as in "what happened yesterday". */
export const isAboutAnyWork = (word: string): boolean =>
  /^(?:happen(?:ed)?|work(?:ed|ing)?|done|chat|conversation|messages?|everything)$/.test(word);

/** The words of everyday requests to a coding agent. They say what to do, and little of what about. */
const ROUTINE =
  `ok okay yes yeah yep sure please thanks thank great good fine nice perfect cool right hmm oh well sounds looks
  hello hi hey sorry go ahead continue proceed keep stop wait try retry undo redo next now still else first second last one
  two three other another let want need like think know mean see look check show explain help make get give take put use
  add remove delete create write read open close start restart finish change update fix run test build compile lint format
  commit push pull merge rebase branch main diff git status install review clean error fail pass work bug code file bit
  new old done left option`.split(/\s+/);
let routineTerms: Set<Term> | undefined;

export const isRoutine = (word: string): boolean => (routineTerms ??= new Set(ROUTINE.map(termOf))).has(termOf(word));

export const ASKS_OF_THE_PAST =
  /^\W*(?:what|which|who|whose|where|when|why|how)\b|\b(?:remind me|remember|recall|last time|earlier|(?:i|we|you) (?:said|told|decided|agreed|chose|picked|discussed|mentioned))\b/i;

export const TELLS_OF_CHANGE =
  /\b(?:actually|instead|rather than|no longer|no more|any ?more|nowadays|these days|from (?:here|today)|going forward|after all|turn(?:s|ed) out|correction|update:|wrong|mistaken?|scratch that|forget|never mind|(?:chang|mov|replac|renam|migrat|relocat|rais|increas|reduc|decreas|upgrad|downgrad|postpon|reschedul|deprecat|retir)(?:e|ed|ing|ion)|(?:switch|bump|revert|shorten|abandon|ditch)(?:ed|ing)?|(?:lower|extend|delay)ed|dropp(?:ed|ing)|cancell?ed|(?<!n['’]t |not |never )stop(?:ped)? \w+ing|took over|taken over|handed|became)\b/i;

export const TELLS_OF_NOW = /\b(?:now|today|currently)\b/i;

export const SUPPOSES = /\b(?:if|would|could|might)\b/i;

export const OBJECTS =
  /^\W*(?:(?:hmm+|oh|ah|um|ok|okay)\W+)?(?:no[,.!]|no wait|nope|wait[,.!]|actually|sorry|oops|scratch that|correction|on second thoughts?|i meant?|make (?:it|that)|too \w+|that['’]?s (?:wrong|too))/i;
