// Codex writes each message twice: as an event for its screen, and as an item for the model, beside injected context.
import type { HistoryMessage, Importer, ImportFile, Kind } from "../../../core/index.ts";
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
import { convertRecords, firstLineOf, recordsOf } from "./records.ts";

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

/** Their files can be most of a folder's bytes, so only the first record is read. */
async function isOfSubagent(file: ImportFile): Promise<boolean> {
  for await (const record of recordsOf(file)) return "subagent" in fieldsOf(payloadOf(record).source);
  return false;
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
  async *read(file, { passOver }) {
    if (await isOfSubagent(file)) return passOver("subagent");
    const fromEvents = await kindsOfEvents(file);
    const repeats = new Repeats();
    let session: Fields | undefined;
    let date: string | undefined;
    yield* convertRecords(file, passOver, function* (record) {
      const payload = payloadOf(record);
      const type = wordOf(payload.type ?? record.type ?? record.record_type);
      date = dateOf(record.timestamp) ?? date;
      if (type === "session_meta" || (!type && "id" in record)) return void (session ??= payload);
      const message = isEvent(record) ? messageOfEvent(payload) : messageOfItem(payload);
      if (!message) return passOver(type);
      if (!isEvent(record) && fromEvents.has(message.kind)) return;
      if (message.kind !== "echo" && !message.text.trim()) return passOver("notice");
      const id = stringOf(session?.id);
      yield { ...message, date, key: id ? `${id} ${repeats.before(message)}` : undefined };
    });
  },
};
