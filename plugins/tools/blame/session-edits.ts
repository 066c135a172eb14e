// Answers, for one session, which of its edits bear on a file, and what led to them.
import {
  argumentsOf,
  type Message,
  MESSAGE_ERASED,
  type PluginContext,
  type SessionEvent,
  toMessage,
} from "annal/plugin";
import type { Details, Request } from "../../lib/blame.ts";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { bodyIf, changesAt, detailsOfCall } from "./calls.ts";
import { replacesTexts } from "./diffs.ts";
import { countBefore, lookUp } from "./edit-index.ts";
import { type Cause, type Edit, reportedIn } from "./edit.ts";
import { keyOfChild, KINDS } from "./keys.ts";

const WITHHELD = "[left out of the model's memory]";
/** Of the edits that share text with a file, so many are read. Common text counts only for its newest few. */
const SIMILAR = { edits: 60, perKey: 2 };

/** A short message that is erased has no room for the mark. */
const shown = ({ text, leftOut, erased }: Pick<Message, "text" | "erased"> & { leftOut?: boolean }): string =>
  leftOut ? WITHHELD : erased && !text ? MESSAGE_ERASED : text;

export type Wanted = {
  /** Every edit under one of these keys. */
  keys?: number[];
  /** The edits that have the most of these keys. */
  similar?: number[];
  /** What led to these children. */
  children?: string[];
  /** Every edit from this message on. */
  from?: number;
};

export interface Found {
  edits: Edit[];
  children: Record<string, Cause>;
}

class Turns {
  /** The files that are undone, by the first message of their turn. */
  private readonly undone = new Map<unknown, Set<string>>();
  private readonly known = new Map<number, Request>();

  constructor(
    private readonly context: PluginContext,
    private readonly seqs: Map<number, number[]>,
  ) {
    for (const event of seqs.get(KINDS.undo)!.map((seq) => context.journal.get(seq))) {
      const { turn, files } = event.body as Record<string, unknown>;
      const paths = this.undone.get(turn) ?? new Set<string>();
      for (const file of Array.isArray(files) ? (files as ({ path?: unknown } | null)[]) : [])
        paths[bodyIf(EDIT_EVENTS.undo, event) ? "add" : "delete"](String(file?.path));
      this.undone.set(turn, paths);
    }
  }

  /** The request is the user's last message before the event, in the same turn. */
  causeOf(seq: number): Cause {
    const [requests, ends] = [this.seqs.get(KINDS.request)!, this.seqs.get(KINDS.turnEnd)!];
    const first = countBefore(requests, ends[countBefore(ends, seq) - 1] ?? 0);
    const last = countBefore(requests, seq) - 1;
    if (last < first) return { dropped: [] };
    const dropped = this.undone.size > 0 ? this.undone.get(this.requestAt(requests[first]!).message) : undefined;
    return { request: this.requestAt(requests[last]!), dropped: [...(dropped ?? [])] };
  }

  private requestAt(seq: number): Request {
    if (!this.known.has(seq)) {
      const { journal, messages, session } = this.context;
      const message = messages.get(toMessage(journal.get(seq) as never).id);
      this.known.set(seq, { session, message: message.id, prompt: shown(message), date: message.date });
    }
    return this.known.get(seq)!;
  }
}

/** A report's message follows its events. They hold more than the chat shows, so an outsider gets none of them. */
function reportedAt({ journal, messages, session, ownerOnly }: PluginContext, event: SessionEvent): Edit[] {
  const edits = ownerOnly ? reportedIn(event) : [];
  for (let seq = event.seq + 1; edits.length > 0 && seq < journal.count(); seq++) {
    const { type, body } = journal.get(seq);
    if (type !== "message") continue;
    const report = { session, message: body.id };
    const { leftOut } = messages.get(body.id);
    const copied = (text: string): string => shown({ text, leftOut, erased: event.erased });
    return edits.map((edit) => ({
      ...edit,
      request: { ...edit.request!, report, prompt: copied(edit.request!.prompt) },
      details: { ...edit.details, ...(edit.details!.reply !== undefined && { reply: copied(edit.details!.reply) }) },
    }));
  }
  return [];
}

function editsAt(context: PluginContext, turns: Turns, seq: number): Edit[] {
  const event = context.journal.get(seq);
  const changes = changesAt(context, event);
  if (!changes) return reportedAt(context, event);
  const { call, files, unsure, folder } = changes;
  const { request, dropped } = turns.causeOf(call.seq);
  const result = event.type === "message" ? { id: event.body.id, date: toMessage(event).date } : undefined;
  const copy = event.type === "message" && event.body.date !== undefined ? "fork" : undefined;
  const { session } = context;
  return [
    {
      date: call.date,
      call: call.id,
      result,
      session,
      seq,
      copy,
      place: call.call?.place,
      folder,
      files,
      isTargeted: replacesTexts(argumentsOf(call)),
      request,
      dropped: [...dropped, ...unsure],
    },
  ];
}

function mostSimilar(lists: number[][]): number[] {
  const counts = new Map<number, number>();
  for (const seqs of lists)
    for (const seq of seqs.slice(-SIMILAR.perKey)) counts.set(seq, (counts.get(seq) ?? 0) + 1 / seqs.length);
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, SIMILAR.edits)
    .map(([seq]) => seq);
}

export async function findEdits(
  context: PluginContext,
  { keys = [], similar = [], children = [], from }: Wanted,
): Promise<Found> {
  const { journal, messages } = context;
  const seqs = await lookUp(context, [...Object.values(KINDS), ...keys, ...similar, ...children.map(keyOfChild)]);
  const turns = new Turns(context, seqs);
  const since = from !== undefined && from < messages.count() ? messages.get(from).seq : Infinity;
  const wanted = new Set([
    ...keys.flatMap((key) => seqs.get(key)!),
    ...mostSimilar(similar.map((key) => seqs.get(key)!)),
    ...seqs.get(KINDS.edit)!.filter((seq) => seq >= since),
  ]);
  const starts = children.flatMap((child) =>
    seqs
      .get(keyOfChild(child))!
      .filter((seq) => bodyIf("child.started", journal.get(seq))?.session === child)
      .map((seq) => [child, turns.causeOf(seq)] as const),
  );
  return { edits: [...wanted].flatMap((seq) => editsAt(context, turns, seq)), children: Object.fromEntries(starts) };
}

export type WantedDetails = { calls: [call: number, seq: number][]; requests: number[] };

/** The details of each call, and the last reply of each request's turn. */
export async function findDetails(
  context: PluginContext,
  { calls, requests }: WantedDetails,
): Promise<{ calls: Details[]; replies: Details[] }> {
  const { journal, messages } = context;
  const ends = requests.length > 0 ? (await lookUp(context, [KINDS.turnEnd])).get(KINDS.turnEnd)! : [];
  const replies = requests.map((id) => {
    const end = ends[countBefore(ends, messages.get(id).seq)];
    const answer = end === undefined ? undefined : bodyIf("turn.ended", journal.get(end))?.answer;
    const reply = typeof answer === "number" ? messages.get(answer) : undefined;
    return reply ? { reply: shown(reply), answer: { id: reply.id, date: reply.date } } : {};
  });
  return { calls: calls.map(([call, seq]) => detailsOfCall(context, call, seq)), replies };
}
