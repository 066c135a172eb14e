// Checks the bodies of events from outside, since a signature says only who wrote an event. Unknown fields and types
// pass, because a later version may have written them.
import * as z from "zod/mini";
import { hashOf, type JournalEvent } from "../journal/event.ts";
import { VISIBILITIES } from "../journal/keys.ts";
import { OTHER_CALL } from "../journal/review.ts";
import { type Address, isAddress, nameOf, treeOf } from "../memory/tree.ts";
import { addressesOf } from "../memory/view.ts";
import { type EventType, isTooDeep, KINDS, MAX_BODY_DEPTH, type SessionEvent } from "../session/events.ts";
import type { State } from "../session/fold.ts";
import type { Session } from "../session/session.ts";

const MAX_SUMMARY_CHARACTERS = 16_000;
/** The fold copies its lists, so their length bounds the cost of an event. */
const MAX_STATE_ENTRIES = 10_000;

/** A date that can be shown in any time zone. */
const isDate = (text: string): boolean => Math.abs(Date.parse(text)) < 8e15;

const { object, optional, array } = z;
const text = z.string();
const count = z.int().check(z.minimum(0));
const flag = optional(z.boolean());
const anyObject = z.record(text, z.unknown());
const amount = z.number().check(z.minimum(-1e100), z.maximum(1e100));
const date = text.check(z.refine(isDate));
const hash = text.check(z.regex(/^[0-9a-f]{64}$/));

const tokens = { input: amount, output: amount, cacheRead: amount, cacheWrite: amount };
const usage = optional(object({ ...tokens, cost: optional(amount), estimated: flag }));
const sentTo = optional(object({ name: text, chosen: z.boolean() }));
const opening = {
  whole: array(count),
  words: array(count),
  status: text,
  recalled: optional(array(object({ id: count, kind: text, date: text, text, session: optional(hash) }))),
};
const mentions = optional(array(object({ name: text, text })));
const outcome = { model: text, outcome: text, fault: optional(text), error: optional(text), usage };

const sizes = { textBytes: optional(count), width: optional(count), height: optional(count), pages: optional(count) };
const attachments = optional(array(object({ seq: count, name: text, type: text, bytes: count, ...sizes })));

const SHAPES: Record<EventType, z.ZodMiniType> = {
  "session.created": object({
    visibility: z.enum(VISIBILITIES),
    title: optional(text),
    parent: optional(object({ session: hash, hash, relation: text })),
    side: flag,
  }),
  "session.renamed": object({ title: text }),
  "session.adopted": object({ settings: anyObject, providers: array(text), lastModel: sentTo }),
  settings: anyObject,
  "input.queued": object({
    input: text,
    text,
    steer: z.boolean(),
    mentions,
    attachments,
    expandedFrom: optional(text),
    typed: optional(array(z.tuple([count, count]))),
    wordsEnd: optional(count),
    model: sentTo,
    call: optional(object({ name: text, input: anyObject })),
  }),
  "input.withdrawn": object({ input: text }),
  "turn.started": object({ input: text }),
  "turn.ended": object({
    outcome: text,
    inputs: array(text),
    answer: optional(count),
    error: optional(text),
    leaveOutFrom: optional(count),
  }),
  message: object({
    id: count,
    kind: z.enum(KINDS),
    text,
    date: optional(date),
    imported: flag,
    origin: optional(text),
    free: flag,
    erased: flag,
    clears: optional(count),
    attachments,
    input: optional(text),
    mentions,
    call: optional(object({ id: text, name: text, byUser: flag })),
    result: optional(
      object({
        call: count,
        name: text,
        outcome: text,
        diff: optional(text),
        lines: optional(object({ added: amount, removed: amount })),
      }),
    ),
  }),
  attachment: object({ type: text, data: text, text: optional(text) }),
  instructions: object({
    digest: text,
    files: array(object({ path: text, digest: text, text })),
    sections: optional(array(text)),
  }),
  prompt: object({
    digest: text,
    system: text,
    tools: array(object({ name: text, description: text, input: anyObject })),
  }),
  borrowed: object({
    session: hash,
    provider: text,
    lines: array(z.union([z.tuple([count, count]), object({ id: count, n: count, text, date: optional(date) })])),
    previous: optional(count),
  }),
  context: object({
    borrowed: optional(count),
    prompt: count,
    instructions: optional(count),
    view: object({
      spans: array(count),
      asOf: count,
      utcOffset: optional(z.number().check(z.gte(-1440), z.lte(1440))),
    }),
    ...opening,
    lines: array(count),
    limits: object({ words: amount, message: amount }),
    window: amount,
    leftOut: optional(array(object({ from: count, to: optional(count), since: count }))),
  }),
  "context.continued": object({ ...opening, context: count }),
  nudge: object({ text }),
  request: object({ context: count, model: text, digest: text, attempt: count }),
  response: object({ ...outcome, request: count, leaveOut: optional(object({ from: count, to: count })) }),
  completion: object({ ...outcome, by: text, role: z.enum(["compactor", "plugin", "child"]), digest: text }),
  "child.started": object({ session: hash, title: optional(text) }),
  "child.erased": object({ session: hash, parent: hash, events: count }),
  "approval.requested": object({ call: count, reason: optional(text) }),
  approval: object({ call: count, verdict: text, by: text, reason: optional(text), rules: optional(array(text)) }),
  "call.started": object({
    call: count,
    effect: text,
    sandbox: optional(
      object({ name: text, readOnly: flag, git: flag, hosts: optional(array(text)), paths: optional(array(text)) }),
    ),
  }),
  "call.outcome-unknown": object({ call: count }),
  "call.resolved": object({ call: count, choice: text }),
  question: object({ plugin: text, title: text, choices: array(text) }),
  answer: object({ question: count, choice: z.nullable(text), text: optional(text) }),
  summary: object({
    id: count,
    n: count,
    text: text.check(z.maxLength(MAX_SUMMARY_CHARACTERS)),
    sources: array(count),
    author: text,
    replaces: optional(z.nullable(count)),
    date: optional(date),
    stopgap: flag,
    erased: flag,
  }),
  "view.merged": object({ spans: array(count), reason: text }),
  erasure: object({ events: array(object({ seq: count, digest: hash })) }),
};

