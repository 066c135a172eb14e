// Gives each new message its recalled talk, from this session and from the project's main chat.
import {
  abortable,
  type BriefingContext,
  type MainChat,
  type Plugin,
  type PluginContext,
  type Recalled,
} from "annal/plugin";
import { isCopied, otherMainChat } from "../../lib/main-chat.ts";
import { isTalk } from "./kinds.ts";
import type { Wish } from "./recalled.ts";

/** The longest wait for the main chat. It is reached only if that chat's host is stopped or very busy. */
const MAIN_CHAT_MS = { attended: 300, unattended: 2000 };
/** A shorter chat is checked for talk that is out of sight, before anything is loaded. */
const SHORT_CHAT_MESSAGES = 100;
const AHEAD_BYTES = 4000;

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

function hasOlderTalk({ messages, isInSight }: BriefingContext): boolean {
  const count = messages.count();
  if (count > SHORT_CHAT_MESSAGES) return true;
  return Array.from({ length: count }, (_, id) => messages.get(id)).some(
    (message) => isTalk(message) && !message.leftOut && !isInSight(message.id),
  );
}

export function recallUnasked(annal: Parameters<Plugin>[0]): void {
  /** Each session's search for a draft, while it runs. */
  const ahead = new Map<string, AbortController>();

  /** Each search ends the one for the draft before it. */
  async function inOwnChat(context: PluginContext, text: string, wish: Omit<Wish, "topics">): Promise<Recalled[]> {
    const { session } = context;
    ahead.get(session)?.abort();
    const stop = new AbortController();
    if (wish.isAhead) ahead.set(session, stop);
    try {
      const topics = (await import("./topics.ts")).topicsOf(text);
      if (topics.length === 0) return [];
      const { recalledTalk } = await import("./recalled.ts");
      return await recalledTalk(
        { ...context, signal: wish.isAhead ? stop.signal : context.signal },
        { ...wish, topics },
      );
    } catch (error) {
      if (stop.signal.aborted) return [];
      throw error;
    } finally {
      if (ahead.get(session) === stop) ahead.delete(session);
    }
  }

  /** A main chat that cannot be read gives nothing. The recall tool says why. */
  async function inMainChat(main: MainChat, context: PluginContext, text: string, bytes: number): Promise<Recalled[]> {
    if ((await import("./topics.ts")).topicsOf(text).length === 0) return [];
    const { session } = main;
    const signal = AbortSignal.timeout(MAIN_CHAT_MS[context.attended ? "attended" : "unattended"]);
    const asking = main.query<Recalled[]>("recalled", { text, bytes }, { forModel: true, signal });
    const pieces = (await abortable(asking, signal).catch(() => undefined)) ?? [];
    return pieces.filter((piece) => !isCopied(context, piece)).map((piece) => ({ ...piece, session }));
  }

  annal.on("context", async (context) => {
    const { words, isInSight, recalledBytes } = context;
    const text = words.map((message) => message.text).join("\n");
    if (!text) return undefined;
    const main = otherMainChat(context);
    const bytes = main ? recalledBytes / 2 : recalledBytes;
    const own = hasOlderTalk(context) ? await inOwnChat(context, text, { bytes, isInSight }) : [];
    const borrowed = main ? await inMainChat(main, context, text, own.length > 0 ? bytes : recalledBytes) : [];
    return { recalled: [...own, ...borrowed] };
  });

  annal.query({
    name: "recalled",
    run: ({ text, bytes, isAhead }, context) =>
      inOwnChat(context, textOf(text), { bytes: Number(bytes), isInSight: () => false, isAhead: isAhead === true }),
  });

  annal.query({
    name: "recall-ahead",
    async run({ text }, context) {
      const input = { text: textOf(text), bytes: AHEAD_BYTES, isAhead: true };
      if (context.messages.count() > SHORT_CHAT_MESSAGES)
        await inOwnChat(context, input.text, { ...input, isInSight: () => false });
      await otherMainChat(context)?.query("recalled", input);
    },
  });

  annal.on("close", ({ session }) => ahead.get(session)?.abort());
}
