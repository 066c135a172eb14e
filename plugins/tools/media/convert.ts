// Converts pictures and PDFs into what is stored and sent.
import { type Converter, maskSpans, PDF_TYPE, type ToolContext } from "annal/plugin";
import { fitPicture, mediaKindOf, readPdf } from "../../lib/media.ts";

/** Of a PDF past either limit, no request could hold more than the text. */
const MAX_PDF_BYTES = 10_000_000;
const MAX_PDF_PAGES = 100;

/** A line break that may lie inside a word which was too long for its line. */
const WRAP = /(?<=[\w+/=.-]{12}|[_-])\n(?=[\w+/=-])/g;
/** The start of an EXIF or XMP segment of a JPEG. */
const PHOTO_METADATA = /\xff\xe1..(?=Exif\0\0|http:\/\/ns\.adobe\.com\/x)/gs;

export const convert: Converter["convert"] = async ({ name, bytes }, { signal, secrets, notify }) => {
  const kind = mediaKindOf(bytes);
  if (kind === "picture") {
    const { bytes: fitted, ...picture } = await fitPicture(name, bytes, signal);
    return { ...picture, data: Buffer.from(fitted).toString("base64") };
  }
  if (kind !== "pdf") return undefined;
  const { pages, text, hidden, isPlain } = await readPdf(name, bytes, signal);
  const masked = maskWrapped(text, secrets);
  // A secret cannot be taken out of the file itself.
  const hasSecret = masked !== text || secrets.find(hidden).length > 0;
  if (hasSecret) notify(`${name} holds a secret, so only its text is kept, with the secret masked.`);
  const isKept = isPlain && !hasSecret && bytes.length <= MAX_PDF_BYTES && pages <= MAX_PDF_PAGES;
  return { type: PDF_TYPE, pages, text: masked, data: isKept ? withoutPhotoMetadata(bytes).toString("base64") : "" };
};

/** Masks secrets, also those that the page's layout has broken over lines. */
function maskWrapped(text: string, secrets: ToolContext["secrets"]): string {
  // Where each line break would stand in the joined text.
  const breaks = [...text.matchAll(WRAP)].map(({ index }, before) => index - before);
  const inText = (at: number): number => at + breaks.findLastIndex((each) => each <= at) + 1;
  const wrapped = secrets.find(text.replace(WRAP, "")).map(({ start, end }) => ({
    start: inText(start),
    end: inText(end - 1) + 1,
  }));
  const masked = maskSpans(text, wrapped);
  return maskSpans(masked, secrets.find(masked));
}

/** A PDF holds a photo byte for byte, with its location. The segment is zeroed, so that no offset in the file moves. */
function withoutPhotoMetadata(bytes: Uint8Array): Buffer {
  const pdf = Buffer.from(bytes);
  for (const { index } of pdf.toString("latin1").matchAll(PHOTO_METADATA)) {
    pdf.fill(0, index + 4, Math.min(pdf.length, index + 2 + pdf.readUInt16BE(index + 2)));
  }
  return pdf;
}
