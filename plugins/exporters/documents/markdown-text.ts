// Writes text into Markdown so that it stays inside its block, and never becomes HTML or an image.
import type { MarkedToken, Token, Tokens } from "marked";
import { backticksAround, fenced as codeBlock } from "../../lib/format.ts";
import { decoded, imageLabel, known, languageOf, renderProse, safeAddress } from "./prose.ts";
import { visible } from "./format.ts";

export const fenced = (text: string, language?: string): string => codeBlock(visible(text), language);

export function codeSpan(text: string): string {
  const ticks = backticksAround(text, 1);
  const line = visible(text).replaceAll("\n", " ");
  // A reader strips one space from each end, if both have one.
  const space = /^[` ]|[` ]$/.test(line) && line.trim() ? " " : "";
  return `${ticks}${space}${line || " "}${space}${ticks}`;
}

/** Escapes text for use inside a line. An underscore within a word has no meaning, so it is left alone. */
export function literal(text: string): string {
  return visible(text)
    .replace(/[\n\t]/g, " ")
    .replace(/&(?=#?\w+;)/g, "&amp;")
    .replaceAll("<", "&lt;")
    .replace(/[\\`*[\]|~]|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, "\\$&");
}

/** Keeps a line from starting a block. */
const asParagraphLine = (line: string): string =>
  line
    .trim()
    .replace(/^[#>+=:-]/, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");

const paragraph = (text: string): string => text.split("\n").map(asParagraphLine).join("  \n");

const prefixed = (text: string, first: string, rest = first): string =>
  text
    .split("\n")
    .map((line, at) => (at === 0 ? first + line : line ? rest + line : rest.trimEnd()))
    .join("\n");

/** Quotes plain text. Text with indentation or columns, which a paragraph would lose, goes in a fence. */
export function quoted(text: string): string {
  if (/^ | {2}|\t|```/m.test(text)) return fenced(text, "text");
  return prefixed(paragraph(text.trim().split(/\r?\n/).map(literal).join("\n")).replace(/^ +$/gm, ""), "> ");
}

/** A reply's Markdown, written again from its tokens, so nothing that it leaves open reaches the next message. */
export const rewritten = (text: string): string => renderProse(text, blocks) ?? fenced(text, "text");

function blocks(tokens: Token[], gap = "\n\n"): string {
  const parts: string[] = [];
  let checkbox = "";
  for (const token of known(tokens)) {
    if (token.type === "checkbox") checkbox = inline([token]);
    else if (token.type !== "space") {
      parts.push(checkbox + block(token));
      checkbox = "";
    }
  }
  return parts.filter(Boolean).join(gap);
}

function block(token: MarkedToken): string {
  switch (token.type) {
    case "paragraph":
    case "text":
      return paragraph(inline(token.tokens ?? [token]));
    case "heading":
      // The document's own headings take the first two levels.
      return `${"#".repeat(Math.min(6, token.depth + 2))} ${inline(token.tokens).replaceAll("\n", " ")}`;
    case "code":
      return fenced(token.text, languageOf(token));
    case "blockquote":
      return prefixed(blocks(token.tokens), "> ");
    case "list":
      return list(token);
    case "table":
      return table(token);
    case "hr":
      return "***";
    default:
      return fenced(token.raw, "text");
  }
}

function list({ items, ordered, start, loose }: Tokens.List): string {
  const written = items.map(({ tokens }, at) => {
    const marker = ordered ? `${Number(start) + at}. ` : "- ";
    // Only a fence, or a list that starts in the usual way, may follow a line of text with no blank line between.
    const [, ...later] = known(tokens).filter(({ type }) => type !== "checkbox");
    const isTight = !loose && later.length === 1 && mayInterrupt(later[0]!);
    return prefixed(blocks(tokens, isTight ? "\n" : "\n\n"), marker, " ".repeat(marker.length));
  });
  return written.join(loose ? "\n\n" : "\n");
}

const mayInterrupt = (token: MarkedToken): boolean =>
  token.type === "code" || (token.type === "list" && (!token.ordered || token.start === 1) && !!token.items[0]?.text);

const RULES = { left: ":--", center: ":-:", right: "--:" };

function table({ header, rows, align }: Tokens.Table): string {
  const row = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const written = (cells: Tokens.TableCell[]): string =>
    row(cells.map(({ tokens }) => inline(tokens, { inTable: true })));
  return [written(header), row(align.map((side) => (side ? RULES[side] : "---"))), ...rows.map(written)].join("\n");
}

interface Enclosing {
  inLink?: boolean;
  inTable?: boolean;
}

function inline(tokens: Token[], enclosing: Enclosing = {}): string {
  const pieces = known(tokens).map((token) => span(token, enclosing));
  // "!" before a link would make it an image.
  return pieces.map((piece, at) => (pieces[at + 1]?.startsWith("[") ? piece.replace(/!$/, "\\!") : piece)).join("");
}

const EMPHASES = { strong: "**", em: "*", del: "~~" };

/** Also escapes bare URLs, since an autolink would absorb a following backtick and unbalance the code spans. */
const inert = (text: string): string => literal(text).replace(/:(?=\/\/)|(?<=www)\./gi, "\\$&");

function span(token: MarkedToken, enclosing: Enclosing): string {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return EMPHASES[token.type] + inline(token.tokens, enclosing) + EMPHASES[token.type];
    case "codespan":
      // Readers disagree on where a cell ends within code.
      return enclosing.inTable && /[|\\]/.test(token.text) ? inert(token.text) : codeSpan(token.text);
    case "link":
    case "image":
      return link(token, enclosing);
    case "br":
      return enclosing.inLink ? " " : "\n";
    case "checkbox":
      return token.checked ? "[x] " : "[ ] ";
    case "text":
      return token.tokens ? inline(token.tokens, enclosing) : inert(decoded(token.text));
    case "escape":
      return /[<!]/.test(token.text) ? literal(token.text) : `\\${token.text}`;
    default:
      return inert(token.raw);
  }
}

function link(token: Tokens.Link | Tokens.Image, enclosing: Enclosing): string {
  const address = safeAddress(token);
  if (address === undefined) return inert(token.raw);
  const label =
    token.type === "image" ? inert(imageLabel(token)) : inline(token.tokens, { ...enclosing, inLink: true });
  if (enclosing.inLink) return label;
  if (token.text === token.href || !label) return `<${address}>`;
  return `[${label}](${address.replace(/[()]/g, "\\$&")})`;
}
