// What is asked of recall, and what it answers.
import { AnnalError, formatCount, type JsonObject, type Kind, KINDS } from "annal/plugin";

export const DEFAULT_LIMIT = 10;
const MAX_QUERY_CHARACTERS = 2000;
const MAX_DEPTH = 10_000;

export interface Request {
  /** Empty if only dates are given. */
  query: string;
  kinds?: Kind[];
  from?: string;
  to?: string;
  /** From 1. */
  page: number;
  limit: number;
}

export type { Found, Hit } from "../../lib/recall.ts";

export const wrongUsage = (message: string): AnnalError => new AnnalError("usage", message);

/** Models send an empty value for what they mean to leave out. */
function optionalText(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null || typeof value === "string") return value?.trim() || undefined;
  throw wrongUsage(`"${name}" is text, not ${JSON.stringify(value)}.`);
}

function kindsIn(text: string): Kind[] {
  return text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((name) => {
      const kind = KINDS.find((each) => each === name.toLowerCase());
      if (!kind) throw wrongUsage(`A kind is one of ${KINDS.join(", ")}, not "${name}".`);
      return kind;
    });
}

function countOf(name: string, value: unknown): number {
  const count = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof count === "number" && Number.isInteger(count) && count > 0) return count;
  throw wrongUsage(`"${name}" is a whole number from 1, not ${JSON.stringify(value)}.`);
}

export function checkRequest(input: JsonObject): Request {
  const query = optionalText("query", input.query) ?? "";
  const [from, to] = [optionalText("from", input.from), optionalText("to", input.to)];
  if (!query && !from && !to) throw wrongUsage("The query is empty; give a word to search for, or a date.");
  if (query.length > MAX_QUERY_CHARACTERS) {
    throw wrongUsage(`A query has at most ${formatCount(MAX_QUERY_CHARACTERS)} characters; keep its rarest words.`);
  }
  const [page, limit] = [countOf("page", input.page ?? 1), countOf("limit", input.limit ?? DEFAULT_LIMIT)];
  if (page * limit > MAX_DEPTH) {
    throw wrongUsage(`Recall gives the best ${formatCount(MAX_DEPTH)} hits at most; ask for fewer, or filter by date.`);
  }
  const kind = optionalText("kind", input.kind);
  return { query, kinds: kind === undefined ? undefined : kindsIn(kind), from, to, page, limit };
}

/** A query as it is typed in the chat, with `kind:`, `from:`, `to:` and `page:` among its words. */
export function splitTyped(typed: string): JsonObject {
  const named: JsonObject = {};
  const query = typed.replace(/"[^"]*"|(?<=^|\s)(kind|from|to|page):(\S+)/g, (whole, name?: string, value?: string) => {
    if (name) named[name] = value!;
    return name ? "" : whole;
  });
  return { ...named, query };
}
