// Chooses the older talk that is shown to the model beside a new message.
import { byteLength, type Message, type Recalled } from "annal/plugin";
import { correctionsOf } from "./corrections.ts";
import { type Examined, Examiner } from "./examine.ts";
import { isTalk } from "./kinds.ts";
import { type Pace, pacer } from "./pace.ts";
import { excerptFrom, sentencesAround } from "./passages.ts";
import { queryOf } from "./query.ts";
import { BadPart, type Chat } from "./stored-index.ts";
import { bitCount, type TalkMatch, TalkMatches, type TalkSegment } from "./talk-index.ts";
import { catchUpSoon, keepInMind, talkInTime } from "./timely-index.ts";
import type { Topic } from "./topics.ts";
import { RECALLED } from "./weights.ts";

const READ = 24;
/** A reply this short to what was no question, such as "Noted.", tells nothing. */
const ACKNOWLEDGEMENT_CHARACTERS = 30;
/** What the tags around a piece take, with its id and date. */
const TAG_BYTES = 90;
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

async function hitsOf(chat: Chat, talk: TalkSegment[], topic: Topic, wish: Wish, pace: Pace): Promise<Examined[][]> {
  const { messages } = chat;
  const allows = (message: Message): boolean => isTalk(message) && !wish.isInSight(message.id);
  const matches = await TalkMatches.of(talk, topic.concepts, pace);
  const whole = matches.weightOf(-1) - (1 - RECALLED.unsaid) * matches.weightOf(matches.unsaid);
  const bar = topic.asks ? RECALLED.question : RECALLED.request;
  const least = Math.max(bar.least, bar.share * whole);
  const scoreOf = scorerOf(matches, least);
  // An earlier question is worth only its answer.
  const candidates = matches.best(
    { count: READ, least: Math.min(least, RECALLED.enough), lent: true },
    (match, before) => (match.asks && match.passages === 1 ? 0 : scoreOf(match.best, match, before)),
  );

  const query = queryOf(matches.concepts);
  const examiner = new Examiner(query);
  const read = (id: number, passage?: number): Examined | undefined => {
    const message = messages.get(id);
    return message.leftOut || !allows(message) ? undefined : examiner.examine({ id, score: 0, passage }, message);
  };
  let best = 0;
  const hits = candidates.flatMap(({ match, before, score: most }): Hit[] => {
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
  hits.sort((a, b) => b.score - a.score || b.id - a.id);

  const groups: Examined[][] = [];
  const search = { messages, talk, query: queryOf(topic.concepts), allows: isTalk, pace, isUnasked: true };
  for (const hit of hits) {
    if (groups.length === RECALLED.hits || hit.score < RECALLED.ofBest * hits[0]!.score) break;
    if (groups.flat().some(({ id, snippet }) => id === hit.id || snippet === hit.snippet)) continue;
    const corrections = await correctionsOf(hit, search);
    groups.push([...hit.lenders.flatMap((id) => read(id) ?? []), hit, ...corrections]);
  }
  return groups;
}

function pieceOf({ messages }: Chat, { id, span }: Examined): Recalled {
  const { kind, date, text, imported } = messages.get(id);
  return {
    id,
    kind,
    date,
    imported,
    text: text.length <= WHOLE_CHARACTERS ? text : excerptFrom(text, span, EXCERPT_CHARACTERS),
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
    for (const topic of topics) {
      for (const group of await hitsOf(chat, talk, topic, wish, pace)) {
        const added = group
          .filter(({ id }) => !isInSight(id) && !pieces.some((piece) => piece.id === id))
          .map((each) => pieceOf(chat, each));
        // A statement is never shown without its correction.
        const bytes = added.reduce((sum, { text }) => sum + byteLength(text) + TAG_BYTES, 0);
        if (bytes > room) continue;
        pieces.push(...added);
        room -= bytes;
      }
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
