// Remembers the unmasked arguments of calls. A call is journaled with its secrets masked, but must run as written.
import type { Tool } from "../api/tool.ts";
import { MASKED } from "../util/text.ts";
import { argumentsOf, type Message } from "../session/events.ts";
import { changeArguments, maskSpans } from "../session/masking.ts";
import { effectOf } from "./permission.ts";
import type { Session } from "../session/session.ts";

/** A reviewer and the journal see only the mask, so in a command it may hide one word but no shell syntax. */
const ONE_WORD = /^[\w+/=.:%-]+$/;

interface Original {
  written: string;
  hidesOnlyWords: boolean;
}

/** The unmasked arguments, kept in memory until the call ends. The key is the input's id or the message's. */
const originals = new WeakMap<Session, Map<string | number, Original | "credential">>();

const keyOf = ({ id, call }: Message): string | number => (call!.byUser ? call!.id : id);

/** Keeps the arguments if the journal will mask something in them, and returns whether it will. */
export function keepIfMasked(session: Session, key: string | number, written: string, keepSecrets = false): boolean {
  const masker = session.masker();
  const found: { secret: string; own?: boolean }[] = [];
  changeArguments(written, (text) => {
    const spans = masker.find(text).filter(({ own }) => own || !keepSecrets);
    for (const { start, end, own } of spans) found.push({ secret: text.slice(start, end), own });
    return maskSpans(text, spans);
  });
  if (found.length === 0) return false;
  if (!originals.has(session)) {
    originals.set(session, new Map());
    session.onAppend.add(({ type, body }) => {
      if (type === "message" && body.result) originals.get(session)!.delete(keyOf(session.message(body.result.call)));
    });
  }
  const hidesOnlyWords = found.every(({ secret }) => ONE_WORD.test(secret));
  originals.get(session)!.set(key, found.some(({ own }) => own) ? "credential" : { written, hidesOnlyWords });
  return true;
}

/** The arguments to run a call with. Throws if it must not run. */
export function argumentsToRun(session: Session, message: Message, tool: Tool): string {
  const effect = effectOf(tool);
  const original = originals.get(session)?.get(keyOf(message));
  const written = typeof original === "object" ? original.written : argumentsOf(message);
  if (effect === "read") return written;
  const hidesTooMuch = typeof original === "object" && !original.hidesOnlyWords && effect === "execute";
  if (original === "credential" || (hidesTooMuch && !message.call!.byUser)) {
    throw new Error("This call holds a credential, which Annal never stores, so it did not run. Use its variable.");
  }
  if (message.call!.masked && !original) {
    throw new Error(
      "This call held a secret, which was not stored when Annal stopped, so it did not run. Make it again.",
    );
  }
  if (effect !== "delegate" && !tool.restoresMasks && written.includes(MASKED)) {
    throw new Error(
      `This call holds "${MASKED}", which only stands for a secret, so it did not run. ` +
        "Use the secret's variable, or change a file with edit.",
    );
  }
  return written;
}
