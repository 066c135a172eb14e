// Declares which fields of an event are free text, and masks secrets in them. No other field is ever altered.
import { copyJson, isObject } from "../util/json.ts";
import { MASKED } from "../util/text.ts";
import type { Bodies, EventType, MessageBody } from "./events.ts";

/** Where a secret stands in a text. It never includes a line break. */
export interface SecretSpan {
  start: number;
  end: number;
  /** It is one of Annal's own credentials, which stay masked even when the user hands secrets over. */
  own?: boolean;
}

export interface Masker {
  /** In order, and without overlaps. */
  find(text: string): SecretSpan[];
  /** Takes note of the secrets in a whole file, so that any part of it is masked too. */
  learn(path: string, text: string): void;
  /** Looks for new env files and private keys now. Otherwise a large project is searched only now and then. */
  refresh(): void;
}

export const NO_SECRETS: Masker = { find: () => [], learn() {}, refresh() {} };

export function maskSpans(text: string, spans: SecretSpan[]): string {
  const pieces = spans.map(({ start }, at) => text.slice(spans[at - 1]?.end ?? 0, start) + MASKED);
  return pieces.join("") + text.slice(spans.at(-1)?.end ?? 0);
}

type Change = (text: string, isKey?: true) => string;

/** `text` is free text throughout, the keys of an object included. A function handles a field that is partly so. */
type Rule<Value, Owner> =
  | "text"
  | "fixed"
  | ((value: Value, change: Change, owner: Owner) => Value)
  | (Value extends string ? never : Value extends (infer Item)[] ? Fields<Item> : Fields<Value>);

/** False for numbers, flags, a choice among fixed words, and objects and lists of only those. */
type HoldsString<Value> = string extends Value
  ? true
  : Value extends (infer Item)[]
    ? HoldsString<Item>
    : Value extends object
      ? string extends keyof Value
        ? true
        : { [Key in keyof Value]-?: HoldsString<Value[Key]> }[keyof Value]
      : false;

/** One rule for each field that can hold any string. A new field of that kind does not compile until it has one. */
type Fields<Body> = {
  [Key in keyof Body as true extends HoldsString<Body[Key]> ? Key : never]-?: Rule<NonNullable<Body[Key]>, Body>;
};

const OUTCOME = { model: "fixed", error: "text" } as const;

const OPENING = { status: "text", recalled: { date: "fixed", text: "text", session: "fixed" } } as const;

const ATTACHMENT = { name: "text", type: "fixed" } as const;

const FREE_TEXT: { [Type in EventType]: Fields<Bodies[Type]> } = {
  "session.created": { title: "text", parent: "fixed" },
  "session.renamed": { title: "text" },
  "session.adopted": { settings: "fixed", providers: "fixed", lastModel: "fixed" },
  settings: { model: "fixed", compactor: "fixed" },
  "input.queued": {
    input: "fixed",
    model: "fixed",
    text: "text",
    expandedFrom: "text",
    attachments: ATTACHMENT,
    mentions: { name: "text", text: "text" },
    call: { name: "fixed", input: "text", place: "fixed" },
  },
  "input.withdrawn": { input: "fixed" },
  "turn.started": { input: "fixed" },
  "turn.ended": { inputs: "fixed", error: "text" },
  message: {
    text: changeMessageText,
    date: "fixed",
    origin: "fixed",
    input: "fixed",
    mentions: { name: "text", text: "text" },
    call: "fixed",
    result: { name: "fixed", diff: "text" },
    attachments: ATTACHMENT,
  },
  attachment: { type: "fixed", data: "fixed", text: "text" },
  instructions: { digest: "fixed", files: { path: "fixed", digest: "fixed", text: "text" }, sections: "text" },
  prompt: { digest: "fixed", system: "fixed", tools: { name: "fixed", description: "text", input: changeSchemaText } },
  borrowed: {
    session: "fixed",
    provider: "fixed",
    lines: (lines, change) => lines.map((line) => ("text" in line ? { ...line, text: change(line.text) } : line)),
  },
  context: OPENING,
  "context.continued": OPENING,
  nudge: { text: "text" },
  request: { model: "fixed", digest: "fixed" },
  response: OUTCOME,
  completion: { ...OUTCOME, by: "fixed", digest: "fixed" },
  "child.started": { session: "fixed", title: "text" },
  "child.erased": { session: "fixed", parent: "fixed" },
  "approval.requested": { reason: "text" },
  approval: {
    by: "fixed",
    reason: "text",
    rules: "text",
    review: { by: "fixed", event: "fixed", reason: "text", key: "fixed", sig: "fixed" },
  },
  "call.started": { sandbox: { name: "fixed", hosts: "text", paths: "text" } },
  "call.outcome-unknown": {},
  "call.resolved": {},
  question: { plugin: "fixed", title: "text", choices: "text" },
  answer: { choice: "text", text: "text" },
  summary: { text: "text", author: "fixed", date: "fixed" },
  "view.merged": {},
  erasure: { events: "fixed" },
};

