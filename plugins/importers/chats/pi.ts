// Imports a pi session.
import type { HistoryMessage, ImportContext, Importer, ImportFile } from "annal/plugin";
import { answersText } from "./decisions.ts";
import { blocksOf, callText, dateOf, type Fields, fieldsOf, Repeats, stringOf, textOf, wordOf } from "./fields.ts";
import { convertRecords, firstFound, firstLineOf, recordsOf } from "./records.ts";

/** The ids of entries off the path from the last entry to the root. Version 1 has no ids. */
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

/** A branched session begins with copies of its parent's entries, so both use the parent's id in their keys. */
function familyOf({ id, parentsession, branchedfrom }: Fields): string {
  return /_([^_/\\]+)\.jsonl$/.exec(stringOf(parentsession ?? branchedfrom))?.[1] ?? stringOf(id);
}

/** For each import, the family of each session that it has read. pi names its files by time, so a parent comes first. */
const familiesRead = new WeakMap<ImportContext, Map<string, string>>();

/** The file's own family comes first. A branch of a branch also repeats what was imported under the others. */
function familiesOf(header: Fields, context: ImportContext): string[] {
  const parents = familiesRead.get(context) ?? new Map<string, string>();
  familiesRead.set(context, parents.set(stringOf(header.id), familyOf(header)));
  const families = new Set([familyOf(header)]);
  for (const family of families) families.add(parents.get(family) ?? family);
  return [...families];
}

const SKILL = /^<skill name="([^"\n]+)" location="[^"\n]*">\r?\n.*?\n<\/skill>(?:\s*$|\r?\n\r?\n)/s;
const FILE = /^<file name="([^"\n]+)">(?:[^\n]*?|\r?\n.*?\n)<\/file>(?:\r?\n|$)/s;
const MOST_FILES = 1000;

/** pi puts a whole skill in place of `/skill:NAME`, and a whole file in place of `@PATH`. */
function asTyped(text: string): string {
  const skill = SKILL.exec(text);
  if (skill) return `/skill:${skill[1]} ${text.slice(skill[0].length)}`.trim();
  const paths: string[] = [];
  let rest = text;
  for (let file = FILE.exec(rest); file && paths.length < MOST_FILES; file = FILE.exec(rest)) {
    paths.push(`@${file[1]}`);
    rest = rest.slice(file[0].length);
  }
  return paths.length > 0 ? [...paths, rest].join(" ").trim() : text;
}

/** The result of the `question` tool, which pi ships as an extension. */
function answerIn({ toolname, details }: Fields): string {
  const { question, answer } = fieldsOf(details);
  return wordOf(toolname) === "question" ? answersText([[stringOf(question), stringOf(answer)]]) : "";
}

export const pi: Importer = {
  name: "pi",
  description: "a pi session",
  accepts: ({ start }) =>
    [/"type"\s*:\s*"session"/i, /"(id|version)"\s*:/i].every((sign) => sign.test(firstLineOf(start))),
  directoryOf: (file) => firstFound(file, ({ cwd }) => stringOf(cwd)),
  async *read(file, context) {
    const { passOver } = context;
    const abandoned = await abandonedIn(file);
    const repeats = new Repeats();
    let families = [""];
    yield* convertRecords(file, passOver, function* (entry) {
      const type = wordOf(entry.type);
      if (type === "session") return void (families = familiesOf(entry, context));
      if (type !== "message") return passOver(type);
      if (abandoned.has(stringOf(entry.id))) return passOver("abandoned branch");
      const said = fieldsOf(entry.message);
      const messages = messagesOf(said);
      if (!messages) return passOver(wordOf(said.role));
      const date = dateOf(entry.timestamp ?? said.timestamp);
      messages.push({ kind: "user", text: answerIn(said) });
      for (const message of messages.filter(({ kind, text }) => kind === "echo" || text.trim())) {
        // The key omits the entry's id, because pi adds ids to an old file when it opens it.
        const before = repeats.before({ ...message, text: date + message.text });
        const keys = families.map((family) => `${family} ${date} ${before}`);
        const text = message.kind === "user" ? asTyped(message.text) : message.text;
        // Release 0.1.0 imported the text as pi had expanded it.
        const expanded = text === message.text ? [] : keys.map((key) => ({ key, text: message.text }));
        yield {
          ...message,
          text,
          date,
          key: keys[0],
          aliases: [...keys.slice(1).map((key) => ({ key })), ...expanded],
        };
      }
    });
  },
};
