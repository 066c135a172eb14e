// Turns a web page into Markdown. A hostile page can take any time, so this runs in the worker.
import { gfm } from "@joplin/turndown-plugin-gfm";
import domino from "@mixmark-io/domino/lib/index.js";
import Turndown from "turndown";
import { fenced } from "./format.ts";

/** A tab or a search result that is folded away is still text for the reader. So is a part that React streams, as `S:1`. */
const UNSEEN = `script, style, noscript, template, svg, canvas, iframe, object, embed, dialog, [aria-hidden="true"]:not([role="tabpanel"]),
  [hidden]:not([hidden="until-found"]):not([role="tabpanel"]):not([id^="S:"])`;
const HIDING_STYLE =
  /(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0[a-z%]*\s*(?:[;!]|$))/i;
/** What a cell of a Markdown table cannot hold. */
const BLOCKS = "ul, ol, h1, h2, h3, h4, h5, h6, hr, blockquote, pre, table";
const AS_BLOCK = "data-annal-block";

function resolveLinks(links: Element[], attribute: string, base: string): void {
  for (const link of links) {
    const written = link.getAttribute(attribute)!.trim();
    const url = written.startsWith("#") ? null : URL.parse(written, base);
    link.removeAttribute("title");
    if (url && /^(https?|mailto):$/.test(url.protocol)) link.setAttribute(attribute, url.href);
    else link.removeAttribute(attribute);
  }
}

function codeBlockOf(pre: Element): string {
  const classes = [pre, pre.querySelector("code")].map((each) => each?.getAttribute("class")).join(" ");
  return `\n\n${fenced((pre.textContent ?? "").replace(/\n$/, ""), /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1])}\n\n`;
}

/** `rows` are the table's converted rows, a line each. The library's own rule takes time by their number squared. */
function tableOf(rows: string, table: Element): string {
  // The library leaves a table of one cell as text.
  if (!rows.trimStart().startsWith("|")) return `\n\n${rows}\n\n`;
  const lines = rows.split("\n").filter(Boolean);
  const columns = lines.reduce((most, line) => Math.max(most, line.split(/(?<!\\)\|/).length - 2), 0);
  const first = table.querySelector("tr")!;
  const hasHeading = first.parentNode!.nodeName === "THEAD" || !first.querySelector("td");
  const heading = hasHeading ? lines.shift()! : `|${"     |".repeat(columns)}`;
  const caption = table.querySelector("caption")?.textContent ?? "";
  return `\n\n${caption}\n\n${[heading, `|${" --- |".repeat(columns)}`, ...lines].join("\n")}\n\n`;
}

export function markdownOf(html: string, url: string): string {
  const document = domino.createDocument(html, true);
  const { body, title } = document;
  if (!body) return "";
  const all = (selector: string, within: Element = body): Element[] => Array.from(within.querySelectorAll(selector));
  for (const each of all(UNSEEN)) each.remove();
  for (const each of all("[style]")) if (HIDING_STYLE.test(each.getAttribute("style")!)) each.remove();
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
  resolveLinks(all("a[href]"), "href", base);
  resolveLinks(all("img[src]"), "src", base);
  for (const each of all("pre br")) each.replaceWith("\n");
  // Menus go last, so that the first page of the result holds the content.
  for (const menu of all('nav, [role="navigation"]')) body.appendChild(menu);
  for (const table of all("table").filter((each) => each.querySelector(BLOCKS))) {
    for (const each of [table, ...all("tr, th, td", table)]) each.setAttribute(AS_BLOCK, "true");
  }

  const service = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---" }).use(gfm);
  // The reader is a model, which would copy the backslashes into names such as max\_tokens.
  service.escape = (text) => text;
  service.addRule("code", { filter: "pre", replacement: (_, pre) => codeBlockOf(pre) });
  service.addRule("row", { filter: "tr", replacement: (cells) => `\n${cells}` });
  service.addRule("table", { filter: "table", replacement: tableOf });
  service.addRule("blocks", {
    filter: (node) => Boolean(node.getAttribute(AS_BLOCK)),
    replacement: (content) => `\n\n${content}\n\n`,
  });
  const markdown = service.turndown(body);
  return title && !markdown.startsWith("# ") ? `# ${title}\n\n${markdown}` : markdown;
}
