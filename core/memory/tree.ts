// The binary tree of summaries. A line covers 2^k messages, and is either a summary or its short source as it is.
import QuickLRU from "quick-lru";
import type { JournalEvent } from "../journal/event.ts";
import { AnnalError } from "../util/errors.ts";
import { type Bodies, type Message, toMessage } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { byteLength, formatCount, oneLine } from "../util/text.ts";
import { joinRows, rowOfSummary, shortenCall } from "./calls.ts";
import { dayRows } from "./days.ts";
import { joinHalves, markOfMessage, readMark } from "./history.ts";

/** Part of the format: a source of up to this size is its own line, and has no event. */
export const LINE_BYTES = 512;

/** The author of a summary that is its source with the calls in short. No compactor is asked for it. */
export const JOINED = "joined";

/** The `n` messages from `id` on. `n` is a power of two that divides `id`. */
export interface Address {
  id: number;
  n: number;
}

export interface Line extends Address {
  text: string;
  /** The events that its text was taken from. */
  sources: number[];
  /** The compactor whose text this is. Without one, each row of the text is a message, a summary or a run of calls. */
  author?: string;
  /** When its first message was said, unless that was imported. */
  date?: string;
  /** An erasure has changed one of its sources, here or in the session that it was copied from. */
  erased?: true;
}

/** It has no `date`, since a context that shows stored lines shows no days. */
type StoredLine = Line & { recordedDate?: string };

export interface LineReader {
  /** The line as it stood at event `asOf`, or undefined if it is not written yet. */
  line(address: Address, asOf?: number): Line | undefined;
}

/** The start of a message that has no line yet. */
export interface Unsummarized extends Address, Pick<Message, "kind" | "date" | "imported"> {
  start: string;
  bytes: number;
}

/** `lines` are the two halves. A half that is not written yet gives way to its own halves. */
export type Zoomed = { message: Message } | { lines: (Line | Unsummarized)[]; rest: Address[] };

export const isAddress = ({ id, n }: Address): boolean =>
  Number.isSafeInteger(n) && n > 0 && Number.isInteger(Math.log2(n)) && id % n === 0;

export const nameOf = ({ id, n }: Address): string => `${id}+${n}`;

export const printLine = (line: Address & { text: string }): string => `${nameOf(line)}|${oneLine(line.text)}\n`;

export const sourceOf = (message: Pick<Message, "kind" | "text" | "date" | "imported">): string =>
  `${markOfMessage(message)}${message.kind}: ${message.text}`;

export const halvesOf = ({ id, n }: Address): [Address, Address] => [
  { id, n: n / 2 },
  { id: id + n / 2, n: n / 2 },
];

/** The message with what its `@` mentions stood for after its words. */
export function withMentions<Body extends Pick<Message, "text" | "mentions">>(message: Body): Body {
  const { text, mentions = [] } = message;
  return { ...message, text: [text, ...mentions.map((each) => each.text)].join("\n\n") };
}

const ERASED_FROM_LINE = "[The user has erased text from this chat, which changed the line above.]\n";

/** A message keeps its newlines. */
export function printZoomed(zoomed: Zoomed): string {
  if ("message" in zoomed) {
    const { message } = zoomed;
    return `${message.id}+1|${sourceOf(withMentions(message))}${message.erased ? "\n[The user has erased text from this chat, which changed this message.]" : ""}`;
  }
  const days = dayRows(zoomed.lines);
  const lines = zoomed.lines.map((line, at) => {
    if ("text" in line) return days[at] + printLine(line) + (line.erased ? ERASED_FROM_LINE : "");
    const size = `only the start of ${formatCount(line.bytes)} bytes; zoom(${line.id}, 1) gives all of it`;
    return days[at] + printLine({ ...line, text: sourceOf({ ...line, text: `${line.start}… [${size}]` }) });
  });
  const rest = zoomed.rest.length > 0 ? `Zoom further for ${zoomed.rest.map(nameOf).join(", ")}.` : "";
  return (lines.join("") + rest).trimEnd();
}

const CACHED_LINES = 4000;
const MAX_ZOOMED_LINES = 32;
const ERASED = { erased: true } as const;

/** The lines as the journal defines them: a summary, or a short source as it is. */
class StoredLines implements LineReader {
  /** `null` marks a line that has its source and lacks only a summary. */
  private readonly cache = new QuickLRU<string, Line | null>({ maxSize: CACHED_LINES });
  /** A line is built from its message, that message's date and its call, so the same few are read in a row. */
  private readonly messages = new QuickLRU<number, Message>({ maxSize: 4 });

  constructor(private readonly session: Session) {
    session.onReplace.add(() => [this.cache, this.messages].forEach((cache) => cache.clear()));
    session.onAppend.add((event) => {
      const { type, body } = event;
      if (type === "message") this.cache.set(nameOf({ id: body.id, n: 1 }), ownLeaf(toMessage(event)) ?? null);
      if (type !== "summary") return;
      // A source that an erasure has made short is its own line until its summary arrives.
      if (body.replaces !== undefined || this.cache.get(nameOf(body))) this.cache.clear();
      this.cache.set(nameOf(body), summaryLine(event));
    });
  }

  line(address: Address, asOf = Infinity): Line | undefined {
    if (address.id + address.n > this.session.state.messages) return undefined;
    if (asOf < this.session.state.revised) return this.read(address, asOf) ?? undefined;
    const name = nameOf(address);
    const cached = this.cache.get(name);
    const line = cached === undefined ? this.read(address, Infinity) : cached;
    if (line !== undefined) this.cache.set(name, line);
    return line ?? undefined;
  }

