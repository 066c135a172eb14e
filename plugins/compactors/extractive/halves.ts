// Parses a half of a tree line into items, without mistaking a message's own text for the start of another.
import { type Line, readMark, stretchOf } from "annal/plugin";
import { BULLET, disarm, type Item, parseItem, TAG } from "./item.ts";
import { describeCall } from "./leaf.ts";

const NEXT_MESSAGE = new RegExp(`\n(?=${TAG})`);
const NEXT_IN_PROSE = new RegExp(`${BULLET}|\n|(?<=[.;|]) (?=${TAG})`);
const NEXT_STRETCH = /\[(history|live)\] ?/;

/** For a `mixed` line, each item says whether it is history. */
export function itemsOf(half: Line, mixed = false): Item[] {
  const marked = readMark(half.text);
  const text = mixed ? stretchOf(marked) : marked.body;
  return (mixed ? splitStretches({ ...half, text }) : split({ ...half, text }))
    .filter((item) => item.text.trim())
    .map((item) => ({
      ...item,
      text: disarm(item.kind === "tool" ? { ...item, text: describeCall(item.text) } : item),
    }));
}

/** Text before the first [history] or [live] mark counts as history, so that it is not read as a request. */
function splitStretches(half: Line): Item[] {
  const parts = ["history", ...half.text.split(NEXT_STRETCH)];
  const isOneStretch = parts.length === 4 && parts[1] === "";
  return parts.flatMap((part, at) => {
    if (at % 2 === 0) return [];
    const text = part.trim();
    const isVerbatim = half.sources.length > 1 && !text.startsWith(BULLET);
    const items = isOneStretch
      ? split({ ...half, text })
      : isVerbatim
        ? splitUncertain(text.split("\n"))
        : splitSummary(text);
    return items.map((item) => ({ ...item, era: parts[at - 1] as Item["era"] }));
  });
}

/**
 * A half is one piece for each of its sources, joined by newlines. A piece is a message or a summary, and a message
 * can hold newlines and tags of its own. So a split is believed only if it gives as many pieces as there are sources.
 */
function split({ text, n, sources }: Line): Item[] {
  if (n === 1) return [parseItem(text)];
  if (sources.length === 1) return splitSummary(text);

  const lines = text.split("\n");
  if (lines.length === sources.length) return lines.flatMap(splitPiece);
  const messages = text.split(NEXT_MESSAGE);
  if (sources.length === n && messages.length === n) return messages.map(parseItem);
  return splitUncertain(lines);
}

function splitSummary(text: string): Item[] {
  return text.split(text.startsWith(BULLET) ? BULLET : NEXT_IN_PROSE).map((item) => parseItem(item.trim()));
}

/** A message always starts with its tag, so only a summary can start with a bullet. */
function splitPiece(piece: string): Item[] {
  return piece.startsWith(BULLET) ? splitSummary(piece) : [parseItem(piece)];
}

/** Tags are believed up to the first message that is not the user's. Any later one may be part of its text. */
function splitUncertain(lines: string[]): Item[] {
  const items: Item[] = [];
  for (const [at, line] of lines.entries()) {
    const item = parseItem(line);
    if (item.kind && item.kind !== "user")
      return [...items, { ...item, text: [item.text, ...lines.slice(at + 1)].join("\n") }];
    const last = items.at(-1);
    if (last && !item.kind && !line.startsWith(BULLET)) last.text += `\n${line}`;
    else items.push(...splitPiece(line));
  }
  return items;
}
