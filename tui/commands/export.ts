import { AnnalError, type ExportOptions } from "../../core/index.ts";
import { plural } from "../reports.ts";
import type { SlashCommand } from "./registry.ts";

export interface ExportRequest {
  format?: string;
  /** A file, or a folder to put one in, as it was typed. */
  file?: string;
  from?: number;
  to?: number;
  /** Replace the file if it exists. */
  force: boolean;
}

export interface Exported extends ExportOptions {
  path: string;
  format: string;
}

const WAY = "write it as /export [FORMAT] [FILE] [--from ID] [--to ID] [--force]";

/** Quotes and backslashes keep spaces in a word, as a terminal writes them when a file is dropped on it. */
export function wordsOf(args: string): string[] {
  const words = args.matchAll(/"([^"]*)"|'([^']*)'|(?:\\.|\S)+/g);
  return Array.from(words, ([word, double, single]) => double ?? single ?? word.replace(/\\(.)/g, "$1"));
}

function parseRequest(args: string): ExportRequest {
  const request: ExportRequest = { force: false };
  const rest: string[] = [];
  for (const words = wordsOf(args); words.length > 0;) {
    const word = words.shift()!;
    const [, end, id = end && words.shift()] = /^--(from|to)(?:=(.*))?$/.exec(word) ?? [];
    if (end && /^\d{1,15}$/.test(id ?? "")) request[end as "from" | "to"] = Number(id);
    else if (end) throw new AnnalError("usage", `--${end} takes the id of a message, as in --${end} 12.`);
    else if (word === "--force") request.force = true;
    else if (/^-./.test(word)) throw new AnnalError("usage", `/export has no ${word}; ${WAY}.`);
    else rest.push(word);
  }
  // A bare word is a format, so that a mistyped one never becomes a file in the project.
  if (/^[^./~]+$/.test(rest[0] ?? "")) request.format = rest.shift();
  if (rest.length > 1) throw new AnnalError("usage", `A file's name with spaces needs quotes; ${WAY}.`);
  return { ...request, file: rest[0] || undefined };
}

export const EXPORT_COMMAND: SlashCommand = {
  name: "export",
  usage: "[FORMAT] [FILE]",
  description: "Save the chat as html, markdown, jsonl or events",
  choices: ["html", "markdown", "jsonl", "events"],
  async run(args, { client, workspace }) {
    const { path, format, from, to, whole } = await workspace.export(client, parseRequest(args));
    return `Exported ${whole ? plural(to + 1, "message") : `messages ${from} to ${to}`} as ${format} to ${path}`;
  },
};
