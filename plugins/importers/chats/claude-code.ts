import type { HistoryMessage, ImportContext, Importer } from "../../../core/index.ts";
import { blocksOf, callText, dateOf, type Fields, fieldsOf, paragraphs, stringOf, textOf, wordOf } from "./fields.ts";
import { convertRecords, firstLineOf } from "./records.ts";

const OWN_FIELDS = /"(?:parentUuid|leafUuid)"\s*:|"type"\s*:\s*"(?:file-history-snapshot|queue-operation)"/i;
const SPEAKER = /"type"\s*:\s*"(?:user|assistant)"/i;

/** What the program writes in the user's name. */
const NOT_TYPED =
  /^\s*(?:<(?:command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification|ide_\w+|user-prompt-submit-hook)>|\[Request interrupted|Caveat: The messages below)/;

const REMINDER_START = "<system-reminder>";
const REMINDER_END = "</system-reminder>";

function withoutReminders(text: string): string {
  const [before = "", ...rest] = text.split(REMINDER_START);
  if (rest.length === 0) return text;
  const after = rest.map((part) => {
    const end = part.indexOf(REMINDER_END);
    return end < 0 ? REMINDER_START + part : part.slice(end + REMINDER_END.length);
  });
  return (before + after.join("")).trim();
}

function typedWords(content: unknown): string {
  const texts = blocksOf(content).map((block) => withoutReminders(textOf(block)));
  return paragraphs(texts.filter((text) => !NOT_TYPED.test(text)));
}

const isFromPerson = ({ origin, ismeta }: Fields): boolean =>
  ismeta !== true && ["", "human"].includes(wordOf(fieldsOf(origin).kind));

/** What is typed during a turn is kept as an attachment. */
function queuedPrompt(record: Fields): unknown {
  const queued = fieldsOf(record.attachment);
  const isTyped = wordOf(queued.type) === "queued_command" && ["", "prompt"].includes(wordOf(queued.commandmode));
  return isTyped && isFromPerson(queued) ? queued.prompt : undefined;
}

/** Or, for a record that holds no message, what it is. */
function messagesOf(record: Fields): HistoryMessage[] | string {
  const type = wordOf(record.type);
  const { content, model } = fieldsOf(record.message);
  if (record.issidechain === true) return "subagent";
  if (type === "assistant") {
    if (record.isapierrormessage === true || model === "<synthetic>") return "notice";
    return blocksOf(content).map((block) =>
      stringOf(block.type).endsWith("tool_use")
        ? { kind: "tool", text: callText(block.name, block.input) }
        : { kind: "talk", text: textOf(block) },
    );
  }
  const said = type === "attachment" ? queuedPrompt(record) : type === "user" ? content : undefined;
  if (said === undefined) return type;
  const results = blocksOf(said).filter((block) => block.type === "tool_result");
  const echoes = results.map((block): HistoryMessage => ({
    kind: "echo",
    text: withoutReminders(textOf(block.content)),
  }));
  const text = isFromPerson(record) && record.iscompactsummary !== true ? typedWords(said) : "";
  if (text) return [...echoes, { kind: "user", text }];
  return echoes.length > 0 ? echoes : "notice";
}

/** Each block of a reply has a line of its own. Text that no call divides is one message. */
class Replies {
  private open: { id: string; message: HistoryMessage } | undefined;
  private readonly seen = new Set<string>();

  constructor(private readonly passOver: ImportContext["passOver"]) {}

  *take(record: Fields): Generator<HistoryMessage> {
    const uuid = stringOf(record.uuid);
    if (uuid && this.seen.has(uuid)) return;
    this.seen.add(uuid);
    const messages = messagesOf(record);
    if (typeof messages === "string") return this.passOver(messages);
    const date = dateOf(record.timestamp);
    const id = stringOf(fieldsOf(record.message).id) || uuid;
    for (const [at, { kind, text }] of messages.entries()) {
      if (kind === "talk" && !text.trim()) continue;
      if (kind === "talk" && id && this.open?.id === id) {
        if (this.open.message.text !== text) this.open.message.text += `\n\n${text}`;
        continue;
      }
      yield* this.flush();
      // A resumed session repeats records under a new session id.
      const message = { kind, text, date, key: uuid ? `${uuid} ${date} ${at}` : undefined };
      if (kind === "talk") this.open = { id, message };
      else yield message;
    }
  }

  *flush(): Generator<HistoryMessage> {
    if (this.open) yield this.open.message;
    this.open = undefined;
  }
}

export const claudeCode: Importer = {
  name: "claude-code",
  description: "a Claude Code session",
  accepts: ({ start }) =>
    firstLineOf(start).length > 2 &&
    (OWN_FIELDS.test(start) || (SPEAKER.test(start) && /"message"\s*:\s*\{/i.test(start))),
  async *read(file, { passOver }) {
    const replies = new Replies(passOver);
    yield* convertRecords(file, passOver, (record) => replies.take(record));
    yield* replies.flush();
  },
};
