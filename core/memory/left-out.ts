// Hides from models the messages that stay only in the journal and on the screen: the demo's, and refused ones.
import type { LeftOut } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { joinHalves } from "./history.ts";
import { type Address, halvesOf, type Line, type LineReader, treeOf } from "./tree.ts";

export const LEFT_OUT = "(left out)";

/** The ranges to hide from a model. The demo is shown its own turns. */
export function leftOutFor({ leftOut }: Session, { standIn }: { standIn: boolean }): LeftOut[] {
  return leftOut.filter(({ demo }) => !(demo && standIn));
}

export function isLeftOut(ranges: readonly LeftOut[], { id, n }: Address): boolean {
  return ranges.some(({ from, to = Infinity }) => from <= id && id + n <= to);
}

/**
 * The messages just before `to` that no model has answered: a failed or cancelled turn, a note, the user's own call.
 * Undefined if there are none, or if they are left out already.
 */
export function unansweredBefore(session: Session, to: number): { from: number; to: number } | undefined {
  let from: number | undefined;
  for (let id = to - 1; id >= 0; id--) {
    if (isLeftOut(session.leftOut, { id, n: 1 })) continue;
    const { kind, call, imported } = session.message(id);
    if (imported || kind === "talk" || (call && !call.byUser)) break;
    from = id;
  }
  return from === undefined ? undefined : { from, to };
}

/** A line's text without the ranges' messages, or undefined if nothing else is in it. */
export function textWithout(
  session: Session,
  ranges: readonly LeftOut[],
  line: Line,
  asOf = Infinity,
  tree: LineReader = treeOf(session),
): string | undefined {
  const touching = ranges.filter(({ from, to = Infinity }) => from < line.id + line.n && line.id < to);
  if (touching.length === 0) return line.text;
  if (isLeftOut(touching, line)) return undefined;
  const [summary, otherSource] = line.sources;
  const isLater = otherSource === undefined && touching.every(({ since }) => summary! > since);
  // A summary that replaces `null` only keeps a line's earlier text.
  if (isLater && session.event<"summary">(summary!).body.replaces !== null) return line.text;
  const [left, right] = halvesOf(line).map((address) => {
    const half = tree.line(address, asOf);
    return half && textWithout(session, touching, half, asOf, tree);
  });
  return left !== undefined && right !== undefined ? joinHalves(left, right) : (left ?? right);
}

export function linesWithout(
  session: Session,
  ranges: readonly LeftOut[],
  lines: Line[],
  asOf?: number,
  tree?: LineReader,
): Line[] {
  return lines.flatMap((line) => {
    const text = textWithout(session, ranges, line, asOf, tree);
    if (text === undefined) return [];
    return text === line.text ? [line] : [{ ...line, text }];
  });
}
