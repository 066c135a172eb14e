// The body of each type of event. docs/internals/journal.md describes them for outside readers.
import type { ErasureBody } from "../journal/erasures.ts";
import type { JournalEvent } from "../journal/event.ts";
import type { Visibility } from "../journal/keys.ts";
import type { Review } from "../journal/review.ts";
import { AnnalError } from "../util/errors.ts";
import type { JsonObject } from "../util/json.ts";
import { byteLength, formatCount } from "../util/text.ts";
import type { Attachment, AttachmentBody, AttachmentLimits } from "./attachments.ts";
import type { Effect, Fault, ToolSpec, Usage } from "./model.ts";
import type { Mode, Settings, SettingsChange } from "./settings.ts";
import type { Role } from "./usage.ts";

export const KINDS = ["user", "talk", "tool", "echo", "work", "note"] as const;
export type Kind = (typeof KINDS)[number];

export const MAX_MESSAGE_BYTES = 8_000_000;

export const MAX_BODY_DEPTH = 200;

export function isTooDeep(value: unknown, room = MAX_BODY_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((member) => isTooDeep(member, room - 1));
}

export type CallOutcome = "done" | "failed" | "denied" | "cancelled" | "unknown";
export type TurnOutcome = "answered" | "cancelled" | "failed";
export const RESOLUTIONS = ["retry", "done", "failed"] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** The word after an `@`, and the text that a plugin gave for it. */
export interface Mentioned {
  name: string;
  text: string;
}

export interface MessageBody {
  id: number;
  kind: Kind;
  text: string;
  /** When it was said, if that was not when it was signed. */
  date?: string;
  imported?: true;
  /** On history: a digest of where it came from, by which a second import knows it. */
  origin?: string;
  /** On history: nobody agreed to pay for the lines that end with it. */
  free?: true;
  /** Some or all of it was erased, here or in the chain that it was copied from. Whoever shows it must say so. */
  erased?: true;
  /** On the note of a `/clear`: the first message of the piece of work that it puts aside. */
  clears?: number;
  /** On a `user` message: the input that it came from. */
  input?: string;
  /** Its pictures and PDFs. The text names each of them too. */
  attachments?: Attachment[];
  /** On a `user` message: what its `@` mentions stood for. A model reads them after the text, in that turn. */
  mentions?: Mentioned[];
  /** On a `tool` message, whose text is the name, a space and the arguments. `id` is the provider's. */
  call?: {
    id: string;
    name: string;
    byUser?: true;
    /** A digest of the directory that it was made in, and the only one that it may run in. */
    place?: string;
    /** A secret in its arguments was masked. */
    masked?: true;
  };
  /** On an `echo`. `call` is the id of the `tool` message. `lines` counts those of the diff before it was clipped. */
  result?: {
    call: number;
    name: string;
    outcome: CallOutcome;
    diff?: string;
    lines?: { added: number; removed: number };
  };
}

export interface Message extends MessageBody {
  date: string;
  /** The event that holds it. */
  seq: number;
  /** On a call or a result that a client is given. It comes from the tool, and is not journaled. */
  display?: CallDisplay;
}

/** How to show a call without knowing its tool. A result has only `kind` and `output`. */
export interface CallDisplay {
  /** An editor may approve calls by their kind. */
  kind?: "read" | "search" | "fetch" | "edit" | "execute" | "think";
  /**
   * What a folded result shows: its `start` (the default), its `end`, or `none` of it after a success. A diff is always
   * shown, and with `hunks` it has no file title, since the subject names the file.
   */
  output?: "start" | "end" | "none" | "hunks";
  /** What the call is about, such as its command. The default is its paths. */
  subject?: string;
  /** The files that it reads or changes, and the line that it starts at. */
  paths?: string[];
  line?: number;
  /** The plan that it records. */
  plan?: { text: string; status?: "todo" | "doing" | "done" }[];
}

/** How a command ran. `name` is its sandbox's, or `none`. The rest says how it differed from the sandbox's usual limits. */
export interface Confinement {
  name: string;
  /** It could not write the project. */
  readOnly?: true;
  /** It could change git's index, refs and objects. */
  git?: true;
  hosts?: string[];
  paths?: string[];
}

