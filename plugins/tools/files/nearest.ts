// Finds what a failed edit most likely meant, in one pass over the file.
import { clipMiddle } from "annal/plugin";
import { numbered } from "../../lib/page.ts";

const MAX_LINES = 20;
const COMPARED_CHARACTERS = 200;
const SHOWN_CHARACTERS = 300;
const MIN_SIMILARITY = 0.3;

/** The numbered lines of `text` that are most like `wanted`, if any are like it at all. */
export function nearestText(text: string, wanted: string): string | undefined {
  const lines = text.split("\n");
  const wantedLines = wanted.trim().split("\n");
  const start = startBySameLines(lines, wantedLines) ?? startBySimilarity(lines, wantedLines);
  if (start === undefined) return undefined;
  // For a long text, show the part where the two first differ.
  const differing = wantedLines.findIndex((line, index) => line.trim() !== lines[start + index]?.trim());
  const from = start + (differing < MAX_LINES ? 0 : differing - MAX_LINES / 2);
  return lines
    .slice(from, Math.min(from + MAX_LINES, start + wantedLines.length))
    .map((line, index) => numbered(from + index + 1, clipMiddle(line, SHOWN_CHARACTERS)))
    .join("\n");
}

/** Each line that both texts have, ignoring indentation, votes for a starting line, weighted by its length. */
function startBySameLines(lines: string[], wanted: string[]): number | undefined {
  // A short line such as "}" does not help to locate the text.
  const distinctive = wanted.map((line, index) => [line.trim(), index] as const).filter(([line]) => line.length > 3);
  const indexOfLine = new Map(distinctive);
  const votes = new Map<number, number>();
  let best: number | undefined;
  for (const [at, line] of lines.entries()) {
    const index = indexOfLine.get(line.trim());
    if (index === undefined) continue;
    const start = Math.max(0, at - index);
    votes.set(start, (votes.get(start) ?? 0) + line.trim().length);
    if (best === undefined || votes.get(start)! > votes.get(best)!) best = start;
  }
  return best;
}

/** Finds the line that shares the most character pairs with the longest wanted line. */
function startBySimilarity(lines: string[], wanted: string[]): number | undefined {
  const longest = wanted.reduce((most, line) => (line.length > most.length ? line : most));
  const wantedPairs = pairsOf(longest);
  let best: number | undefined;
  let bestSimilarity = MIN_SIMILARITY;
  for (const [at, line] of lines.entries()) {
    if (line.length < 2) continue;
    const pairs = pairsOf(line);
    let shared = 0;
    for (const pair of pairs) if (wantedPairs.has(pair)) shared++;
    const similarity = (2 * shared) / (pairs.size + wantedPairs.size);
    if (similarity > bestSimilarity) [best, bestSimilarity] = [at, similarity];
  }
  return best === undefined ? undefined : Math.max(0, best - wanted.indexOf(longest));
}

function pairsOf(line: string): Set<number> {
  const text = line.trim().slice(0, COMPARED_CHARACTERS).toLowerCase();
  const pairs = new Set<number>();
  for (let at = 1; at < text.length; at++) pairs.add((text.charCodeAt(at - 1) << 16) | text.charCodeAt(at));
  return pairs;
}
