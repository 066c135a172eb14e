// Decides whether a line is a slash command, a shell command or a message.
import { parseSlashLine } from "../core/index.ts";

type ParsedLine =
  | { type: "command"; name: string; args: string }
  | { type: "shell"; command: string }
  | { type: "message"; text: string };

/** A Markdown image starts with `![`. The shell's own `[` and `[[` are followed by a space. */
const SHELL = /^!(?:[^![]|\[\[? (?![^\]]*\]\())/;

/** A line that starts with a path is a message. So is one that starts with a space, which is the way to escape. */
export function parseLine(line: string): ParsedLine {
  const command = parseSlashLine(line);
  if (command) return { type: "command", ...command };
  if (SHELL.test(line) && line.slice(1).trim()) return { type: "shell", command: line.slice(1).trim() };
  return { type: "message", text: line };
}

/** The line without the text that was typed after `/erase`, which must be neither kept nor shown again. */
export const withoutTextToErase = (line: string): string =>
  line.replace(/^(\s*\/erase)\s(?!\s*--(?:scan|message[ =]*\d*)\s*$).*/is, "$1");

/** Escapes text that would otherwise run as a command. */
export function asMessage(text: string): string {
  return parseLine(text).type === "message" ? text : ` ${text}`;
}

/** A paste of several lines is always a message, whatever it starts with. */
export function escapePaste(text: string): string {
  return text.trim().includes("\n") ? asMessage(text) : text;
}
