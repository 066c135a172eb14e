// Says in a few words what calls did. Old requests are built again by these rules, so they are part of the format.
import type { Message } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { quietly } from "../util/errors.ts";
import { isObject } from "../util/json.ts";
import { byteLength, oneLine, startOf } from "../util/text.ts";
import { joinHalves, readMark } from "./history.ts";

const CALLS = "calls: ";
const FAILED = /: (?:failed|denied|cancelled|unknown)$/;
const CHANGED = / \(\+\d+ -\d+\)$/;
const RESULT = "result: ";
const SUCCEEDED = /^result: (?:\S+ )?ok$/;
/** An imported result does not say how its call ended. */
const NO_OUTCOME = `${RESULT}…`;

const CALL_BYTES = 44;
const ALL_CALLS_BYTES = 64;
/** A line of more messages than this is only what was said in them, if anything was. */
const LONGEST_WITH_CALLS = 8;

/** Arguments that say what a call is about. Of a call with none of them, the first string or number does. */
const SUBJECT = /^(?:command|cmd|pattern|query|url|\w*path)$/;

function valuesOf(input: unknown, key = "", depth = 4): [key: string, value: string][] {
  if (typeof input === "string" || typeof input === "number") return [[key, String(input)]];
  if (depth === 0) return [];
  if (Array.isArray(input)) return input.slice(0, 8).flatMap((item) => valuesOf(item, key, depth - 1));
  return isObject(input) ? Object.entries(input).flatMap(([name, value]) => valuesOf(value, name, depth - 1)) : [];
}

