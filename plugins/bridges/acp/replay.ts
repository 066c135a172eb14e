// Reads the end of a chat, cut to a size that an editor can load at once.
import { type Client, type Message, paged } from "annal/plugin";

const MOST_MESSAGES = 200;
const MOST_CHARACTERS = 1_000_000;

export async function endOfChat(client: Client, first: number, end: number): Promise<Message[]> {
  const kept: Message[] = [];
  let size = 0;
  const sizeOf = ({ text, result }: Message): number => text.length + (result?.diff?.length ?? 0);
  for await (const page of paged(client.messages, Math.max(first, end - MOST_MESSAGES), end)) {
    for (const message of page) size += sizeOf(message);
    kept.push(...page);
    while (size > MOST_CHARACTERS && kept.length > 1) size -= sizeOf(kept.shift()!);
  }
  return kept;
}
