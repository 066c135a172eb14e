// Journals how a call or a request ended.
import { clipMiddle } from "../util/text.ts";
import type { Attachment } from "./attachments.ts";
import type { Bodies, CallOutcome, EventType, Message, MessageBody } from "./events.ts";
import type { PendingCall, State } from "./fold.ts";

/** A tool result longer than this many characters is stored as its head and tail. */
export const RESULT_CHARACTERS = 30_000;

/** The same for its diff. */
export const MAX_DIFF_CHARACTERS = 60_000;

const MASKED_CALL_NOTE = "\n[What looked like a secret in this call is masked in the chat only.]";

/** What the functions here need of a session. */
export interface SessionWriter {
  readonly state: State;
  append<Type extends EventType>(type: Type, body: Bodies[Type]): unknown;
  addMessage(body: Omit<MessageBody, "id">): Message;
  message(id: number): Message;
  clean(text: string): string;
}

export interface CallResult {
  text: string;
  /** Characters that the tool itself dropped from the middle of a text that is still over 30,000 long. */
  dropped?: number;
  /** A unified diff, for the user. The model does not see it. */
  diff?: string;
  /** How many lines changed, if `diff` leaves some out. */
  lines?: { added: number; removed: number };
}

export function recordResult(
  session: SessionWriter,
  call: Message,
  outcome: CallOutcome,
  result: CallResult & { kind?: "echo" | "work"; attachments?: Attachment[] },
): Message {
  // Masked before it is clipped, or half a credential could remain at the cut.
  const text = clipMiddle(session.clean(result.text), RESULT_CHARACTERS, result.dropped);
  const diff = result.diff && clipMiddle(session.clean(result.diff), MAX_DIFF_CHARACTERS);
  const note = call.call!.masked && !call.call!.byUser && outcome === "done" ? MASKED_CALL_NOTE : "";
  const lines = result.diff ? (result.lines ?? countLines(result.diff)) : undefined;
  return session.addMessage({
    kind: result.kind ?? "echo",
    text: (text.trim() ? text : "(no output)") + note,
    result: { call: call.id, name: call.call!.name, outcome, diff, lines },
    attachments: result.attachments,
  });
}

function countLines(diff: string): NonNullable<CallResult["lines"]> {
  const hunks = diff.replace(/^--- .*\n\+\+\+ .*$/gm, "");
  return { added: hunks.match(/^\+/gm)?.length ?? 0, removed: hunks.match(/^-/gm)?.length ?? 0 };
}

/** Whether an interrupted call's outcome is unknown, so that the user must be asked. A read simply runs again. */
export function isUnknown({ phase, effect }: PendingCall): boolean {
  return phase === "outcome-unknown" || (phase === "started" && effect !== "read");
}

/** Records what the last host left unfinished. Call it only while nothing of the turn is running. */
export function recordInterruption(session: SessionWriter): void {
  const { request, calls = [] } = session.state.turn ?? {};
  if (request) session.append("response", { request: request.seq, model: request.model, outcome: "interrupted" });
  for (const pending of calls) {
    if (pending.phase !== "started" || !isUnknown(pending)) continue;
    session.append("call.outcome-unknown", { call: pending.call });
  }
}
