// Says where in a session an erasure would change something. It never shows the text itself.
import {
  ERASED_MARKS,
  type EraseTarget,
  freeTextOf,
  type Host,
  type Occurrence,
  type Occurrences,
  oneLine,
  type SessionEvent,
} from "../../../core/index.ts";
import { planErasure } from "./plan.ts";

const MOST_SHOWN = 20;
const CHARACTERS_AROUND = 40;

function describe({ seq, type, time, body }: SessionEvent, erased: object): Occurrence {
  const before = new Set(freeTextOf(type, body));
  const text = freeTextOf(type, erased).find((each) => !before.has(each)) ?? "";
  const mark = ERASED_MARKS.exec(text);
  const [start, end] = mark
    ? [mark.index - CHARACTERS_AROUND, mark.index + mark[0].length + CHARACTERS_AROUND]
    : [0, 0];
  const excerpt =
    (start > 0 ? "…" : "") +
    oneLine(text.slice(Math.max(0, start), end).toWellFormed()) +
    (end < text.length ? "…" : "");
  const message = type === "message" ? { id: body.id, kind: body.kind } : undefined;
  return { seq, type, date: (type === "message" && body.date) || time, message, excerpt };
}

export async function occurrencesIn({ session, live }: Host, target: EraseTarget): Promise<Occurrences> {
  const { bodies, holders, alike } = await planErasure(session, target, {
    report: live.reporter("Searching", session.state.events),
  });
  const counts: Occurrences["counts"] = {};
  const [messages, others]: [Occurrence[], Occurrence[]] = [[], []];
  for (const seq of holders.sort((a, b) => a - b)) {
    const event = session.event(seq);
    counts[event.type] = (counts[event.type] ?? 0) + 1;
    const list = event.type === "message" ? messages : others;
    if (list.length < MOST_SHOWN) list.push(describe(event, bodies.get(seq)!));
  }
  return { counts, first: [...messages, ...others].slice(0, MOST_SHOWN), alike, readOnly: !session.journal.writable };
}
