// Composes one frame of the whole screen.
import { type Binding, labelOf } from "./keys.ts";
import { type Hint, hintRow, type Pane, type Ui } from "./panes/pane.ts";
import { type Elsewhere, statusRow } from "./panes/status-line.ts";
import type { Panel, Point, Rect } from "./terminal/screen.ts";
import { indent, pad, restyle, type Row, span } from "./text/rows.ts";
import type { Popup, Windows } from "./windows.ts";

interface Frame {
  panels: Panel[];
  cursor: Point | undefined;
}

interface Extras {
  elsewhere: Elsewhere;
  chord: Binding[] | undefined;
  leaving: boolean;
}

const LEAVING_HINTS: Hint[] = [{ key: "Quitting", does: "when the work is done" }, ["interrupt", "quit now"]];
const SMALLEST = { width: 20, height: 6 };

const POPUP_SIZES = { small: { width: 84, height: 22 }, large: { width: 124, height: Infinity } };

function popupRect(area: Rect, { pane, size }: Popup): Rect {
  const width = Math.min(POPUP_SIZES[size].width, area.width);
  const height = Math.min(POPUP_SIZES[size].height, area.height, (pane.heightAt?.(width - 4) ?? Infinity) + 2);
  return { x: Math.floor((area.width - width) / 2), y: Math.floor((area.height - height) / 3), width, height };
}

export function composeFrame(ui: Ui, windows: Windows, extras: Extras, width: number, height: number): Frame {
  if (width < SMALLEST.width || height < SMALLEST.height) {
    return { panels: [{ rect: { x: 0, y: 0, width, height }, rows: [[span("Too small")]] }], cursor: undefined };
  }
  const { theme } = ui.look;
  const frame: Frame = { panels: [], cursor: undefined };
  const area = { x: 0, y: 0, width, height: height - 2 };

  /** Every pane has a margin of one cell on each side. A divider or a border lies outside that. */
  function place(pane: Pane, rect: Rect, edge: "none" | "divider" | "border"): void {
    const focused = pane === windows.focused;
    const inset = { none: { x: 1, y: 0 }, divider: { x: 2, y: 0 }, border: { x: 2, y: 1 } }[edge];
    const innerWidth = rect.width - inset.x - (edge === "border" ? 2 : 1);
    const innerHeight = rect.height - 2 * inset.y;
    const gap = edge !== "border" && rect.y + rect.height < area.height ? 1 : 0;
    const rendered = pane.render(innerWidth, innerHeight - gap, focused);
    const { cursor } = rendered;
    const origin = { x: rect.x + inset.x, y: rect.y + inset.y };
    const rows = windows.selection.rowsOf({ pane, rect, origin, rendered }, theme.dragged);
    const filled = Array.from({ length: innerHeight }, (_, at): Row => rows[at] ?? []);
    const margin = edge === "divider" ? span("│ ", theme.rule) : span(" ");
    frame.panels.push({ rect, rows: indent(filled, margin), frame: edge === "border" ? theme.muted : undefined });
    if (focused && cursor) frame.cursor = { x: origin.x + cursor.x, y: origin.y + cursor.y };
  }

  windows.selection.startFrame();
  for (const [id, rect] of windows.arrange(area)) place(windows.paneOf(id), rect, rect.x > 0 ? "divider" : "none");
  const { popup } = windows;
  if (popup) place(popup.pane, popupRect(area, popup), "border");
  if (extras.chord) frame.panels.push(chordPanel(extras.chord, area, ui));

  const status = statusRow(windows.chat.feed.status, extras.elsewhere, width - 2, theme);
  const band = restyle(pad([span(" "), ...status], width), theme.band);
  const { report } = windows.selection;
  const hints = report
    ? [span(report, theme.good)]
    : hintRow(extras.leaving ? LEAVING_HINTS : windows.focused.hints(), width - 1, ui);
  frame.panels.push({ rect: { x: 0, y: area.height, width, height: 2 }, rows: [band, [span(" "), ...hints]] });
  return frame;
}

function chordPanel(bindings: Binding[], area: Rect, { look: { theme } }: Ui): Panel {
  const rows = bindings.map(({ keys, description }) => [
    span(` ${labelOf(keys[0]!).padEnd(7)}`, theme.user),
    span(description),
  ]);
  const size = { width: Math.min(52, area.width), height: Math.min(rows.length + 2, area.height) };
  return { rect: { x: area.width - size.width, y: area.height - size.height, ...size }, rows, frame: theme.muted };
}
