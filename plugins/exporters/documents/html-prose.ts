// Renders a reply's Markdown as HTML.
import type { MarkedToken, Token, Tokens } from "marked";
import { codeBlock } from "./html-code.ts";
import { attribute, type Content, type Markup, markup } from "./markup.ts";
import { decoded, imageLabel, known, languageOf, renderProse, safeAddress } from "./prose.ts";

export const plainText = (text: string): Markup => markup`<div class="plain">${text}</div>`;

export function prose(text: string): Markup {
  return renderProse(text, (tokens) => markup`<div class="prose">${render(tokens)}</div>`) ?? plainText(text);
}

const render = (tokens: Token[], inLink = false): Content => known(tokens).map((token) => renderToken(token, inLink));

function renderToken(token: MarkedToken, inLink: boolean): Content {
  switch (token.type) {
    case "space":
      return "";
    case "paragraph":
      return markup`<p>${render(token.tokens)}</p>`;
    case "heading": {
      // The page's own headings take the first two levels.
      const level = Math.min(6, token.depth + 2);
      return markup`<h${level}>${render(token.tokens)}</h${level}>`;
    }
    case "code":
      return codeBlock(token.text, languageOf(token));
    case "blockquote":
      return markup`<blockquote>${render(token.tokens)}</blockquote>`;
    case "list": {
      const items = token.items.map((item) => markup`<li>${render(item.tokens)}</li>`);
      return token.ordered ? markup`<ol start="${Number(token.start)}">${items}</ol>` : markup`<ul>${items}</ul>`;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return renderTable(token);
    case "hr":
    case "br":
      return markup`<${token.type}>`;
    case "strong":
    case "em":
    case "del":
      return markup`<${token.type}>${render(token.tokens, inLink)}</${token.type}>`;
    case "codespan":
      return markup`<code>${token.text}</code>`;
    case "link":
    case "image":
      return renderLink(token, inLink);
    case "text":
      return token.tokens ? render(token.tokens, inLink) : decoded(token.text);
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

function renderLink(token: Tokens.Link | Tokens.Image, inLink: boolean): Content {
  const address = safeAddress(token);
  if (address === undefined) return token.raw;
  const label = token.type === "image" ? imageLabel(token) : render(token.tokens, true);
  if (inLink) return label;
  return markup`<a href="${attribute(address)}" rel="noopener noreferrer nofollow">${token.text ? label : address}</a>`;
}

function renderTable({ header, rows }: Tokens.Table): Markup {
  const row = (cells: Tokens.TableCell[], tag: "th" | "td"): Markup =>
    markup`<tr>${cells.map(({ tokens, align }) => markup`<${tag} class="${align ?? "left"}">${render(tokens)}</${tag}>`)}</tr>`;
  return markup`<div class="table"><table>${row(header, "th")}${rows.map((cells) => row(cells, "td"))}</table></div>`;
}
