// Finds a later message that may correct an earlier one. It is often in other words than the question, so it is looked
// for by the words of what it corrects.
import type { Message } from "annal/plugin";
import { isRoutine, OBJECTS, SUPPOSES, TELLS_OF_CHANGE, TELLS_OF_NOW } from "./english.ts";
import { type Examined, Examiner } from "./examine.ts";
import { withoutReportHead } from "./kinds.ts";
import { flatMapPaced, type Pace } from "./pace.ts";
import { keepSentences, passageOf, sentencesAround } from "./passages.ts";
import { type Concept, type Query, queryOf, tellingWordsOf, termsIn } from "./query.ts";
import type { Chat } from "./stored-index.ts";
import { bitCount, MOST_CONCEPTS, type Scored, type TalkMatch, TalkMatches, type TalkSegment } from "./talk-index.ts";
import { CORRECTIONS, WEIGHTS } from "./weights.ts";
import type { Term } from "./words.ts";

const READ = { short: 32, long: 12, lookalikes: 16 };
/** A sentence this short, such as "Change of plan.", belongs to the one beside it. */
const LEAD_CHARACTERS = 25;
const MOST_IN_A_ROW = 3;
/** How many messages later the user's answer to a statement is looked for. */
const ANSWERED_WITHIN = 60;

export interface CorrectionSearch {
  messages: Chat["messages"];
  /** In the order of the chat. */
  talk: TalkSegment[];
  query: Query;
  allows(this: void, message: Message): boolean;
  pace: Pace;
  /**
   * The hit is shown unasked, where a missed correction does most harm. So every hit is followed up, and one with no
   * correction gets the later message that is most like it, if any is.
   */
  isUnasked?: boolean;
}

interface Later {
  examined: Examined;
  /** It has no sign of a change, or too weak a one. */
  isMention: boolean;
}

const termOf = ({ forms }: Concept): Term => forms.keys().next().value!;
export const wordsIn = (text: string): Concept[] =>
  tellingWordsOf(text, (word) => (isRoutine(word) ? WEIGHTS.routine : 1));

function passageText(text: string, index: number): string {
  const { start, end } = passageOf(text, index);
  return text.slice(start, end);
}

/** The user's next words, if they begin by objecting, as "no, make it five" does. */
function objectionTo({ id }: Examined, { messages, query, allows }: CorrectionSearch): Examined | undefined {
  for (let next = id + 1; next < Math.min(messages.count(), id + ANSWERED_WITHIN); next++) {
    const message = messages.get(next);
    if (message.kind !== "user") continue;
    if (message.leftOut || !allows(message) || !OBJECTS.test(message.text)) return undefined;
    // With many words of its own, it is about something else.
    const own = wordsIn(message.text.slice(0, 500).replace(OBJECTS, "")).filter(({ weight }) => weight === 1);
    return own.length > CORRECTIONS.wordsOfObjection
      ? undefined
      : new Examiner(query).examine({ id: next, score: 0 }, message);
  }
  return undefined;
}

/**
 * Whether `later` is about a lookalike of the statement, such as the same fact of another service. It then has a word
 * that only the lookalike has, and none that only the statement has.
 */
function isOfLookalike(stated: Term[], lookalike: Term[], later: Term[]): boolean {
  const onlyStated = stated.filter((term) => !lookalike.includes(term));
  if (onlyStated.length === 0 || onlyStated.length > stated.length / 2) return false;
  const hasOwn = lookalike.some((term) => !stated.includes(term) && later.includes(term));
  return hasOwn && !onlyStated.some((term) => later.includes(term));
}

export function givesOtherNumber(stated: string, later: string): boolean {
  const numbersIn = (text: string): string[] => text.match(/\b\d+/g) ?? [];
  const before = numbersIn(stated);
  return before.length > 0 && numbersIn(later).some((number) => !before.includes(number));
}

const hasAnySign = (stated: string, later: string): boolean =>
  TELLS_OF_CHANGE.test(later) || givesOtherNumber(stated, later) || TELLS_OF_NOW.test(later);

/** A factor for how clearly a sentence says that something has changed. */
function signOfChange(
  stated: string,
  later: string,
  shared: { words: number; ofQuery: number },
  { kind, passages }: TalkMatch,
): number {
  if (kind !== "user" && SUPPOSES.test(later)) return 0;
  // One shared word is little to go by, so it takes both signs.
  if (shared.words < 2) return Number(TELLS_OF_CHANGE.test(later) && givesOtherNumber(stated, later));
  if (TELLS_OF_CHANGE.test(later)) return passages === 1 && givesOtherNumber(stated, later) ? CORRECTIONS.bothSigns : 1;
  const hints = passages > 1 ? 0 : Number(givesOtherNumber(stated, later)) + Number(TELLS_OF_NOW.test(later));
  return hints === 2 ? 1 : shared.ofQuery < 2 ? 0 : hints * CORRECTIONS.hint;
}

