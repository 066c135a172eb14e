import { type Message, plural } from "../../core/index.ts";

/** A line for each `@` mention that went with the user's message. */
export function describeMentions({ mentions = [] }: Message): string[] {
  return mentions.map(({ name, text }) => `+ @${name} (${plural(text.length, "character")})`);
}
