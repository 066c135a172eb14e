// Draws the parts of a diff one at a time, so that only what is in sight is coloured and wrapped.
import { formatCount } from "../../core/index.ts";
import { gutter, linesOf, type Row, span, widthOfRow, wrap, wrapIndented } from "../text/rows.ts";
import { BOLD, combine, PLAIN, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { ChangedWords, type Stretch } from "./changed-words.ts";
import { WRAP_MARK } from "./code.ts";
import type { Look } from "./look.ts";
import { type CodeLine, type DiffFile, type DiffPart, type Hunk, isCode, nameOf, SIGNS } from "./parse-diff.ts";

/** A hunk gets its syntax colours in blocks of this many lines, each side apart. */
const BLOCK_LINES = 40;

const shownText = (line: CodeLine): string => span(line.text).text;

export function titleOfFile(file: DiffFile, theme: Theme): Row {
  const { before, after } = file;
  if (before && after) return [span(before === after ? after : `${before} → ${after}`, BOLD)];
  return [span(nameOf(file), BOLD), span(after ? " (new)" : " (deleted)", theme.muted)];
}

export const countsRow = ({ added, removed }: { added: number; removed: number }, theme: Theme): Row => [
  span(`+${added} `, theme.added),
  span(`-${removed}`, theme.removed),
];

function marked(row: Row, stretches: Stretch[], over: Style): Row {
  let start = 0;
  return row.flatMap(({ text, style }) => {
    const cuts = [0, ...stretches.flat().map((edge) => Math.max(0, edge - start)), text.length];
    start += text.length;
    return cuts
      .slice(1)
      .map((end, at) => ({ text: text.slice(cuts[at], end), style: at % 2 ? combine(style, over) : style }))
      .filter((piece) => piece.text);
  });
}

export class DiffPainter {
  /** The slow parts of the work, which a caller may switch off for the lines that it draws next. */
  colours = true;
  marks = true;
  private readonly digits: number;
  private readonly coloured = new Map<CodeLine, Row>();
  private readonly stretches = new Map<CodeLine, Stretch[]>();
  private readonly words = new Map<Hunk, ChangedWords>();

  /** A line is cut after `longest` characters. */
  constructor(
    parts: DiffPart[],
    readonly look: Look,
    private readonly longest: number,
  ) {
    const highest = parts.reduce(
      (most, part) => (isCode(part) ? Math.max(most, part.number ?? 0, part.oldNumber ?? 0) : most),
      0,
    );
    this.digits = Math.max(2, String(highest).length);
  }

  rowsOf(part: DiffPart, width: number): Row[] {
    const { theme } = this.look;
    if (part.kind === "file") return wrap(titleOfFile(part, theme), width, "anywhere");
    if (part.kind === "remark") return wrap([span(part.text.slice(0, this.longest), theme.muted)], width);
    if (part.kind !== "hunk") return this.lineRows(part, width, part.number);
    const heading = part.header!.replace(/^@@ [-+\d, ]+ @@ ?/, "");
    return wrap([gutter(span(`${"┆".padStart(this.digits)}   `, theme.faint)), span(heading, theme.muted)], width);
  }

  /** Each row is exactly `width` wide. */
  lineRows(line: CodeLine, width: number, number: number | undefined): Row[] {
    const { theme } = this.look;
    const { kind } = line;
    const [band, ink] = kind === "same" ? [PLAIN, theme.faint] : [theme[`${kind}Line`], theme[`${kind}Number`]];
    const first = span(`${String(number ?? "").padStart(this.digits)} ${SIGNS[kind]} `, ink);
    const later = span(`${" ".repeat(this.digits)} ${WRAP_MARK} `, ink);
    // One column is kept for the space that may hang at a row's end.
    return wrapIndented(this.textOf(line), width - first.text.length - 1).map((text, at) => {
      const row = [gutter(at === 0 ? first : later), ...text];
      const rest = gutter(span(" ".repeat(Math.max(0, width - widthOfRow(row)))));
      return [...row, rest].map((each) => ({ text: each.text, style: combine(band, each.style) }));
    });
  }

  private textOf(line: CodeLine): Row {
    const { theme } = this.look;
    const { kind, hunk, text } = line;
    const { longest } = this;
    if (text.length > longest) {
      const rest = span(` … ${formatCount(text.length - longest)} more characters`, theme.muted);
      return [span(text.slice(0, longest).toWellFormed()), gutter(rest)];
    }
    // Without colour, bold and dim tell the sides apart, so they cannot mark syntax too.
    if (this.colours && theme.code !== PLAIN && !this.coloured.has(line)) this.colourAround(line);
    const row = this.coloured.get(line) ?? [span(text)];
    if (kind === "same" || !(this.marks || this.stretches.has(line))) return row;
    if (!this.words.has(hunk)) this.words.set(hunk, new ChangedWords(hunk.lines, shownText));
    if (!this.stretches.has(line)) this.stretches.set(line, this.words.get(hunk)!.of(line));
    return marked(row, this.stretches.get(line)!, theme[`${kind}Word`]);
  }

  private colourAround({ hunk, at, kind }: CodeLine): void {
    const { highlighter, theme } = this.look;
    const start = at - (at % BLOCK_LINES);
    const isOld = kind === "removed";
    const side = hunk.lines
      .slice(start, start + BLOCK_LINES)
      .filter((line) => line.kind !== (isOld ? "added" : "removed"));
    const path = hunk.file ? nameOf(hunk.file) : "";
    const language = path.split(/[./]/).at(-1)!;
    // A block that starts inside a comment would have the comment's words coloured as code.
    const opening =
      /^\s*\*( |\/|$)/.test(side[0]!.text) && /^([cm]?[jt]sx?|java|kt|c|h|cpp|cs|php|rs|swift)$/.test(language)
        ? "/*"
        : "";
    const code = [opening, ...side.map(shownText)].join("\n");
    const rows = linesOf(highlighter.highlight(code, language, theme)).slice(1);
    for (const [index, line] of side.entries())
      if (!isOld || line.kind === "removed") this.coloured.set(line, rows[index]!);
  }
}
