// Summarises one message. Prose is excerpted, and calls and their output are described.
import { byteLength, formatCount, type Message } from "annal/plugin";
import { lineCount } from "../../lib/format.ts";
import { clip, excerpt, FAILURE, flatten } from "./excerpt.ts";
import { CUT, disarm, tagOf } from "./item.ts";

/** Whether a call's text, or a result's label, names one of the job's lookup tools. */
export const isLookup = (text: string, lookupTools: string[]): boolean =>
  lookupTools.includes(/^\[?([\w-]*)/.exec(text)![1]!);

const ARGUMENT_BYTES = 200;
const FILE_TEXT_BYTES = 48;
const QUIET_OUTPUT_BYTES = 120;
const FAILURE_LINES = 3;
const FAILURE_LINE_BYTES = 140;
/** Arguments that say what a call is about, and so come first and need no label. */
const SUBJECTS = ["command", "path", "pattern", "query"];

export function leafOf(message: Message, limit: number, lookupTools: string[]): string {
  const tag = tagOf(message);
  const room = limit - tag.length;
  const { kind, text } = message;
  const short =
    kind === "echo"
      ? describeOutput(message, room, lookupTools)
      : excerpt(kind === "tool" ? describeCall(text) : text, room);
  return tag + clip(disarm({ kind, text: short }) || "[blank]", room);
}

/** `write {"path": "a.ts", "content": "…"}` becomes `write a.ts content=…`. Any other text is returned as it is. */
export function describeCall(text: string): string {
  const [, name, written] = /^([\w.-]+) (\{.*)$/s.exec(text) ?? [];
  if (!written) return text;
  try {
    const input = JSON.parse(written) as Record<string, unknown>;
    const subjects = SUBJECTS.filter((key) => key in input).map((key) => describeValue(input[key], ARGUMENT_BYTES));
    const others = Object.entries(input)
      .filter(([key]) => !SUBJECTS.includes(key))
      .map(([key, value]) => `${key}=${describeValue(value, "path" in input ? FILE_TEXT_BYTES : ARGUMENT_BYTES)}`);
    return [name, ...subjects, ...others].join(" ");
  } catch {
    return text;
  }
}

function describeValue(value: unknown, bytes: number): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const size = byteLength(text);
  if (size <= bytes) return flatten(text);
  return `${clip(flatten(text.slice(0, bytes).toWellFormed()) + CUT, bytes)} [${formatCount(size)} bytes]`;
}

/** Writes `[shell failed, 120 lines]`, then any lines that report a failure, and then a short preview. */
function describeOutput({ text, result }: Message, room: number, lookupTools: string[]): string {
  const succeeded = !result || result.outcome === "done";
  const name = result?.name ?? "output";
  const lines = lineCount(text);
  const size = lines > 1 ? `${formatCount(lines)} lines` : `${formatCount(byteLength(text))} bytes`;
  const label = `[${name}${succeeded ? "" : ` ${result.outcome}`}, ${size}]`;
  // A file that mentions errors is no failure.
  const failures = succeeded && isLookup(name, lookupTools) ? [] : failureLines(text);
  const left = room - byteLength(label) - 1;
  const preview = excerpt(text, succeeded || failures.length > 0 ? QUIET_OUTPUT_BYTES : left);
  const unseen = failures.filter((line) => !preview.includes(line));
  return clip(flatten([label, ...unseen.map((line) => `${line} ${CUT}`), preview].join(" ")), room);
}

/** Returns the first few lines that report a failure, from anywhere in the text. */
function failureLines(text: string): string[] {
  const search = new RegExp(FAILURE.source, "gi");
  const found = new Set<string>();
  for (let tries = 0; tries < 4 * FAILURE_LINES && found.size < FAILURE_LINES; tries++) {
    const match = search.exec(text);
    if (!match) break;
    const lineStart = text.lastIndexOf("\n", match.index) + 1;
    const newline = text.indexOf("\n", match.index);
    const end = newline < 0 ? text.length : newline;
    const start = match.index - lineStart > FAILURE_LINE_BYTES / 2 ? match.index : lineStart;
    const stop = Math.min(end, start + FAILURE_LINE_BYTES);
    const line = (start > lineStart ? CUT : "") + text.slice(start, stop).toWellFormed() + (stop < end ? CUT : "");
    found.add(clip(flatten(line), FAILURE_LINE_BYTES));
    search.lastIndex = end;
  }
  return [...found];
}
