// A search, from a checked request to a page of hits.
import { byteLength, type Message, nameOf, printZoomed } from "annal/plugin";
import { zoomPageBytes } from "../../lib/zoom.ts";
import { saidIn } from "./by-date.ts";
import { type Progress, withIndex } from "./catch-up.ts";
import { type CorrectionSearch, correctionsOf } from "./corrections.ts";
import { holds, type Period, periodOf } from "./dates.ts";
import { type Examined, Examiner } from "./examine.ts";
import { type Pace, pacer } from "./pace.ts";
import type { Span } from "./passages.ts";
import { parseQuery, type Query, queryOf } from "./query.ts";
import { byScore, rank, type Ranking } from "./rank.ts";
import { type Found, type Hit, type Request, wrongUsage } from "./request.ts";
import type { Filters } from "./segment-scores.ts";
import type { Segment } from "./segment.ts";
import type { Chat } from "./stored-index.ts";
import { TalkSegment } from "./talk-index.ts";
import { CORRECTIONS, WEIGHTS } from "./weights.ts";

/**
 * This many top candidates are ranked again by their text. It is the same for every page, so that pages do not overlap.
 */
const REORDERED = 60;
/** Of the hits with no word of the query, only the replies to a match and this many others are likely to be of use. */
const MOST_BY_CONTEXT = 2;
/** The most that a printed hit takes beside its snippet. */
const HEADING_BYTES = 120;

async function periodBetween({ from, to }: Request, now: Date): Promise<Period | undefined> {
  if (from === undefined && to === undefined) return undefined;
  const start = from === undefined ? -Infinity : (await periodOf("from", from, now)).start;
  const end = to === undefined ? Infinity : (await periodOf("to", to, now)).end;
  if (start >= end) throw wrongUsage(`"from" (${from}) is after "to" (${to}); swap them.`);
  return { start, end };
}

/** The first `count` candidates that their text confirms, in the first stage's order. */
async function examineBest({ messages }: Chat, ranking: Ranking, count: number, pace: Pace): Promise<Examined[]> {
  const examiner = new Examiner(ranking.query);
  const passed: Examined[] = [];
  let onlyLookalikes: boolean | undefined;
  let byContext = ranking.query.periods.length > 0 ? Infinity : MOST_BY_CONTEXT;
  for (let seen = 0, wanted = ranking.query.phrases.length > 0 ? 16 * count : count; ; seen = wanted, wanted *= 16) {
    const candidates = await ranking.best(wanted);
    for (const candidate of candidates.slice(seen)) {
      const message = messages.get(candidate.id);
      const isReply = candidate.followsMatch && message.kind === "talk";
      if (candidate.passage === undefined && !isReply && byContext-- <= 0) continue;
      const examined = message.leftOut ? undefined : examiner.examine(candidate, message);
      if (candidate.passage !== undefined) onlyLookalikes = (onlyLookalikes ?? true) && !examined;
      if (examined && passed.push(examined) === count) return passed;
      await pace();
    }
    // The neighbours of a false match are no hits either.
    if (candidates.length < wanted) return onlyLookalikes && ranking.query.periods.length === 0 ? [] : passed;
  }
}

/** A file that was read twenty times should not fill the page. Unless a date is named, the first hit has a word of the query. */
function reordered(examined: Examined[], { periods }: Query): Examined[] {
  const shown = new Set<string>();
  const best = examined
    .slice(0, REORDERED)
    .sort(byScore)
    .map((each) => {
      const isCopy = !each.spoken && shown.has(each.snippet);
      shown.add(each.snippet);
      return isCopy ? { ...each, score: each.score * WEIGHTS.copy } : each;
    });
  const first = best.sort(byScore).findIndex(({ matched }) => matched.length > 0);
  if (first > 0 && periods.length === 0) best.unshift(...best.splice(first, 1));
  return [...best, ...examined.slice(REORDERED)];
}

/** Puts what may correct one of the best hits directly after it, unless it comes earlier already. */
async function withCorrections(hits: Examined[], among: CorrectionSearch): Promise<Examined[]> {
  const least = CORRECTIONS.ofBest * hits[0]!.score;
  const best = hits.slice(0, CORRECTIONS.hits).filter(({ score, matched }) => score >= least && matched.length > 0);
  const placed = [...hits];
  const placeOf = (id: number): number => placed.findIndex((each) => each.id === id);
  for (const hit of best) {
    if (placed[placeOf(hit.id)]!.corrects !== undefined) continue;
    for (const correction of await correctionsOf(hit, among)) {
      const [was, corrected] = [placeOf(correction.id), placeOf(correction.corrects!)];
      if (placed[was]?.corrects !== undefined) break;
      const found = was < 0 ? correction : { ...placed.splice(was, 1)[0]!, corrects: correction.corrects };
      placed.splice(was >= 0 && was < corrected ? was : corrected + 1, 0, found);
    }
  }
  return placed;
}

