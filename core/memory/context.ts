// Builds a context from the journal alone. The same code serves a request and, later, `inspect --request`.
import { createHash } from "node:crypto";
import { canonical } from "../journal/event.ts";
import { argumentsOf, type Layout, type MessageBody, type Recalled, type SessionEvent } from "../session/events.ts";
import type { Entry, Part, ToolSpec } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { byteLength, formatCount, startOf } from "../util/text.ts";
import { linesWithout } from "./left-out.ts";
import { linesAt } from "./live-view.ts";
import { systemPromptWith } from "./prompt.ts";
import { type Address, type Line, printLine, type Tree } from "./tree.ts";
import { addressesOf, viewParts } from "./view.ts";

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

export function printRecent(message: MessageBody, limits: Layout["limits"]): string {
  return printTagged("message", `id="${message.id}" kind="${message.kind}"`, shownText(message, limits));
}

function printRecalled({ id, kind, date, text, imported, session }: Recalled): string {
  const origin = (imported ? ' history="yes"' : "") + (session ? ' chat="main"' : "");
  return printTagged("excerpt", `id="${id}" kind="${kind}" date="${date.slice(0, 10)}"${origin}`, text);
}

function bytesOfEntry(entry: Entry): number {
  if (entry.role === "user") return entry.parts.reduce((sum, part) => sum + byteLength(part.text), 0);
  const calls = entry.role === "assistant" ? entry.calls : [];
  return calls.reduce((sum, call) => sum + byteLength(call.name + call.arguments), byteLength(entry.text));
}

export const bytesOfPreamble = ({ system, tools }: Preamble): number => byteLength(system + JSON.stringify(tools));

/** What the model sees. Entries are only ever appended. */
export class Context {
  readonly entries: Entry[] = [];
  readonly openingBytes: number;
  private readonly hash = createHash("sha256");
  private hashed = 0;
  /** The entry that the latest response's messages go into. */
  private reply: Extract<Entry, { role: "assistant" }> | undefined;
  private readonly callIds = new Map<number, string>();

  constructor(
    session: Session,
    tree: Tree,
    readonly preamble: Preamble,
    readonly layout: Layout,
  ) {
    const { view, whole, lines, status, recalled = [], words, limits, leftOut = [] } = layout;
    const shownLines = (addresses: Address[]): Line[] =>
      linesWithout(session, leftOut, linesAt(session, tree, addresses, view.asOf), view.asOf);
    const leaves = lines.map((id) => ({ id, n: 1 }));
    const recent = [
      ...whole.map((id) => ({ id, text: printRecent(session.message(id), limits) })),
      ...shownLines(leaves).map((line) => ({ id: line.id, text: printLine(line) })),
    ].sort((a, b) => a.id - b.id);
    const parts: Part[] = [
      ...viewParts(shownLines(addressesOf(view.spans))),
      ...(recent.length > 0 ? [{ text: `<recent>\n${recent.map(({ text }) => text).join("")}</recent>\n` }] : []),
      { text: status },
      ...(recalled.length > 0 ? [{ text: `<recalled>\n${recalled.map(printRecalled).join("")}</recalled>\n` }] : []),
      ...words.map((id, at) => ({ text: (at > 0 ? "\n\n" : "") + shownText(session.message(id), limits) })),
    ];
    this.entries.push({ role: "user", parts });
    this.openingBytes = this.bytes;
    this.hash.update(canonical(preamble));
  }

  /** The size of the request, without any vendor's framing. */
  get bytes(): number {
    return this.entries.reduce((sum, entry) => sum + bytesOfEntry(entry), bytesOfPreamble(this.preamble));
  }

  /** Takes every event that follows the context's own. */
  add({ type, body }: SessionEvent): void {
    if (type === "nudge") this.entries.push({ role: "user", parts: [{ text: body.text }] });
    if (type === "response") this.reply = undefined;
    if (type === "response" && body.outcome === "complete") this.openReply();
    // A note may come between a call and its result, where no vendor takes one. It waits for the next context.
    if (type === "message" && !body.imported && body.kind !== "note") this.addMessage(body);
  }

  /** Holds a reply's reasoning, for as long as this context lives. */
  keepForReplay(replay: unknown): void {
    if (this.reply) this.reply.replay = replay;
  }

  /** The digest of the context, without reasoning. Call it only between responses, when every entry is complete. */
  digest(): string {
    for (const entry of this.entries.slice(this.hashed)) this.hash.update(canonical({ ...entry, replay: undefined }));
    this.hashed = this.entries.length;
    return this.hash.copy().digest("hex");
  }

  private openReply(): Extract<Entry, { role: "assistant" }> {
    if (!this.reply) this.entries.push((this.reply = { role: "assistant", text: "", calls: [] }));
    return this.reply;
  }

  private addMessage(message: MessageBody): void {
    const { id, kind, call, result } = message;
    const text = shownText(message, this.layout.limits);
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

/** Builds again, from the journal alone, what the model saw in a request. */
export async function contextOfRequest(session: Session, tree: Tree, seq: number): Promise<Context> {
  const request = Number.isInteger(seq) && seq >= 0 && seq < session.state.events ? session.event(seq) : undefined;
  if (request?.type !== "request") {
    throw new AnnalError("not-found", `Event ${seq} is not a request; \`annal inspect --type request\` lists them.`);
  }
  const opening = session.event<"context">(request.body.context);
  const { system, tools } = session.event<"prompt">(opening.body.prompt).body;
  const { instructions } = opening.body;
  const added = instructions === undefined ? { files: [] } : session.event<"instructions">(instructions).body;
  const context = new Context(session, tree, { system: systemPromptWith(system, added), tools }, opening.body);
  for await (const event of session.journal.scan(opening.seq + 1, seq)) context.add(event as SessionEvent);
  if (context.digest() !== request.body.digest) {
    throw new AnnalError("unverified", `Request ${seq}, built again from the journal, does not match its digest.`);
  }
  return context;
}
