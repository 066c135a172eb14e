// The record `{kind, text, date}`, which Annal's own format shares with OptChat's.
import { type HistoryMessage, type Kind, KINDS } from "annal/plugin";
import { dateOf, type Fields, wordOf } from "./fields.ts";

/** UniiChat's name for a reply is its own. */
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
