// Checks a stand-in from outside against the event that it is to replace, and keeps what it shows was erased.
import { ERASED_MARKS, isErasedFrom } from "../api/erased-text.ts";
import type { Erasure } from "../journal/erasures.ts";
import { canonical, type JournalEvent } from "../journal/event.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { sortable } from "../journal/store.ts";
import type { SessionEvent } from "../session/events.ts";
import { changeFreeText, withoutFreeText } from "../session/masking.ts";
import { numberAt } from "../session/projection.ts";
import { PURGE_KEY, type Session } from "../session/session.ts";
import { copyJson } from "../util/json.ts";

/** An event as this machine had it, and the body that an erasure gave it. Their difference is what was erased. */
export interface Replacement {
  before: JournalEvent;
  after: object;
  /** It comes from another branch, so events that follow its erasure may have the text too. */
  everywhere?: true;
}

/** The keys of the replacements begin with this. They hold erased text, so no copy of the store keeps them. */
export const REPLACEMENT_PREFIX = "z";

/** A copy of a body in which `change` has been applied to each digest over its free text, and to a file's bytes. */
export function changeDigests<Body extends object>(
  type: string,
  given: Body,
  change: (digest: string) => string,
): Body {
  const event = { type, body: copyJson<object>(given) } as SessionEvent;
  const { body } = event;
  if ("digest" in body && typeof body.digest === "string") body.digest = change(body.digest);
  if (event.type === "instructions") for (const file of event.body.files) file.digest = change(file.digest);
  if (event.type === "approval" && event.body.review) event.body.review.sig = change(event.body.review.sig);
  if (event.type === "attachment") event.body.data = change(event.body.data);
  return body as Body;
}

/** Every string and key of a body's free text. */
export function freeTextOf(type: string, body: object): string[] {
  const texts: string[] = [];
  changeFreeText(type, body, (text) => (texts.push(text), text));
  return texts;
}

function digestsOf(type: string, body: object): string[] {
  const digests: string[] = [];
  changeDigests(type, body, (digest) => (digests.push(digest), digest));
  return digests;
}

/** An imported message's origin is a digest over its text, which a stand-in may replace with another. */
function fixedPartOf(type: string, body: object): string {
  const rest = changeDigests(type, body, () => "");
  return canonical([withoutFreeText(type, type === "message" ? { ...rest, origin: undefined } : rest)]);
}

/** Whether `body` is the event's own, less some of its free text and digests. It may add no word. */
export function isStandInFor({ type, body: held }: JournalEvent, body: object): boolean {
  if (fixedPartOf(type, held) !== fixedPartOf(type, body)) return false;
  const digests = digestsOf(type, held);
  if (!digestsOf(type, body).every((digest, at) => digest === "" || digest === digests[at])) return false;
  // A call's arguments are compared as strings if they are still JSON, and otherwise as they were written.
  const { text: written = "", call } = held as { text?: unknown; call?: { name?: unknown } };
  const texts = [...freeTextOf(type, held), String(written).slice(String(call?.name).length + 1)];
  const unchanged = new Set(["", ...texts]);
  const isShortened = (text: string): boolean =>
    ERASED_MARKS.test(text) && texts.some((each) => isErasedFrom(each, text));
  return freeTextOf(type, body).every((text) => unchanged.has(text) || isShortened(text));
}

/**
 * Records that another device gave the event `before` the body `after`. The erasure is then due here: its text is worked
 * out from the two, and goes from the rest of what this machine holds.
 */
export function noteReplacement({ journal }: Session, replacement: Replacement): void {
  const { before, after } = replacement;
  journal.store.put(PURGE_KEY, Buffer.from("1"));
  if (canonical(before.body) === canonical(after)) return;
  const count = numberAt(journal, REPLACEMENT_PREFIX);
  journal.store.put(REPLACEMENT_PREFIX + sortable(count), sealJson(journal.sealer, replacement));
  journal.store.put(REPLACEMENT_PREFIX, Buffer.from(String(count + 1)));
}

/** Whether one form of an event has any text or digest that another lacks. */
export function hasMoreThan(event: JournalEvent, other: JournalEvent): boolean {
  if (!other.erased || canonical(event.body) === canonical(other.body)) return false;
  return !event.erased || !isStandInFor(other, event.body);
}

/** Takes a verified stand-in for one of the session's events, although its erasure is not the chain's next event. */
export function takeStandIn(session: Session, standIn: JournalEvent, erasure: Erasure): void {
  const held = session.event(standIn.seq);
  if (!hasMoreThan(held, standIn)) return;
  const fits = isStandInFor(held, standIn.body);
  // Only a writer can join two stand-ins that each lack something else.
  if (!fits && !(held.erased && session.journal.writable)) return;
  noteReplacement(session, { before: held, after: standIn.body, everywhere: true });
  // A chain that this machine is writing gets an erasure of its own instead, which also sees to an open turn.
  if (!fits || !session.foreign) return;
  session.journal.erasures.add(erasure);
  session.replace(standIn);
}

export function* replacementsIn({ journal }: Session): Generator<Replacement> {
  for (let at = 0; at < numberAt(journal, REPLACEMENT_PREFIX); at++) {
    yield openJson<Replacement>(journal.sealer, journal.store.get(REPLACEMENT_PREFIX + sortable(at))!);
  }
}
