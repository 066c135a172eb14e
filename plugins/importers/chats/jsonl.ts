// Annal's own format, which is also the one to write by hand or from a script.
import { AnnalError, type HistoryMessage, type Importer, type Kind, KINDS } from "../../../core/index.ts";
import { dateOf, type Fields, wholeNumber, wordOf } from "./fields.ts";
import { convertRecords, firstLineOf } from "./records.ts";

/** UniiChat's name for a reply is its own. */
export const kindOf = (value: unknown): Kind | undefined =>
  wordOf(value) === "unii" ? "talk" : KINDS.find((kind) => kind === wordOf(value));

function parseMessage(fields: Fields): HistoryMessage {
  if ("sig" in fields && "digest" in fields) throw new Error("it is a signed event, which `annal verify` checks");
  const { text } = fields;
  const id = wholeNumber(fields.id);
  const kind = kindOf(fields.kind);
  if (!kind) {
    throw new Error(`"kind" must be one of ${KINDS.join(", ")}, not ${JSON.stringify(fields.kind) ?? "missing"}`);
  }
  if (typeof text !== "string") throw new Error('"text" must be a string');
  const date = dateOf(fields.date);
  // An export's messages are known in any range of it.
  return date && id !== undefined ? { kind, text, date, key: `${id} ${date}`, position: id } : { kind, text, date };
}

/** Such a file must not pass for plain text: a note, once signed, cannot be taken back. */
const isArrayOfMessages = (start: string): boolean => /^\s*\[\s*\{.*"kind"\s*:/is.test(start.slice(0, 4000));

export const jsonl: Importer = {
  name: "jsonl",
  description: "{kind, text, date?} a line",
  whole: true,
  recognises({ name, start, named }) {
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
