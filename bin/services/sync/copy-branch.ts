// Copies a losing branch into the winning history. Copying twice, or on two machines, adds nothing.
import {
  type AttachmentBody,
  canonical,
  hashOf,
  isAside,
  isObject,
  type JournalEvent,
  readAttachment,
  type Session,
  type SessionEvent,
} from "../../../core/index.ts";
import { copyAttachments } from "../store/copy-attachments.ts";
import { BRANCH_ORIGIN, isWork } from "./rank.ts";
import type { Branch } from "./unlinked-packs.ts";

/** The origin prefix of the note that explains the copies. That note is never copied itself. */
const EXPLANATION = `${BRANCH_ORIGIN}note:`;
const EVENTS_PER_SYNC = 128;

type MessageEvent = Extract<SessionEvent, { type: "message" }>;

/** Identifies a message and all its copies. An imported message keeps its origin, so no import repeats it. */
const originOf = (event: MessageEvent): string => event.body.origin ?? BRANCH_ORIGIN + hashOf(event);

const isCopiedAsItIs = ({ type }: JournalEvent): boolean => type.startsWith("child.") || type.startsWith("plugin:");
/** A plugin marks an event as `lasting` if it holds in any branch or copy of the chat, as a standing rule does. */
export const isLasting = ({ type, body }: JournalEvent): boolean =>
  type.startsWith("plugin:") && isObject(body) && body.lasting === true;
const contentOf = ({ type, body }: JournalEvent): string => canonical([type, body]);

/** Collects what the winning history has gained since the divergence. */
async function contentSince(
  { journal }: Session,
  divergence: number,
): Promise<{ held: Set<string>; renamed: boolean }> {
  const held = new Set<string>();
  let renamed = false;
  for await (const event of journal.scan(divergence, journal.length)) {
    if (event.type === "message") held.add(originOf(event as MessageEvent));
    if (isCopiedAsItIs(event)) held.add(contentOf(event));
    renamed ||= event.type === "session.renamed";
  }
  return { held, renamed };
}

/** The reason that a message is kept from models. */
type Hidden = "demo" | "refused";

/** Yields the branch's well-formed events. A signed event from a remote may still be malformed. */
async function* eventsOf(branch: Branch): AsyncGenerator<SessionEvent> {
  const { faultOfShape } = await import("../../../core/schemas.ts");
  for await (const event of branch.events()) if (!faultOfShape(event)) yield event as SessionEvent;
}

/** The ids of the branch's messages that no model may be shown. */
async function hiddenIn(branch: Branch): Promise<Map<number, Hidden>> {
  const hidden = new Map<number, Hidden>();
  const ids: number[] = [];
  function refuse(from = Infinity, to = Infinity): void {
    for (let at = ids.length - 1; at >= 0 && ids[at]! >= from; at--) if (ids[at]! < to) hidden.set(ids[at]!, "refused");
  }
  let isDemo = false;
  for await (const { type, body } of eventsOf(branch)) {
    if (type === "turn.started") isDemo = body.demo === true;
    if (type === "message") ids.push(body.id);
    if (type === "message" && isDemo) hidden.set(body.id, "demo");
    if (type === "response" && body.leaveOut) refuse(body.leaveOut.from, body.leaveOut.to);
    if (type !== "turn.ended") continue;
    isDemo = false;
    refuse(body.leaveOutFrom);
  }
  return hidden;
}

/** Only a turn can hide messages, so this wraps them in one. The whole turn is written in one atomic batch. */
function addHidden(winner: Session, why: Hidden, add: () => void): void {
  winner.append("turn.started", { input: "", demo: why === "demo" || undefined });
  const leaveOutFrom = why === "refused" ? winner.state.messages : undefined;
  add();
  winner.append("turn.ended", { outcome: "answered", inputs: [], leaveOutFrom });
}

function explain(first: number, last: number, fork: string | undefined): string {
  const which = first === last ? `Message ${first} is` : `Messages ${first} to ${last} are`;
  return (
    `Two machines wrote to this chat at the same time, so it had two branches. ${which} what was said and done on the ` +
    `other branch${fork ? ` (kept as the fork ${fork.slice(0, 8)})` : ""}, copied here as history; zoom and recall reach it. ` +
    "Neither branch saw the other, and the files that each changed are on its own machine."
  );
}

