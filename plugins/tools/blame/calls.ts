// Reads from the journal what one call changed, and how it came to run.
import { argumentsOf, type Message, type PluginContext, quietly, type SessionEvent } from "annal/plugin";
import type { Details } from "../../lib/blame.ts";
import { EDIT_EVENTS } from "../../lib/edit-events.ts";
import { type FileDiff, isClipped, parseDiff, rowsWith, withArguments } from "./diffs.ts";

export type Reader = Pick<PluginContext, "journal" | "messages">;

/** These bring in what somebody may have written long ago. */
const GIT_BRINGS_FILES =
  /\bgit\s+(-\S+\s+([^-\s]\S*\s+)?)*(merge|pull|checkout(?! -b)|switch(?! -c)|stash|rebase|reset|restore|revert|cherry-pick|am|clone|submodule)\b|\bgh\s+pr\s+checkout\b/;
const SPELLED_OUT = { leastCharacters: 10, mostLines: 2000 };

/** The body of a plugin's event, which nothing has checked. */
export const bodyIf = (type: string, event: SessionEvent): Record<string, unknown> | undefined =>
  (event.type as string) === type ? (event.body as Record<string, unknown>) : undefined;

/** The events between a result and the call or result before it, newest first. */
function* eventsBefore({ journal }: Reader, seq: number): Generator<SessionEvent> {
  for (let at = seq - 1; at > 0; at--) {
    const event = journal.get(at);
    if (event.type === "message" && (event.body.call ?? event.body.result)) return;
    yield event;
  }
}

/** Whether the command itself spells out all of the file's new lines, which shows that they are its own. */
function isSpelledOut(file: FileDiff, command: string): boolean {
  const rows = rowsWith("+", file).map((row) => row.trim());
  return (
    rows.length <= SPELLED_OUT.mostLines &&
    rows.join("").length >= SPELLED_OUT.leastCharacters &&
    rows.every((row) => command.includes(row))
  );
}

export interface CallChanges {
  call: Message;
  files: FileDiff[];
  /** The files that somebody else may have changed meanwhile. */
  unsure: string[];
  /** Where their names start, if the journal says. */
  folder?: string;
}

/** Undefined unless the event is the result of a call of the agent's that changed files, or stands in for one. */
export function changesAt(reader: Reader, event: SessionEvent): CallChanges | undefined {
  const { call: id, diff } = (event.type === "message" ? event.body.result : bodyIf(EDIT_EVENTS.command, event)) ?? {};
  const call = typeof diff === "string" ? quietly(() => reader.messages.get(id as number)) : undefined;
  if (!call || call.call?.byUser) return undefined;

  const events = event.type === "message" ? [...eventsBefore(reader, event.seq)] : [event];
  const long = events.map((each) => bodyIf(EDIT_EVENTS.longDiff, each)).filter((body) => body !== undefined);
  const whole = long.find((body) => body.call === undefined)?.diff ?? diff;
  const text = [whole, ...long.flatMap((body) => (body.call === undefined ? [] : body.diff))].join("\n");
  const written = argumentsOf(call);
  let files = isClipped(text) ? withArguments(parseDiff(text), written) : parseDiff(text);

  const command = quietly(() => (JSON.parse(written) as { command?: unknown }).command);
  const isOwn = (file: FileDiff): boolean => typeof command === "string" && isSpelledOut(file, command);
  if (typeof command === "string" && GIT_BRINGS_FILES.test(command)) files = files.filter(isOwn);
  const lists = events.map((each) => bodyIf(EDIT_EVENTS.command, each)?.unsure ?? []);
  const isListed = (name: string): boolean => lists.some((list) => !Array.isArray(list) || list.includes(name));
  const unsure = files.flatMap((file) => {
    const names = [file.to, file.from].filter((name) => name !== undefined);
    return names.some(isListed) && !isOwn(file) ? names[0]! : [];
  });
  const folder = events
    .map((each) => (bodyIf(EDIT_EVENTS.changed, each) ?? bodyIf(EDIT_EVENTS.command, each))?.folder)
    .find((each) => typeof each === "string");
  return { call, files, unsure, folder };
}

const APPROVERS: Record<string, string> = {
  user: "the user",
  turn: "the user, for the whole turn",
  rule: "a rule that the user had allowed",
};

function describeApprover(by: string): string {
  const [kind, name] = by.split(/:(.*)/s);
  if (kind === "reviewer") return `the reviewer ${name}`;
  return kind === "override" ? `the setting for ${name}` : Object.hasOwn(APPROVERS, by) ? APPROVERS[by]! : by;
}

/** `seq` is that of the call's result. A fork has only the messages, and so knows only the tool. */
export function detailsOfCall(reader: Reader, id: number, seq: number): Details {
  const call = reader.messages.get(id);
  const details: Details = { tool: call.call?.name };
  for (let at = seq - 1; at > 0 && details.model === undefined; at--) {
    const { type, body } = reader.journal.get(at);
    if (type === "turn.started" && at < call.seq) break;
    if (type === "response" && at < call.seq) details.model = body.model;
    if (type === "approval" && body.call === id) details.approval = describeApprover(body.by);
    if (type === "call.started" && body.call === id) {
      const isSandboxed = body.sandbox !== undefined && body.sandbox.name !== "none";
      details.approval ??= `nobody: ${isSandboxed ? "it ran in the sandbox" : "the mode allowed it"}`;
    }
  }
  return details;
}
