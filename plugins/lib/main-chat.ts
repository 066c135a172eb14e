// For plugins that show a side session messages of the project's main chat.
import type { MainChat, Message, PluginContext } from "annal/plugin";

/** Stands before the id of such a message, since each chat numbers its own from 0. */
export const MAIN_PREFIX = "main:";

/** The project's main chat, if this session may use it and is not that chat itself. */
export function otherMainChat({ mainChat, session }: PluginContext): MainChat | undefined {
  const main = mainChat();
  return [undefined, session].includes(main?.session) ? undefined : main;
}

/** Whether this session has that message of the main chat too, as a fork does. */
export function isCopied(
  { messages }: PluginContext,
  { id, kind, date }: Pick<Message, "id" | "kind" | "date">,
): boolean {
  const own = id < messages.count() ? messages.get(id) : undefined;
  return own?.date === date && own.kind === kind;
}
