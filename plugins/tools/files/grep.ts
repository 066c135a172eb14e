import { basename, dirname, join } from "node:path";
import { startOf, type Tool, type ToolContext } from "../../../core/index.ts";
import { Page } from "./page.ts";
import { atPlace, existing, nameIn, type Place, regularFile } from "./place.ts";
import { Ripgrep } from "./ripgrep.ts";

interface GrepInput {
  pattern: string;
  path?: string;
  glob?: string;
  ignoreCase?: boolean;
  literal?: boolean;
  context?: number;
}

const MAX_COLUMNS = 400;

/** ripgrep ends a path with NUL, except in its remark on a binary file. */
const FOUND_LINE = /^(?<file>[^\0]*)\0(?<rest>.*)$/s;
const BINARY_REMARK = /^(?<file>.*): (?:binary file matches|WARNING: stopped searching binary file) .*\)$/s;

export const grep: Tool<GrepInput> = {
  name: "grep",
  description: "Search file contents with ripgrep, minding .gitignore. Returns path:line:text.",
  input: {
    type: "object",
    properties: {
      pattern: { type: "string", minLength: 1, maxLength: 10_000, description: "Rust regex, matched within a line" },
      path: { type: "string", description: "File or folder (default: the working directory)" },
      glob: { type: "string", description: "Only files that match, such as *.ts" },
      ignoreCase: { type: "boolean", description: "Match either case" },
      literal: { type: "boolean", description: "The pattern is plain text" },
      context: { type: "integer", minimum: 0, maximum: 100, description: "Lines to show around each match" },
    },
    required: ["pattern"],
    additionalProperties: false,
  },
  effect: "read",
  run: (input, context) => atPlace(input.path ?? ".", context, (place) => searchIn(place, input, context)),
};

async function searchIn(place: Place, input: GrepInput, context: ToolContext): Promise<string> {
  const isFolder = existing(place).isDirectory();
  if (!isFolder) regularFile(place);
  const folder = isFolder ? place.path : dirname(place.path);
  const glob = isFolder ? input.glob : undefined;
  const search = new Ripgrep({ folder, own: place.own, glob, signal: context.signal });
  const output = search.records([...flagsFor(input), isFolder ? "." : `./${basename(place.path)}`], "\n");

  const page = new Page(context);
  for await (const { file, rest } of parse(output)) {
    if (await search.isIgnored(file)) continue;
    const name = nameIn(context.cwd, join(folder, file));
    const line = /^\d+-/.test(rest) ? `${name}-${rest}` : `${name}:${rest}`;
    if (page.add(line)) continue;
    if (page.lines.length === 0) page.add(`${startOf(line, page.room - 4)}…`);
    return page.print("There is more; narrow the pattern, the path or the glob.");
  }
  if (page.lines.length > 0) return page.print(...search.notes);
  return page.print(isFolder ? "No match. Ignored and binary files are left out." : "No match.", ...search.notes);
}

function flagsFor({ pattern, ignoreCase, literal, context = 0 }: GrepInput): string[] {
  const flags = ["--line-number", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"];
  flags.push(`--max-columns=${MAX_COLUMNS}`, "--max-columns-preview", `--context=${context}`);
  if (ignoreCase) flags.push("--ignore-case");
  if (literal) flags.push("--fixed-strings");
  return [...flags, `--regexp=${pattern}`];
}

/** `rest` is a line's number, ":" for a match or "-" for context, and its text. */
async function* parse(output: AsyncIterable<string>): AsyncGenerator<{ file: string; rest: string }> {
  // A file's name may hold newlines, and then its record comes in pieces.
  let pieces = "";
  for await (const piece of output) {
    const record = pieces + piece.replace(/\r$/, "");
    const found = (FOUND_LINE.exec(record) ?? BINARY_REMARK.exec(record))?.groups;
    pieces = found ? "" : `${record}\n`;
    if (found) yield { file: found.file!, rest: found.rest ?? " [This binary file matches.]" };
  }
}
