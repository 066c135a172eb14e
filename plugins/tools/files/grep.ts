import { basename, dirname, join } from "node:path";
import {
  formatCount,
  isEnvFile,
  isKeyFile,
  maskSpans,
  plural,
  startOf,
  type Tool,
  type ToolContext,
} from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { inspect } from "./disk.ts";
import { withSearchPath } from "./glob.ts";
import { Page } from "../../lib/page.ts";
import { existing, nameIn, type ResolvedPath, regularFile } from "./resolve-path.ts";
import { Ripgrep } from "./ripgrep.ts";

interface GrepInput {
  pattern: string;
  path?: string;
  glob?: string;
  ignoreCase?: boolean;
  literal?: boolean;
  context?: number;
  multiline?: boolean;
  output?: "lines" | "files" | "counts";
  limit?: number;
}

const MAX_COLUMNS = 400;
/** A line is masked before it is cut, since half of a secret would not be recognised. */
const READ_COLUMNS = 4000;
const CUT_NOTE = " [... omitted end of long line]";
/** Every line of a private key matches this. */
const KEY_DATA = /[A-Za-z\d+/]{16}/;
const LEFT_OUT = "Ignored and binary files, links, env files and private keys are left out.";

/** ripgrep ends a path with NUL, except in its remark on a binary file. */
const FOUND_LINE = /^(?<file>[^\0]*)\0(?<rest>.*)$/s;
const BINARY_REMARK = /^(?<file>.*): (?:binary file matches|WARNING: stopped searching binary file) .*\)$/s;

export const grep: Tool<GrepInput> = {
  name: "grep",
  description:
    "Search file contents with ripgrep, minding .gitignore and skipping env files and keys. Returns path:line:text.",
  input: objectSchema(["pattern"], {
    pattern: { type: "string", minLength: 1, maxLength: 10_000, description: "Rust regex" },
    path: { type: "string", description: "File or folder (default: the working directory)" },
    glob: { type: "string", description: "Only files that match, such as *.ts" },
    ignoreCase: { type: "boolean", description: "Match either case" },
    literal: { type: "boolean", description: "The pattern is plain text" },
    context: { type: "integer", minimum: 0, maximum: 100, description: "Lines to show around each match" },
    multiline: { type: "boolean", description: "A match may span lines, and . matches a newline" },
    output: { enum: ["lines", "files", "counts"], description: "Or only the files that match, or path:count" },
    limit: { type: "integer", minimum: 1, description: "Most matching lines or files" },
  }),
  effect: "read",
  display: {
    kind: "search",
    output: "none",
    about: ({ pattern, path }) => ({ subject: pattern, paths: path ? [path] : [] }),
  },
  run: (input, context) =>
    withSearchPath(input, context, (target, glob) => searchIn(target, { ...input, glob }, context)),
};

async function searchIn(
  target: ResolvedPath,
  input: GrepInput,
  context: ToolContext,
  encoding = "auto",
): Promise<string> {
  const isFolder = existing(target).isDirectory();
  if (!isFolder) regularFile(target);
  if (!isFolder && holdsSecrets(target.path)) {
    return `[${target.name} holds secrets, so it is not searched; read shows it with those masked.]`;
  }
  const folder = isFolder ? target.path : dirname(target.path);
  const glob = isFolder ? input.glob : undefined;
  const search = new Ripgrep({ folder, annalPaths: target.annalPaths, glob, context });
  const { output = "lines", limit = Infinity } = input;
  const records = search.records(
    [`--encoding=${encoding}`, ...flagsFor(input), isFolder ? "." : `./${basename(target.path)}`],
    output === "files" ? "\0" : "\n",
  );

  const page = new Page(context);
  const nameOf = (file: string): string => nameIn(context.cwd, join(folder, file));
  let learned: string | undefined;
  let [matches, total] = [0, 0];
  let lastMatch = { file: "", line: 0 };
  for await (const { file, rest: whole } of output === "files" ? parseFiles(records) : parse(records)) {
    if (holdsSecrets(file) || (await search.isIgnored(file))) continue;
    const [isContext, number] = [/^\d+-/.test(whole), Number.parseInt(whole, 10)];
    if (!isContext && ++matches > limit) return page.print(`There is more than the limit of ${limit}.`);
    if (!isContext) lastMatch = { file, line: number };
    // These lines lead up to a match that is over the limit.
    if (matches === limit && (file !== lastMatch.file || number > lastMatch.line + (input.context ?? 0))) continue;
    if (output === "counts") total += number;
    if (file !== learned && KEY_DATA.test(whole)) await learnKeysIn(join(folder, (learned = file)), context);
    const [name, rest] = [nameOf(file), shortened(whole, context)];
    const line = output === "files" ? name : `${name}${isContext ? "-" : ":"}${rest}`;
    if (page.add(line)) continue;
    if (page.lines.length === 0) page.add(`${startOf(line, page.room - 4)}…`);
    return page.print("There is more; narrow the pattern, the path or the glob.");
  }
  const sum = output === "counts" && matches > 1 ? [`${formatCount(total)} in ${plural(matches, "file")}.`] : [];
  if (page.lines.length > 0) return page.print(...sum, ...search.notes);
  // A file that is not UTF-8 stores such a letter as another byte.
  if (encoding === "auto" && /[\u00c0-\u00ff]/.test(input.pattern)) return searchIn(target, input, context, "latin1");
  if (!isFolder) return page.print("No match.", ...search.notes);
  return page.print(`No match. ${LEFT_OUT}`, ...(await search.whyNoFiles(nameOf)), ...search.notes);
}

const holdsSecrets = (path: string): boolean => isEnvFile(path) || isKeyFile(path);

/** A private key may be in a file of any name, and one line of it does not show what it is. */
async function learnKeysIn(path: string, { secrets }: ToolContext): Promise<void> {
  const content = await inspect(path);
  if (typeof content === "object" && content.bytes.includes("PRIVATE KEY"))
    secrets.learn(path, content.bytes.toString());
}

function shortened(rest: string, { secrets }: ToolContext): string {
  const limit = rest.search(/[:-]/) + 1 + MAX_COLUMNS;
  if (rest.length <= limit) return rest;
  const masked = maskSpans(rest, secrets.find(rest));
  return masked.length <= limit ? masked : masked.slice(0, limit).replace(/[\ud800-\udbff]$/, "") + CUT_NOTE;
}

function flagsFor({ pattern, ignoreCase, literal, multiline, output, context = 0 }: GrepInput): string[] {
  const flags = ["--line-number", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"];
  flags.push(`--max-columns=${READ_COLUMNS}`, "--max-columns-preview", `--context=${context}`);
  if (ignoreCase) flags.push("--ignore-case");
  if (literal) flags.push("--fixed-strings");
  if (multiline) flags.push("--multiline", "--multiline-dotall");
  if (output === "files") flags.push("--files-with-matches");
  if (output === "counts") flags.push("--count");
  return [...flags, `--regexp=${pattern}`];
}

async function* parseFiles(output: AsyncIterable<string>): AsyncGenerator<{ file: string; rest: string }> {
  for await (const file of output) yield { file, rest: "" };
}

/** `rest` is a count, or else a line's number, ":" for a match or "-" for context, and its text. */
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
