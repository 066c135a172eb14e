// Renders each kind of message in the chat.
import { formatCount, type Message, type Notice, plural } from "../../core/index.ts";
import { showsOnlyDiff, summaryOf } from "../../plugins/lib/calls.ts";
import { excerpt, localTime } from "../../plugins/lib/format.ts";
import { STAND_IN, standInNote } from "../../plugins/lib/stand-ins.ts";
import { fit, gutter, indent, restyle, type Row, span, widthOfRow, wrap } from "../text/rows.ts";
import { BOLD, PLAIN, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { countsRow } from "./diff-painter.ts";
import { countChanges, renderChanges } from "./diff.ts";
import type { Look } from "./look.ts";
import { renderMarkdown } from "./markdown.ts";
import { describeMentions } from "./mention.ts";

const FOLDED_MESSAGE_ROWS = 14;
const FOLDED_DIFF_ROWS = 14;
const FOLDED_OUTPUT_ROWS = 4;
/** More of a `!command`'s output is shown, since the user ran it to read it. */
const FOLDED_OWN_OUTPUT_ROWS = 40;
const MAX_SHOWN_CHARACTERS = 300_000;

const COLOUR_CODES = /\x1b\[[\d;:]*[mK]/g;

export type CallState = "waiting" | "running" | "outcome-unknown" | Message;

export const agentBar = (rows: Row[], theme: Theme): Row[] => indent(rows, span("│ ", theme.agent));

/** Sets rows off with a background, as the user's words are. */
export const onPanel = (rows: Row[], width: number, theme: Theme): Row[] =>
  rows.map((row) => restyle([...row, gutter(span(" ".repeat(Math.max(0, width - widthOfRow(row)))))], theme.band));

const lineCount = (text: string): number => text.trimEnd().split("\n").length;

/** A progress bar draws its line again after each carriage return. */
const lastRedrawn = (line: string): string => line.split("\r").findLast(Boolean) ?? "";

/** A command's output as a terminal would have left it. */
export const shownLines = (output: string): string[] =>
  output.replace(COLOUR_CODES, "").trimEnd().split("\n").map(lastRedrawn);

/** It begins in the margin, where no text of a message can. */
const standInRow = (width: number, theme: Theme): Row => fit([span(`▨ ${STAND_IN}`, theme.accent)], width);

function moreRow(text: string, theme: Theme): Row {
  return [span(`… ${text}`, theme.muted)];
}

/** Lays out only as much of a long text as is shown. */
function foldedText({ id, text }: Message, width: number, style: Style, { expanded, theme }: Look): Row[] {
  const shown = text.slice(0, expanded ? MAX_SHOWN_CHARACTERS : (FOLDED_MESSAGE_ROWS + 2) * width).toWellFormed();
  const rows = wrap([span(shown.trimEnd(), style)], width);
  if (shown.length === text.length && (expanded || rows.length <= FOLDED_MESSAGE_ROWS + 1)) return rows;
  const size = `${plural(lineCount(text), "line")}, ${formatCount(text.length)} characters in all`;
  if (expanded) return [...rows, moreRow(`${size}; \`annal zoom ${id} 1\` prints it`, theme)];
  return [...rows.slice(0, FOLDED_MESSAGE_ROWS), fit(moreRow(size, theme), width)];
}

/** Renders any message except a call that ran here, or its result. */
export function renderMessage(message: Message, width: number, look: Look): Row[] {
  const { theme } = look;
  const { kind, imported, date, text } = message;
  if (message.clears !== undefined) {
    const label = `Cleared ${localTime(date)} `;
    return [fit([span(label, theme.muted), span("╌".repeat(Math.max(0, width - label.length)), theme.rule)], width)];
  }
  // Such a note is meant for the model. The command that wrote it has already told the user.
  if (kind === "note" && !imported && !look.expanded) {
    return [
      fit(
        [span(`┆ note for the model${standInNote(message)}${text && `: ${excerpt(text, width)}`}`, theme.muted)],
        width,
      ),
    ];
  }
  const isSpeech = kind === "user" || kind === "talk";
  const label = imported ? `${kind}, imported, ${localTime(date)}` : kind;
  // A side session's report says in its first words what it is.
  const isReport = kind === "work" && !message.result;
  const heading = imported || !(isSpeech || isReport) ? [fit([span(label, theme.muted)], width - 2)] : [];
  const standIn = message.erased ? [standInRow(width, theme)] : [];
  if (kind === "talk" && text.length <= MAX_SHOWN_CHARACTERS) {
    return [...standIn, ...agentBar([...heading, ...renderMarkdown(text, width - 2, look)], theme)];
  }
  const rows = [...heading, ...foldedText(message, width - 2, kind === "user" ? BOLD : PLAIN, look)];
  rows.push(...describeMentions(message).map((line) => fit([span(line, theme.muted)], width - 2)));
  if (kind !== "user") return [...standIn, ...indent(rows, span("┆ ", theme.muted))];
  return [...standIn, ...onPanel(indent(rows, span("┃ ", theme.user)), width, theme)];
}

function markOf(state: CallState, theme: Theme): { icon: string; style: Style; note: Row } {
  const note = (text: string, style = theme.muted): Row => [span(text, style)];
  if (state === "waiting") return { icon: "○", style: theme.muted, note: [] };
  if (state === "running") return { icon: "●", style: theme.user, note: note("running") };
  if (state === "outcome-unknown")
    return { icon: "?", style: theme.accent, note: note("outcome unknown", theme.accent) };
  const { outcome, diff } = state.result!;
  if (outcome !== "done") return { icon: "✗", style: theme.bad, note: note(outcome, theme.bad) };
  const lines = lineCount(state.text);
  if (!diff) return { icon: "✓", style: theme.good, note: lines > 1 ? note(plural(lines, "line")) : [] };
  return { icon: "✓", style: theme.good, note: countsRow(state.result!.lines ?? countChanges(diff), theme) };
}

function renderResult(message: Message, mostRows: number, width: number, look: Look): Row[] {
  const { theme, expanded } = look;
  const { diff } = message.result!;
  const output = showsOnlyDiff(message) ? [] : renderOutput(message, mostRows, width, look);
  if (!diff) return output;
  const untitled = message.display?.output === "hunks";
  const { rows, hidden } = renderChanges(diff, width, look, {
    untitled,
    mostRows: expanded ? Infinity : FOLDED_DIFF_ROWS,
  });
  return [...output, ...rows, ...(hidden > 0 ? [moreRow(plural(hidden, "more line"), theme)] : [])];
}

function renderOutput({ text, result, display }: Message, mostRows: number, width: number, look: Look): Row[] {
  const { theme, expanded } = look;
  const { outcome } = result!;
  const shown = display?.output;
  const output = text.replace(COLOUR_CODES, "").trimEnd();
  if (expanded) return wrap([span(output, theme.muted)], width, "anywhere");
  if (outcome === "done" && (shown === "none" || shown === "hunks")) return [];
  const lines = shownLines(output);
  if (lines.length === 1 && outcome === "cancelled") return [];
  if (lines.length === 1) return wrap(fit([span(lines[0]!, theme.muted)], 3 * width - 20), width);
  const rowOf = (line: string): Row => fit([span(line, theme.muted)], width);
  const hidden = lines.length - mostRows;
  // The row that says how much is hidden would take the space of one hidden line.
  if (hidden <= 1) return lines.map(rowOf);
  return shown === "end"
    ? [moreRow(plural(hidden, "earlier line"), theme), ...lines.slice(hidden).map(rowOf)]
    : [...lines.slice(0, mostRows).map(rowOf), moreRow(plural(hidden, "more line"), theme)];
}

export function renderCard(call: Message, state: CallState, width: number, look: Look): Row[] {
  const { icon, style, note } = markOf(state, look.theme);
  const title = [span(`${call.call!.name} `, BOLD), span(summaryOf(call))];
  const room = width - 2 - (note.length > 0 ? widthOfRow(note) + 2 : 0);
  const titleRows = look.expanded ? wrap(title, room, "anywhere") : [fit(title, room)];
  titleRows.at(-1)!.push(span("  "), ...note);
  const mostRows = call.call!.byUser ? FOLDED_OWN_OUTPUT_ROWS : FOLDED_OUTPUT_ROWS;
  const output = typeof state === "string" ? [] : renderResult(state, mostRows, width - 2, look);
  const standIn = call.erased || (typeof state === "object" && state.erased) ? [standInRow(width, look.theme)] : [];
  return [...standIn, ...indent([...titleRows, ...output], span(`${icon} `, style), span("  "))];
}

/** Renders a notice from Annal to the user. The model never sees it. */
export function renderNote({ level, text }: Notice, width: number, theme: Theme): Row[] {
  const style = { info: theme.muted, warning: theme.accent, error: theme.bad }[level];
  const rows = wrap([span(text, level === "warning" ? PLAIN : style)], width - 2);
  return indent(rows, span(level === "info" ? "· " : "! ", style), span("  "));
}
