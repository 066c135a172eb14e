// Summarises one message. Prose is excerpted, and the output of the user's own command is described.
import { byteLength, formatCount, type Message } from "annal/plugin";
import { lineCount } from "../../lib/format.ts";
import { clip, excerpt, FAILURE, flatten } from "./excerpt.ts";
import { CUT, disarm, isAnswer, tagOf } from "./item.ts";

const QUIET_OUTPUT_BYTES = 120;
const FAILURE_LINES = 3;
const FAILURE_LINE_BYTES = 140;

export function leafOf(message: Message, limit: number, lookupTools: string[]): string {
  const tag = tagOf(message);
  const room = limit - tag.length;
  const { kind, text } = message;
  const short =
    kind === "echo" && !isAnswer(message) ? describeOutput(message, room, lookupTools) : excerpt(text, room);
  return tag + clip(disarm({ kind, text: short }) || "[blank]", room);
}

/** Writes `[shell failed, 120 lines]`, then any lines that report a failure, and then a short preview. */
function describeOutput({ text, result }: Message, room: number, lookupTools: string[]): string {
  const succeeded = !result || result.outcome === "done";
  const name = result?.name ?? "output";
  const lines = lineCount(text);
  const size = lines > 1 ? `${formatCount(lines)} lines` : `${formatCount(byteLength(text))} bytes`;
  const label = `[${name}${succeeded ? "" : ` ${result.outcome}`}, ${size}]`;
  // A file that mentions errors is no failure.
  const failures = succeeded && lookupTools.includes(name) ? [] : failureLines(text);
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