export interface CopyOptions {
  /** Set on the machine that held the losing branch: the settings that were in force there. */
  settings?: Record<string, unknown>;
  /** The fork that keeps the losing branch. */
  fork?: string;
}

/**
 * Appends the branch's messages as history, with a note that explains them, and then its title unless the winner has
 * a new one. The machine that held the branch also keeps its settings and plugin events, and any machine
 * copies the `lasting` ones. No turn may be running in
 * `winner`. Returns how many messages became history.
 */
export async function copyBranch(lost: Branch, winner: Session, { settings, fork }: CopyOptions = {}): Promise<number> {
  const { held, renamed } = await contentSince(winner, lost.divergence);
  const hidden = await hiddenIn(lost);
  /** Consecutive hidden messages that have yet to be added. */
  let run: MessageEvent[] = [];
  const history: number[] = [];
  const changed = new Map<string, unknown>();
  let title: string | undefined;
  let hasWork = false;
  const contents = new Map<number, AttachmentBody>();
  const contentAt = (seq: number): AttachmentBody | undefined =>
    seq < lost.divergence ? readAttachment(winner, seq) : contents.get(seq);

  function add(event: MessageEvent): void {
    const { kind, text, date = event.time, imported } = event.body;
    const origin = originOf(event);
    const erased = event.erased ?? event.body.erased;
    const attachments = copyAttachments(event.body.attachments, contentAt, winner);
    if (isAside(event.body) && !imported) winner.addMessage({ kind, text, date, origin, erased });
    else
      history.push(winner.addMessage({ kind, text, date, origin, erased, imported: true, free: true, attachments }).id);
  }

  function endRun(): void {
    if (run[0]) addHidden(winner, hidden.get(run[0].body.id)!, () => run.forEach(add));
    run = [];
  }

  function copyMessage(event: MessageEvent): void {
    const { id, result } = event.body;
    const origin = originOf(event);
    hasWork ||= isWork(event.body);
    const isCopied = held.has(origin) || winner.hasOrigin(origin);
    if (isCopied || origin.startsWith(EXPLANATION) || result?.outcome === "unknown") return;
    if (run[0] && hidden.get(run[0].body.id) !== hidden.get(id)) endRun();
    if (hidden.has(id)) run.push(event);
    else add(event);
  }

  for await (const event of eventsOf(lost)) {
    if (event.seq % EVENTS_PER_SYNC === 0) await winner.durable();
    if (event.type === "attachment") contents.set(event.seq, event.body);
    if (event.type === "message") copyMessage(event);
    if (event.type === "session.renamed") title = event.body.title;
    if (event.type === "settings") for (const [name, set] of Object.entries(event.body)) changed.set(name, set);
    // Once the branch has work of its own, a plugin's event may name a message that the winner does not have.
    const fits = event.type.startsWith("child.") || isLasting(event) || (settings !== undefined && !hasWork);
    if (
      fits &&
      isCopiedAsItIs(event) &&
      !held.has(contentOf(event)) &&
      !held.has(contentOf({ ...event, body: winner.cleanBody(event.type, event.body) }))
    ) {
      winner.appendUntyped(event.type, event.body);
    }
  }

  endRun();
  if (history.length > 0) {
    const text = explain(history[0]!, history.at(-1)!, fork);
    winner.addMessage({ kind: "note", text, origin: EXPLANATION + winner.state.head });
  }
  if (title !== undefined && !renamed && title !== winner.state.title) winner.append("session.renamed", { title });
  // A setting that came from another machine was never in force here, and must not come into force by being copied.
  const theirs: Record<string, unknown> = winner.state.settings;
  const ours = [...changed].filter(
    ([name, set]) => settings && set === (settings[name] ?? null) && set !== (theirs[name] ?? null),
  );
  if (ours.length > 0) winner.append("settings", Object.fromEntries(ours));
  await winner.durable();
  return history.length;
}