async function ranked(
  chat: Chat,
  segments: Segment[],
  query: Query,
  filters: Filters,
  count: number,
): Promise<Examined[]> {
  const pace = pacer(chat.signal);
  const examined = await examineBest(
    chat,
    await rank(segments, query, filters, pace),
    Math.max(REORDERED, count),
    pace,
  );
  const hits = reordered(examined, query);
  // A phrase or a date asks for those very words or that very time.
  const isExact = query.phrases.length > 0 || query.periods.length > 0;
  if (isExact || !hits.slice(0, CORRECTIONS.hits).some(({ spoken }) => spoken)) return hits;
  const talk: TalkSegment[] = [];
  for (const segment of segments) {
    talk.push(await TalkSegment.of(segment));
    await pace();
  }
  const { kinds, period = { start: -Infinity, end: Infinity }, leftOut } = filters;
  const allows = ({ id, kind, date }: Message): boolean =>
    (kinds?.includes(kind) ?? true) && !leftOut?.includes(id) && holds(period, Date.parse(date));
  return withCorrections(hits, { messages: chat.messages, talk, query, allows, pace });
}

interface Page {
  shown: Examined[];
  more: boolean;
}

/** A page of the messages with these ids. It has as many as fit in `listBytes`, or else as many as were asked for. */
async function pageOfList(chat: Chat, ids: number[], { page, limit }: Request, listBytes?: number): Promise<Page> {
  const pace = pacer(chat.signal);
  const examiner = new Examiner(queryOf([]));
  let [shown, at, used]: [Examined[], number, number] = [[], 1, 0];
  for (const id of ids) {
    const message = chat.messages.get(id);
    if (message.leftOut) continue;
    const examined = examiner.examine({ id, score: 0 }, message)!;
    const size = listBytes ? byteLength(examined.snippet) + HEADING_BYTES : 1;
    if (shown.length > 0 && used + size > (listBytes ?? limit)) {
      if (at++ === page) return { shown, more: true };
      [shown, used] = [[], 0];
    }
    shown.push(examined);
    used += size;
    await pace();
  }
  return { shown: at === page ? shown : [], more: false };
}

function zoomPagesOf(
  message: Message,
  { start, end }: Span,
  resultBytes: number,
): Pick<Hit, "page" | "lastPage" | "pages"> {
  const total = byteLength(printZoomed({ message }));
  const size = zoomPageBytes(total, resultBytes);
  // A character that lies across two pages is on the later one, so its last byte tells.
  const pageBefore = (offset: number): number => Math.ceil((total - byteLength(message.text.slice(offset))) / size);
  const firstEnd = start + (message.text.codePointAt(start)! > 0xffff ? 2 : 1);
  return { page: pageBefore(firstEnd), lastPage: pageBefore(Math.max(end, firstEnd)), pages: Math.ceil(total / size) };
}

function hitOf({ messages }: Chat, { id, snippet, matched, span, corrects }: Examined, resultBytes: number): Hit {
  const message = messages.get(id);
  const line = messages.lineOf(id);
  const { kind, date } = message;
  return {
    id,
    kind,
    date,
    imported: message.imported === true,
    snippet,
    line: line ? nameOf(line) : null,
    ...zoomPagesOf(message, span, resultBytes),
    matched,
    ...(corrects !== undefined && { corrects }),
    ...(message.erased && { erased: true }),
  };
}

export interface SearchOptions {
  /** The size that zoom pages by. */
  resultBytes: number;
  /** A page of a list by date has as many messages as fit in this, whatever the request's limit. */
  listBytes?: number;
  /** Messages that are not searched. */
  leftOut?: number[];
  report?: (progress: Progress) => void;
  now?: Date;
}

export async function search(chat: Chat, request: Request, options: SearchOptions): Promise<Found> {
  const { resultBytes, listBytes, leftOut, report, now = new Date() } = options;
  const filters = { kinds: request.kinds, period: await periodBetween(request, now), leftOut };
  const query = await parseQuery(request.query, now);
  if (request.query && query.concepts.length === 0)
    throw wrongUsage("The query has no word or number to search for; give it one.");
  const end = request.page * request.limit;

  const read = async (segments: Segment[]): Promise<Found> => {
    const hitsOf = (shown: Examined[]): Hit[] => shown.map((each) => hitOf(chat, each, resultBytes));
    const isByDate = !request.query || query.isDateAlone;
    const ids = isByDate ? await saidIn(segments, query.periods, filters, pacer(chat.signal)) : [];
    // If nothing was said at the time that a query names, it may still have been spoken of.
    if (!request.query || ids.length > 0) {
      const { shown, more } = await pageOfList(chat, ids, request, listBytes);
      return { hits: hitsOf(shown), more, listed: true, ...(more && { total: ids.length }) };
    }
    const found = await ranked(chat, segments, query, filters, end + 1);
    return { hits: hitsOf(found.slice(end - request.limit, end)), more: found.length > end };
  };
  return withIndex(chat, read, report);
}
