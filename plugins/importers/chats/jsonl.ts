// Imports Annal's own message format, which is also the one to write by hand or from a script.
import { AnnalError, type HistoryMessage, type Importer, type Kind, KINDS } from "annal/plugin";
import { dateOf, type Fields, wholeNumber, wordOf } from "./fields.ts";
import { convertRecords, firstLineOf } from "./records.ts";

/** UniiChat gives replies the kind `unii`. */
export const kindOf = (value: unknown): Kind | undefined =>
  wordOf(value) === "unii" ? "talk" : KINDS.find((kind) => kind === wordOf(value));

/** Reads the record `{kind, text, date}`, which OptChat's format has too. */
export function messageIn(record: Fields): HistoryMessage {
  const kind = kindOf(record.kind);
  if (!kind) {
    throw new Error(`"kind" must be one of ${KINDS.join(", ")}, not ${JSON.stringify(record.kind) ?? "missing"}`);
  }
  if (typeof record.text !== "string") throw new Error('"text" must be a string');
  return { kind, text: record.text, date: dateOf(record.date) };
}

function parseMessage(fields: Fields): HistoryMessage {
  if ("sig" in fields && "digest" in fields) throw new Error("it is a signed event, which `annal verify` checks");
  const { kind, text, date } = messageIn(fields);
  const id = wholeNumber(fields.id);
  // The id and date identify an exported message, whichever range it was exported in.
  return date && id !== undefined ? { kind, text, date, key: `${id} ${date}`, position: id } : { kind, text, date };
}

/** Such a file must not pass for plain text: a note, once signed, cannot be taken back. */
const isArrayOfMessages = (start: string): boolean => /^\s*\[\s*\{.*"kind"\s*:/is.test(start.slice(0, 4000));

export const jsonl: Importer = {
  name: "jsonl",
  description: "{kind, text, date?} a line",
  whole: true,
  accepts({ name, start, named }) {
    const first = firstLineOf(start);
    if (!named) return /"kind"\s*:/i.test(first) && /"text"\s*:/i.test(first);
    return (
      (start !== "" && /\.(jsonl|ndjson)$/i.test(name)) ||
      isArrayOfMessages(start) ||
      /"(kind|digest)"\s*:/i.test(first)
    );
  },
  read(file) {
    if (isArrayOfMessages(file.start)) {
      throw new AnnalError(
        "input",
        `${file.name} is a JSON array, not one message a line; \`jq -c '.[]'\` converts it.`,
      );
    }
    return convertRecords(file, undefined, (record) => [parseMessage(record)]);
  },
};
