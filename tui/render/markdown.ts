import type { Lexer, MarkedToken, Token, Tokens } from "marked";
import { lazily } from "../lazily.ts";
import { indent, indentAsText, type Row, span, wrap } from "../text/rows.ts";
import { BOLD, combine, PLAIN, type Style, styleOf } from "../text/style.ts";
import { renderCodeBlock } from "./code.ts";
import { renderDiff } from "./diff.ts";
import type { Look } from "./look.ts";
import { renderTable } from "./table.ts";

const marked = lazily<{ Lexer: typeof Lexer }>("marked");

const EMPHASES = { strong: BOLD, em: styleOf({ italic: true }), del: styleOf({ strike: true }) };
const TITLE = styleOf({ bold: true, underline: true });

/** The lexer is slow on some long inputs and overflows the stack on deep ones. Those are shown as they are. */
const MAX_CHARACTERS = 100_000;
const NARROWEST = 8;

export function lex(text: string): Token[] {
  try {
    if (text.length <= MAX_CHARACTERS) return marked().Lexer.lex(text);
  } catch {
    // The text is shown unparsed, below.
  }
  return [{ type: "html", raw: text, text }];
}

export function renderMarkdown(text: string, width: number, look: Look): Row[] {
  return renderBlocks(lex(text), width, look);
}

export function renderBlocks(tokens: Token[], width: number, look: Look, spaced = true): Row[] {
  const blocks = tokens
    .map((token) => renderBlock(token as MarkedToken, width, look))
    .filter((rows) => rows.length > 0);
  return blocks.flatMap((rows, at) => (at > 0 && spaced ? [[], ...rows] : rows));
}

function renderBlock(token: MarkedToken, width: number, look: Look): Row[] {
  const { theme } = look;
  if (width < NARROWEST) return wrap([span(token.raw.trimEnd())], width);
  switch (token.type) {
    case "space":
    case "checkbox":
      return [];
    case "heading":
      return wrap(renderInline(token.tokens, token.depth === 1 ? TITLE : BOLD, look), width);
    case "paragraph":
    case "text":
      return wrap(renderInline(token.tokens ?? [token], PLAIN, look), width);
    case "code":
      return renderCode(token, width, look);
    case "blockquote":
      return indent(renderBlocks(token.tokens, width - 2, look), span("┆ ", theme.muted));
    case "list":
      return renderList(token, width, look);
    case "table": {
      const cells = (row: Tokens.TableCell[]): Row[] =>
        row.map((cell) => renderInline(cell.tokens.map(withBreak), PLAIN, look));
      return renderTable(cells(token.header), token.rows.map(cells), token.align, width, theme);
    }
    case "hr":
      return [[span("─".repeat(width), theme.rule)]];
    default:
      return wrap([span(token.raw.trimEnd())], width);
  }
}

function renderCode({ text, lang = "" }: Tokens.Code, width: number, { theme, highlighter }: Look): Row[] {
  const language = lang.split(/\s/)[0]!;
  if (language === "diff" || language === "patch") return indent(renderDiff(text, width - 2, theme), span("  "));
  const code = language ? highlighter.highlight(text, language, theme) : [span(text, theme.code)];
  return renderCodeBlock(code, width, theme);
}

function renderList({ items, ordered, start, loose }: Tokens.List, width: number, look: Look): Row[] {
  const markers = items.map(({ task, checked }, at) => {
    const marker = ordered ? `${Number(start) + at}. ` : "• ";
    return task ? `${ordered ? marker : ""}[${checked ? "✓" : " "}] ` : marker;
  });
  const markerWidth = markers.reduce((most, marker) => Math.max(most, marker.length), 0);
  return items.flatMap((item, at) => {
    const rows = renderBlocks(item.tokens, width - markerWidth, look, loose);
    const marker = span(markers[at]!.padStart(markerWidth), look.theme.muted);
    return [
      ...(loose && at > 0 ? [[]] : []),
      ...indentAsText(rows.length > 0 ? rows : [[]], marker, span(" ".repeat(markerWidth))),
    ];
  });
}

/** `<br>` is the only way to break a line in a table cell. Outside tables it is shown as text. */
const withBreak = (token: Token): Token => (/^<br ?\/?>$/i.test(token.raw) ? { type: "br", raw: token.raw } : token);

/** Markdown finds emphasis in `__init__.py`, `2*3*4`, `(~5, ~9)` and globs, and would drop their signs. */
function isCodeLike({ raw }: Token, before = ""): boolean {
  return /^__\w+__$|^~[^~]/.test(raw) || (raw.startsWith("*") && /[a-z\d/]$/i.test(before));
}

function renderInline(tokens: Token[], style: Style, look: Look): Row {
  return (tokens as MarkedToken[]).flatMap((token, at): Row => {
    switch (token.type) {
      case "strong":
      case "em":
      case "del":
        if (isCodeLike(token, tokens[at - 1]?.raw.slice(-1))) return [span(token.raw, style)];
        return renderInline(token.tokens, combine(style, EMPHASES[token.type]), look);
      case "codespan":
        // Without colour, only the backticks mark inline code.
        return [span(look.theme.code === PLAIN ? token.raw : token.text, combine(style, look.theme.code))];
      case "link":
      case "image": {
        // The address is always shown, so that a link cannot pass for another.
        const isAddress = ["", "mailto:", "http://"].some((scheme) => scheme + token.text === token.href);
        const address = isAddress ? [] : [span(` (${token.href})`, look.theme.muted)];
        return [...renderInline(token.tokens, combine(style, look.theme.link), look), ...address];
      }
      case "br":
        return [span("\n")];
      case "checkbox":
        return [];
      case "text":
      case "escape":
        return [span(token.text, style)];
      default:
        return [span(token.raw, style)];
    }
  });
}
