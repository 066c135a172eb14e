// Ranked search over the original messages. The index and the search load on first use.
import {
  byteLength,
  type JsonObject,
  KINDS,
  messageOf,
  type Plugin,
  type PluginContext,
  RESULT_CHARACTERS,
  type ToolContext,
} from "annal/plugin";
import { isCopied, MAIN_PREFIX, otherMainChat } from "../../lib/main-chat.ts";
import { objectSchema } from "../../lib/tool-schema.ts";
import type { Progress } from "./catch-up.ts";
import { printFound, printProgress } from "./print.ts";
import { checkRequest, DEFAULT_LIMIT, type Found, type Request, splitTyped } from "./request.ts";
import type { SearchOptions } from "./search.ts";
import { recallUnasked } from "./unasked.ts";

/** The index is written when it is this many messages behind, and this long after a launch or a step, which it must not slow. */
const KEEP_UP = { messages: 64, afterMs: 2000 };
const NOTICE_MS = 10_000;
/** The most that one hit takes of a result. */
const HIT_BYTES = 1100;
/** A list by date may take this share of a result, which leaves room for the lines around it. */
const LIST_SHARE = 0.8;
const JUST_SAID_MESSAGES = 16;

async function search(context: PluginContext, request: Request, options: Partial<SearchOptions> = {}): Promise<Found> {
  const loaded = await import("./search.ts");
  return loaded.search(context, request, { resultBytes: RESULT_CHARACTERS, ...options });
}

/**
 * The turn's request and its latest messages, where the model has them whole. A query is made of those very words, so
 * they and whatever happens to precede them would be its best hits.
 */
function recentInContext({ turn, messages, resultBytes }: ToolContext): number[] {
  if (turn === undefined) return [];
  const from = Math.max(turn + 1, messages.count() - JUST_SAID_MESSAGES);
  const latest = Array.from({ length: messages.count() - from }, (_, at) => messages.count() - 1 - at);
  // Even a context that was opened in the middle of the turn has this much of the latest steps.
  let room = resultBytes;
  return [turn, ...latest].filter((id) => {
    const { kind, text } = messages.get(id);
    return kind === "tool" || kind === "echo"
      ? (room -= byteLength(text)) >= 0
      : kind !== "note" && byteLength(text) <= resultBytes;
  });
}

/** Indexing in the background only saves time. Each search makes sure itself that it covers every message. */
function keepUpInBackground(annal: Parameters<Plugin>[0]): void {
  const sessions = new Map<string, { context: PluginContext; checkedAt: number; timer?: NodeJS.Timeout }>();

  function schedule({ session }: PluginContext): void {
    const open = sessions.get(session);
    if (!open || open.timer || open.context.messages.count() - open.checkedAt < KEEP_UP.messages) return;
    const { context } = open;
    const run = async (): Promise<void> => {
      open.checkedAt = context.messages.count();
      try {
        await (await import("./catch-up.ts")).keepUp(context, KEEP_UP.messages);
        open.timer = undefined;
      } catch (error) {
        if (sessions.get(session) === open) context.notify(`Recall's index is not being kept up: ${messageOf(error)}`);
      }
    };
    open.timer = setTimeout(() => void run(), KEEP_UP.afterMs).unref();
  }

  annal.on("open", (context) => {
    sessions.set(context.session, { context, checkedAt: 0 });
    schedule(context);
  });
  annal.on("step", schedule);
  annal.on("close", ({ session }) => {
    clearTimeout(sessions.get(session)?.timer);
    sessions.delete(session);
  });
}

