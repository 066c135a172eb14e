// A chain cannot continue past a missing event, so this copies the chat to a new session and marks lost messages.
import { faultOfContent, faultOfShape } from "../../../core/schemas.ts";
import {
  type Bodies,
  type Choices,
  type Home,
  type Session,
  type SessionEvent,
  type SessionKeys,
  storeContent,
  treeOf,
} from "../../../core/index.ts";
import { isLasting } from "../sync/copy-branch.ts";
import { copiedMessage, copySummary } from "./fork.ts";
import { StagedSession } from "./staged-session.ts";

const EVENTS_PER_SYNC = 128;

export interface Rescue {
  created: Bodies["session.created"];
  project?: string;
  choices: Choices;
  /** The keys of the damaged session. */
  keys: SessionKeys;
  /** The events in order, with gaps. */
  events: Iterable<SessionEvent>;
  /** How many messages the chat is known to have had. */
  messages: number;
  onLostMessage(id: number): void;
  copyPluginStores(to: Session): Promise<void>;
}

/** Every message keeps its id, so the summaries stay true. The view is merged from them again, at no cost. */
export async function rescueSession(home: Home, rescue: Rescue): Promise<string> {
  await using staged = await StagedSession.create(home, rescue.project, rescue.created);
  const session = staged.session!;
  async function markLostBefore(end: number): Promise<void> {
    for (let id = session.state.messages; id < end; id++) {
      session.addMessage({ kind: "note", text: `[Message ${id} was lost when the journal was damaged.]` });
      rescue.onLostMessage(id);
      if (id % EVENTS_PER_SYNC === 0) await session.durable();
    }
  }
  /** The new seq of each attachment that was found. */
  const moved = new Map<number, number>();
  for (const event of rescue.events) {
    if (event.type === "attachment" && !faultOfShape(event)) moved.set(event.seq, storeContent(session, event.body));
    if (isLasting(event)) session.appendUntyped(event.type, event.body);
    const before = messagesBefore(event);
    if (before === undefined || !(before <= event.seq)) continue;
    await markLostBefore(before);
    copy(event, rescue.keys, session, moved);
    if (session.state.events % EVENTS_PER_SYNC === 0) await session.durable();
  }
  await markLostBefore(rescue.messages);
  await rescue.copyPluginStores(session);
  session.markForeign(rescue.choices);
  await staged.commit();
  return session.id;
}

function messagesBefore({ type, body }: SessionEvent): number | undefined {
  if (type === "message") return body.id;
  return type === "summary" ? body.id + body.n : undefined;
}

/** The events beyond a gap were never validated, so they are checked here. */
function copy(event: SessionEvent, from: SessionKeys, session: Session, moved: Map<number, number>): void {
  const { type, body } = event;
  if (type === "message" && !faultOfContent(session, event)) {
    const attachments = body.attachments
      ?.filter(({ seq }) => moved.has(seq))
      .map((attachment) => ({ ...attachment, seq: moved.get(attachment.seq)! }));
    session.append(type, { ...copiedMessage(event, from, session), attachments });
  }
  if (type !== "summary" || !Number.isInteger(body.id) || !Number.isInteger(body.n)) return;
  const replaces = session.summary(body.id, body.n)?.seq ?? null;
  if (faultOfContent(session, { ...event, body: { ...body, replaces } })) return;
  // A lost message's summary replaces the line of the note that marks the loss.
  copySummary({ ...event, body: { ...body, replaces: treeOf(session).has(body) ? replaces : undefined } }, session);
}
