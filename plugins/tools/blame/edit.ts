// An edit as it passes between sessions, and as a side session's report journals it.
import { isObject, type SessionEvent } from "annal/plugin";
import type { Details, MessageName, Request } from "../../lib/blame.ts";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { bodyIf } from "./calls.ts";
import { type FileDiff, parseDiff } from "./diffs.ts";

/** What a call, or the start of a child, came from. */
export interface Cause {
  request?: Request;
  /** The files whose changes do not count: they were undone, or may be somebody else's. */
  dropped: string[];
}

/** What one call changed. */
export interface Edit extends Cause {
  /** The call's date, with its id the same in every copy of the edit. */
  date: string;
  call: number;
  /** The call's result, if that holds the diff. */
  result?: MessageName;
  /** The session that it was read from, and the event there. */
  session: string;
  seq: number;
  /** It was read from a fork or a report, and not from the session that made it. */
  copy?: "fork" | "report";
  /** Where the names start: a folder of the project, and a digest of its path, which is all that release 0.1 recorded. */
  folder?: string;
  place?: string;
  files: FileDiff[];
  /** The agent chose each text that it replaced, so no formatter is at work. */
  isTargeted?: boolean;
  /** Only a report has them at hand. */
  details?: Details;
}

/** The diff is one text, so that masking and erasure see it as they see the original. */
export type ReportedEdit = Pick<Edit, "date" | "call" | "result" | "folder" | "isTargeted"> & {
  request: Request;
  details: Details;
  diff: string;
};

export function printDiff(files: FileDiff[]): string {
  const named = (side: string, name?: string): string =>
    name === undefined ? "/dev/null" : `${side}/${/[\0-\x1f]/.test(name) ? JSON.stringify(name) : name}`;
  const rows = files.flatMap(({ from, to, hunks }) => [
    `--- ${named("a", from)}`,
    `+++ ${named("b", to)}`,
    ...hunks.flatMap((hunk) => [`@@ +${hunk.start} @@`, ...hunk.rows]),
  ]);
  return rows.join("\n");
}

const areTexts = (...values: unknown[]): boolean => values.every((value) => typeof value === "string");

function isReportedEdit(value: unknown): value is ReportedEdit {
  if (!isObject(value) || !isObject(value.request) || !isObject(value.details)) return false;
  const { date, diff, folder = "", request, details } = value;
  const { answer: _answer, ...texts } = details;
  return (
    areTexts(date, diff, folder, request.session, request.prompt, request.date, ...Object.values(texts)) &&
    Number.isInteger(request.message)
  );
}

export function reportedIn(event: SessionEvent): Edit[] {
  const { edits } = bodyIf(EDIT_EVENTS.reported, event) ?? {};
  const { session, seq } = event;
  return (Array.isArray(edits) ? edits : [])
    .filter(isReportedEdit)
    .map(({ date, call, folder, isTargeted, request, details, diff }) => ({
      date,
      folder,
      call,
      isTargeted,
      request,
      details,
      session,
      seq,
      copy: "report",
      dropped: [],
      files: parseDiff(diff),
    }));
}
