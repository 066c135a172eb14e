// Chooses the older talk that is shown to the model beside a new message.
import { byteLength, type Message, type Recalled } from "annal/plugin";
import { correctionsOf } from "./corrections.ts";
import { doubtsOf } from "./doubts.ts";
import { type Examined, Examiner } from "./examine.ts";
import { isTalk } from "./kinds.ts";
import { flatMapPaced, type Pace, pacer } from "./pace.ts";
import { excerptFrom, sentencesAround } from "./passages.ts";
import { queryOf } from "./query.ts";
import { byScore } from "./rank.ts";
import { BadPart, type Chat } from "./stored-index.ts";
import { bitCount, type Scored, type TalkMatch, TalkMatches, type TalkSegment } from "./talk-index.ts";
import { catchUpSoon, keepInMind, talkInTime } from "./timely-index.ts";
import type { Topic } from "./topics.ts";
import { DOUBTS, RECALLED } from "./weights.ts";

const READ = 24;
/** A reply this short to what was no question, such as "Noted.", tells nothing. */
const ACKNOWLEDGEMENT_CHARACTERS = 30;
/** What the tags around a piece take, with its id and date. */
const TAG_BYTES = 90;
/** An excerpt that does not fit is tried at this length. */
const SHORT_EXCERPT_CHARACTERS = 250;
export const WARNING = "\n[Later talk may have changed this.]";
/** A message of up to this many characters is recalled whole. */
const WHOLE_CHARACTERS = 500;
const EXCERPT_CHARACTERS = 400;

export interface Wish {
  topics: Topic[];
  bytes: number;
  isInSight(this: void, id: number): boolean;
  /** No turn is waiting, so all of the index is searched. The next search looks again where this one found something. */
  isAhead?: boolean;
}

interface Hit extends Examined {
  /** What was said just before it, where that has words of the topic that it lacks. */
  lenders: number[];
}

/** A hit with its question and corrections, which are shown together or not at all. */
interface Group {
  hit: number;
  pieces: Examined[];
  /** Those that are not shown become a warning. */
  doubts: Examined[];
}

/** The short messages just before a message that it may be the answer to, with the share at which their words count. */
function lendersOf(match: TalkMatch, [last, earlier]: TalkMatch[]): [TalkMatch, number][] {
  if (last?.passages !== 1 || last.kind === match.kind) return [];
  // A long reply that has none of the words shows nothing of use in an excerpt.
  if (match.passages > 1) return match.all === 0 || last.kind !== "user" ? [] : [[last, RECALLED.near]];
  if (!last.asks)
    return last.kind === "user" && match.length > ACKNOWLEDGEMENT_CHARACTERS ? [[last, RECALLED.reply]] : [];
  const answered: [TalkMatch, number] = [last, RECALLED.answer];
  return earlier?.passages === 1 && last.kind === "talk" ? [answered, [earlier, RECALLED.near]] : [answered];
}

/** A message is scored by its own words, and at a discount by those of the short messages before it. 0 is no hit. */
function scorerOf(
  matches: TalkMatches,
  least: number,
): (close: number, match: TalkMatch, before: TalkMatch[]) => number {
  return (close, match, before) => {
    let [score, held] = [matches.weightOf(close), close];
    const add = (bits: number, share: number): void => {
      score += share * matches.weightOf(bits & ~held);
      held |= bits;
    };
    for (const [lender, share] of lendersOf(match, before)) add(lender.all, share);
    add(match.all, RECALLED.elsewhere);
    const isLong = match.length > WHOLE_CHARACTERS;
    if (!isLong && matches.weightOf(close) >= RECALLED.enough) return score;
    if (bitCount(held) < Math.min(2, matches.concepts.length)) return 0;
    if (isLong) score *= RECALLED.long;
    return score >= least ? score : 0;
  };
}

/** Both lists are sorted by score. `answers` are replies to earlier askings of the question, and reports of those. */
function inOrderOfUse({ messages }: Chat, statements: Hit[], answers: Hit[]): Hit[] {
  const isReport = ({ id }: Hit): boolean => messages.get(id).kind === "work";
  const byQuestion = new Map<string, number[]>();
  for (const hit of answers) {
    const question = isReport(hit) ? "" : hit.lenders.map((id) => messages.get(id).text).join();
    byQuestion.set(question, [...(byQuestion.get(question) ?? []), hit.id]);
  }
  // The first answer may be the source of the others, and the last may be the only one that still holds.
  const kept = [...byQuestion.values()].flatMap((ids) => [Math.min(...ids), Math.max(...ids)]);
  const all = [...statements, ...answers.filter(({ id }) => kept.includes(id))].sort(byScore);
  const strong = all.filter(({ score }) => score >= RECALLED.ofBest * all[0]!.score);
  const [first] = strong;
  return [...new Set([...(first && !isReport(first) ? [first] : []), ...statements.slice(0, 1), ...strong])];
}

