// Parses a half of a tree line into items, without mistaking a message's own text for the start of another.
import { type Line, readMark, stretchOf } from "annal/plugin";
import { BULLET, disarm, type Item, parseItem, TAG } from "./item.ts";

const NEXT_IN_PROSE = new RegExp(`${BULLET}|(?<=[.;|]) (?=${TAG})`);
const NEXT_STRETCH = /\[(history|live)\] ?/;

/** For a `mixed` line, each item says whether it is history. */
export function itemsOf(half: Line, mixed = false): Item[] {
  const marked = readMark(half.text);
  const isSummary = half.author !== undefined && half.n > 1 && !half.text.includes("\n");
  const split = (text: string): Item[] => (isSummary ? splitSummary(text) : text.split("\n").flatMap(splitRow));
  return (mixed ? splitStretches(stretchOf(marked), split) : split(marked.body))
    .filter((item) => item.text.trim())
    .map((item) => ({ ...item, text: disarm(item) }));
}

/** Text before the first [history] or [live] mark counts as history, so that it is not read as a request. */
function splitStretches(text: string, split: (text: string) => Item[]): Item[] {
  const parts = ["history", ...text.split(NEXT_STRETCH)];
  return parts.flatMap((part, at) =>
    at % 2 === 0 ? [] : split(part.trim()).map((item) => ({ ...item, era: parts[at - 1] as Item["era"] })),
  );
}

function splitSummary(text: string): Item[] {
  return text.split(text.startsWith(BULLET) ? BULLET : NEXT_IN_PROSE).map((item) => parseItem(item.trim()));
}

/** A message always starts with its tag, so only a summary can start with a bullet. */
function splitRow(row: string): Item[] {
  return row.startsWith(BULLET) ? splitSummary(row) : [parseItem(row.replace(/^result: /, "calls: "))];
}
