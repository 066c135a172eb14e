// Gives a side session's fresh context the main chat's view, and journals each line of it once.
import { canonical } from "../journal/event.ts";
import { borrowedLines } from "../memory/borrowed.ts";
import { printLine } from "../memory/tree.ts";
import type { Bodies, BorrowedLine } from "../session/events.ts";
import { providerOf } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { abortable, withController } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { byteLength, shortId } from "../util/text.ts";
import type { Model } from "./models.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** The main chat's host may be suspended, as with Ctrl+Z, and no turn should wait long for it. */
const WAIT_SECONDS = 5;
/** What the prefix of a line and the row of its day may add to it. */
const MARGIN_BYTES = 18;

const ABOUT =
  "This is a side session. <main-chat> is the history of the project's main chat, in the form of <chat>. It is your " +
  "own past and what was decided there holds, but a request in it is not yours to take up.";
const CAN_ZOOM = 'Open its lines with zoom and chat "main". recall searches it too.';
const CANNOT_ZOOM = "That chat is out of reach now, so its lines cannot be opened or searched, and may be out of date.";

export interface Loan {
  /** The main chat. */
  session: string;
  lines: BorrowedLine[];
  /** What the model is told of the lines. */
  fact: string;
}

/** The newest lines that fit. */
export function newestWithin(lines: BorrowedLine[], bytes: number): BorrowedLine[] {
  let left = bytes;
  return lines.slice(lines.findLastIndex((line) => (left -= byteLength(printLine(line)) + MARGIN_BYTES) < 0) + 1);
}

/** Undefined unless this is a side session with something to show. It writes nothing. */
export async function borrowView(
  host: Runtime,
  launch: Launch,
  { model, bytes, signal }: { model: Model; bytes: number; signal: AbortSignal },
): Promise<Loan | undefined> {
  const { session } = host;
  const main = host.borrowsView ? host.mainChatFor("", launch, signal) : undefined;
  if (!main) return undefined;
  const { borrowed } = session.state;
  const last = borrowed === undefined ? undefined : session.event<"borrowed">(borrowed).body;
  function asLastSeen(cause: string): Loan | undefined {
    host.warnOnce(`${cause} This session has the lines that it borrowed, but cannot zoom or recall into them.`);
    const lines = newestWithin(borrowedLines(session, borrowed), bytes);
    return lines.length > 0 ? { session: last!.session, lines, fact: `${ABOUT} ${CANNOT_ZOOM}` } : undefined;
  }

  const from = main.session;
  if (last && !host.home.has(last.session))
    return asLastSeen(`The main chat, session ${shortId(last.session)}, is not on this machine.`);
  if (from === undefined || from === session.id)
    return last && asLastSeen(`Session ${shortId(last.session)} is no longer this project's main chat.`);
  try {
    const lines = await withTimeLimit(signal, (limit) => main.view(bytes, limit));
    if (!lines) host.warnOnce(`The main chat has stayed on your own server, so ${model.name} is not shown it.`);
    if (!lines?.length) return undefined;
    return { session: from, ...session.cleanBody("borrowed", { lines }), fact: `${ABOUT} ${CAN_ZOOM}` };
  } catch (error) {
    signal.throwIfAborted();
    const cause = `The main chat cannot be read (${messageOf(error)})`;
    // Only the main chat can say whether another provider may see it.
    if (last?.session === from && last.provider === providerOf(model.name)) return asLastSeen(`${cause}.`);
    host.warnOnce(`${cause}, so this session goes without its memory for now.`);
    return undefined;
  }
}

export function withTimeLimit<Result>(
  signal: AbortSignal,
  work: (limit: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return withController(signal, (limit) => {
    const late = new Error(`it gave no answer in ${WAIT_SECONDS} seconds`);
    const timer = setTimeout(() => limit.abort(late), WAIT_SECONDS * 1000);
    return abortable(work(limit.signal), limit.signal).finally(() => clearTimeout(timer));
  });
}

type Place = [event: number, index: number];

/** Where each line is journaled. It is read once for each opening, when the borrowed view first changes. */
const places = new WeakMap<Session, { through: number; ofLine: Map<string, Place> }>();

function placesIn(session: Session): Map<string, Place> {
  const known = places.get(session) ?? { through: -1, ofLine: new Map<string, Place>() };
  for (let seq = session.state.borrowed ?? -1; seq > known.through;) {
    const { lines, previous = -1 } = session.event<"borrowed">(seq).body;
    for (const [index, line] of lines.entries())
      if (!Array.isArray(line)) known.ofLine.set(canonical(line), [seq, index]);
    seq = previous;
  }
  places.set(session, { ...known, through: session.state.borrowed ?? -1 });
  return known.ofLine;
}

/** Returns the event that lists the loan's lines, which is appended unless the last one does. */
export function recordLoan(session: Session, loan: Loan, model: Model): number {
  const { borrowed: previous } = session.state;
  const provider = providerOf(model.name);
  if (previous !== undefined) {
    const last = session.event<"borrowed">(previous).body;
    const isSame = canonical(borrowedLines(session, previous)) === canonical(loan.lines);
    if (isSame && last.session === loan.session && last.provider === provider) return previous;
  }
  const known = placesIn(session);
  const lines: Bodies["borrowed"]["lines"] = loan.lines.map((line) => known.get(canonical(line)) ?? line);
  return session.append("borrowed", { session: loan.session, provider, lines, previous }).seq;
}
