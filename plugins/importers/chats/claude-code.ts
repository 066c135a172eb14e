// Imports a Claude Code session.
import type { HistoryMessage, ImportContext, Importer } from "annal/plugin";
import { Queue } from "./claude-code-queue.ts";
import { answersIn, commandIn, handoverIn, reasonIn, typedWords, withoutReminders } from "./claude-code-words.ts";
import { planMessage } from "./decisions.ts";
import { blocksOf, callText, dateOf, type Fields, fieldsOf, stringOf, textOf, wordOf } from "./fields.ts";
import { convertRecords, firstLineOf, firstFound } from "./records.ts";

const OWN_FIELDS = /"(?:parentUuid|leafUuid)"\s*:|"type"\s*:\s*"(?:file-history-snapshot|queue-operation)"/i;
const SPEAKER = /"type"\s*:\s*"(?:user|assistant)"/i;

const isFromPerson = ({ origin, ismeta }: Fields): boolean =>
  ismeta !== true && ["", "human"].includes(wordOf(fieldsOf(origin).kind));

/** What a record holds in the user's name. What is typed during a turn is kept as an attachment. */
function inputOf(record: Fields): { content: unknown; isTyped: boolean } | undefined {
  const type = wordOf(record.type);
  const isTyped = isFromPerson(record) && record.iscompactsummary !== true;
  if (type === "user") return { content: fieldsOf(record.message).content, isTyped };
  if (type === "system" && commandIn(record.content)) return { content: record.content, isTyped };
  const queued = fieldsOf(record.attachment);
  if (type !== "attachment" || wordOf(queued.type) !== "queued_command") return undefined;
  const isPrompt = ["", "prompt"].includes(wordOf(queued.commandmode));
  return { content: queued.prompt, isTyped: isTyped && isPrompt && isFromPerson(queued) };
}

/** Gives a message its record's date, and a key made from its position in the record. */
type Stamp = (position: number | string) => Pick<HistoryMessage, "date" | "key">;

/** Turns a file's records into messages. Journals hold digests of their keys, so those must not change. */
class Transcript {
  private readonly ready: HistoryMessage[] = [];
  /** Each block of a reply has a line of its own, and text that no call divides is one message. `later` follow it. */
  private open: { id: string; message: HistoryMessage; later: HistoryMessage[] } | undefined;
  /** A command with no arguments counts only if the agent answers it. Others, such as /clear, only work the program. */
  private bareCommand: HistoryMessage | undefined;
  private lastReply = "";
  private readonly seen = new Set<string>();
  private readonly plans = new Set<string>();
  private readonly toolsByCall = new Map<string, string>();
  private readonly queue = new Queue();

  constructor(private readonly passOver: ImportContext["passOver"]) {}

  take(record: Fields): HistoryMessage[] {
    const uuid = stringOf(record.uuid);
    if (uuid && this.seen.has(uuid)) return [];
    this.seen.add(uuid);
    const sort = this.read(record, (position) => {
      const date = dateOf(record.timestamp);
      // A resumed session repeats records under a new session id.
      return { date, key: uuid ? `${uuid} ${date} ${position}` : undefined };
    });
    if (sort !== undefined) this.passOver(sort);
    return this.ready.splice(0);
  }

  finish(): HistoryMessage[] {
    this.closeReply();
    this.dropBareCommand();
    return [...this.ready, ...this.queue.unrecorded()];
  }

  /** Returns the reason to skip a record that holds no message. */
  private read(record: Fields, stamp: Stamp): string | undefined {
    const type = wordOf(record.type);
    if (record.issidechain === true) return "subagent";
    if (type === "assistant") return this.readReply(record, stamp);
    if (type === "queue-operation") this.queue.take(record);
    const input = inputOf(record);
    if (input?.content === undefined) return type;
    const results = blocksOf(input.content).filter((block) => block.type === "tool_result");
    for (const [at, result] of results.entries()) {
      this.add({ kind: "echo", text: withoutReminders(textOf(result.content)), ...stamp(at) });
      this.readDecision(result, fieldsOf(record.tooluseresult), stamp(`decision ${at}`));
    }
    const queued = this.queue.recordedIn(commandIn(input.content)?.text ?? textOf(input.content));
    if (input.isTyped && this.readWords(record, input.content, { ...stamp(results.length), aliases: queued }))
      return undefined;
    return results.length > 0 ? undefined : "notice";
  }

