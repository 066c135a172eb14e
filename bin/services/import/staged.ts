// History that has been read and checked, and is not in any session yet.
import type { History, HistorySummary } from "../../../core/index.ts";
import { Spool } from "./spool.ts";

export type StagedMessage = History["messages"][number] & {
  origin: string;
  /** Other origins under which it may have been imported. */
  otherOrigins?: string[];
  /** Marks a tool call or result that was not asked for. It is imported only if that preserves the ids. */
  filler?: true;
};

interface Conversation {
  from: number;
  until: number;
  /** The date of its first dated message. */
  date?: string;
}

export class StagedHistory {
  count = 0;
  /** True for a single conversation whose numbered messages come first, and are 0, 1, 2 and so on. */
  isNumbered = false;
  summaryCount = 0;
  /** How many files each importer read. */
  readonly formats = new Map<string, number>();
  /** How many records of each kind hold no message. */
  readonly passedOver = new Map<string, number>();
  filesPassedOver = 0;
  /** Compressed files that were not opened, zips within a zip among them. */
  readonly packed: string[] = [];
  toolsLeftOut = 0;
  /** Conversations in a folder that are not this project's. */
  otherProjects = 0;
  hasAliases = false;
  /** No importer knew the file, so all of it is one note. */
  isNote = false;
  private readonly conversations: Conversation[] = [];
  private readonly spool: Spool<StagedMessage>;
  private readonly summaryTexts: Spool<string>;
  /** For each span, the offsets of its summaries. */
  private readonly summaries = new Map<number, number[]>();

  constructor(folder: string) {
    this.spool = new Spool(folder);
    this.summaryTexts = new Spool(folder);
  }

  add(message: StagedMessage, beginsConversation: boolean): void {
    const from = this.spool.end;
    if (beginsConversation) this.conversations.push({ from, until: from });
    this.spool.add(message);
    const conversation = this.conversations.at(-1)!;
    conversation.until = this.spool.end;
    conversation.date ??= message.date;
    const fits = message.position === this.count || (this.count > 0 && message.position === undefined);
    this.isNumbered = (this.count === 0 || this.isNumbered) && fits && this.conversations.length === 1;
    this.hasAliases ||= message.otherOrigins !== undefined;
    this.count += 1;
  }

  /** Returns false, and adds nothing, unless the summary's messages are staged. */
  addSummary({ id, n, text }: HistorySummary): boolean {
    if (!(Number.isInteger(Math.log2(n)) && n >= 1 && id >= 0 && id % n === 0 && id + n <= this.count)) return false;
    if (!this.summaries.has(n)) this.summaries.set(n, []);
    this.summaries.get(n)![id / n] = this.summaryTexts.end;
    this.summaryTexts.add(text);
    this.summaryCount += 1;
    return true;
  }

  /** Yields whole conversations, the oldest first and the undated last. */
  *messages(): Generator<StagedMessage> {
    const timeOf = ({ date }: Conversation): number => (date ? Date.parse(date) : Number.MAX_SAFE_INTEGER);
    for (const { from, until } of this.conversations.toSorted((a, b) => timeOf(a) - timeOf(b))) {
      for (let offset = from; offset < until;) {
        const { value, next } = this.spool.read(offset);
        offset = next;
        yield value;
      }
    }
  }

  /** The lines that end with the message at `position`, the leaf first. */
  summariesEndingAt(position: number): { n: number; text: string }[] {
    const found: { n: number; text: string }[] = [];
    for (let n = 1; (position + 1) % n === 0; n *= 2) {
      const offset = this.summaries.get(n)?.[(position + 1) / n - 1];
      if (offset !== undefined) found.push({ n, text: this.summaryTexts.read(offset).value });
    }
    return found;
  }

  close(): void {
    this.spool.close();
    this.summaryTexts.close();
  }
}