/** `read {"path": "a.ts"}` becomes `read a.ts`. */
function describeCall(text: string): string {
  const start = text.indexOf(" ") + 1;
  const values = valuesOf(text[start] === "{" && quietly((): unknown => JSON.parse(text.slice(start))));
  const subjects = values.filter(([key]) => SUBJECT.test(key));
  const chosen = (subjects.length > 0 ? subjects : values.slice(0, 1)).map(([, value]) => value);
  const whole = values.length > 0 ? text.slice(0, start) + chosen.join(" ") : text.replace(/ \{\}$/, "");
  // Without these signs, an argument cannot pose as another call, an outcome or someone's words.
  const plain = whole
    .slice(0, 4 * CALL_BYTES)
    .toWellFormed()
    .replace(/(?:[\s\x00-\x1f\x7f-\x9f]|[;:]+(?=[\s\x00-\x1f\x7f-\x9f]|$))+/g, " ")
    .replace(/\((?=\+)/g, "")
    .trim();
  if (byteLength(plain) <= CALL_BYTES) return plain;
  // A path is known by its end.
  const [, name, file] = /^(\S+) \S+(\/[^\s/]+\/[^\s/]+)$/.exec(plain) ?? [];
  return file && byteLength(name + file) <= CALL_BYTES - 4 ? `${name} …${file}` : startOf(plain, CALL_BYTES - 3) + "…";
}

/** A call or a result in short. Undefined for other messages, and for a result that the user gave or asked for. */
export function shortenCall({ kind, text, result }: Message, chat: Pick<Session, "message">): string | undefined {
  if (kind === "tool") return CALLS + describeCall(text);
  if (kind !== "echo" || text.startsWith("The user ")) return undefined;
  const call = result && chat.message(result.call);
  if (call?.call?.byUser) return undefined;
  if (call && result.outcome !== "done") return `${RESULT}${describeCall(call.text)}: ${result.outcome}`;
  if (call && result.lines)
    return `${RESULT}${describeCall(call.text)} (+${result.lines.added} -${result.lines.removed})`;
  return call ? `${RESULT}${describeCall(call.text).split(" ")[0]} ok` : NO_OUTCOME;
}

const isCalls = (row: string): boolean => row.startsWith(CALLS) || row.startsWith(RESULT);

export const isOnlyCalls = (line: string): boolean => readMark(line).body.split("\n").every(isCalls);

/** The rows that are not calls, with the line's mark. */
export function withoutCalls(line: string): string {
  const { body } = readMark(line);
  const said = body.split("\n").filter((row) => !isCalls(row));
  return line.slice(0, line.length - body.length) + said.join("\n");
}

/**
 * Joins the halves of a line of `n` messages. Each has a row for every message, summary or run of calls in it, and
 * runs that meet become one. Beside talk, only calls with an outcome stay, and only in what talk leaves of `limit`.
 */
export function joinRows(left: string, right: string, n: number, limit: number): string {
  const joined = joinHalves(left, right);
  if (!joined.includes(CALLS) && !joined.includes(RESULT)) return joined;
  const { body } = readMark(joined);
  const rows: (string | string[])[] = [];
  for (const row of body.split("\n")) {
    if (!isCalls(row)) rows.push(row);
    else rows.push([...(Array.isArray(rows.at(-1)) ? (rows.pop() as string[]) : []), ...callsIn(row)]);
  }
  const runs = rows.filter((row) => typeof row !== "string");
  if (runs.length === 0) return joined;
  const hasTalk = runs.length < rows.length;
  const free =
    hasTalk && n > LONGEST_WITH_CALLS ? 0 : limit - byteLength(withoutCalls(joined)) - runs.length * CALLS.length;
  const kept = chooseCalls(runs.flat(), Math.min(free, ALL_CALLS_BYTES), hasTalk);
  const tag = body.split("\n").some((row) => row.startsWith(CALLS)) || hasTalk ? CALLS : RESULT;
  let next = 0;
  const printed = rows.flatMap((row) => {
    if (typeof row === "string") return row;
    const calls = row.filter(() => kept.has(next++));
    return calls.length > 0 ? tag + calls.join("; ") : [];
  });
  const bare = body.split("\n").every((row) => SUCCEEDED.test(row)) ? `${RESULT}ok` : NO_OUTCOME;
  return joined.slice(0, joined.length - body.length) + (printed.join("\n") || bare);
}

/** A result that only says "ok" adds nothing to its call. */
export const callsIn = (row: string): string[] =>
  SUCCEEDED.test(row) || row === NO_OUTCOME ? [] : row.slice(row.indexOf(" ") + 1).split("; ");

const subjectOf = (call: string): string => call.replace(FAILED, "").replace(CHANGED, "");

/**
 * The positions of the calls that fit: those with an outcome first, and then the newest. A call that was made again
 * counts as it went then, but a change stays a change.
 */
function chooseCalls(calls: string[], room: number, needOutcome: boolean): Set<number> {
  const latest = new Map<string, number>();
  for (const [at, call] of calls.entries()) {
    const earlier = calls[latest.get(subjectOf(call)) ?? -1] ?? "";
    if (CHANGED.test(call) || !CHANGED.test(earlier)) latest.set(subjectOf(call), at);
  }
  const rankOf = (at: number): number => at + (subjectOf(calls[at]!) === calls[at] ? 0 : calls.length);
  const kept = new Set<number>();
  let left = room;
  for (const at of [...latest.values()].sort((a, b) => rankOf(b) - rankOf(a))) {
    const bytes = byteLength(calls[at]!) + 2;
    if (bytes > left || (needOutcome && rankOf(at) < calls.length)) continue;
    kept.add(at);
    left -= bytes;
  }
  return kept;
}

/** A compactor's line as one row. In release 0.1 compactors summarised calls too, and those give way here. */
export function rowOfSummary(text: string, n: number, author: string): string {
  const { era, body } = readMark(text);
  const mark = text.slice(0, text.length - body.length);
  const row = oneLine(body)
    .replace(/^calls: /, "tool: ")
    .replace(/^result: /, "echo: ");
  if (n === 1 || era === "mixed" || !/(?:tool|echo): /.test(row)) return mark + row;
  if (/\b(?:user|talk|work|note): |The user /.test(row) || !/^(?:• )?(?:tool|echo): /.test(row)) {
    return mark + (author === "extractive" ? row.replace(/• (?:tool|echo): (?!The user )[^•]*/g, "").trimEnd() : row);
  }
  const calls = Array.from(row.matchAll(/\btool: ([^•;]+)/g), ([, call]) => describeCall(call!));
  const kept = chooseCalls(calls, ALL_CALLS_BYTES, false);
  return mark + (kept.size > 0 ? CALLS + calls.filter((_, at) => kept.has(at)).join("; ") : row);
}
