import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { byteLength, formatCount, startOf, type Tool, type ToolContext, type ToolResult } from "annal/plugin";
import { MEDIA_SAMPLE_BYTES, mediaKindOf, readMediaFile } from "../../lib/media.ts";
import { objectSchema } from "../../lib/tool-schema.ts";
import { binaryError, isBinary, SAMPLE_BYTES } from "./binary.ts";
import { type Content, MAX_FILE_BYTES, readContent } from "./content.ts";
import { numbered, Page } from "../../lib/page.ts";
import { withResolvedPath, type ResolvedPath, regularFile } from "./resolve-path.ts";
import { noteSeen } from "./seen.ts";

interface ReadInput {
  path: string;
  offset?: number;
  limit?: number;
}

type Reader = Pick<ToolContext, "resultBytes" | "secrets" | "signal">;

const NEWLINE = 10;
const SCAN_BYTES = 1 << 20;

export const read: Tool<ReadInput> = {
  name: "read",
  description:
    "Read a text file, a picture or a PDF. A line comes after its number and a tab. A long file comes in pages.",
  input: objectSchema(["path"], {
    path: { type: "string", minLength: 1, description: "Absolute, or from the working directory" },
    offset: { type: "integer", minimum: 1, description: "First line (default 1)" },
    limit: { type: "integer", minimum: 1, description: "Most lines to return" },
  }),
  effect: "read",
  display: { kind: "read", output: "none", about: ({ path, offset }) => ({ paths: [path], line: offset }) },
  overlaps: ({ name }) => name === "grep",
  run: (input, context) => withResolvedPath(input.path, context, (target) => readAndNote(target, input, context)),
};

async function readAndNote(target: ResolvedPath, input: ReadInput, context: ToolContext): Promise<string | ToolResult> {
  const stats = regularFile(target);
  const content = stats.size <= MAX_FILE_BYTES ? await readContent(target.path, stats) : undefined;
  if (mediaKindOf(await readBytes(target, content, 0, MEDIA_SAMPLE_BYTES))) {
    await noteSeen(context, target.path, content?.digest ?? "too large");
    return { text: "", attachments: [await readMediaFile(target.path, target.name)] };
  }
  // A page may begin in the middle of a private key, so the masker is shown the whole file.
  if (content) context.secrets.learn(target.path, content.bytes.toString());
  const page = readPage(target, content, input, context);
  // A binary file counts as seen although reading it fails, since there is no more of it to show.
  if (content && isBinary(content.bytes)) return page.finally(() => noteSeen(context, target.path, content.digest));
  const text = await page;
  await noteSeen(context, target.path, content?.digest ?? "too large");
  return text;
}

/** `content` is missing for a file that is too large to hold. */
export async function readPage(
  target: ResolvedPath,
  content: Content | undefined,
  input: ReadInput,
  context: Reader,
): Promise<string> {
  const { offset = 1, limit = Infinity } = input;
  const { size } = regularFile(target);
  const sample = await readBytes(target, content, 0, SAMPLE_BYTES);
  if (sample.length === 0) return `[${target.name} is empty.]`;
  if (isBinary(sample)) throw binaryError(target.name, sample, size);

  // This reads more than a page holds, so a line that is cut short is never shown as a whole one.
  const start = await findLine(target, content, offset, context.signal);
  const bytes = await readBytes(target, content, start, context.resultBytes);
  const text = new TextDecoder().decode(bytes);
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const page = new Page(context);
  for (const [index, line] of lines.entries()) {
    if (index === limit || !page.add(numbered(offset + index, line))) break;
  }

  const notes = text.includes("\r\n") ? ["CRLF line endings are shown as LF."] : [];
  if (page.lines.length === 0) return page.print(...notes, addStartOfLine(page, offset, lines[0]!, context));
  if (page.lines.length < lines.length) {
    const next = offset + page.lines.length;
    notes.push(`The file has ${formatCount(size)} bytes and goes on: read with offset ${next}.`);
  }
  return page.print(...notes);
}

/** Returns the note that says how to get the rest. */
function addStartOfLine(page: Page, number: number, line: string, { secrets }: Reader): string {
  const { length } = startOf(line, page.room - byteLength(numbered(number, "\n")));
  // Cut before a secret, not inside it, since the masker would not recognise half of one.
  const shown = line.slice(
    0,
    secrets.find(line).find(({ start, end }) => start > 0 && start < length && length < end)?.start ?? length,
  );
  page.add(numbered(number, shown));
  // A replacement character may stand for a single byte. Counting it so leaves no gap before the rest.
  const from = byteLength(shown.replaceAll("\ufffd", "?")) + 1;
  const command = `sed -n ${number}p FILE | tail -c +${from} | head -c ${byteLength(shown)}`;
  return `Line ${number} is cut here. For more of it, use shell: ${command}. For any later lines, read with offset ${number + 1}.`;
}

async function readBytes(
  { path }: ResolvedPath,
  content: Content | undefined,
  start: number,
  length: number,
): Promise<Buffer> {
  return (
    content?.bytes.subarray(start, start + length) ?? buffer(createReadStream(path, { start, end: start + length - 1 }))
  );
}

/** The position of a line's first byte. It holds one chunk at a time, however long the lines before it are. */
async function findLine(
  { path, name }: ResolvedPath,
  content: Content | undefined,
  wanted: number,
  signal: AbortSignal,
): Promise<number> {
  if (wanted === 1) return 0;
  let line = 1;
  let position = 0;
  let lineStart = 0;
  const chunks: Buffer[] | AsyncIterable<Buffer> = content
    ? [content.bytes]
    : createReadStream(path, { highWaterMark: SCAN_BYTES, signal });
  for await (const chunk of chunks) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0 && line < wanted; at = chunk.indexOf(NEWLINE, at + 1)) {
      line += 1;
      lineStart = position + at + 1;
    }
    position += chunk.length;
    if (line === wanted && lineStart < position) return lineStart;
  }
  const last = lineStart < position ? line : line - 1;
  throw new Error(`${name} ends at line ${last}; read with an offset of at most that.`);
}
