// Works out the rectangle of each pane. It does no I/O.
import type { Point, Rect } from "./terminal/screen.ts";

export const SIDE_PANES = ["memory", "journal", "sessions", "plugin"] as const;
export type SidePane = (typeof SIDE_PANES)[number];

/** A side pane, or the slot of a chat: 0 or 1. */
export type PaneId = SidePane | number;

export type Direction = "right" | "below";

export interface Layout {
  side: SidePane[];
  /** The side panes' share of the width. */
  sideShare: number;
  direction: Direction;
  /** The first chat's share of the chats' area. */
  splitShare: number;
}

export const DEFAULT_LAYOUT: Layout = { side: ["memory"], sideShare: 0.32, direction: "right", splitShare: 0.5 };

const MIN_CHAT = { width: 48, height: 7 };
const MIN_SPLIT_WIDTH = 30;
const MIN_SIDE = { width: 24, height: 6 };
const RESIZE_STEP = 0.05;

/** `least` wins over `most`. */
export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(most, value));

export const holds = (rect: Rect, { x, y }: Point): boolean =>
  x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;

/** A pane that does not fit is left out of the result. The focused pane never is. */
export function arrange(
  area: Rect,
  layout: Layout,
  chats: number,
  focus: PaneId,
  maximised: boolean,
): Map<PaneId, Rect> {
  const chatsAcross = layout.direction === "right" ? chats : 1;
  const widestSide = area.width - MIN_CHAT.width * chatsAcross;
  const sideFocused = typeof focus === "string";
  const sideFits = layout.side.length > 0 && widestSide >= MIN_SIDE.width;
  if (maximised || (sideFocused && !sideFits)) return new Map([[focus, area]]);
  if (!sideFits) return arrangeChats(area, layout, chats, focus);

  const sideWidth = clamp(Math.round(area.width * layout.sideShare), MIN_SIDE.width, widestSide);
  const chatArea = { ...area, width: area.width - sideWidth };
  const column = { ...area, x: area.x + chatArea.width, width: sideWidth };
  return new Map([...arrangeChats(chatArea, layout, chats, focus), ...arrangeSide(column, layout.side, focus)]);
}

function arrangeChats(area: Rect, { direction, splitShare }: Layout, chats: number, focus: PaneId): Map<PaneId, Rect> {
  const [start, size, least] =
    direction === "right" ? (["x", "width", MIN_SPLIT_WIDTH] as const) : (["y", "height", MIN_CHAT.height] as const);
  if (chats === 1 || area[size] < 2 * least) return new Map([[focus === 1 ? 1 : 0, area]]);
  const first = clamp(Math.round(area[size] * splitShare), least, area[size] - least);
  return new Map<PaneId, Rect>([
    [0, { ...area, [size]: first }],
    [1, { ...area, [start]: area[start] + first, [size]: area[size] - first }],
  ]);
}

function arrangeSide(column: Rect, panes: SidePane[], focus: PaneId): Map<PaneId, Rect> {
  const count = clamp(Math.floor(column.height / MIN_SIDE.height), 1, panes.length);
  const kept = panes.toSorted((a, b) => Number(b === focus) - Number(a === focus)).slice(0, count);
  const edge = (at: number): number => column.y + Math.round((column.height * at) / count);
  const shown = SIDE_PANES.filter((pane) => kept.includes(pane));
  return new Map(shown.map((pane, at) => [pane, { ...column, y: edge(at), height: edge(at + 1) - edge(at) }]));
}

/** A chat in a split takes space from the other chat, and a single chat takes it from the side panes. */
export function resize(layout: Layout, chats: number, focus: PaneId, sign: 1 | -1): Layout {
  const step = RESIZE_STEP * sign;
  if (typeof focus === "string" || chats === 1) {
    return { ...layout, sideShare: clamp(layout.sideShare + (typeof focus === "string" ? step : -step), 0.15, 0.7) };
  }
  return { ...layout, splitShare: clamp(layout.splitShare + (focus === 0 ? step : -step), 0.2, 0.8) };
}
