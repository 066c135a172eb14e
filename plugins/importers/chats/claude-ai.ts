// Imports claude.ai's data export.
import type { HistoryMessage, ImportContext, Importer } from "annal/plugin";
import { branchTo, convertConversations, isJson } from "./conversations.ts";
import {
  blocksOf,
  callText,
  dateOf,
  type Fields,
  fieldsOf,
  listOf,
  paragraphs,
  stringOf,
  textOf,
  wordOf,
} from "./fields.ts";

/** `text` repeats `content`, with the reasoning mixed in, so it serves only where that is missing. */
function replyOf({ content, text }: Fields): HistoryMessage[] {
  const messages: HistoryMessage[] = [];
  for (const block of blocksOf(content)) {
    const last = messages.at(-1);
    const words = textOf(block);
    if (block.type === "tool_use") messages.push({ kind: "tool", text: callText(block.name, block.input) });
    else if (block.type === "tool_result") messages.push({ kind: "echo", text: textOf(block.content) });
    else if (words && last?.kind === "talk") last.text += `\n\n${words}`;
    else if (words) messages.push({ kind: "talk", text: words });
  }
  const hasOnlyText = blocksOf(content).every(({ type }) => type === "text") && messages.length === 0;
  return hasOnlyText && textOf(text) ? [{ kind: "talk", text: textOf(text) }] : messages;
}

/** A long paste is stored as an unnamed attachment, and is kept whole. An attached file is only named. */
function requestOf({ content, text, attachments }: Fields): HistoryMessage[] {
  const attached = listOf(attachments)
    .map(fieldsOf)
    .map(({ file_name: name, extracted_content: pasted }) =>
      /^(paste(-\d+)?\.txt)?$/.test(stringOf(name)) ? stringOf(pasted) : `[attached: ${stringOf(name)}]`,
    );
  const words = paragraphs([textOf(content) || textOf(text), ...attached]);
  return words ? [{ kind: "user", text: words }] : [];
}

function* messagesOf(conversation: Fields, passOver: ImportContext["passOver"]): Generator<HistoryMessage> {
  if (!Array.isArray(conversation.chat_messages)) return passOver("unknown");
  const all = conversation.chat_messages.map(fieldsOf);
  const byId = new Map(all.map((record) => [stringOf(record.uuid), record]));
  const isTree = all.some((record) => byId.has(String(record.parent_message_uuid)));
  const leaf = stringOf(conversation.current_leaf_message_uuid);
  const last = leaf && byId.has(leaf) ? leaf : stringOf(all.at(-1)?.uuid);
  const hasParents = isTree && all.slice(1).every((record) => record.parent_message_uuid);
  const branch = hasParents ? branchTo(last, byId, "parent_message_uuid") : all;
  for (let left = all.length - branch.length; left > 0; left--) passOver("abandoned branch");

  let date = dateOf(conversation.created_at);
  for (const [index, record] of branch.entries()) {
    const sender = wordOf(record.sender);
    const read = sender === "assistant" ? replyOf : ["human", "user"].includes(sender) ? requestOf : undefined;
    const messages = read?.(record) ?? [];
    if (messages.length === 0) passOver(read ? "empty" : sender);
    date = dateOf(record.created_at) ?? date;
    const key = `${stringOf(conversation.uuid ?? conversation.name)} ${stringOf(record.uuid) || index} ${date}`;
    yield* messages.map((message, at) => ({ ...message, date, key: `${key} ${at}` }));
  }
}

export const claudeAi: Importer = {
  name: "claude-ai",
  description: "a claude.ai export",
  accepts: ({ name, start }) => isJson({ name, start }) && /"chat_messages"\s*:\s*\[/i.test(start),
  read: (file, { passOver }) => convertConversations(file, (conversation) => messagesOf(conversation, passOver)),
};
