// Reads back what was recalled for the user's messages.
import { isAside, type Recalled } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { ERASED_MARKS } from "./erased-text.ts";

export interface RecalledFor {
  /** The last of the messages that a turn began with. */
  message: number;
  recalled: Recalled[];
}

/** In a context that is a stand-in, a piece may have lost text since it was recalled. */
const markedIfErased = (piece: Recalled): Recalled =>
  piece.text === "" || ERASED_MARKS.test(piece.text) ? { ...piece, erased: true } : piece;

/** A turn opens its context before its first request, so that event closely follows the user's message. */
function recalledFor(session: Session, id: number): RecalledFor[] {
  const { seq, input } = session.message(id);
  if (input === undefined) return [];
  for (let at = seq + 1; at < session.state.events; at++) {
    const { type, body, erased } = session.event(at);
    if (type === "context" || type === "context.continued") {
      const recalled = erased ? body.recalled?.map(markedIfErased) : body.recalled;
      return recalled && body.words.at(-1) === id ? [{ message: id, recalled }] : [];
    }
    if (type === "request" || type === "turn.ended" || (type === "message" && !isAside(body))) break;
  }
  return [];
}

export function recalledAmong(session: Session, from: number, limit: number): RecalledFor[] {
  const length = Math.min(limit, session.state.messages - from);
  return Array.from({ length }, (_, at) => recalledFor(session, from + at)).flat();
}