  has(address: Address): boolean {
    const name = nameOf(address);
    const cached = this.cache.get(name);
    if (cached !== undefined) return cached !== null;
    if (address.id + address.n > this.session.state.messages) return false;
    if (this.session.hasSummary(address.id, address.n)) return true;
    const line = this.own(address, Infinity);
    if (line !== undefined) this.cache.set(name, line);
    return Boolean(line);
  }

  message(id: number): Message {
    if (!this.messages.has(id)) this.messages.set(id, this.session.message(id));
    return this.messages.get(id)!;
  }

  private read(address: Address, asOf: number): Line | null | undefined {
    let summary = this.session.summary(address.id, address.n);
    while (summary && summary.seq > asOf && summary.body.replaces !== undefined) {
      summary = summary.body.replaces === null ? undefined : this.session.event<"summary">(summary.body.replaces);
    }
    return summary ? summaryLine(summary) : this.own(address, asOf);
  }

  /** The source as its own line: null if it is too long, and undefined if a half is not written. */
  private own(address: Address, asOf: number): Line | null | undefined {
    if (address.n === 1) return ownLeaf(this.message(address.id)) ?? null;
    const [first, second] = halvesOf(address);
    const left = this.line(first, asOf);
    const right = left && this.line(second, asOf);
    if (!left || !right) return undefined;
    const text = joinHalves(left.text, right.text);
    if (byteLength(text) > LINE_BYTES) return null;
    const sources = [...left.sources, ...right.sources];
    return { id: address.id, n: address.n, text, sources, ...((left.erased ?? right.erased) && ERASED) };
  }
}

/** The lines as they are shown. Each exists when its stored line does, and differs from it in giving calls in short. */
export class Tree implements LineReader {
  readonly stored: StoredLines;
  private readonly cache = new QuickLRU<string, Line>({ maxSize: CACHED_LINES });

  constructor(private readonly session: Session) {
    this.stored = new StoredLines(session);
    session.onReplace.add(() => this.cache.clear());
    session.onAppend.add(({ type, body }) => {
      if (type === "summary" && (body.replaces !== undefined || this.cache.has(nameOf(body)))) this.cache.clear();
    });
  }

  line(address: Address, asOf = Infinity): Line | undefined {
    const isLatest = asOf >= this.session.state.revised;
    const cached = isLatest ? this.cache.get(nameOf(address)) : undefined;
    const stored = cached ? undefined : this.stored.line(address, asOf);
    if (!stored) return cached;
    const line = this.show(stored, asOf);
    if (isLatest) this.cache.set(nameOf(address), line);
    return line;
  }

  /** Like `line`, but reads no summary. */
  has(address: Address): boolean {
    return this.stored.has(address);
  }

  /** The leaf of a call or a result. */
  shorten(message: Message): string | undefined {
    const short = shortenCall(message, this.stored);
    return short && markOfMessage(message) + short;
  }

  zoom(address: Address): Zoomed {
    this.check(address);
    if (address.n === 1) return { message: this.session.message(address.id) };
    const lines: (Line | Unsummarized)[] = [];
    const rest: Address[] = halvesOf(address);
    while (rest.length > 0 && lines.length < MAX_ZOOMED_LINES) {
      const next = rest.shift()!;
      const line = this.line(next) ?? (next.n === 1 ? this.unsummarized(next.id) : undefined);
      if (line) lines.push(line);
      else rest.unshift(...halvesOf(next));
    }
    return { lines, rest };
  }

  check({ id, n }: Address): void {
    if (!isAddress({ id, n }))
      throw new AnnalError("not-found", `${id}+${n} is no line: n is a power of two that divides id.`);
    const { messages } = this.session.state;
    if (id < 0 || id + n > messages) {
      throw new AnnalError("not-found", `There is no line ${id}+${n}: this chat has ${messages} messages so far.`);
    }
  }

  private show({ author, recordedDate, ...line }: StoredLine, asOf: number): Line {
    const { id, n, text } = line;
    if (author === undefined && n > 1) {
      const [left, right] = halvesOf(line).map((half) => this.line(half, asOf)!) as [Line, Line];
      return { ...line, text: joinRows(left.text, right.text, n, LINE_BYTES), ...(left.date && { date: left.date }) };
    }
    const { era, body } = readMark(text);
    const first = era === "history" || recordedDate ? undefined : this.stored.message(id);
    const date = first && !first.imported ? first.date : recordedDate;
    const dated = date ? { ...line, date } : line;
    if (author === JOINED) return dated;
    const short = n === 1 && /^(?:tool|echo):/.test(body) ? this.shorten(first ?? this.stored.message(id)) : undefined;
    if (short !== undefined || author === undefined) return { ...dated, text: short ?? oneLine(text) };
    return { ...dated, text: rowOfSummary(text, n, author), author };
  }

  private unsummarized(id: number): Unsummarized {
    const { kind, text, date, imported } = this.session.message(id);
    return { id, n: 1, kind, date, imported, start: text.slice(0, 200).toWellFormed(), bytes: byteLength(text) };
  }
}

const trees = new WeakMap<Session, Tree>();

/** A session has one tree, so that all who read it share its cache. */
export function treeOf(session: Session): Tree {
  if (!trees.has(session)) trees.set(session, new Tree(session));
  return trees.get(session)!;
}

function summaryLine({ seq, body, erased }: JournalEvent<Bodies["summary"]>): StoredLine {
  const { id, n, text, author, date } = body;
  return {
    id,
    n,
    text,
    sources: [seq],
    author,
    ...(date && { recordedDate: date }),
    ...((erased ?? body.erased) && ERASED),
  };
}

function ownLeaf(message: Message): Line | undefined {
  if (message.text.length > LINE_BYTES) return undefined;
  const text = sourceOf(message);
  if (byteLength(text) > LINE_BYTES) return undefined;
  return { id: message.id, n: 1, text, sources: [message.seq], ...(message.erased && ERASED) };
}
