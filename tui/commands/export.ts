import { AnnalError, plural } from "../../core/index.ts";
import { parseArguments } from "../../plugins/lib/arguments.ts";
import type { ExportRequest } from "../workspace.ts";
import type { SlashCommand } from "./command.ts";

const USAGE = "/export [FORMAT] [FILE] [--from ID] [--to ID] [--force]";

function parseRequest(args: string): ExportRequest {
  const { words, flags } = parseArguments("/export", args, { from: "string", to: "string", force: "boolean" }, USAGE);
  const [from, to] = ["from", "to"].map((end) => {
    if (flags[end] === undefined) return undefined;
    if (/^\d{1,15}$/.test(String(flags[end]))) return Number(flags[end]);
    throw new AnnalError("usage", `--${end} takes the id of a message, as in --${end} 12.`);
  });
  // A bare word is a format, so that a mistyped one never becomes a file in the project.
  const format = /^[^./~]+$/.test(words[0] ?? "") ? words.shift() : undefined;
  if (words.length > 1) throw new AnnalError("usage", `A file's name with spaces needs quotes; write it as ${USAGE}.`);
  return { format, file: words[0] || undefined, from, to, force: flags.force === true };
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
