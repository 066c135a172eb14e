import type { Message } from "../../core/index.ts";
import type { Purpose } from "./message-picker.ts";
import type { MessagePages } from "./message-pages.ts";

export interface ForkPoint {
  /** The last event that the fork copies. The default is the head. */
  at?: number | string;
  /** What the fork's composer starts with, in place of this chat's draft. */
  draft?: string;
}

export const describeForkAt: Purpose["describe"] = (name, message) => [
  message?.kind === "user" ? `Edit ${name} in a fork` : `Fork after ${name}`,
  "This chat and your files stay as they are.",
];

export function forkPointOf(message: Message, pages: MessagePages): ForkPoint {
  if (message.kind === "user") return { at: message.seq - 1, draft: message.text };
  return { at: ((message.call && pages.resultOf(message.id)) || message).seq };
}