async function changeOf(hit: Examined, search: CorrectionSearch, leastOfQuery: number): Promise<Later | undefined> {
  const { messages, talk, query, allows, pace } = search;
  const { text, date } = messages.get(hit.id);
  const around = sentencesAround(text, hit.span);
  const asking = new Examiner(query);
  const stated = keepSentences(around, (each) => each.length <= LEAD_CHARACTERS || asking.heldIn(each) !== 0) || around;
  const asked = query.concepts.slice(0, MOST_CONCEPTS / 2);
  const ofQuery = (1 << asked.length) - 1;
  if (leastOfQuery > 0) {
    const inTalk = await TalkMatches.of(talk, asked, pace);
    if (inTalk.weightOf(asking.heldIn(stated) & ofQuery) < leastOfQuery * inTalk.weightOf(ofQuery & ~inTalk.unsaid))
      return undefined;
  }
  // Each further form would cost a look-up in every segment.
  const own = wordsIn(stated)
    .filter((word) => !asked.some((each) => termOf(each) === termOf(word)))
    .slice(0, MOST_CONCEPTS / 2)
    .map((word) => ({ ...word, forms: new Map([[termOf(word), 1]]) }));
  const matches = await TalkMatches.of(talk, [...asked, ...own], pace);
  const examiner = new Examiner(queryOf(matches.concepts));
  const ofStated = examiner.heldIn(stated);

  const scoreOf = (bits: number, { kind, passages }: TalkMatch): number => {
    if ((bits & ofQuery & ofStated) === 0) return 0;
    const factor = passages > 1 ? CORRECTIONS.long : kind === "user" ? 1 : CORRECTIONS.reply;
    return matches.weightOf(bits) * factor * (around === text ? 1 : CORRECTIONS.ofExcerpt);
  };
  // Long messages have many words by chance, and in one list they would crowd out the short ones.
  const later = (isShort: boolean, count: number, least: number): Scored[] =>
    matches.best({ count, least }, (match) =>
      match.id > hit.id && !match.asks && isShort === (match.passages === 1) ? scoreOf(match.best, match) : 0,
    );
  const candidates = [
    ...later(true, READ.short, CORRECTIONS.least / CORRECTIONS.bothSigns),
    ...later(false, READ.long, CORRECTIONS.least),
  ];
  const found = await flatMapPaced(candidates, pace, ({ match, score: most }) => {
    const message = withoutReportHead(messages.get(match.id));
    // Imported history may have a later id and an earlier date.
    if (message.leftOut || !allows(message) || Date.parse(message.date) < Date.parse(date)) return [];
    if (match.passages > 1 && !TELLS_OF_CHANGE.test(passageText(message.text, match.passage))) return [];
    // Its text can score no more than the index says, so most candidates need not be examined.
    const mayMention = search.isUnasked && match.passages === 1 && most >= CORRECTIONS.mention;
    if (match.passages === 1 && !mayMention && !hasAnySign(stated, message.text)) return [];
    const examined = examiner.examine({ id: match.id, score: 0, passage: match.passage }, message);
    if (!examined) return [];
    const said = keepSentences(
      sentencesAround(message.text, examined.span),
      (each) => !text.includes(each) && (each.length <= LEAD_CHARACTERS || examiner.heldIn(each) !== 0),
    );
    const held = examiner.heldIn(said);
    const shared = { words: bitCount(held), ofQuery: bitCount(held & ofQuery & ofStated) };
    const score = scoreOf(held, match) * signOfChange(stated, said, shared, match);
    const isMention = score < CORRECTIONS.least;
    if (isMention && !(mayMention && shared.words > 1 && scoreOf(held, match) >= CORRECTIONS.mention)) return [];
    const scored = { ...examined, score: isMention ? scoreOf(held, match) : score };
    return [{ examined: scored, isMention, terms: termsIn(said) }];
  });
  if (found.length === 0) return undefined;

  const statedTerms = termsIn(stated);
  const lookalikes = matches
    .best({ count: READ.lookalikes, least: matches.weightOf(ofStated) / 3 }, ({ id, passages, all }) =>
      passages === 1 && id !== hit.id ? matches.weightOf(all & ofStated) : 0,
    )
    .map(({ match: { id } }) => ({ id, terms: termsIn(messages.get(id).text) }));
  // The same sentence with another word in place of one that was asked about is no correction either.
  const isOfOther = (terms: Term[]): boolean =>
    statedTerms.every((term) => terms.includes(term) || asked.some((each) => termOf(each) === term)) &&
    own.length > 1 &&
    terms.length === statedTerms.length;
  return found
    .filter(({ terms }) => !isOfOther(terms))
    .sort(
      (a, b) =>
        Number(a.isMention) - Number(b.isMention) ||
        b.examined.score - a.examined.score ||
        a.examined.id - b.examined.id,
    )
    .find(({ examined, terms }) =>
      lookalikes.every((each) => each.id === examined.id || !isOfLookalike(statedTerms, each.terms, terms)),
    );
}

/** What may correct a hit, and what may correct that in turn. The latest is last. */
export async function correctionsOf(hit: Examined, search: CorrectionSearch): Promise<Examined[]> {
  const chain: Examined[] = [];
  for (let stated = hit; hit.spoken && chain.length < MOST_IN_A_ROW; stated = chain.at(-1)!) {
    // The hit of a search must be about the query. A correction of it need not be.
    const later = await changeOf(stated, search, stated === hit && !search.isUnasked ? CORRECTIONS.ofQuery : 0);
    const next = later?.isMention === false ? later.examined : objectionTo(stated, search);
    if (!next) return later && stated === hit ? [later.examined] : chain;
    chain.push({ ...next, corrects: stated.id });
  }
  return chain;
}
