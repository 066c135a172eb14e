import {
  AnnalError,
  byteLength,
  formatCount,
  KINDS,
  MAX_MESSAGE_BYTES,
  messageOf,
  readLines,
} from "../../../core/index.ts";
import type { HistoryMessage, Plugin } from "../../../core/index.ts";
import { parseDate } from "./date.ts";

const LINES_OF_FIRST_ITEM = 8;

/** Names are matched in any letter case. */
function fieldsOf(line: string): Record<string, unknown> {
  const value: unknown = JSON.parse(line);
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Error("it is not a JSON object");
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name.trim().toLowerCase(), field]));
}

function parseMessage(line: string): HistoryMessage {
  const fields = fieldsOf(line);
  if ("sig" in fields && "digest" in fields) throw new Error("it is a signed event, which `annal verify` checks");
  const kind = KINDS.find((each) => typeof fields.kind === "string" && each === fields.kind.trim().toLowerCase());
  if (!kind)
    throw new Error(`"kind" must be one of ${KINDS.join(", ")}, not ${JSON.stringify(fields.kind) ?? "missing"}`);
  const { text, date } = fields;
  if (typeof text !== "string") throw new Error('"text" must be a string');
  if (byteLength(text) > MAX_MESSAGE_BYTES) throw new Error(`its text is over ${formatCount(MAX_MESSAGE_BYTES)} bytes`);
  return { kind, text, date: date === undefined || date === null || date === "" ? undefined : parseDate(date) };
}

/** Such a file must not pass for plain text: a note, once signed, cannot be taken back. */
async function isArrayOfMessages(path: string): Promise<boolean> {
  const start: string[] = [];
  for await (const { text } of readLines(path)) if (start.push(text) === LINES_OF_FIRST_ITEM) break;
  return /^\s*\[\s*\{.*"kind"\s*:/is.test(start.join(""));
}

async function recognises(path: string): Promise<boolean> {
  if (/\.(jsonl|ndjson)$/i.test(path) || (await isArrayOfMessages(path))) return true;
  for await (const { text } of readLines(path)) return /^\s*\{.*"(kind|digest)"\s*:/is.test(text);
  return false;
}

async function* read(path: string): AsyncGenerator<HistoryMessage> {
  if (await isArrayOfMessages(path)) {
    throw new AnnalError("input", `${path} is a JSON array, not one message a line; \`jq -c '.[]'\` converts it.`);
  }
  for await (const { number, text } of readLines(path)) {
    let message: HistoryMessage;
    try {
      message = parseMessage(text);
    } catch (error) {
      const cause = error instanceof SyntaxError ? `it is not valid JSON (${error.message})` : messageOf(error);
      throw new AnnalError("input", `Line ${number} of ${path} is no {kind, text, date?} message: ${cause}.`);
    }
    yield message;
  }
}

const jsonl: Plugin = (annal) => {
  annal.importer({ name: "jsonl", description: "{kind, text, date?} a line", recognises, read });
};

export default jsonl;
