// Imports ChatGPT's data export.
import { type HistoryMessage, type ImportContext, type Importer, isObject } from "annal/plugin";
import { branchTo, convertConversations, isJson } from "./conversations.ts";
import { callText, dateOf, type Fields, fieldsOf, listOf, stringOf, textOf, wordOf } from "./fields.ts";

const MARKER = / ?\ue200([^\ue200\ue201]*)\ue201/g;
const OLD_CITATION = /【[\d:]+†[^【】]*】/g;

/** A marker names a source, which is dropped, or stands for words of the sentence. */
function withoutMarkers(text: string): string {
  const wordsOf = (marker: string, inside: string): string => {
    const [type, first = "", second] = inside.split("\ue202");
    const space = marker.startsWith(" ") ? " " : "";
    if (type === "entity") return space + (/^\["[^"]*", ?"((?:[^"\\]|\\.)*)"/.exec(first)?.[1] ?? first);
    return type === "url" ? space + (second?.startsWith("http") ? `[${first}](${second})` : first) : "";
  };
  return text
    .replace(MARKER, wordsOf)
    .replace(OLD_CITATION, "")
    .replace(/[\ue203-\ue206]/g, "");
}

/** Returns the message or, for a record that was never shown as one, the reason to skip it. */
function messageIn({ author, content, recipient, metadata }: Fields): HistoryMessage | string {
  const role = wordOf(fieldsOf(author).role);
  const { content_type: type, parts, text: plain, result } = fieldsOf(content);
  const text = textOf(parts ?? plain ?? result);
  if (role === "tool") return text ? { kind: "echo", text } : "notice";
  if (fieldsOf(metadata).is_visually_hidden_from_conversation === true) return "hidden";
  if (role !== "user" && role !== "assistant") return role;
  if (!text) return wordOf(type) === "text" ? "empty" : wordOf(type);
  if (role === "user") return { kind: "user", text };
  const isCall = !["", "all"].includes(wordOf(recipient));
  return isCall ? { kind: "tool", text: callText(recipient, text) } : { kind: "talk", text: withoutMarkers(text) };
}

/** Without a current node, the latest answer is taken at each branching. */
function lastOf(current: unknown, nodes: Map<string, Fields>): string {
  if (nodes.has(stringOf(current))) return stringOf(current);
  const latestChild = new Map([...nodes].map(([id, { parent }]) => [nodes.has(stringOf(parent)) ? parent : null, id]));
  let last = latestChild.get(null) ?? "";
  for (let steps = 0; steps < nodes.size; steps++) {
    last = stringOf(listOf(nodes.get(last)?.children).at(-1)) || (latestChild.get(last) ?? last);
  }
  return last;
}

function* messagesOf(conversation: Fields, passOver: ImportContext["passOver"]): Generator<HistoryMessage> {
  const { mapping, current_node: current } = conversation;
  if (!isObject(mapping)) return passOver("unknown");
  const nodes = new Map(Object.entries(mapping).map(([id, node]): [string, Fields] => [id, { ...fieldsOf(node), id }]));
  const branch = branchTo(lastOf(current, nodes), nodes, "parent");
  for (let left = nodes.size - branch.length; left > 0; left--) passOver("abandoned branch");
  const started = dateOf(conversation.create_time);
  let date = started;
  for (const node of branch.filter(({ message }) => message)) {
    const fields = fieldsOf(node.message);
    const message = messageIn(fields);
    const own = dateOf(fields.create_time);
    date = own ?? date;
    // A conversation that was branched off another repeats its messages, with their ids and times.
    const scope = own ?? stringOf(conversation.conversation_id ?? conversation.id ?? conversation.title) + started;
    if (typeof message === "string") passOver(message);
    else yield { ...message, date, key: `${stringOf(node.id)} ${scope}` };
  }
}

export const chatgpt: Importer = {
  name: "chatgpt",
  description: "a ChatGPT export",
  accepts: ({ name, start }) =>
    isJson({ name, start }) && /"mapping"\s*:\s*\{/i.test(start) && /"(current_node|author)"\s*:/i.test(start),
  read: (file, { passOver }) => convertConversations(file, (conversation) => messagesOf(conversation, passOver)),
};
