// A search, from a checked request to a page of hits.
import { byteLength, type Message, nameOf, printZoomed } from "annal/plugin";
import { zoomPageBytes } from "../../lib/zoom.ts";
import { type Progress, withIndex } from "./catch-up.ts";
import { type Period, periodOf } from "./dates.ts";
import { type Examined, Examiner } from "./examine.ts";
import { type Pace, pacer } from "./pace.ts";
import type { Span } from "./passages.ts";
import { parseQuery, type Query } from "./query.ts";
import { byScore, rank, type Ranking } from "./rank.ts";
import { type Found, type Hit, type Request, wrongUsage } from "./request.ts";
import type { Chat } from "./stored-index.ts";
import { WEIGHTS } from "./weights.ts";

/**
 * This many top candidates are ranked again by their text. It is the same for every page, so that pages do not overlap.
 */
const REORDERED = 60;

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
  for (let seen = 0, wanted = ranking.query.phrases.length > 0 ? 16 * count : count; ; seen = wanted, wanted *= 16) {
    const candidates = await ranking.best(wanted);
    for (const candidate of candidates.slice(seen)) {
      const message = messages.get(candidate.id);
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

function hitOf({ messages }: Chat, { id, snippet, matched, span }: Examined, resultBytes: number): Hit {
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
  };
}

export interface SearchOptions {
  /** The size that zoom pages by. */
  resultBytes: number;
  /** Messages that are not searched. */
  leftOut?: number[];
  report?: (progress: Progress) => void;
  now?: Date;
}

export async function search(chat: Chat, request: Request, options: SearchOptions): Promise<Found> {
  const { resultBytes, leftOut, report, now = new Date() } = options;
  const filters = { kinds: request.kinds, period: await periodBetween(request, now), leftOut };
  const query = await parseQuery(request.query, now);
  if (query.concepts.length === 0) throw wrongUsage("The query has no word or number to search for; give it one.");
  const end = request.page * request.limit;

  const examined = await withIndex(
    chat,
    async (segments) => {
      const pace = pacer(chat.signal);
      return examineBest(chat, await rank(segments, query, filters, pace), Math.max(REORDERED, end + 1), pace);
    },
    report,
  );
  const page = reordered(examined, query).slice(end - request.limit, end);
  return { hits: page.map((each) => hitOf(chat, each, resultBytes)), more: examined.length > end };
}
