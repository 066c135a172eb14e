// Reads the record `{kind, text, date}`, which Annal's format shares with OptChat's.
import { type HistoryMessage, type Kind, KINDS } from "annal/plugin";
import { dateOf, type Fields, wordOf } from "./fields.ts";

/** UniiChat gives replies the kind `unii`. */
export const kindOf = (value: unknown): Kind | undefined =>
  wordOf(value) === "unii" ? "talk" : KINDS.find((kind) => kind === wordOf(value));

export function messageIn(record: Fields): HistoryMessage {
  const kind = kindOf(record.kind);
  if (!kind) {
    throw new Error(`"kind" must be one of ${KINDS.join(", ")}, not ${JSON.stringify(record.kind) ?? "missing"}`);
  }
  if (typeof record.text !== "string") throw new Error('"text" must be a string');
  return { kind, text: record.text, date: dateOf(record.date) };
}
