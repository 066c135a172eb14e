// Closes the calls that a crash or a cancel left open.
import type { Question } from "../api/types.ts";
import { type Message, type Resolution, RESOLUTIONS } from "../session/events.ts";
import { isUnknown, recordResult } from "../session/results.ts";
import type { Session } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { oneLine, shortId, startOf } from "../util/text.ts";

export function recoveryQuestion(call: Message): Question {
  return {
    id: `recovery-${call.id}`,
    kind: "recovery",
    title: `Annal stopped while this ${call.call!.name} call ran, so its outcome is unknown. What happened?`,
    detail: { text: call.text, format: "text" },
    choices: [...RESOLUTIONS],
  };
}

export function outcomeUnknownError(session: Session, call: number): AnnalError {
  const text = startOf(oneLine(session.message(call).text), 200);
  const advice = `check what it did, then run \`annal resolve retry|done|failed --session ${shortId(session.id)}\``;
  return new AnnalError(
    "outcome-unknown",
    `Annal stopped during a call, whose outcome is unknown (${text}); ${advice}.`,
  );
}

/** Returns the call's result, unless it is to run again. */
export function recordResolution(session: Session, call: number, choice: Resolution): Message | undefined {
  session.append("call.resolved", { call, choice });
  if (choice === "retry") return undefined;
  const verdict = choice === "done" ? "completed, so do not run it again" : "failed";
  const text = `Annal stopped while this call ran, and its output is lost. The user says that it ${verdict}.`;
  return recordResult(session, session.message(call), choice, { text });
}

/** Gives every call that is still open a result, so that the turn can end. */
export function closeCalls(session: Session, why: string): void {
  for (const pending of session.state.turn?.calls ?? []) {
    const unknown = isUnknown(pending);
    const known = pending.phase === "started" ? "This call was stopped." : "This call did not run.";
    const text = `${why} ${unknown ? "This call had started, and its outcome is unknown." : known}`;
    recordResult(session, session.message(pending.call), unknown ? "unknown" : "cancelled", { text });
  }
}
