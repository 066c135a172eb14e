// Adds imported messages, and any summaries that came with them, to a session.
import type { History } from "../api/types.ts";
import { type Marked, markOfHalves, markOfMessage, readMark, withMark } from "../memory/history.ts";
import { eventsOf, markOf, readSource } from "../memory/summaries.ts";
import { isAddress, LINE_BYTES, treeOf } from "../memory/tree.ts";
import { checkSize, KINDS, type Message } from "../session/events.ts";
import { keyedOrigin } from "../session/origins.ts";
import type { Session } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { byteLength } from "../util/text.ts";

/** All or nothing, and a message whose origin is here already is left out. Returns how many were added. */
export function addHistory(session: Session, { messages, free }: History): number {
  if (session.state.turn && !session.foreign) {
    throw new AnnalError("locked", "A turn is unfinished; import when the chat has finished or cancelled it.");
  }
  for (const { kind, text, date } of messages) {
    if (!KINDS.includes(kind)) throw new AnnalError("input", `A message's kind is one of ${KINDS.join(", ")}.`);
    if (date !== undefined && !(/^\d{4}-\d\d-\d\d/.test(date) && Date.parse(date) < 8e15)) {
      throw new AnnalError("input", `A message's date is in ISO 8601, not "${date}".`);
    }
    checkSize(text);
  }
  const before = session.state.messages;
  for (const { kind, text, date, origin: given, chained, position, summaries = [] } of messages) {
    if (given !== undefined && session.hasOrigin(given)) continue;
    const origin = given && chained ? keyedOrigin(session.journal.keys, given) : given;
    const message = session.addMessage({ kind, text, date, imported: true, origin, free: free || undefined });
    if (message.id === position) for (const summary of summaries) addSummary(session, message, summary);
  }
  return session.state.messages - before;
}

/** Keeps an imported summary, unless it is invalid or its line needs none here. */
function addSummary(session: Session, last: Message, { n, text }: { n: number; text: string }): void {
  const address = { id: last.id + 1 - n, n };
  if (!isAddress(address) || !text.trim() || byteLength(text) > 2 * LINE_BYTES || treeOf(session).has(address)) return;
  const source = readSource(session, address);
  const ends = (): Marked[] => [session.message(address.id), last].map((end) => readMark(markOfMessage(end)));
  const mark = source ? markOf(source) : markOfHalves(ends());
  const sources = source ? eventsOf(source) : [];
  session.append("summary", { ...address, text: withMark(mark, text), sources, author: "imported" });
}
