// Reads messages for the index.
import { KINDS, type Message } from "annal/plugin";
import { isSpoken, repeatsTheChat, searchedText, speakerOf } from "./passages.ts";
import type { Indexed } from "./segment-builder.ts";
import { HIDDEN } from "./segment.ts";
import type { Chat } from "./stored-index.ts";

/** A hidden message keeps its place, and has no terms. */
export const indexedOf = (message: Message, hidden: boolean): Indexed => ({
  kind: hidden ? HIDDEN : KINDS.indexOf(message.kind),
  isSpoken: isSpoken(message.kind),
  time: Date.parse(message.date) || 0,
  speakers: speakerOf(message),
  text: hidden ? "" : searchedText(message),
});

export function* indexedBetween({ messages }: Chat, from: number, to: number): Generator<Indexed> {
  let before = from > 0 ? messages.get(from - 1) : undefined;
  for (let id = from; id < to; id++) {
    const message = messages.get(id);
    yield indexedOf(message, repeatsTheChat(message, before));
    before = message;
  }
}