async function hitsOf(chat: Chat, talk: TalkSegment[], topic: Topic, wish: Wish, pace: Pace): Promise<Group[]> {
  const { messages } = chat;
  const allows = (message: Message): boolean => isTalk(message) && !wish.isInSight(message.id);
  const matches = await TalkMatches.of(talk, topic.concepts, pace);
  const whole = matches.weightOf(-1) - (1 - RECALLED.unsaid) * matches.weightOf(matches.unsaid);
  const bar = topic.asks ? RECALLED.question : RECALLED.request;
  const least = Math.max(bar.least, bar.share * whole);
  const scoreOf = scorerOf(matches, least);
  // An earlier asking of this very question has all its words, and so does each report of one. They would crowd out the
  // statement that answers it, so they are ranked apart.
  const everyWord = (1 << matches.concepts.length) - 1;
  const isAskedAgain = (match: TalkMatch, [last]: TalkMatch[]): boolean =>
    match.kind === "work"
      ? match.all === everyWord
      : last?.asks === true && last.kind === "user" && last.all === everyWord;
  const candidatesOf = (askedAgain: boolean): Scored[] =>
    matches.best({ count: READ, least: Math.min(least, RECALLED.enough), lent: true }, (match, before) =>
      // An earlier question is worth only its answer.
      (match.asks && match.passages === 1) || isAskedAgain(match, before) !== askedAgain
        ? 0
        : scoreOf(match.best, match, before),
    );

  const query = queryOf(matches.concepts);
  const examiner = new Examiner(query);
  const read = (id: number, passage?: number): Examined | undefined => {
    const message = messages.get(id);
    return message.leftOut || !allows(message) ? undefined : examiner.examine({ id, score: 0, passage }, message);
  };
  const confirmed = async (candidates: Scored[], best = 0): Promise<Hit[]> => {
    const found = await flatMapPaced(candidates, pace, ({ match, before, score: most }): Hit[] => {
      if (most < RECALLED.ofBest * best) return [];
      const examined = read(match.id, match.all === 0 ? undefined : match.passage);
      if (!examined) return [];
      const close = examiner.heldIn(sentencesAround(messages.get(match.id).text, examined.span));
      const lent = before.some(({ id }) => messages.get(id).leftOut) ? [] : before;
      const score = scoreOf(close, match, lent);
      best = Math.max(best, score);
      const lenders = lendersOf(match, lent).flatMap(([{ id, all }]) => ((all & ~close) === 0 ? [] : id));
      return score > 0 ? [{ ...examined, score, lenders: lenders.reverse() }] : [];
    });
    return found.sort(byScore);
  };
  const hits = inOrderOfUse(chat, await confirmed(candidatesOf(false)), await confirmed(candidatesOf(true)));

  const groups: Group[] = [];
  const search = { messages, talk, query: queryOf(topic.concepts), allows: isTalk, pace, isUnasked: true };
  for (const hit of hits) {
    if (groups.length === RECALLED.hits) break;
    if (groups.some(({ pieces }) => pieces.some(({ id, snippet }) => id === hit.id || snippet === hit.snippet)))
      continue;
    const pieces = [...hit.lenders.flatMap((id) => read(id) ?? []), hit, ...(await correctionsOf(hit, search))];
    const doubts = await doubtsOf(hit, search, groups.length === 0 ? Infinity : pieces.length + DOUBTS.shown);
    groups.push({ hit: hit.id, pieces, doubts: doubts.filter(({ id }) => !pieces.some((piece) => piece.id === id)) });
  }
  return groups;
}

function pieceOf({ messages }: Chat, { id, span }: Examined, length: number): Recalled {
  const { kind, date, text, imported, erased } = messages.get(id);
  return {
    id,
    kind,
    date,
    imported,
    ...(erased && { erased }),
    text: text.length <= WHOLE_CHARACTERS ? text : excerptFrom(text, span, length),
  };
}

export async function recalledTalk(chat: Chat, wish: Wish): Promise<Recalled[]> {
  const { topics, isInSight, isAhead = false } = wish;
  const pace = pacer(chat.signal);
  const pieces: Recalled[] = [];
  let room = wish.bytes;
  try {
    const concepts = topics.flatMap((topic) => topic.concepts);
    const talk = await talkInTime(chat, { concepts, isInSight, isAhead, pace });
    const groups: Group[] = [];
    for (const topic of topics) groups.push(...(await hitsOf(chat, talk, topic, wish, pace)));
    const isUnseen = ({ id }: Examined): boolean => !isInSight(id) && !pieces.some((piece) => piece.id === id);
    const add = (wanted: Examined[], more = 0): boolean =>
      [EXCERPT_CHARACTERS, SHORT_EXCERPT_CHARACTERS].some((length) => {
        const added = wanted.filter(isUnseen).map((each) => pieceOf(chat, each, length));
        const bytes = added.reduce((sum, { text }) => sum + byteLength(text) + TAG_BYTES, more);
        if (bytes > room) return false;
        pieces.push(...added);
        room -= bytes;
        return true;
      });
    // A statement is never shown without its correction.
    const shown = groups.filter((group) => add(group.pieces, group.doubts.length > 0 ? WARNING.length : 0));
    for (const doubt of shown[0]?.doubts.slice(0, DOUBTS.shown) ?? []) add([doubt]);
    for (const { hit, doubts } of shown) {
      const piece = pieces.find(({ id }) => id === hit);
      if (piece && doubts.some(isUnseen)) piece.text = piece.text.replace(WARNING, "") + WARNING;
    }
    if (isAhead)
      keepInMind(
        chat,
        pieces.map(({ id }) => id),
      );
  } catch (error) {
    if (!(error instanceof BadPart)) throw error;
    catchUpSoon(chat, error.slot);
  }
  return pieces;
}
