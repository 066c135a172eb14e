// Reads a session, and works out the stand-in for each event that an erasure changes. It writes nothing.
import {
  type Address,
  blank,
  canonical,
  changeDigests,
  changeFreeText,
  copyJson,
  type ErasedMessage,
  type EraseTarget,
  isKeyed,
  keyedOrigin,
  MESSAGE_ERASED,
  type MessageBody,
  queuedEventOf,
  readMark,
  type Session,
  type SessionEvent,
  type SessionKeys,
} from "../../../core/index.ts";
import { EDIT_EVENTS } from "../../../plugins/lib/edit-events.ts";
import { BRANCH_ORIGIN } from "../sync/rank.ts";
import { chainedTo } from "./chained-origins.ts";
import { blankMessage, isBlank, merge } from "./compare.ts";
import { belongsToNextMessage, withoutReported, withoutRest } from "./edit-copies.ts";
import { AffectedRequests } from "./requests.ts";
import { type Erasers, erasersOf, sparingFields } from "./target.ts";

export interface PlanOptions {
  /** Events from this seq on were written in knowledge of the erasure, so their text stays. */
  until?: number;
  /** The bodies that other devices gave to events, by seq. Whatever those lack goes here too. */
  theirs?: Map<number, object[]>;
  report?(this: void, done: number): void;
}

export interface Plan {
  /** The new body of each event that changes, by seq. */
  bodies: Map<number, object>;
  /** Those of the events that lose text. The others lose only a digest. */
  holders: number[];
  /** How many other messages say the same as one that goes whole. */
  alike: number;
}

/** Another device's clock may be this far ahead. */
const CLOCK_MARGIN_MS = 86_400_000;

/** Whether it is a digest against which anyone could test a guess. */
const isPlainOrigin = (origin: unknown): origin is string =>
  typeof origin === "string" && origin !== "" && !isKeyed(origin) && !origin.startsWith(BRANCH_ORIGIN);

const covers = ({ id, n }: Address, message: number): boolean => id <= message && message < id + n;

export async function planErasure(session: Session, target: EraseTarget, options: PlanOptions = {}): Promise<Plan> {
  const planner = new Planner(session, target, options);
  for await (const event of session.journal.scan(0, session.journal.length)) {
    options.report?.(event.seq);
    if (event.type !== "erasure") planner.take(event as SessionEvent);
  }
  const { bodies } = planner.plan;
  const changed = new Set(bodies.keys());
  const hadPlainOrigin = (seq: number): boolean => isPlainOrigin((session.event(seq).body as MessageBody).origin);
  if (planner.plan.holders.some(hadPlainOrigin)) {
    for await (const { seq, body } of chainedTo(session, (each) => changed.has(each)))
      bodies.set(seq, { ...body, origin: keyedOrigin(session.journal.keys, body.origin!) });
  }
  return planner.plan;
}

class Planner {
  readonly plan: Plan = { bodies: new Map(), holders: [], alike: 0 };
  private readonly erasers: Erasers;
  private readonly requests: AffectedRequests;
  /** The ids of the messages that go whole. */
  private readonly whole = new Set<number>();
  /** For each message that is gone whole or has lost a quote, the seq from which no summary can have its words. */
  private readonly goneSince = new Map<number, number>();
  /** Plugins' events since the last message that have a digest, which may be of what the next message holds. */
  private withDigests: SessionEvent[] = [];
  private partsOfNextMessage: SessionEvent[] = [];

  constructor(
    private readonly session: Session,
    private readonly target: EraseTarget,
    private readonly options: PlanOptions,
  ) {
    this.erasers = erasersOf(target);
    this.requests = new AffectedRequests(session);
  }

