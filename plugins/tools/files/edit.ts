// Files are held here as latin1 strings, one character a byte, so that what is not replaced stays byte for byte.
import { isAscii, isUtf8 } from "node:buffer";
import { expandPath, formatCount, MASKED, type Tool } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { binaryError, isBinary } from "./binary.ts";
import { changingTool } from "./change.ts";
import { checkSize, type Draft, type DraftFile } from "./draft.ts";
import { findAll, maskError } from "./masks.ts";
import { nearestText } from "./nearest.ts";
import { withResolvedPath } from "./resolve-path.ts";

interface EditInput {
  path: string;
  old: string;
  new: string;
  all?: boolean;
}

const MAX_NAMED_MATCHES = 20;
/** A shorter `new` may be in the file by chance. */
const DISTINCTIVE_CHARACTERS = 8;

export const edit: Tool<EditInput> = {
  name: "edit",
  description: "Replace exact text in a file. old must match once, unless all is set. Line endings are kept.",
  input: objectSchema(["path", "old", "new"], {
    path: { type: "string", minLength: 1, description: "File in the working directory" },
    old: { type: "string", description: "Text to find, with its indentation and without line numbers" },
    new: { type: "string", description: "Text to put in its place" },
    all: { type: "boolean", description: "Replace every match" },
  }),
  display: { kind: "edit", output: "hunks", about: ({ path }) => ({ paths: [path] }) },
  changes: ({ path }) => [expandPath(path)],
  // These calls change a file that is already there. A path that the file tools cannot look at may hold one.
  async overlaps({ changes = [] }, context) {
    const found = changes.map((path) => withResolvedPath(path, context, async ({ stats }) => stats).catch(() => true));
    return (await Promise.all(found)).some(Boolean);
  },
  ...changingTool(planEdit),
};

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

const asBytes = (text: string): string => withLf(Buffer.from(text).toString("latin1"));

/** Edits the file as it is now, so any other change to it is kept. */
export async function planEdit(input: EditInput, draft: Draft): Promise<string> {
  const drafted = await draft.open(input.path);
  const { name } = drafted;
  const before = drafted.after?.bytes;
  if (!before) throw new Error(`${name} does not exist; use list to find the right path, or write to create it.`);
  if (isBinary(before)) throw binaryError(name, before, before.length);
  const [old, replacement] = unmasked(input, drafted, draft).map(asBytes) as [string, string];
  if (old === "") throw new Error("old is empty; to insert, give a neighbouring line as old and repeat it in new.");
  if (old === replacement) throw new Error("old and new are the same, line endings aside; nothing would change.");
  if (!isAscii(Buffer.from(input.new)) && !isUtf8(before)) {
    throw new Error(`${name} is not UTF-8, so new must be ASCII; keep to that, or convert the file first.`);
  }

  const file = before.toString("latin1");
  const text = withLf(file);
  const starts = findAll(text, old);
  if (starts.length === 0 && !draft.mayQuote) throw new Error(`old was not found in ${name}.`);
  if (starts.length === 0) throw noMatch(drafted, text, draft.masked(drafted).shown, input);
  if (!input.all) checkUnique(name, text, old, starts);
  checkSize(name, text.length + starts.length * (replacement.length - old.length));

  draft.setBytes(drafted, Buffer.from(replaceAt(file, starts, old.length, replacement), "latin1"));
  const count = starts.length === 1 ? "1 match" : `${formatCount(starts.length)} matches`;
  return `Edited ${name}: replaced ${count}, at ${printLines(text, starts)}.`;
}

/** `old` and `new`, with the file's real values in place of their masks. */
function unmasked({ old, new: replacement }: EditInput, file: DraftFile, draft: Draft): string[] {
  const masked = (old + replacement).includes(MASKED) && old !== "" ? draft.masked(file) : undefined;
  if (!masked?.hasSecrets) return [old, replacement];
  if (!old.includes(MASKED)) throw maskError();
  return masked.unmaskEdit(withLf(old), withLf(replacement));
}

function checkUnique(name: string, text: string, old: string, starts: number[]): void {
  const second = text.indexOf(old, starts[0]! + 1);
  if (second < 0) return;
  // A second match that overlaps the first is as ambiguous as any.
  const matches = starts.length > 1 ? starts : [starts[0]!, second];
  throw new Error(
    `old matches ${formatCount(matches.length)} times in ${name}, at ${printLines(text, matches)}; ` +
      "add surrounding text to choose one, or set all.",
  );
}

function noMatch(
  { name, after, stale }: DraftFile,
  text: string,
  shown: string,
  { old, new: replacement }: EditInput,
): Error {
  const before = after!.bytes;
  const nearest = nearestText(shown, withLf(old));
  const made = replacement.trim().length >= DISTINCTIVE_CHARACTERS ? findAll(text, asBytes(replacement)) : [];
  const hints = [
    old.includes("\ufffd") && !isUtf8(before) && "\ufffd stands for a byte that is not UTF-8; choose old without it.",
    /^\d+\t/.test(old) && "Leave out the line numbers that read adds.",
    stale && "The file has changed since you last read it.",
    made.length === 1 && `new is already there, at ${printLines(text, made)}.`,
  ];
  const advice = nearest
    ? `The nearest text, to copy exactly:\n${nearest}`
    : "Nothing is near it; read the file again.";
  return new Error([`old was not found in ${name}.`, ...hints.filter(Boolean), advice].join(" "));
}

function printLines(text: string, starts: number[]): string {
  const lines = new Set<number>();
  let line = 1;
  let position = 0;
  for (const start of starts.slice(0, MAX_NAMED_MATCHES)) {
    for (; position < start; position++) if (text[position] === "\n") line++;
    lines.add(line);
  }
  const more = starts.length > MAX_NAMED_MATCHES ? " and on" : "";
  return `${lines.size === 1 ? "line" : "lines"} ${[...lines].join(", ")}${more}`;
}

/** `starts` and `length` count each CRLF of `file` as one. New lines end as the line does where their match begins. */
function replaceAt(file: string, starts: number[], length: number, replacement: string): string {
  let position = 0;
  let counted = 0;
  function advanceTo(target: number): number {
    for (; counted < target; counted++) position += file.startsWith("\r\n", position) ? 2 : 1;
    return position;
  }

  const withCrlf = replacement.replaceAll("\n", "\r\n");
  const lastNewline = file.lastIndexOf("\n");
  let newline = -1;
  const pieces: string[] = [];
  for (const start of starts) {
    pieces.push(file.slice(position, advanceTo(start)));
    if (newline < position) newline = position > lastNewline ? lastNewline : file.indexOf("\n", position);
    pieces.push(file[newline - 1] === "\r" ? withCrlf : replacement);
    advanceTo(start + length);
  }
  return pieces.join("") + file.slice(position);
}
