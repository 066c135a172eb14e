// Decides which of two histories keeps the session's id. Every machine that sees the same packs decides alike.
import { isAside, type JournalEvent, type Message, type Session } from "../../../core/index.ts";
import type { Extent } from "./remotes.ts";

/** The start of the `origin` of a message that was copied from another branch. */
export const BRANCH_ORIGIN = "branch:";

export interface Rank extends Extent {
  /** The seq of the history's last work message, or -1 if it has none. */
  lastWork: number;
}

/** Work is what was said, done or imported. Notes, reports, copies from another branch and the closing of a call are bookkeeping. */
export function isWork({ kind, imported, origin, result }: Omit<Message, "date" | "seq">): boolean {
  if (origin?.startsWith(BRANCH_ORIGIN) || result?.outcome === "unknown") return false;
  return !isAside({ kind, result }) || imported === true;
}

/** The event is signed, but its body has not been checked yet. */
export function isWorkEvent({ type, body }: JournalEvent): boolean {
  const message = body as Message;
  return type === "message" && typeof (message.origin ?? "") === "string" && isWork(message);
}

/** The seq of the last work message among the session's first `events` events, or -1. */
export function lastWorkIn(session: Session, events: number): number {
  let [low, high] = [0, session.state.messages];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (session.message(middle).seq < events) low = middle + 1;
    else high = middle;
  }
  for (let id = low - 1; id >= 0; id--) {
    const message = session.message(id);
    if (isWork(message)) return message.seq;
  }
  return -1;
}

/**
 * Sorts the winner first: by the later last work message, then by length, then by the lower head. A branch with work
 * since the divergence always has the later one. The order is total, so three or more branches cannot form a cycle.
 */
export function byRank(a: Rank, b: Rank): number {
  return b.lastWork - a.lastWork || b.events - a.events || Number(a.head > b.head) - Number(a.head < b.head);
}
