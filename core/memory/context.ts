// Builds a context from the journal alone. The same code serves a request and, later, `inspect --request`.
import { createHash } from "node:crypto";
import { canonical } from "../journal/event.ts";
import {
  argumentsOf,
  type Instructions,
  isAside,
  type Layout,
  type Message,
  type MessageBody,
  type Opening,
  type Recalled,
  type SessionEvent,
} from "../session/events.ts";
import type { Entry, Part, ToolSpec } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { byteLength, formatCount, oneLine, startOf } from "../util/text.ts";
import { borrowedLines, viewsParts } from "./borrowed.ts";
import { dayRows } from "./days.ts";
import { linesWithout } from "./left-out.ts";
import { linesAt } from "./live-view.ts";
import { type Address, type Line, printLine, type Tree, withMentions } from "./tree.ts";
import { addressesOf } from "./view.ts";

export interface Preamble {
  system: string;
  tools: ToolSpec[];
}

/** A message over its limit is shown as its start, its size and the way to the rest. */
function shownText({ id, kind, text }: MessageBody, limits: Layout["limits"]): string {
  const start = startOf(text, kind === "user" ? limits.words : limits.message);
  if (start === text) return text;
  const size = `${formatCount(byteLength(start))} of its ${formatCount(byteLength(text))} bytes`;
  return `${start}\n[This is only the start of message ${id}: ${size}. zoom(${id}, 1) gives all of it, in pages.]`;
}

function printTagged(name: string, attributes: string, text: string): string {
  // The tag is lengthened until the text cannot close it and pose as another message.
  let tag = name;
  while (text.includes(`</${tag}>`)) tag += "_";
  return `<${tag} ${attributes}>\n${text}\n</${tag}>\n`;
}

export function printRecent(message: MessageBody & Pick<Message, "erased">, limits: Layout["limits"]): string {
  const erased = message.erased ? ' erased="yes"' : "";
  return printTagged("message", `id="${message.id}" kind="${message.kind}"${erased}`, shownText(message, limits));
}

function printRecalled({ id, kind, date, text, imported, erased, session }: Recalled): string {
  const origin = (imported ? ' history="yes"' : "") + (session ? ' chat="main"' : "") + (erased ? ' erased="yes"' : "");
  return printTagged("excerpt", `id="${id}" kind="${kind}" date="${date.slice(0, 10)}"${origin}`, text);
}

export function bytesOfEntry(entry: Entry): number {
  if (entry.role === "user") return entry.parts.reduce((sum, part) => sum + byteLength(part.text), 0);
  const calls = entry.role === "assistant" ? entry.calls : [];
  return calls.reduce((sum, call) => sum + byteLength(call.name + call.arguments), byteLength(entry.text));
}

export const bytesOfPreamble = ({ system, tools }: Preamble): number => byteLength(system + JSON.stringify(tools));

/** What the model sees. Entries are only ever appended. */
export class Context {
  readonly entries: Entry[] = [];
  /** The size of the first request. */
  openingBytes = 0;
  /** How the last turn in it ended. Until the next one joins it, it takes no message. */
  ended: Extract<SessionEvent, { type: "turn.ended" }> | undefined;
  readonly recalled: Recalled[] = [];
  /** The entries that bring pictures or PDFs, with their messages. Those of earlier turns' talk are only named. */
  readonly attaching = new Map<Entry, MessageBody[]>();
  private readonly hash = createHash("sha256");
  private hashed = 0;
  private preambleBytes: number | undefined;
  /** The entry that the latest response's messages go into. */
  private reply: Extract<Entry, { role: "assistant" }> | undefined;
  private readonly callIds = new Map<number, string>();
  private readonly lines: Line[];
  /** The messages that it shows whole, and those that came since it opened and that it has not shown. */
  private readonly shown: Set<number>;
  private readonly unshown = new Set<number>();