/** A copy of `body` without the fields that hold free text. */
export function withoutFreeText(type: string, body: object): unknown {
  function strip(rule: unknown, value: unknown): unknown {
    if (rule === undefined || rule === "fixed") return value;
    if (!isObject(rule)) return null;
    if (Array.isArray(value)) return value.map((item) => strip(rule, item));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [
        key,
        strip(Object.hasOwn(rule, key) ? rule[key] : undefined, member),
      ]),
    );
  }
  return strip(Object.hasOwn(FREE_TEXT, type) ? FREE_TEXT[type as EventType] : "text", body);
}

/** A plain, well-formed copy of `body` with `change` applied to its free text. All of a plugin's event is free text. */
export function changeFreeText<Body extends object>(type: string, body: Body, change: Change): Body {
  function apply(rule: unknown, value: unknown, owner?: unknown): unknown {
    if (rule === undefined || rule === "fixed") return value;
    if (rule === "text") return copyJson(value, change);
    if (typeof rule === "function") return rule(value, change, owner);
    if (Array.isArray(value)) return value.map((item) => apply(rule, item));
    if (!isObject(value)) return value;
    for (const [key, inner] of Object.entries(rule as object)) {
      if (key in value) value[key] = apply(inner, value[key], value);
    }
    return value;
  }
  const copy = copyJson(body, (text) => text.toWellFormed());
  return apply(Object.hasOwn(FREE_TEXT, type) ? FREE_TEXT[type as EventType] : "text", copy) as Body;
}

function changeMessageText(text: string, change: Change, { call }: MessageBody): string {
  if (!call) return change(text);
  const start = call.name.length + 1;
  return text.slice(0, start) + changeArguments(text.slice(start), change);
}

/** Changes the strings in a call's JSON, so that it stays JSON and no escape hides a secret. */
export function changeArguments(written: string, change: Change): string {
  try {
    const input: unknown = JSON.parse(written);
    const changed = JSON.stringify(copyJson(input, change));
    return changed === JSON.stringify(input) ? written : changed;
  } catch {
    return change(written);
  }
}

const SCHEMA_TEXT = new Set(["title", "description", "default", "examples", "const", "enum"]);

function changeSchemaText<Schema>(schema: Schema, change: Change): Schema {
  if (Array.isArray(schema)) return schema.map((item: unknown) => changeSchemaText(item, change)) as Schema;
  if (!isObject(schema)) return schema;
  // An object under one of those words is the schema of a property that has that name.
  const entries = Object.entries(schema).map(([key, value]) => [
    key,
    SCHEMA_TEXT.has(key) && !isObject(value) ? copyJson(value, change) : changeSchemaText(value, change),
  ]);
  return Object.fromEntries(entries) as Schema;
}

/** Whether to leave secrets in: the user chose so, or the text was already masked when it was queued. */
export function keepsSecrets(type: string, body: object): boolean {
  if (type === "input.queued") return "keepSecrets" in body && body.keepSecrets === true;
  const { input, call } = body as MessageBody;
  return type === "message" && (input !== undefined || call?.byUser === true);
}
