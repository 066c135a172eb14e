// Runs `annal blame` and `/blame`.
import { AnnalError, type CommandOutput, type LocalContext, shortId } from "annal/plugin";
import stringWidth from "string-width";
import { linesOf } from "../../lib/blame.ts";
import { excerpt, localTime } from "../../lib/format.ts";
import { blameHere, jsonOf, nameIn, type Origin, remarkOn } from "./commands.ts";
import { readText, realPathOf } from "./read-file.ts";

const REQUEST_CHARACTERS = 36;

const widest = (texts: Iterable<string>): number =>
  [...texts].reduce((most, text) => Math.max(most, stringWidth(text)), 0);

/** The label, the day and the start of a request. */
function columnsOf({ session, message, date, prompt }: Origin, asked: string | undefined): string[] {
  return [
    `${session === asked ? "" : shortId(session)}#${message}`,
    localTime(date).slice(0, 10),
    excerpt(prompt.trim().slice(0, 500).replace(/\s+/g, " "), REQUEST_CHARACTERS),
  ];
}

const numbered = (lines: string[]): string[] =>
  lines.map((text, at) => `${String(at + 1).padStart(String(lines.length).length)}) ${text}`.trimEnd());

/** `requests` has each line's columns. Lines of one request share the same array. */
function printBeside(lines: string[], requests: (string[] | undefined)[]): string {
  const distinct = [...new Set(requests)].filter((columns) => columns !== undefined);
  const widths = (distinct[0] ?? []).map((_, at) => widest(distinct.map((columns) => columns[at]!)));
  const padded = (columns: string[] = []): string =>
    widths.map((width, at) => (columns[at] ?? "") + " ".repeat(width + 1 - stringWidth(columns[at] ?? ""))).join("");
  const margins = new Map([undefined, ...distinct].map((columns) => [columns, padded(columns)]));
  return numbered(lines)
    .map((line, at) => margins.get(requests[at])! + line)
    .join("\n");
}

/** The chat is too narrow for columns, so there each run of lines has its request above it. */
function printAbove(lines: string[], requests: (string[] | undefined)[]): string {
  const headings = requests.map((columns) => columns?.join(" ") ?? "No known request");
  return numbered(lines)
    .map((line, at) => `${headings[at] === headings[at - 1] ? "" : `${headings[at]}\n`}  ${line}`)
    .join("\n");
}

export async function runBlame(args: string, context: LocalContext): Promise<CommandOutput> {
  const name = nameIn(args, context);
  if (!name) throw new AnnalError("usage", "Name a file, as in /blame src/app.ts.");
  const path = realPathOf(context.cwd, name);
  const text = readText(path, name);
  const blamed = await blameHere(context, { path, text });
  const origins = blamed.lines.map((index) => blamed.origins[index ?? -1]);
  const columns = blamed.origins.map((origin) => columnsOf(origin, blamed.asked));
  const requests = blamed.lines.map((index) => columns[index ?? -1]);
  const none = origins.some(Boolean) ? undefined : `No line of ${name} is known to be the agent's.`;
  return {
    text: (context.flags ? printBeside : printAbove)(linesOf(text), requests),
    json: origins.map((origin, at) => jsonOf(at + 1, origin)),
    remark: remarkOn(blamed) ?? (context.flags?.json ? undefined : none),
  };
}