  /** Call `open` before the first request. */
  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
    readonly preamble: Preamble,
    readonly layout: Omit<Layout, "status">,
    private readonly borrowed = borrowedLines(session, layout.borrowed),
  ) {
    this.lines = this.linesOf(addressesOf(layout.view.spans));
    this.shown = new Set([...layout.whole, ...layout.words]);
    this.hash.update(canonical(preamble));
  }

  /** The messages that came between turns, or as notes during one. The next turn to join the context shows them. */
  get missed(): number[] {
    return [...this.unshown];
  }

  open(opening: Opening): void {
    const { view, whole, lines } = this.layout;
    this.entries.push({
      role: "user",
      parts: [...viewsParts(this.borrowed, this.lines, view.utcOffset), ...this.partsOf(opening, whole, lines)],
    });
    this.recalled.push(...(opening.recalled ?? []));
    this.openingBytes = this.bytes;
    const steps = this.layout.continued ? whole.filter((id) => id > opening.words[0]!) : [];
    this.attach([...steps, ...opening.words].map((id) => this.session.message(id)));
  }

  /** The user's entry that a new turn would add. */
  entryOf(opening: Opening & { whole: number[] }): Entry {
    return { role: "user", parts: this.partsOf(opening, opening.whole) };
  }

  /** Whether a message stands in the context word for word, or has been recalled into it. */
  shows(id: number): boolean {
    if (this.shown.has(id) || this.unshown.has(id)) return true;
    if (this.recalled.some((piece) => piece.id === id && !piece.session)) return true;
    const line = this.lines.find((each) => each.id <= id && id < each.id + each.n);
    return line?.text.includes(oneLine(this.session.message(id).text)) === true;
  }

  /** The size of the request, without any vendor's framing. */
  get bytes(): number {
    return this.entries.reduce(
      (sum, entry) => sum + bytesOfEntry(entry),
      (this.preambleBytes ??= bytesOfPreamble(this.preamble)),
    );
  }

  /** Takes every event that follows the context's own. */
  add(event: SessionEvent): void {
    const { type, body } = event;
    if (type === "nudge") this.entries.push({ role: "user", parts: [{ text: body.text }] });
    if (type === "response") this.reply = undefined;
    if (type === "response" && body.outcome === "complete") this.openReply();
    if (type === "turn.ended") this.ended ??= event;
    if (type === "context.continued") this.goOn(body);
    if (type !== "message" || body.imported) return;
    // An aside may come between a call and its result, where no vendor takes one.
    if (this.ended || isAside(body)) this.unshown.add(body.id);
    else {
      this.addMessage(body);
      this.attach([body]);
    }
  }

  /** The digest of the context, without reasoning. Call it only between responses, when every entry is complete. */
  digest(): string {
    for (const entry of this.entries.slice(this.hashed)) this.hash.update(canonical({ ...entry, replay: undefined }));
    this.hashed = this.entries.length;
    return this.hash.copy().digest("hex");
  }

  private goOn(opening: Opening & { whole: number[] }): void {
    this.entries.push(this.entryOf(opening));
    this.attach(opening.words.map((id) => this.session.message(id)));
    this.recalled.push(...(opening.recalled ?? []));
    for (const id of [...opening.whole, ...opening.words]) {
      this.shown.add(id);
      this.unshown.delete(id);
    }
    this.ended = undefined;
  }

  private attach(messages: MessageBody[]): void {
    if (messages.some(({ attachments }) => attachments)) this.attaching.set(this.entries.at(-1)!, messages);
  }

  private linesOf(addresses: Address[]): Line[] {
    const { session, layout } = this;
    const { asOf, utcOffset } = layout.view;
    const tree = utcOffset === undefined ? this.tree.stored : this.tree;
    return linesWithout(session, layout.leftOut ?? [], linesAt(session, tree, addresses, asOf), asOf, tree);
  }

  private partsOf({ status, recalled = [], words }: Opening, whole: number[], lines: number[] = []): Part[] {
    const { session, layout } = this;
    const recent = [
      ...whole.map((id) => session.message(id)).map((each) => ({ ...each, text: printRecent(each, layout.limits) })),
      ...this.linesOf(lines.map((id) => ({ id, n: 1 }))).map((line) => ({ ...line, text: printLine(line) })),
    ].sort((a, b) => a.id - b.id);
    const days = layout.view.utcOffset === undefined ? [] : dayRows(recent, layout.view.utcOffset);
    const printed = recent.map(({ text }, at) => (days[at] ?? "") + text).join("");
    return [
      ...(recent.length > 0 ? [{ text: `<recent>\n${printed}</recent>\n` }] : []),
      { text: status },
      ...(recalled.length > 0 ? [{ text: `<recalled>\n${recalled.map(printRecalled).join("")}</recalled>\n` }] : []),
      ...words.map((id, at) => ({
        text: (at > 0 ? "\n\n" : "") + shownText(withMentions(session.message(id)), layout.limits),
      })),
    ];
  }

  private openReply(): Extract<Entry, { role: "assistant" }> {
    if (!this.reply) this.entries.push((this.reply = { role: "assistant", text: "", calls: [] }));
    return this.reply;
  }

  private addMessage(message: MessageBody): void {
    const { id, kind, call, result } = message;
    const text = shownText(withMentions(message), this.layout.limits);
    this.shown.add(id);
    if (call) {
      this.callIds.set(id, call.id);
      this.openReply().calls.push({ id: call.id, name: call.name, arguments: argumentsOf(message) });
    } else if (result) {
      const callId = this.callIds.get(result.call)!;
      this.entries.push({ role: "tool", callId, text, failed: result.outcome !== "done" });
    } else if (kind === "talk") {
      this.openReply().text = message.text;
    } else {
      this.entries.push({ role: "user", parts: [{ text }] });
    }
  }
}

