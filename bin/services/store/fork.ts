// A fork is a new chain that stands alone: the chat up to one event, signed again under new keys.
import {
  AnnalError,
  type Bodies,
  copiedOrigin,
  type ForkOptions,
  halvesOf,
  hashOf,
  type Home,
  type JournalEvent,
  type MessageBody,
  readAttachment,
  type Session,
  type SessionEvent,
  type SessionKeys,
  treeOf,
} from "../../../core/index.ts";
import { EDIT_EVENTS } from "../../../plugins/lib/edit-events.ts";
import { copyAttachments } from "./copy-attachments.ts";
import { copyPluginStores } from "./plugin-stores.ts";
import { StagedSession } from "./staged-session.ts";

const EVENTS_PER_SYNC = 128;

/**
 * Makes a fork of an open session, which it only reads, and returns the fork's id. The fork appears whole or not at all,
 * and is left closed. It keeps the settings chosen here, and plugins' values.
 * A turn that the cut leaves open is closed at its first write.
 */
export async function forkSession(
  home: Home,
  parent: Session,
  options: ForkOptions = {},
  signal?: AbortSignal,
  report?: (done: number) => void,
): Promise<string> {
  const { events: length, title, visibility, side } = parent.state;
  await parent.durable();
  const cut = await findEvent(parent, options.at ?? length - 1, length);
  await using staged = await StagedSession.create(home, options.project ?? parent.projectRoot, {
    visibility: options.visibility ?? visibility,
    title: options.title?.trim() || (title && `${title.replace(/ \(fork\)$/, "")} (fork)`),
    parent: { session: parent.id, hash: hashOf(cut), relation: "fork" },
    side,
  });
  const fork = staged.session!;
  for await (const event of parent.journal.scan(1, length)) {
    signal?.throwIfAborted();
    report?.(event.seq);
    if (isCopied(event as SessionEvent, cut)) copyConversation(event as SessionEvent, parent, fork);
    // Summaries are written after what they sum up, so some that the fork can use lie past the cut.
    copyMemory(event as SessionEvent, fork);
    if (event.seq % EVENTS_PER_SYNC === 0) await fork.durable();
  }
  await copyPluginStores(home, parent, fork, fork.state.messages);
  fork.markForeign(parent.choices);
  await staged.commit();
  return fork.id;
}

async function findEvent(session: Session, at: number | string, length: number): Promise<SessionEvent> {
  const name = String(at).trim().toLowerCase();
  if (/^\d+$/.test(name) && Number(name) < length) return session.event(Number(name));
  if (/^[0-9a-f]{8,64}$/.test(name)) {
    for await (const event of session.journal.scan(0, length)) {
      if (hashOf(event).startsWith(name)) return event as SessionEvent;
    }
  } else if (!/^\d+$/.test(name)) {
    throw new AnnalError("usage", `A fork is made at an event's seq, or 8 or more digits of its hash, not "${at}".`);
  }
  const way = `its events are 0 to ${length - 1}, and \`annal inspect\` lists them`;
  throw new AnnalError("not-found", `This session has no event ${name}; ${way}.`);
}

/** A cut at a turn's very start leaves that turn out. A cut at its last message includes the turn's end. */
function isCopied({ type, seq }: SessionEvent, cut: SessionEvent): boolean {
  if (type === "turn.started") return seq < cut.seq;
  return seq <= cut.seq || (type === "turn.ended" && cut.type === "message" && seq === cut.seq + 1);
}

/** Turns are kept so that the fork's first context has the last exchange whole, as the parent's would. */
function copyConversation(event: SessionEvent, parent: Session, fork: Session): void {
  const { type, body } = event;
  if (type === "message") {
    const attachments = copyAttachments(body.attachments, (seq) => readAttachment(parent, seq), fork);
    fork.append(type, { ...copiedMessage(event, parent.journal.keys, fork), attachments });
  }
  if (type === "turn.started" || type === "turn.ended") fork.append(type, body);
  // Blame needs these, but they hold text that no message does, which must get no new readers.
  if (fork.state.visibility === parent.state.visibility && Object.values(EDIT_EVENTS).includes(type))
    fork.appendUntyped(type, body);
}

function copyMemory({ type, body, erased }: SessionEvent, fork: Session): void {
  const { messages } = fork.state;
  if (type === "view.merged" && body.spans.reduce((sum, n) => sum + n, 0) <= messages) fork.append(type, body);
  if (type === "summary" && body.id + body.n <= messages) copySummary({ body, erased }, fork);
}

/** A message's body for another chain. It keeps its date, and says if it was erased, since its new signature does not. */
export function copiedMessage(
  { body, time, erased }: JournalEvent<MessageBody>,
  from: SessionKeys,
  to: Session,
): MessageBody {
  const origin = body.origin && copiedOrigin(body.origin, from, to.journal.keys);
  return { ...body, date: body.date ?? time, origin, erased: erased ?? body.erased };
}

/** Copies a summary, says if it was erased, and renumbers the events that it names, which have other seqs in the new chain. */
export function copySummary(
  { body, erased }: Pick<JournalEvent<Bodies["summary"]>, "body" | "erased">,
  fork: Session,
): void {
  const sources =
    body.n === 1
      ? [fork.message(body.id).seq]
      : halvesOf(body).flatMap((half) => treeOf(fork).line(half)?.sources ?? []);
  const replaces = body.replaces === undefined ? undefined : (fork.summary(body.id, body.n)?.seq ?? null);
  fork.append("summary", { ...body, sources, replaces, erased: erased ?? body.erased });
}