  take(event: SessionEvent): void {
    const { until = Infinity, theirs } = this.options;
    const { type, seq } = event;
    let body: object = seq < until ? this.erased(event) : event.body;
    for (const their of theirs?.get(seq) ?? []) body = merge({ ...event, body }, their);
    const isChanged = body !== event.body && this.change(event, body);
    // Another branch's requests may have been built from an event whose stand-in is in place already.
    const wasChanged = until === Infinity && theirs?.has(seq) === true;
    if (this.requests.take(event, isChanged || wasChanged) && !isChanged) this.blankDigests(event);
    if (type.startsWith("plugin:") && "digest" in event.body && !isChanged) this.withDigests.push(event);
    if (belongsToNextMessage(type)) this.partsOfNextMessage.push(event);
    if (type !== "message") return;
    this.noteIfGone(event, body as MessageBody);
    for (const part of this.partsOfNextMessage.splice(0))
      if (this.whole.has(event.body.id)) this.change(part, withoutRest(this.plan.bodies.get(part.seq) ?? part.body));
    if (isChanged) for (const earlier of this.withDigests) this.blankDigests(earlier);
    this.withDigests = [];
  }

  private noteIfGone(
    { seq, body: before, erased }: Extract<SessionEvent, { type: "message" }>,
    after: MessageBody,
  ): void {
    const quotesIn = ({ text }: MessageBody): number => text.split(MESSAGE_ERASED).length - 1;
    const losesNow = after.text !== before.text && (isBlank(after) || quotesIn(after) > quotesIn(before));
    if (this.whole.has(before.id) || losesNow) this.goneSince.set(before.id, Infinity);
    else if (erased && (isBlank(before) || quotesIn(before) > 0))
      this.goneSince.set(before.id, this.session.journal.erasures.latest(seq)?.erasure.seq ?? Infinity);
  }

  /**
   * A summary rewords and cuts its source, so it goes whole and is written again. This needs no text, and so also finds
   * the summaries of a branch that did not know of the erasure.
   */
  private sumsUpErased({ seq, body }: Extract<SessionEvent, { type: "summary" }>): boolean {
    for (const [id, since] of this.goneSince) if (seq < since && covers(body, id)) return true;
    return false;
  }

  /** Returns whether the body differs from the event's own. */
  private change(event: SessionEvent, body: object): boolean {
    const { plan } = this;
    if (canonical(body) === canonical(event.body)) return false;
    if (!plan.bodies.has(event.seq)) plan.holders.push(event.seq);
    plan.bodies.set(event.seq, withoutDigests(event, body, this.session.journal.keys));
    return true;
  }

  private blankDigests({ type, seq, body }: SessionEvent): void {
    if ("digest" in body && body.digest !== "")
      this.plan.bodies.set(
        seq,
        changeDigests(type, body, () => ""),
      );
  }

  /** The event's own body if nothing in it is erased. */
  private erased(event: SessionEvent): object {
    const { type, body } = event;
    const { texts, quotes, sentences } = this.erasers;
    if (type === "summary") return withText(event, this.sumsUpErased(event) ? blank : texts);
    if (this.target.messages.length === 0) return withText(event, texts);
    if (type === "message") return this.erasedMessage(event);
    if (type === "input.queued") return withText(event, texts);
    if (type === "context" || type === "context.continued") {
      const recalled = body.recalled?.map((piece) => {
        const isGone = this.target.messages.some(
          ({ id, kind, date }) => piece.id === id && piece.kind === kind && piece.date === date,
        );
        return {
          ...piece,
          text: (isGone || (!piece.session && this.whole.has(piece.id)) ? blank : quotes)(piece.text),
        };
      });
      return { ...withText(event, sentences), recalled };
    }
    if (type === "borrowed") {
      const lent = this.target.messages.filter(({ sessions }) => sessions.includes(body.session));
      // A copied message has had two ids, so any line that was borrowed since it was said may cover it.
      const isAnywhere = lent.some(
        ({ copied, date }) => copied && Date.parse(event.time) > Date.parse(date) - CLOCK_MARGIN_MS,
      );
      const lines = body.lines.map((line) =>
        Array.isArray(line)
          ? line
          : { ...line, text: (isAnywhere || lent.some(({ id }) => covers(line, id)) ? blank : quotes)(line.text) },
      );
      return { ...body, lines };
    }
    if ((type as string) === EDIT_EVENTS.reported)
      return withoutReported(withText(event, sentences), this.target.messages);
    const { call, diff } = body as { call?: unknown; diff?: unknown };
    if (typeof call !== "number" || !this.whole.has(call)) return withText(event, sentences);
    // Only a plugin knows what the rest of its event means.
    if (!type.startsWith("plugin:")) return withText(event, blank);
    return { ...withText(event, sentences), ...(typeof diff === "string" && { diff: blank(diff) }) };
  }

