// Recovers what the user typed during a turn of Claude Code. Older files have it only in the queue's records.
import type { HistoryMessage } from "annal/plugin";
import { commandIn, typedWords } from "./claude-code-words.ts";
import { dateOf, type Fields, textOf, wordOf } from "./fields.ts";

const MOST_WAITING = 100;

interface Entry {
  /** The text as it was queued. */
  content: string;
  message: HistoryMessage;
  /** Set once another record is found to hold the same text. */
  recorded?: true;
}

function entryOf({ content, timestamp }: Fields): Entry {
  const [text, date] = [commandIn(content)?.text ?? typedWords(content).text, dateOf(timestamp)];
  return { content: textOf(content).trim(), message: { kind: "user", text, date, key: `queued ${date}` } };
}

export class Queue {
  private waiting: Entry[] = [];
  private sent: Entry[] = [];

  /** `dequeue` starts a turn, which has a record of its own. `remove` hands the words to the turn that is running. */
  take(record: Fields): void {
    const operation = wordOf(record.operation);
    const named = entryOf(record);
    if (operation === "enqueue") this.waiting = [...this.waiting, named].slice(-MOST_WAITING);
    else if (operation === "popall") this.waiting = [];
    else {
      const at = named.content ? this.waiting.findIndex(({ content }) => content === named.content) : 0;
      const entry = (at < 0 ? undefined : this.waiting.splice(at, 1)[0]) ?? named;
      if (operation === "remove" && wordOf(record.reason) !== "pulled_back") this.sent.push(entry);
    }
  }

  /** Marks the entries whose words a record has, one of each text, and returns their messages. */
  recordedIn(words: string): HistoryMessage[] {
    const found = new Map<string, Entry>();
    for (const entry of [...this.sent.slice(-MOST_WAITING), ...this.waiting]) {
      const { content, recorded } = entry;
      if (!content || recorded || found.has(content) || !`\n${words.trim()}\n`.includes(`\n${content}\n`)) continue;
      entry.recorded = true;
      found.set(content, entry);
    }
    return [...found.values()].map(({ message }) => message);
  }

  /** Call it when the agent speaks, or the file ends: no other record of these words will come. */
  unrecorded(): HistoryMessage[] {
    return this.sent.splice(0).flatMap(({ message, recorded }) => (recorded || !message.text ? [] : [message]));
  }
}
