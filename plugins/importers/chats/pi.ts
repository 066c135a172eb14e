import type { HistoryMessage, Importer, ImportFile } from "../../../core/index.ts";
import { blocksOf, callText, dateOf, type Fields, fieldsOf, Repeats, stringOf, textOf, wordOf } from "./fields.ts";
import { convertRecords, firstLineOf, recordsOf } from "./records.ts";

/** Entries form a tree, and the chat is the way from the last one back to the root. Version 1 has no ids. */
async function abandonedIn(file: ImportFile): Promise<Set<string>> {
  const parents = new Map<string, string>();
  let last = "";
  for await (const entry of recordsOf(file)) {
    if (!("parentid" in entry)) continue;
    last = stringOf(entry.id);
    parents.set(last, stringOf(entry.parentid));
  }
  for (let id = last; parents.has(id);) {
    const parent = parents.get(id)!;
    parents.delete(id);
    // With an entry missing, nothing says which branch was left.
    if (parent && !parents.has(parent)) return new Set();
    id = parent;
  }
  return new Set(parents.keys());
}

function messagesOf({ role, content, command, output }: Fields): HistoryMessage[] | undefined {
  switch (wordOf(role)) {
    case "user":
      return [{ kind: "user", text: textOf(content) }];
    case "assistant": {
      const calls = blocksOf(content).filter(({ type }) => type === "toolcall");
      const tools = calls.map((call): HistoryMessage => ({ kind: "tool", text: callText(call.name, call.arguments) }));
      return [{ kind: "talk", text: textOf(content) }, ...tools];
    }
    case "toolresult":
      return [{ kind: "echo", text: textOf(content) }];
    case "bashexecution":
      return [
        { kind: "tool", text: callText("bash", { command }) },
        { kind: "echo", text: stringOf(output) },
      ];
    default:
      return undefined;
  }
}

/** A session that was branched off another begins with copies of its entries. */
function familyOf({ id, parentsession, branchedfrom }: Fields): string {
  return /_([^_/\\]+)\.jsonl$/.exec(stringOf(parentsession ?? branchedfrom))?.[1] ?? stringOf(id);
}

export const pi: Importer = {
  name: "pi",
  description: "a pi session",
  accepts: ({ start }) =>
    [/"type"\s*:\s*"session"/i, /"(id|version)"\s*:/i].every((sign) => sign.test(firstLineOf(start))),
  async *read(file, { passOver }) {
    const abandoned = await abandonedIn(file);
    const repeats = new Repeats();
    let family = "";
    yield* convertRecords(file, passOver, function* (entry) {
      const type = wordOf(entry.type);
      if (type === "session") return void (family = familyOf(entry));
      if (type !== "message") return passOver(type);
      if (abandoned.has(stringOf(entry.id))) return passOver("abandoned branch");
      const said = fieldsOf(entry.message);
      const messages = messagesOf(said);
      if (!messages) return passOver(wordOf(said.role));
      const date = dateOf(entry.timestamp ?? said.timestamp);
      for (const message of messages.filter(({ kind, text }) => kind === "echo" || text.trim())) {
        // Not by the entry's id, which an old file gains when pi opens it.
        const before = repeats.before({ ...message, text: date + message.text });
        yield { ...message, date, key: `${family} ${date} ${before}` };
      }
    });
  },
};
