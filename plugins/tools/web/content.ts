// Turns a download into text for the model, or into a file that it can look at.
import { type AttachedFile, quietly } from "annal/plugin";
import { mediaKindOf, readHtml, readPdf } from "../../lib/media.ts";
import type { Download } from "./download.ts";

const SAMPLE_BYTES = 4096;
const BYTE_ORDER_MARKS = { "\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be" };

/** The encoding is chosen as a browser does: by a byte order mark, then the header, then the page's own words. */
function decode({ bytes, contentType }: Download, isHtml: boolean): string {
  const start = bytes.toString("latin1", 0, SAMPLE_BYTES);
  const label =
    Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1] ??
    /charset=["']?([\w-]+)/i.exec(contentType)?.[1] ??
    (isHtml ? /<meta[^<>]+charset\s*=\s*["']?([\w-]+)/i.exec(start)?.[1] : undefined);
  // Without `stream`, some versions of Node read windows-1252 as Latin-1.
  const decoder = quietly(() => new TextDecoder(label)) ?? new TextDecoder();
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

export async function contentOf(download: Download, signal: AbortSignal): Promise<string | AttachedFile> {
  const { url, bytes, contentType } = download;
  const file = { name: url.pathname.split("/").at(-1)!.slice(-100) || url.hostname, bytes };
  const kind = mediaKindOf(bytes);
  if (kind === "picture") return file;
  // A scan has no text, so the model gets the file itself.
  if (kind === "pdf") return (await readPdf(url.href, bytes, signal)).text || file;

  const type = contentType.split(";")[0]!.trim().toLowerCase();
  const isHtml = type
    ? /^(text\/html|application\/xhtml)/.test(type)
    : /<(!doctype )?html/i.test(bytes.toString("latin1", 0, 200));
  const text = decode(download, isHtml);
  if (!isHtml && text.slice(0, SAMPLE_BYTES).includes("\0")) {
    throw new Error(`${url.href} is neither text, a picture nor a PDF; download it with a command.`);
  }
  return isHtml ? readHtml(url.href, text, signal) : text;
}
