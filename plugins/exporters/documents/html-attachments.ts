// Embeds a message's pictures and PDFs in the page.
import { type Attachment, type AttachmentBody, type Client, type Message, PDF_TYPE, plural } from "annal/plugin";
import { sizeOf } from "./format.ts";
import { plainText } from "./html-prose.ts";
import { attribute, type Markup, markup } from "./markup.ts";

const PICTURE_TYPES = ["image/png", "image/jpeg"];

/** A journal from elsewhere may claim any type, and only these three are safe to embed. */
function figureOf(
  { name, width = 0, height = 0, pages = 0, bytes }: Attachment,
  content: AttachmentBody,
  isErased: boolean,
): Markup {
  const { type, data, text } = content;
  const url = attribute(`data:${type};base64,${data}`);
  if (data && PICTURE_TYPES.includes(type)) {
    return markup`<figure><img src="${url}" alt="${attribute(name)}" width="${width}" height="${height}" loading="lazy"></figure>`;
  }
  if (isErased && !data && !text)
    return markup`<p class="absent">${type === PDF_TYPE ? "A PDF" : "A picture"} was erased</p>`;
  if (type !== PDF_TYPE || !(data || text)) return markup`<p class="absent">${name} is no longer stored</p>`;
  const fileName = `${name.replace(/.*\//, "").replace(/\.pdf$/i, "")}.pdf`;
  return markup`
    <details class="long">
      <summary><b>${name}</b> <small>${plural(pages, "page")}</small></summary>
      ${data && markup`<p><a href="${url}" download="${attribute(fileName)}">Save the PDF</a> (${sizeOf(bytes)})</p>`}
      ${plainText(text ?? "")}
    </details>`;
}

export async function figuresOf(client: Client, message: Message | undefined): Promise<Markup[]> {
  const figures: Markup[] = [];
  for (const each of message?.attachments ?? [])
    figures.push(figureOf(each, await client.attachment({ seq: each.seq }), message?.erased === true));
  return figures;
}