export interface Parent {
  session: string;
  hash: string;
  relation: "fork" | "child";
}

export interface InstructionFile {
  /** From the project's root, or from `~` for the user's own. */
  path: string;
  digest: string;
  text: string;
}

export interface Instructions {
  files: InstructionFile[];
  /** What plugins add to the system prompt. */
  sections?: string[];
}

export interface Outcome {
  outcome: "complete" | "cut" | "refused" | "failed" | "cancelled" | "interrupted";
  fault?: Fault;
  error?: string;
  usage?: Usage;
}

/** The model that a message was sent to. */
export interface SentTo {
  name: string;
  /** It was chosen for this chat, and is not the user's default. */
  chosen: boolean;
  ownEndpoint?: true;
}

/** A part of a string, as `slice` takes it. */
export type TextRange = [from: number, to: number];

export interface Bodies {
  /** With `noMemory`, it uses no rule or history of its project. `side` says whether it borrows the main chat's view. */
  "session.created": { visibility: Visibility; title?: string; parent?: Parent; noMemory?: true; side?: boolean };
  "session.renamed": { title: string };
  /** This installation adopts a journal from elsewhere. These values replace those in the state. */
  "session.adopted": {
    settings: Partial<Settings>;
    providers: string[];
    lastModel?: SentTo;
    /** The mode that was set elsewhere. Until one is set here, no default is freer than it. */
    modeLimit?: Mode;
  };
  settings: SettingsChange;
  "input.queued": {
    input: string;
    text: string;
    steer: boolean;
    mentions?: Mentioned[];
    attachments?: Attachment[];
    outsider?: true;
    /** The slash command that was entered, if the text is what a plugin made of it. */
    expandedFrom?: string;
    /** The parts of the text that the owner typed. */
    typed?: TextRange[];
    /** Where the sender's own words end, if piped or attached text follows them. */
    wordsEnd?: number;
    /** The user chose to send the secrets in it. */
    keepSecrets?: true;
    /** The sender's `--mode`. It only ever restricts a turn that outlives the sender. */
    mode?: Mode;
    /** Missing if no real model is to answer. */
    model?: SentTo;
    call?: { name: string; input: JsonObject; place?: string; masked?: true };
  };
  "input.withdrawn": { input: string };
  /** With `demo`, the offline demo answers, and no real model is ever shown the turn. */
  "turn.started": { input: string; demo?: true };
  "turn.ended": {
    outcome: TurnOutcome;
    inputs: string[];
    answer?: number;
    error?: string;
    /** The provider refused a request of this turn. */
    refused?: true;
    /** It refused the messages from this id on, so no later request holds them. */
    leaveOutFrom?: number;
    /** It stopped at the spending cap, with nobody to ask. */
    atCap?: true;
  };
  message: MessageBody;
  attachment: AttachmentBody;
  instructions: Instructions & { digest: string };
  prompt: { digest: string; system: string; tools: ToolSpec[] };
  /** The view of the main chat `session`. A pair names a line by an earlier such event and its index there. */
  borrowed: { session: string; provider: string; lines: (BorrowedLine | [number, number])[]; previous?: number };
  /** `prompt` and `instructions` are events. `window` is the model's, in tokens. */
  context: Layout & { prompt: number; instructions?: number; window: number };
  /** A new turn goes on in the context that the event `context` opened. `whole` are the messages that it has missed. */
  "context.continued": Opening & { context: number; whole: number[] };
  /** A note from Annal to the model, within one context. */
  nudge: { text: string };
  request: {
    context: number;
    model: string;
    digest: string;
    attempt: number;
    noCalls?: true;
    takes?: AttachmentLimits;
  };
  /** The provider took the request only without the messages of `leaveOut`, so no later request holds them. */
  response: Outcome & { request: number; model: string; leaveOut?: { from: number; to: number } };
  /** A request of a compactor or plugin, with its outcome. For a child, `digest` is the hash of its own event. */
  completion: Outcome & { by: string; role: Exclude<Role, "agent">; model: string; digest: string };
  "child.started": { session: string; title?: string };
  /** A child that was synced has had an erasure, and now has this many events. */
  "child.erased": { session: string; parent: string; events: number };
  "approval.requested": { call: number; reason?: string };
  approval: {
    call: number;
    verdict: "allow" | "allow-turn" | "allow-always" | "deny";
    by: string;
    reason?: string;
    /** What `allow-always` added. It is only a record: no rule is ever read from a journal. */
    rules?: string[];
    /** The reviewer's verdict, whether it decided or handed the call over. */
    review?: Review;
  };
  "call.started": { call: number; effect: Effect; sandbox?: Confinement };
  "call.outcome-unknown": { call: number };
  "call.resolved": { call: number; choice: Resolution };
  question: { plugin: string; title: string; choices: string[] };
  answer: { question: number; choice: string | null; text?: string };
  /** `sources` are events. `replaces` is the earlier summary, or null if the line was its own source. */
  summary: {
    id: number;
    n: number;
    text: string;
    sources: number[];
    author: string;
    replaces?: number | null;
    /** When its first message was said, unless that was imported. */
    date?: string;
    /** The extractive compactor wrote it in place of the chosen one, which is to write it again. */
    stopgap?: true;
    /** Its text is copied from a stand-in. */
    erased?: true;
  };
  /** The span of every line of the view after the batch, oldest first. */
  "view.merged": { spans: number[]; reason: "full" | "cold" | "asked" };
  erasure: ErasureBody;
}

