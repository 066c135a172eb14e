// Reads and prints the lines that a side session has borrowed from the main chat.
import type { BorrowedLine } from "../session/events.ts";
import type { Part } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import type { Line } from "./tree.ts";
import { FOR_TURNS, viewParts } from "./view.ts";

const FRAME = { opening: "<main-chat>\n", closing: "</main-chat>", prefix: "main:" };

export function borrowedLines(session: Session, seq: number | undefined): BorrowedLine[] {
  const read: Record<number, (BorrowedLine | number[])[]> = {};
  const linesOf = (at: number): (typeof read)[number] => (read[at] ??= session.event<"borrowed">(at).body.lines);
  const lines = seq === undefined ? [] : linesOf(seq);
  return lines.map((line) => (Array.isArray(line) ? (linesOf(line[0]!)[line[1]!] as BorrowedLine) : line));
}

/** Both views. A request has few cache points, so the session's own view leaves one of its two to the borrowed one. */
export function viewsParts(borrowed: BorrowedLine[], own: Line[], utcOffset?: number): Part[] {
  if (borrowed.length === 0) return viewParts(own, utcOffset);
  const ownParts = viewParts(own, utcOffset, { ...FOR_TURNS, points: [0] });
  return [...viewParts(borrowed, utcOffset, FOR_TURNS, FRAME), ...ownParts];
}