  private erasedMessage(event: Extract<SessionEvent, { type: "message" }>): object {
    const { body, time } = event;
    const { texts, quotes, sentences } = this.erasers;
    const alike = this.target.messages.filter(({ kind, text }) => kind === body.kind && text === body.text);
    const isCopy = ({ id, date, sessions, copied }: ErasedMessage): boolean =>
      date === (body.date ?? time) &&
      (((id === body.id || copied === true) && sessions.includes(this.session.id)) ||
        body.origin?.startsWith(BRANCH_ORIGIN) === true);
    // Another device's stand-in may be in place already, while summaries from this branch still have the text.
    const isStandIn = (event.erased ?? body.erased) === true;
    const matching = isStandIn && isBlank(body) ? this.target.messages.filter(({ kind }) => kind === body.kind) : alike;

    // A result repeats much of its call.
    if (matching.some(isCopy) || this.whole.has(body.result?.call ?? -1)) return this.eraseWhole(body);
    if (alike.length > 0) this.plan.alike += 1;
    if (alike.length > 0 || body.kind === "user") return withText(event, texts);
    return withText(event, body.kind === "talk" ? quotes : sentences);
  }

  /** The message's input and files are earlier events. */
  private eraseWhole(body: MessageBody): object {
    const { session } = this;
    this.whole.add(body.id);
    const queued = body.input === undefined ? undefined : queuedEventOf(session.journal, body.input);
    if (queued) {
      const { call } = queued.body;
      this.change(queued, { ...withText(queued, blank), call: call && { ...call, input: {} } });
    }
    for (const { seq } of body.attachments ?? []) {
      const file = session.event(seq);
      if (file.type === "attachment") this.change(file, { ...withText(file, () => ""), data: "" });
    }
    return blankMessage(body);
  }
}

/** The event's own body if `change` finds nothing in it. */
function withText(event: SessionEvent, change: (text: string) => string): object {
  const { type, body } = event;
  let isChanged = false;
  const changeData: ReturnType<typeof sparingFields> = type.startsWith("plugin:") ? sparingFields(change) : change;
  const erased = changeFreeText(type, body, (text, isKey) => {
    // The mark of imported history is no part of what was said, and the tree depends on it.
    const kept = type === "summary" ? text.length - readMark(text).body.length : 0;
    const rest = changeData(text.slice(kept), isKey);
    if (rest === text.slice(kept)) return text;
    isChanged = true;
    return text.slice(0, kept) + rest;
  });
  if (type !== "message" || !body.call) return isChanged ? erased : body;
  // A text may also be a number among a call's arguments, or span several of them.
  const start = body.call.name.length + 1;
  const left = (erased as MessageBody).text.slice(start);
  const isLeft = change(left) !== left;
  if (isLeft) return { ...erased, text: body.text.slice(0, start) + change(body.text.slice(start)) };
  return isChanged ? erased : body;
}

/** Blanks the digests over a body's text. A reviewer's signature stays unless it is the reason that has changed. */
function withoutDigests(event: SessionEvent, erased: object, keys: SessionKeys): object {
  const { type, body } = event;
  if (type === "approval" && body.review?.reason === (erased as typeof body).review?.reason) return copyJson(erased);
  const blanked = changeDigests(type, erased, () => "");
  return type === "message" && body.imported && isPlainOrigin(body.origin)
    ? { ...blanked, origin: keyedOrigin(keys, body.origin) }
    : blanked;
}
