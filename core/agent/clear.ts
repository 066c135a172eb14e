// `/clear` puts the latest work aside. Every message stays in the journal and the view, and within reach of the tools.
import { AnnalError } from "../util/errors.ts";
import type { Runtime } from "./runtime.ts";
import { WarmContext } from "./warm-context.ts";

const NOTE = "The user cleared the chat here. The work before this is over: take it up again only if they ask.";
/** A pause this long ends a piece of work. */
const PAUSE_MS = 60 * 60_000;
const MOST_MESSAGES = 1000;
/** After this long, cleared talk is recalled like any other. */
const UNRECALLED_MS = 24 * 60 * 60_000;

/** The first message of the latest piece of work. */
function startOfWork({ session }: Runtime): number {
  const { messages } = session.state;
  let start = messages;
  for (let later: number | undefined; start > Math.max(0, messages - MOST_MESSAGES); start--) {
    const { date, imported } = session.message(start - 1);
    if (imported || (later ?? 0) - Date.parse(date) > PAUSE_MS) break;
    later = Date.parse(date);
  }
  return start;
}

export async function clearChat(host: Runtime): Promise<void> {
  const { session } = host;
  const { turn, queue, messages, cleared = -1 } = session.state;
  if (!session.foreign && (turn || queue.length > 0))
    throw new AnnalError("usage", "A turn is running; stop it or wait for its end, and then /clear.");
  if (cleared === messages - 1) return;
  session.addMessage({ kind: "note", text: NOTE, clears: startOfWork(host) });
  WarmContext.forget(host);
  await session.durable();
}

/** Tells which messages were cleared lately. Recalling them unasked would bring back what the user wanted to be rid of. */
export function latelyCleared({ session, world }: Runtime): (id: number) => boolean {
  const { cleared } = session.state;
  const note = cleared === undefined ? undefined : session.message(cleared);
  if (!note || world.now() - Date.parse(note.date) > UNRECALLED_MS) return () => false;
  return (id) => note.clears! <= id && id < note.id;
}