  private readReply(record: Fields, stamp: Stamp): string | undefined {
    const { id, content, model } = fieldsOf(record.message);
    if (record.isapierrormessage === true || model === "<synthetic>") return "notice";
    for (const message of [this.bareCommand ?? [], this.queue.unrecorded()].flat()) this.addBesideReply(message);
    this.bareCommand = undefined;
    for (const [at, block] of blocksOf(content).entries()) {
      if (!stringOf(block.type).endsWith("tool_use")) {
        this.addToReply(stringOf(id) || stringOf(record.uuid), { kind: "talk", text: textOf(block), ...stamp(at) });
        continue;
      }
      this.toolsByCall.set(stringOf(block.id), wordOf(block.name));
      // The call has the plan even if the user then refuses it.
      if (wordOf(block.name) === "exitplanmode") this.addPlan(stringOf(fieldsOf(block.input).plan), stamp(at));
      this.add({ kind: "tool", text: callText(block.name, block.input), ...stamp(at) });
    }
    return undefined;
  }

  private readDecision(result: Fields, details: Fields, stamp: ReturnType<Stamp>): void {
    // Other tools' results may have the same fields, so the tool is checked when its call is in the file.
    const tool = this.toolsByCall.get(stringOf(result.tool_use_id));
    if ((tool ?? "exitplanmode") === "exitplanmode") this.addPlan(stringOf(details.plan), stamp);
    const text = reasonIn(result) || ((tool ?? "askuserquestion") === "askuserquestion" ? answersIn(details) : "");
    if (text) this.add({ kind: "user", text, ...stamp });
  }

  /** Adds what the user typed, and returns whether there was any. */
  private readWords(record: Fields, content: unknown, about: Omit<HistoryMessage, "kind" | "text">): boolean {
    const command = commandIn(content);
    const { text, former } = typedWords(content);
    if (command || text || /^\s*<local-command-std/.test(textOf(content))) this.dropBareCommand();
    if (command) {
      const message: HistoryMessage = { kind: "user", text: command.text, ...about };
      if (command.hasArguments) this.addBesideReply(message);
      else this.bareCommand = message;
    }
    if (!text) return command !== undefined;
    const handover = handoverIn(record, text);
    const words = handover?.words ?? text;
    const asBefore = words === former ? [] : [{ kind: "user" as const, text: former, key: about.key }];
    if (handover) this.addPlan(handover.plan, { date: about.date, aliases: asBefore });
    this.add({ kind: "user", text: words, ...about, aliases: [...about.aliases!, ...asBefore] });
    return true;
  }

  private dropBareCommand(): void {
    if (this.bareCommand) this.passOver("notice");
    this.bareCommand = undefined;
  }

  private addPlan(text: string, about: Pick<HistoryMessage, "date" | "aliases">): void {
    const plan = { ...about, ...planMessage(text) };
    const isKnown = this.plans.has(plan.text) || (this.open?.message.text ?? this.lastReply).includes(plan.text);
    this.plans.add(plan.text);
    if (!isKnown) this.add(plan);
  }

  private addToReply(id: string, message: HistoryMessage): void {
    if (!message.text.trim()) return;
    if (id && this.open?.id === id) {
      if (this.open.message.text !== message.text) this.open.message.text += `\n\n${message.text}`;
      return;
    }
    this.closeReply();
    this.open = { id, message, later: [] };
  }

  /** Adds a message without ending the open reply. */
  private addBesideReply(message: HistoryMessage): void {
    (this.open?.later ?? this.ready).push(message);
  }

  private add(message: HistoryMessage): void {
    this.closeReply();
    this.ready.push(message);
  }

  private closeReply(): void {
    if (!this.open) return;
    for (const message of [this.open.message, ...this.open.later]) this.ready.push(message);
    this.lastReply = this.open.message.text;
    this.open = undefined;
  }
}

export const claudeCode: Importer = {
  name: "claude-code",
  description: "a Claude Code session",
  accepts: ({ start }) =>
    firstLineOf(start).length > 2 &&
    (OWN_FIELDS.test(start) || (SPEAKER.test(start) && /"message"\s*:\s*\{/i.test(start))),
  directoryOf: (file) => firstFound(file, ({ cwd }) => stringOf(cwd)),
  async *read(file, { passOver }) {
    const transcript = new Transcript(passOver);
    yield* convertRecords(file, passOver, (record) => transcript.take(record));
    yield* transcript.finish();
  },
};