/** Builds again the first request of the context that the event `seq` opened. */
export function reopenContext(session: Session, tree: Tree, seq: number, preamble: Preamble): Context {
  const { body } = session.event<"context">(seq);
  const context = new Context(session, tree, preamble, body);
  context.open(body);
  return context;
}

export function systemPromptWith(system: string, { files, sections = [] }: Instructions): string {
  const printed = files.map(
    ({ path, text }) => `<instructions path=${JSON.stringify(path)}>\n${text}\n</instructions>`,
  );
  const lead = "# The project's instructions\nFollow them. A later file is nearer to the work, and wins a conflict.";
  return [system, ...(files.length > 0 ? [lead, ...printed] : []), ...sections].join("\n\n");
}

function recordedPreamble(session: Session, seq: number): Preamble {
  const { prompt, instructions } = session.event<"context">(seq).body;
  const { system, tools } = session.event<"prompt">(prompt).body;
  const added = instructions === undefined ? { files: [] } : session.event<"instructions">(instructions).body;
  return { system: systemPromptWith(system, added), tools };
}

/** Builds again, from the journal alone, what the model saw in a request. */
export async function contextOfRequest(session: Session, tree: Tree, seq: number): Promise<Context> {
  const request = Number.isInteger(seq) && seq >= 0 && seq < session.state.events ? session.event(seq) : undefined;
  if (request?.type !== "request") {
    throw new AnnalError("not-found", `Event ${seq} is not a request; \`annal inspect --type request\` lists them.`);
  }
  const context = reopenContext(session, tree, request.body.context, recordedPreamble(session, request.body.context));
  for await (const event of session.journal.scan(request.body.context + 1, seq)) context.add(event as SessionEvent);
  // An erasure blanks the digest of each request that held its text.
  if (!request.erased && context.digest() !== request.body.digest) {
    throw new AnnalError("unverified", `Request ${seq}, built again from the journal, does not match its digest.`);
  }
  return context;
}
