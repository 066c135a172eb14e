// Reads a line's source, and replaces summaries so that a line that once existed always does.
import type { Message } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { byteLength } from "../util/text.ts";
import { joinRows } from "./calls.ts";
import { joinHalves, markOfHalves, markOfMessage, readMark } from "./history.ts";
import { type Address, halvesOf, type Line, LINE_BYTES, treeOf } from "./tree.ts";

export type Source = { message: Message } | { halves: [Line, Line] };

export interface SummaryInfo extends Address {
  /** The compactor that wrote it, or `joined` or `imported`. */
  author: string;
  /** A line that it was written from has been replaced since. */
  outdated: boolean;
  sourceBytes: number;
}

/** Undefined while a half is not written. */
export function readSource(session: Session, address: Address): Source | undefined {
  if (address.n === 1) return { message: session.message(address.id) };
  const [left, right] = halvesOf(address).map((half) => treeOf(session).line(half));
  return left && right && { halves: [left, right] };
}

export const markOf = (source: Source): string =>
  "message" in source ? markOfMessage(source.message) : markOfHalves(source.halves.map(({ text }) => readMark(text)));

/** The summary of a source that is short once its calls are, and so needs no compactor. */
export function joinedLine(session: Session, address: Address, source: Source): Line | undefined {
  const text =
    "message" in source
      ? treeOf(session).shorten(source.message)
      : joinRows(source.halves[0].text, source.halves[1].text, address.n, LINE_BYTES);
  if (text === undefined || byteLength(text) > LINE_BYTES) return undefined;
  return { id: address.id, n: address.n, text, sources: eventsOf(source), date: dateOf(source) };
}

/** A summary records it, so that showing the view reads no long message. */
export const dateOf = (source: Source): string | undefined =>
  "halves" in source ? source.halves[0].date : source.message.imported ? undefined : source.message.date;

export const eventsOf = (source: Source): number[] =>
  "message" in source ? [source.message.seq] : source.halves.flatMap((half) => half.sources);

/** Undefined for a line that has no summary. */
export function describeSummary(session: Session, address: Address): SummaryInfo | undefined {
  const summary = session.summary(address.id, address.n)?.body;
  const source = summary && readSource(session, address);
  if (!source) return undefined;
  const isNewer = (seq: number): boolean =>
    !summary.sources.includes(seq) && session.event<"summary">(seq).body.replaces !== undefined;
  const texts = "message" in source ? [source.message] : source.halves;
  const sourceBytes = texts.reduce((sum, { text }) => sum + byteLength(text), 0);
  return { ...address, author: summary.author, outdated: eventsOf(source).some(isNewer), sourceBytes };
}

/**
 * Replaces a line's summary. An ancestor that is just its halves joined would vanish if the new text made it too long,
 * so that ancestor's old text is first journaled as a summary.
 */
export function replaceSummary(session: Session, line: Line, author: string, keeper: string): void {
  const tree = treeOf(session).stored;
  for (let { id, n, text } = line; ; n *= 2) {
    const parent = tree.line({ id: id - (id % (2 * n)), n: 2 * n });
    if (!parent || session.hasSummary(parent.id, parent.n)) break;
    const [left, right] = halvesOf(parent).map((half) => (half.id === id ? text : tree.line(half)!.text));
    [id, text] = [parent.id, joinHalves(left!, right!)];
    if (byteLength(text) <= LINE_BYTES) continue;
    session.append("summary", { ...parent, author: keeper, replaces: null });
    break;
  }
  session.append("summary", { ...line, author, replaces: session.summary(line.id, line.n)!.seq });
}
