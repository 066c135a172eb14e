// Takes the text out of a PDF. It runs in the worker.
import { getDocumentProxy } from "unpdf";

export interface PdfText {
  pages: number;
  /** Each page after a line such as `[Page 1]`, with its comments and form fields. It is empty for a scan. */
  text: string;
  /** What the file holds beside its pages, such as its title and the targets of its links. */
  hidden: string;
  /** It is not encrypted and holds no other files, so a provider can be given it as it is. */
  isPlain: boolean;
}

interface Annotation {
  contentsObj?: { str?: string };
  fieldName?: string;
  fieldValue?: string | string[];
  unsafeUrl?: string;
}

const MAX_PAGES = 2000;
const MAX_CHARACTERS = 4_000_000;

/** Returns the reason for a refusal as a string. */
export async function textOf(bytes: Uint8Array): Promise<PdfText | string> {
  try {
    return await read(await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }));
  } catch (error) {
    if ((error as Error).name === "PasswordException") return "needs a password; save a copy without one";
    return "is damaged, and cannot be read as a PDF; save it again";
  }
}

async function read(pdf: Awaited<ReturnType<typeof getDocumentProxy>>): Promise<PdfText | string> {
  const pages = pdf.numPages;
  if (pages > MAX_PAGES) return `has ${pages} pages, over the limit of ${MAX_PAGES}; split it`;
  const info = (await pdf.getMetadata()).info as { EncryptFilterName?: string | null };
  const hidden = [JSON.stringify(info)];
  let holdsFiles = Boolean(await pdf.getAttachments());
  let text = "";
  for (let number = 1; number <= pages; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const lines = [items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("")];
    for (const annotation of (await page.getAnnotations()) as Annotation[]) {
      const { contentsObj, fieldName, fieldValue, unsafeUrl } = annotation;
      lines.push(contentsObj?.str ?? "", fieldValue?.length ? `${fieldName}: ${String(fieldValue)}` : "");
      hidden.push(unsafeUrl ?? "");
      holdsFiles ||= "file" in annotation;
    }
    const words = lines.filter((line) => line.trim()).join("\n");
    if (words) text += `[Page ${number}]\n${words}\n`;
    if (text.length > MAX_CHARACTERS) return `has over ${MAX_CHARACTERS / 1e6} million characters of text; split it`;
    page.cleanup();
  }
  return { pages, text: text.trimEnd(), hidden: hidden.join("\n"), isPlain: !info.EncryptFilterName && !holdsFiles };
}
