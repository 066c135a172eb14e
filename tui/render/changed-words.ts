// Finds the words in which a changed line differs from the line that it replaces, at a bounded cost for each line.
import { diffArrays } from "diff/lib/diff/array.js";
import type { CodeLine } from "./parse-diff.ts";

/** How many lines above and below its own place a line looks for its counterpart. */
const REACH = 3;
const LEAST_LIKENESS = 0.45;
const LONGEST_LINE = 2000;
const MOST_CHANGED_WORDS = 40;

/** A letter keeps its marks, and an emoji its joined parts. Scripts without spaces are compared by character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]\p{M}*|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}_])+|\s+|\p{RI}{2}|.(?:[\p{M}\p{EMod}]|\u200d.)*/gsu;

export type Stretch = [from: number, until: number];

/** Removed lines and the added lines that follow them. */
export interface Replacement {
  removed: CodeLine[];
  added: CodeLine[];
}

export function replacementsIn(lines: CodeLine[]): Map<CodeLine, Replacement> {
  const found = new Map<CodeLine, Replacement>();
  let current: Replacement | undefined;
  for (const line of lines) {
    if (line.kind === "same" || (line.kind === "removed" && current?.added.length)) current = undefined;
    if (line.kind === "same") continue;
    current ??= { removed: [], added: [] };
    current[line.kind].push(line);
    found.set(line, current);
  }
  return found;
}

export class ChangedWords {
  private readonly replacements: Map<CodeLine, Replacement>;
  private readonly words = new Map<CodeLine, string[]>();
  private readonly vocabularies = new Map<CodeLine, Set<string>>();
  private readonly nearest = new Map<CodeLine, CodeLine | undefined>();

  /** `shown` gives a line's text as it is drawn, which the stretches count in. */
  constructor(
    lines: CodeLine[],
    private readonly shown: (line: CodeLine) => string,
  ) {
    this.replacements = replacementsIn(lines);
  }

  /** A line that resembles no other is new as a whole, and has none. */
  of(line: CodeLine): Stretch[] {
    const other = this.mostLike(line);
    if (!other || this.mostLike(other) !== line) return [];
    const isAdded = line.kind === "added";
    const [before, after] = isAdded ? [other, line] : [line, other];
    const parts = diffArrays(this.wordsOf(before), this.wordsOf(after), { maxEditLength: MOST_CHANGED_WORDS }) ?? [];
    const stretches: Stretch[] = [];
    let [at, joinsAt] = [0, -1];
    for (const { added, removed, value } of parts) {
      if (isAdded ? removed : added) continue;
      const text = value.join("");
      if ((added || removed) && joinsAt === at) stretches.at(-1)![1] = at + text.length;
      else if (added || removed) stretches.push([at, at + text.length]);
      // One space between two changed words is marked with them.
      if (added || removed || (text === " " && joinsAt === at)) joinsAt = at + text.length;
      at += text.length;
    }
    return stretches;
  }

  private mostLike(line: CodeLine): CodeLine | undefined {
    const replacement = this.replacements.get(line);
    if (!replacement || this.nearest.has(line)) return this.nearest.get(line);
    const { removed, added } = replacement;
    const [own, others] = line.kind === "added" ? [added, removed] : [removed, added];
    const place = line.at - own[0]!.at;
    const [best] = others
      .slice(Math.max(0, place - REACH), place + REACH + 1)
      .map((other) => ({
        other,
        likeness: this.likeness(line, other),
        away: Math.abs(other.at - others[0]!.at - place),
      }))
      .filter(({ likeness }) => likeness >= LEAST_LIKENESS)
      .sort((a, b) => b.likeness - a.likeness || a.away - b.away);
    this.nearest.set(line, best?.other);
    return best?.other;
  }

  /** The share of the shorter line's words that the other has too, less a little for a difference in length. */
  private likeness(a: CodeLine, b: CodeLine): number {
    const [first, second] = [this.vocabularyOf(a), this.vocabularyOf(b)];
    const shared = [...first].filter((word) => second.has(word)).length;
    const [fewer, more] = [Math.min(first.size, second.size), Math.max(first.size, second.size)];
    return fewer === 0 ? 0 : (0.6 * shared) / fewer + (0.4 * shared) / more;
  }

  private vocabularyOf(line: CodeLine): Set<string> {
    if (!this.vocabularies.has(line))
      this.vocabularies.set(line, new Set(this.wordsOf(line).filter((word) => word.trim())));
    return this.vocabularies.get(line)!;
  }

  private wordsOf(line: CodeLine): string[] {
    if (!this.words.has(line))
      this.words.set(line, line.text.length > LONGEST_LINE ? [] : (this.shown(line).match(WORD) ?? []));
    return this.words.get(line)!;
  }
}
