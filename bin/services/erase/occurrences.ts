// Says where in a session an erasure would change something. It never shows the text itself.
import {
  ERASED_MARKS,
  type EraseTarget,
  freeTextOf,
  type Host,
  type Masker,
  maskSpans,
  type Occurrence,
  type Occurrences,
  oneLine,
  type SessionEvent,
} from "../../../core/index.ts";
import { planErasure } from "./plan.ts";

const MOST_SHOWN = 20;
const CHARACTERS_AROUND = 40;

/** The text around a place, on one line. No word is cut, since half of one could be half of another secret. */
export function excerptAround(text: string, start: number, end: number): string {
  const [from, to] = [start - CHARACTERS_AROUND, end + CHARACTERS_AROUND];
  const before = from > 0 ? text.slice(from, start).replace(/^[\w+/-]*\]?/, "…") : text.slice(0, start);
  const after = to < text.length ? text.slice(end, to).replace(/\[?[\w+/-]*$/, "…") : text.slice(end);
  return oneLine((before + text.slice(start, end) + after).toWellFormed());
}

export function placeOf({ seq, type, time, body }: SessionEvent): Omit<Occurrence, "excerpt"> {
  const message = type === "message" ? { id: body.id, kind: body.kind } : undefined;
  return { seq, type, date: (type === "message" && body.date) || time, message };
}

function describe(event: SessionEvent, erased: object, masker: Masker): Occurrence {
  const before = new Set(freeTextOf(event.type, event.body));
  const changed = freeTextOf(event.type, erased).find((each) => !before.has(each)) ?? "";
  // An old event may hold other secrets.
  const text = maskSpans(changed, masker.find(changed));
  const mark = ERASED_MARKS.exec(text);
  return { ...placeOf(event), excerpt: mark ? excerptAround(text, mark.index, mark.index + mark[0].length) : "" };
}

export async function occurrencesIn({ session, live, masker }: Host, target: EraseTarget): Promise<Occurrences> {
  const { bodies, holders, alike } = await planErasure(session, target, {
    report: live.reporter("Searching", session.state.events),
  });
  const counts: Occurrences["counts"] = {};
  const [messages, others]: [Occurrence[], Occurrence[]] = [[], []];
  for (const seq of holders.sort((a, b) => a - b)) {
    const event = session.event(seq);
    counts[event.type] = (counts[event.type] ?? 0) + 1;
    const list = event.type === "message" ? messages : others;
    if (list.length < MOST_SHOWN) list.push(describe(event, bodies.get(seq)!, masker()));
  }
  return { counts, first: [...messages, ...others].slice(0, MOST_SHOWN), alike, readOnly: !session.journal.writable };
}
