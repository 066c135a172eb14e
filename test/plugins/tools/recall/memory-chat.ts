// A chat for recall alone: its messages and its store are in memory.
import type { HistoryMessage, JsonObject } from "../../../../core/index.ts";
import { checkRequest } from "../../../../plugins/tools/recall/request.ts";
import { search, type SearchOptions } from "../../../../plugins/tools/recall/search.ts";
import type { Chat } from "../../../../plugins/tools/recall/stored-index.ts";

const NOW = new Date(2026, 5, 17, 12);
let made = 0;

type Key = Parameters<Chat["store"]["get"]>[0];
const nameOf = (key: Key) => (typeof key === "string" ? key : key[1]);

export function memoryChat(history: (HistoryMessage | string)[] = []) {
  const values = new Map<string, Buffer>();
  const chat = {
    home: "",
    session: String(made++),
    signal: new AbortController().signal,
    store: {
      get: async (key: Key) => values.get(nameOf(key)),
      async batch(changes: [Key, Uint8Array | undefined][]) {
        for (const [key, value] of changes) {
          if (value) values.set(nameOf(key), Buffer.from(value));
          else values.delete(nameOf(key));
        }
      },
    },
    messages: {
      count: () => history.length,
      get(id: number) {
        const given = history[id]!;
        const message = typeof given === "string" ? { kind: "note", text: given } : given;
        return { id, seq: id, date: "2020-01-01T00:00:00.000Z", ...message };
      },
      lineOf: () => undefined,
    },
  } as unknown as Chat;

  const find = (query: string, input: JsonObject = {}, options: Partial<SearchOptions> = {}) =>
    search(chat, checkRequest({ query, ...input }), { resultBytes: 30_000, now: NOW, ...options });
  const hits = async (...args: Parameters<typeof find>) => (await find(...args)).hits;
  return {
    chat,
    history,
    values,
    find,
    hits,
    ids: async (...args: Parameters<typeof find>) => (await hits(...args)).map(({ id }) => id),
    /** Those that have a word of the query themselves. */
    matching: async (...args: Parameters<typeof find>) =>
      (await hits(...args)).filter(({ matched }) => matched.length > 0).map(({ id }) => id),
  };
}
