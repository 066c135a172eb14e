// Imports a Codex session. Codex writes each message twice: as an event for its screen, and as an item for the model.
import {
  type HistoryMessage,
  type ImportContext,
  type Importer,
  type ImportFile,
  type Kind,
  sha256,
} from "annal/plugin";
import { Decisions, handedPlanIn } from "./codex-decisions.ts";
import { Lineage } from "./codex-fork.ts";
import { GO_AHEAD, planMessage } from "./decisions.ts";
import {
  blocksOf,
  callText,
  dateOf,
  type Fields,
  fieldsOf,
  paragraphs,
  Repeats,
  stringOf,
  textOf,
  wordOf,
} from "./fields.ts";
import { convertRecords, firstFound, firstLineOf, recordsOf } from "./records.ts";

const WRAPPED = /"type"\s*:\s*"(?:session_meta|response_item|event_msg|turn_context)"/i;
const BARE = /"record_type"\s*:|"type"\s*:\s*"input_text"/i;

const INJECTED = /^\s*(?:<(\w{1,40}_[\w -]{1,40}|skill)>.*<\/\1>\s*$|<\/?image\b|# AGENTS\.md instructions)/s;
/** An editor puts its open files before what was typed. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:\s*/m;

function requestIn(text: string): string {
  const heading = /^\s*# (Context from|Files mentioned)/.test(text) ? REQUEST_HEADING.exec(text) : null;
  return heading ? text.slice(heading.index + heading[0].length) : text;
}

/** Old files have items alone, with no wrapper. */
const payloadOf = (record: Fields): Fields => ("payload" in record ? fieldsOf(record.payload) : record);

function messageOfEvent(event: Fields): HistoryMessage | undefined {
  const item = wordOf(event.type) === "item_completed" ? fieldsOf(event.item) : event;
  const type = wordOf(item.type).replace("_", "");
  const text = textOf(item.message ?? item.content ?? item.text);
  if (type === "usermessage") return { kind: "user", text: requestIn(text) };
  return type === "agentmessage" ? { kind: "talk", text } : undefined;
}

function messageOfItem(item: Fields): HistoryMessage | undefined {
  const type = wordOf(item.type);
  if (type.endsWith("_call_output")) {
    return { kind: "echo", text: textOf(item.output) || textOf(fieldsOf(item.output).content) };
  }
  if (type.endsWith("_call")) {
    const input = item.arguments ?? item.input ?? item.action;
    return { kind: "tool", text: callText(item.name ?? type.slice(0, -"_call".length), input) };
  }
  const role = type === "message" ? wordOf(item.role) : "";
  if (role === "assistant") return { kind: "talk", text: textOf(item.content) };
  if (role !== "user") return undefined;
  const texts = blocksOf(item.content).map(textOf);
  return { kind: "user", text: requestIn(paragraphs(texts.filter((text) => !INJECTED.test(text)))) };
}

const isEvent = (record: Fields): boolean => wordOf(record.type) === "event_msg";

/** The kinds that this file has events for. Their items are only copies. */
async function kindsOfEvents(file: ImportFile): Promise<Set<Kind>> {
  const kinds = new Set<Kind>();
  for await (const record of recordsOf(file)) {
    const message = isEvent(record) && messageOfEvent(payloadOf(record));
    if (message) kinds.add(message.kind);
    if (kinds.has("user") && kinds.has("talk")) break;
  }
  return kinds;
}

/** Reads only the first record, since subagents' files can be most of a folder's bytes. */
async function isOfSubagent(file: ImportFile): Promise<boolean> {
  for await (const record of recordsOf(file)) return "subagent" in fieldsOf(payloadOf(record).source);
  return false;
}

/** Old files name their directory only in the context that they give the model. */
function directoryIn(record: Fields): string {
  const { cwd, role, content } = payloadOf(record);
  const context = wordOf(role) === "user" ? textOf(content) : "";
  if (!context.trimStart().startsWith("<environment_context>")) return stringOf(cwd);
  return /(?:<cwd>|Current working directory: )([^<\n]+)/.exec(context)?.[1] ?? "";
}

/** Turns a file's records into messages. Journals hold digests of their keys, so those must not change. */
async function* read(file: ImportFile, { passOver }: ImportContext): AsyncGenerator<HistoryMessage> {
  if (await isOfSubagent(file)) return passOver("subagent");
  const fromEvents = await kindsOfEvents(file);
  const repeats = new Repeats();
  const lineage = new Lineage();
  const decisions = new Decisions();
  let date: string | undefined;
  let lastReply = "";
  /** A plan is held until the next message, which may be a reply that repeats it. */
  const heldPlan: HistoryMessage[] = [];

  function* keyed(message: HistoryMessage): Generator<HistoryMessage> {
    const { kind, text } = message;
    if (kind !== "echo" && !text.trim()) return passOver("notice");
    if (kind === "talk") lastReply = text;
    yield* heldPlan.splice(0).filter((held) => kind !== "talk" || !text.includes(held.text));

    const before = repeats.before(message);
    const keys = lineage.owners().flatMap((id) => (id ? [`${id} ${before}`] : []));
    const plan = kind === "user" ? handedPlanIn(text) : "";
    if (!plan) return yield { ...message, key: keys[0], aliases: keys.slice(1).map((key) => ({ key })) };
    // Release 0.1.0 took all of it for the user's words.
    const aliases = keys.map((key) => ({ kind, text, key }));
    if (!lastReply.includes(plan)) yield { ...planMessage(plan), date, aliases };
    yield { kind, text: GO_AHEAD, date, key: keys[0] && `${keys[0]} ${sha256(plan)}`, aliases };
  }

  yield* convertRecords(file, passOver, function* (record) {
    const payload = payloadOf(record);
    const type = wordOf(payload.type ?? record.type ?? record.record_type) || ("id" in record ? "session_meta" : "");
    date = dateOf(record.timestamp) ?? date;
    lineage.follow(type, payload, date);
    if (type === "session_meta") return;
    const message = isEvent(record) ? messageOfEvent(payload) : messageOfItem(payload);
    const decision = decisions.take(type, payload);
    if (!message && !decision) return passOver(type);
    if (message && (isEvent(record) || !fromEvents.has(message.kind))) yield* keyed({ ...message, date });
    if (!decision) return;
    yield* heldPlan.splice(0);
    if (decision.kind === "user") yield { ...decision, date };
    else if (!lastReply.includes(decision.text)) heldPlan.push({ ...decision, date });
  });
  yield* heldPlan;
}

export const codex: Importer = {
  name: "codex",
  description: "a Codex session",
  accepts({ start }) {
    const first = firstLineOf(start);
    const isOldHeader =
      ["id", "timestamp"].every((name) => first.includes(`"${name}"`)) && !/"(type|kind)"/i.test(first);
    return WRAPPED.test(first) || (isOldHeader && (BARE.test(start) || first.includes('"instructions"')));
  },
  directoryOf: (file) => firstFound(file, directoryIn),
  read,
};