/** Why `event` cannot be the session's next, if it cannot. */
export function faultOfContent(session: Session, event: JournalEvent): string | undefined {
  if (entriesIn(session.state) > MAX_STATE_ENTRIES) return "too much is pending before it";
  return faultOfShape(event) ?? faultOfMeaning(session, event as SessionEvent);
}

/** Why `event` cannot be in any session, if it cannot. */
export function faultOfShape(event: JournalEvent): string | undefined {
  if (!isDate(event.time)) return "its time is not a date";
  if (isTooDeep(event.body)) return `its body is nested more than ${MAX_BODY_DEPTH} deep`;
  if (!Object.hasOwn(SHAPES, event.type)) return undefined;
  const [issue] = SHAPES[event.type as EventType].safeParse(event.body).error?.issues ?? [];
  return issue && `the "${issue.path.join(".")}" of this ${event.type} is missing or malformed`;
}

function entriesIn({ queue, turn, providers, lastDay, settings, leftOut = [] }: State): number {
  const lists = [queue, turn?.calls ?? [], turn?.inputs ?? [], providers, lastDay, Object.keys(settings), leftOut];
  return lists.reduce((sum, list) => sum + list.length, 0);
}

function faultOfMeaning(session: Session, { type, body, seq }: SessionEvent): string | undefined {
  const { state } = session;
  const tree = treeOf(session);
  const isLine = ({ id, n }: Address): boolean => isAddress({ id, n }) && id + n <= state.messages;
  const faultOfLines = (addresses: Address[], asOf?: number): string | undefined => {
    const missing = addresses.find((address) => !isLine(address) || !tree.stored.line(address, asOf));
    return missing && `it names the line ${nameOf(missing)}, which does not exist`;
  };
  const faultOfMessages = (...lists: (number | undefined)[][]): string | undefined => {
    const missing = lists.flat().find((id) => id !== undefined && id >= state.messages);
    return missing === undefined ? undefined : `it names message ${missing}, which does not exist`;
  };
  const faultOfEvent = (named: number | undefined, expected: EventType): string | undefined =>
    named === undefined || (named < seq && session.event(named).type === expected)
      ? undefined
      : `event ${named}, which it names, is no earlier ${expected}`;

  switch (type) {
    case "session.created":
      return seq === 0 ? undefined : "only event 0 creates a session";
    case "message":
      if (body.id !== state.messages) return `it is message ${body.id}, where message ${state.messages} is due`;
      return faultOfMessages([body.result?.call]);
    case "turn.ended":
      return faultOfMessages([body.answer]);
    case "approval": {
      if (!body.review) return undefined;
      const isPending = state.turn?.calls.some((pending) => pending.call === body.call);
      const call = isPending ? session.message(body.call) : undefined;
      return call?.kind === "tool" && hashOf(session.event(call.seq)) === body.review.event ? undefined : OTHER_CALL;
    }
    case "view.merged":
      return faultOfLines(addressesOf(body.spans));
    case "request":
      return faultOfEvent(body.context, "context");
    case "context.continued":
      return faultOfEvent(body.context, "context") ?? faultOfMessages(body.whole, body.words);
    case "borrowed": {
      const isNamed = ([at, index]: [number, number]): boolean => {
        const event = at < seq ? (session.journal.readCached(at) as SessionEvent) : undefined;
        return event?.type === "borrowed" && "text" in (event.body.lines[index] ?? []);
      };
      const isWhole = body.lines.every((line) => !Array.isArray(line) || isNamed(line));
      return (
        faultOfEvent(body.previous, "borrowed") ?? (isWhole ? undefined : "it names a line that was never borrowed")
      );
    }
    case "context":
      return (
        faultOfEvent(body.borrowed, "borrowed") ??
        faultOfEvent(body.prompt, "prompt") ??
        faultOfEvent(body.instructions, "instructions") ??
        faultOfMessages(body.whole, body.words) ??
        faultOfLines([...addressesOf(body.view.spans), ...body.lines.map((id) => ({ id, n: 1 }))], body.view.asOf)
      );
    case "summary": {
      if (!isLine(body)) return `it sums up ${nameOf(body)}, which is no line of this chat`;
      const replaced = session.summary(body.id, body.n)?.seq ?? null;
      // An erasure can make a source short enough to be its own line, which it was not when it was summarised.
      const isNew = (): boolean => (session.journal.hasErasures ? replaced === null : !tree.has(body));
      const fits = body.replaces === undefined ? isNew() : body.replaces === replaced;
      return fits ? undefined : `it does not name the summary of ${nameOf(body)} that it replaces`;
    }
    default:
      return undefined;
  }
}