export type EventType = keyof Bodies;

/** Switching on `type` narrows the body. A journal may hold other types too: pass over them. */
export type SessionEvent = { [Type in EventType]: JournalEvent<Bodies[Type]> & { type: Type } }[EventType];

export type BorrowedLine = { id: number; n: number; text: string; date?: string };

/** Whether a message may come at any point of a turn, and is no part of it: a note, or a side session's report. */
export const isAside = ({ kind, result }: Pick<MessageBody, "kind" | "result">): boolean =>
  kind === "note" || (kind === "work" && !result);

export function toMessage(event: JournalEvent<MessageBody>): Message {
  return { ...event.body, date: event.body.date ?? event.time, seq: event.seq, ...(event.erased && { erased: true }) };
}

/** The arguments of a `tool` message, as the model wrote them. */
export function argumentsOf(message: MessageBody): string {
  return message.text.slice((message.call?.name.length ?? 0) + 1);
}

/** A piece of an older message, which is shown to the model because it matches the new one. */
export interface Recalled extends Pick<Message, "id" | "kind" | "date" | "text" | "imported" | "erased"> {
  /** The session that holds the message, if it is another one. */
  session?: string;
}

/** What comes last before a turn's first request. */
export interface Opening {
  status: string;
  recalled?: Recalled[];
  /** Ids of the user's messages in this turn. */
  words: number[];
}

/** What a fresh context opens with, by reference. */
export interface Layout extends Opening {
  /** `utcOffset` is in minutes, and places the days. Without it, lines are shown as they are stored, with no days. */
  view: { spans: number[]; asOf: number; utcOffset?: number };
  /** Ids of the recent messages that are shown whole, and of those shown by their line. */
  whole: number[];
  lines: number[];
  /** Bytes shown of one message of the user's, and of any other. */
  limits: { words: number; message: number };
  continued?: true;
  leftOut?: LeftOut[];
  /** The `borrowed` event whose lines stand before the view. */
  borrowed?: number;
  /** The provider refused more files than this, so the context opens with no more. */
  mostAttachments?: number;
}

/** The messages from `from` up to, but not including, `to`. Without `to`, the range is still growing. */
export interface LeftOut {
  from: number;
  to?: number;
  /** A summary that was written after this event holds nothing of the range, unless it holds nothing else. */
  since: number;
  demo?: true;
}

export function checkSize(text: string): void {
  if (byteLength(text) <= MAX_MESSAGE_BYTES) return;
  const limit = formatCount(MAX_MESSAGE_BYTES);
  throw new AnnalError(
    "input",
    `A message holds up to ${limit} bytes; put the text in a file, and ask Annal to read it.`,
  );
}
