// Has pictures and PDFs converted, and stores them.
import QuickLRU from "quick-lru";
import {
  type AttachedFile,
  type ConvertedFile,
  MAX_ATTACHED_BYTES,
  MAX_ATTACHMENTS,
  readAttachment,
} from "../api/attachments.ts";
import type { ToolResult } from "../api/plugin-context.ts";
import type { Input } from "../api/types.ts";
import { type Attachment, type AttachmentBody, PDF_TYPE } from "../session/attachments.ts";
import type { Session } from "../session/session.ts";
import { abortable } from "../util/abort.ts";
import { AnnalError, messageOf } from "../util/errors.ts";
import { byteLength, oneLine, plural, sha256, startOf } from "../util/text.ts";
import type { Launch, Runtime } from "./runtime.ts";

const NAME_BYTES = 200;
const TOO_MANY = `A message holds up to ${MAX_ATTACHMENTS} pictures and PDFs`;

/** The converter that was registered last is asked first. */
async function convert(host: Runtime, file: AttachedFile, launch: Launch, signal: AbortSignal): Promise<ConvertedFile> {
  const { session, registry } = host;
  const name = startOf(oneLine(session.clean(String(file.name))), NAME_BYTES);
  if (file.bytes.length > MAX_ATTACHED_BYTES) {
    throw new AnnalError("input", `${name} is over ${MAX_ATTACHED_BYTES / 1e6} MB; make it smaller.`);
  }
  for (const { plugin, item } of registry.all("converter").reverse()) {
    try {
      const context = { ...host.contextFor(plugin, launch, signal), secrets: session.masker() };
      const converted = await abortable(Promise.resolve(item.convert({ name, bytes: file.bytes }, context)), signal);
      if (converted) return { ...converted, name };
    } catch (error) {
      signal.throwIfAborted();
      throw registry.blameUnlessBuiltIn(plugin, `converter ${item.name}`, error);
    }
  }
  throw new AnnalError("input", `${name} is neither a picture nor a PDF; save it as PNG, JPEG or PDF.`);
}

/** Converts the files of a user's message, and those that it mentions. One that is refused refuses the message. */
export async function convertInput(
  host: Runtime,
  { attachments = [] }: Input,
  launch: Launch,
  mentioned: AttachedFile[] = [],
): Promise<ConvertedFile[]> {
  const files = [...attachments.map(({ name, data }) => ({ name, bytes: Buffer.from(data, "base64") })), ...mentioned];
  if (files.length > MAX_ATTACHMENTS) throw new AnnalError("input", `${TOO_MANY}; send the rest in another.`);
  const converted: ConvertedFile[] = [];
  for (const file of files) converted.push(await convert(host, file, launch, host.signal));
  return converted;
}

/** The events of the files that were stored lately, by digest. It is kept in memory, so it leaves nothing to erase. */
const lately = new WeakMap<Session, QuickLRU<string, number>>();

/** Appends the content, unless it was appended lately, and returns its event. */
export function storeContent(session: Session, { type, data, text }: AttachmentBody): number {
  const known = lately.get(session) ?? new QuickLRU<string, number>({ maxSize: 1000 });
  lately.set(session, known);
  const digest = sha256(data + text);
  const earlier = readAttachment(session, known.get(digest) ?? -1);
  const isHeld = earlier.type === type && earlier.data === data && earlier.text === text;
  if (!isHeld) known.set(digest, session.append("attachment", { type, data, text }).seq);
  return known.get(digest)!;
}

export function storeAttachment(session: Session, file: ConvertedFile): Attachment {
  const { name, type, data, text, width, height, pages } = file;
  const sizes = { bytes: Buffer.byteLength(data, "base64"), textBytes: text === undefined ? text : byteLength(text) };
  return { seq: storeContent(session, file), name, type, ...sizes, width, height, pages };
}

/** Stores a result's files. One that is refused leaves the reason in the text, and fails a call that gave nothing else. */
export async function withStoredFiles(
  host: Runtime,
  { attachments: given = [], ...result }: ToolResult,
  launch: Launch,
  signal: AbortSignal,
): Promise<ToolResult & { attachments?: Attachment[] }> {
  if (given.length === 0) return result;
  const attachments: Attachment[] = [];
  const problems = given.length > MAX_ATTACHMENTS ? [`${TOO_MANY}, so the rest are left out.`] : [];
  for (const file of given.slice(0, MAX_ATTACHMENTS)) {
    try {
      if ("seq" in file) attachments.push(file);
      else attachments.push(storeAttachment(host.session, await convert(host, file, launch, signal)));
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  const text = withLabels([result.text, ...problems].filter(Boolean).join("\n"), attachments);
  if (attachments.length === 0) return { ...result, text, failed: result.failed || !result.text };
  return { ...result, text, attachments };
}

function labelOf({ name, type, bytes, width, height, pages = 0 }: Attachment): string {
  if (type !== PDF_TYPE) return `[Picture: ${name}, ${width}x${height}]`;
  return `[PDF: ${name}, ${plural(pages, "page")}${bytes > 0 ? "" : ", text only"}]`;
}

/** Names the attachments in a message's text, which is how summaries, recall and every interface know of them. */
export function withLabels(text: string, attachments: Attachment[] = []): string {
  return [text, ...attachments.map(labelOf).filter((label) => !text.includes(label))].filter(Boolean).join("\n");
}