/** Searches this session and, from a side session, the project's main chat. */
async function searchAndPrint(
  context: PluginContext,
  input: JsonObject,
  options: Partial<SearchOptions>,
  reader: { isModel: boolean; nextPage(this: void, page: number): string; opening: string },
): Promise<string> {
  const request = checkRequest(input);
  const found = await search(context, request, options);
  const { resultBytes = RESULT_CHARACTERS, listBytes = null } = options;
  try {
    const asked = { forModel: reader.isModel };
    const main = await otherMainChat(context)?.query<Found>("recall", { ...input, resultBytes, listBytes }, asked);
    const hits = main?.hits.filter((hit) => !isCopied(context, hit)) ?? [];
    return printFound(found, request, reader.nextPage, main && { ...main, hits, opening: reader.opening });
  } catch (error) {
    context.signal.throwIfAborted();
    return `${printFound(found, request, reader.nextPage)}\nThe project's main chat could not be searched: ${messageOf(error)}`;
  }
}

const recall: Plugin = (annal) => {
  keepUpInBackground(annal);
  recallUnasked(annal);
  annal.on("erase", async (context) => {
    if (context.erasing.changed) await (await import("./catch-up.ts")).eraseIndex(context);
  });

  annal.tool({
    name: "recall",
    description:
      "Search every message of the chat, best first. It matches words, not meanings, so give the words that the message " +
      "itself would have; other forms of them and parts of identifiers match too. If no hit answers, ask again as the " +
      "message was likely put, with synonyms or a guess at the answer: after `database choice`, try `use postgres " +
      'sqlite`. "Quoted words" must appear exactly. from or to with no query lists what was said then. Each hit has its ' +
      "id, and for a long message the zoom page that holds the match. Read a hit that may correct another before you " +
      "rely on that one.",
    input: objectSchema([], {
      query: { type: "string" },
      kind: { type: "string", description: `Only these kinds, separated by commas: ${KINDS.join(", ")}` },
      from: { type: "string", description: "The first date, such as 2025-03-04 or 2025-03" },
      to: { type: "string", description: "The last date" },
      page: { type: "integer", minimum: 1, description: "Page of hits (default 1)" },
    }),
    effect: "read",
    display: {
      kind: "search",
      about: ({ query, from, to }) => ({
        subject: (query || ([from, to] as string[]).filter(Boolean).join(" to ")) as string,
      }),
    },
    chat: true,
    async run(input, context) {
      const { resultBytes } = context;
      const chats = otherMainChat(context) ? 2 : 1;
      const limit = Math.max(1, Math.min(DEFAULT_LIMIT, Math.floor(resultBytes / HIT_BYTES / chats)));
      const report = (progress: Progress): void => context.progress(printProgress(progress));
      return searchAndPrint(
        context,
        { ...input, limit },
        { resultBytes, listBytes: (LIST_SHARE * resultBytes) / chats, report, leftOut: recentInContext(context) },
        {
          isModel: true,
          nextPage: (page) => `recall again with page ${page}`,
          opening: 'to open one, zoom with chat "main"',
        },
      );
    },
  });

  annal.command({
    name: "recall",
    usage: "QUERY",
    description: "Search every message, best first; kind:, from: and to: narrow it",
    async run(args, context) {
      let noticedAt = -Infinity;
      const report = (progress: Progress): void => {
        if (performance.now() - noticedAt < NOTICE_MS) return;
        noticedAt = performance.now();
        context.notify(printProgress(progress));
      };
      return searchAndPrint(
        context,
        splitTyped(args),
        { report },
        {
          isModel: false,
          nextPage: (page) => `add page:${page}`,
          opening: `/zoom ${MAIN_PREFIX}ID opens one`,
        },
      );
    },
  });

  annal.query({
    name: "recall",
    run({ typed, resultBytes, listBytes, ...input }: JsonObject, context) {
      const request = checkRequest({ ...input, ...(typeof typed === "string" && splitTyped(typed)) });
      return search(context, request, {
        ...(typeof resultBytes === "number" && { resultBytes }),
        ...(typeof listBytes === "number" && { listBytes }),
      });
    },
  });
  annal.query({ name: "recall-progress", run: async (_, context) => (await import("./catch-up.ts")).advance(context) });
  annal.query({ name: "recall-follow", run: async (_, context) => (await import("./catch-up.ts")).follow(context) });
};

export default recall;
