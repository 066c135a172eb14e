// The second stage of a search: reads each candidate's text, to confirm it, score it and choose a snippet.
import type { Message } from "annal/plugin";
import { TELLS_WHEN } from "./english.ts";
import { isSpoken, passageOf, searchedText, type Span } from "./passages.ts";
import { findPhrases } from "./phrase.ts";
import type { Query } from "./query.ts";
import type { Candidate } from "./rank.ts";
import { WEIGHTS } from "./weights.ts";
import { fold, PLAIN_WORD, runsOf, type Term, termOf, termsOfRun, UNSPACED, WORD } from "./words.ts";

const SNIPPET_CHARACTERS = 320;
/** A snippet's matches lie within this many characters, which leaves room for the text after them. */
const CLUSTER_CHARACTERS = 200;
/** How far past its passage a candidate is read, since the words may lie across the cut. */
const MARGIN_CHARACTERS = 150;
/** Two words this many characters apart count half as much as two side by side. */
const HALF_CLOSE_CHARACTERS = 12;

const NONE: number[] = [];

interface Match extends Span {
  concept: number;
}

export interface Examined extends Candidate {
  spoken: boolean;
  snippet: string;
  /** The words of the snippet that matched. */
  matched: string[];
  /** Where in the message they lie. */
  span: Span;
  /** The earlier message that it may correct. */
  corrects?: number;
}

export class Examiner {
  private readonly conceptsOfTerm = new Map<Term, number[]>();
  private readonly conceptsOfWord = new Map<string, number[]>();

  constructor(private readonly query: Query) {
    for (const [concept, { forms }] of query.concepts.entries()) {
      for (const term of forms.keys())
        this.conceptsOfTerm.set(term, [...(this.conceptsOfTerm.get(term) ?? []), concept]);
    }
  }

  /** Returns undefined for a false match: the text lacks a phrase, or only has another term with the same hash. */
  examine(candidate: Candidate, message: Message): Examined | undefined {
    const { phrases } = this.query;
    const text = searchedText(message);
    const phrase = phrases.length > 0 ? findPhrases(text, phrases) : undefined;
    if (phrases.length > 0 && !phrase) return undefined;

    const core = phrase ?? passageOf(text, candidate.passage ?? 0);
    const read = widened(text, core, MARGIN_CHARACTERS, MARGIN_CHARACTERS);
    const matches = this.matchesIn(text, read);
    if (matches.length === 0 && candidate.passage !== undefined && !phrase) return undefined;
    const span = phrase ?? this.bestCluster(matches);
    const shown = snippetSpan(text, span);
    const excerpt = text.slice(shown.start, shown.end).replace(/\s+/g, " ").trim().toWellFormed();
    const inSight = matches.filter(({ start, end }) => start >= shown.start && end <= shown.end);
    const proximity = this.proximityOf(matches);
    const score = candidate.score * this.factorOf(message, text.slice(read.start, read.end), matches, proximity);
    return {
      ...candidate,
      score: Math.max(score, (candidate.asSentence ?? 0) * proximity),
      spoken: isSpoken(message.kind),
      snippet: `${shown.start > 0 ? "…" : ""}${excerpt}${shown.end < text.length ? "…" : ""}`,
      matched: [...new Set(inSight.map(({ start, end }) => text.slice(start, end)))],
      span,
    };
  }

  /** A bit for each concept that a text has. */
  heldIn(text: string): number {
    return this.matchesIn(text, { start: 0, end: text.length }).reduce((bits, { concept }) => bits | (1 << concept), 0);
  }

  private matchesIn(text: string, { start, end }: Span): Match[] {
    const matches: Match[] = [];
    const add = (concepts: number[] | undefined, at: number, length: number): void => {
      for (const concept of concepts ?? []) matches.push({ concept, start: start + at, end: start + at + length });
    };
    for (const { 0: word, index } of text.slice(start, end).matchAll(WORD)) {
      const concepts = this.conceptsOf(word);
      if (concepts.length === 0) continue;
      if (!UNSPACED.test(word)) {
        add(concepts, index, word.length);
        continue;
      }
      // An unspaced run may be a whole sentence, so each pair and character has its own place.
      const before = matches.length;
      for (let at = 0; at < word.length; at++) {
        for (const gram of new Set([word.slice(at, at + 2), word[at]!]))
          add(this.conceptsOfTerm.get(gram), index + at, gram.length);
      }
      const placed = new Set(matches.slice(before).map(({ concept }) => concept));
      add(
        concepts.filter((concept) => !placed.has(concept)),
        index,
        word.length,
      );
    }
    return matches.sort((a, b) => a.start - b.start);
  }

  private conceptsOf(word: string): number[] {
    let concepts = this.conceptsOfWord.get(word);
    if (!concepts && PLAIN_WORD.test(word)) return this.conceptsOfTerm.get(termOf(word)) ?? NONE;
    if (!concepts) {
      concepts = [
        ...new Set(
          runsOf(word)
            .flatMap(termsOfRun)
            .flatMap((term) => this.conceptsOfTerm.get(term) ?? []),
        ),
      ];
      this.conceptsOfWord.set(word, concepts);
    }
    return concepts;
  }

  /** The stretch whose different concepts weigh most, and of those the shortest. */
  private bestCluster(matches: Match[]): Span {
    const seen = this.query.concepts.map(() => false);
    let best = { start: 0, end: 0, weight: 0 };
    for (const [first, { start }] of matches.entries()) {
      seen.fill(false);
      const cluster = { start, end: start, weight: 0 };
      for (let at = first; at < matches.length && matches[at]!.start - start < CLUSTER_CHARACTERS; at++) {
        const { concept, end } = matches[at]!;
        if (seen[concept]) continue;
        seen[concept] = true;
        cluster.end = Math.max(cluster.end, end);
        cluster.weight += this.query.concepts[concept]!.weight;
      }
      const gain = cluster.weight - best.weight;
      if (gain > 1e-9 || (gain > -1e-9 && cluster.end - start < best.end - best.start)) best = cluster;
    }
    return { start: best.start, end: best.end };
  }

  /** From 0 to 1: how close each concept comes to another, by its weight. */
  private proximityOf(matches: Match[]): number {
    const { concepts } = this.query;
    const closeness = concepts.map(() => 0);
    for (const [at, later] of matches.entries()) {
      const earlier = matches[at - 1];
      if (!earlier || earlier.concept === later.concept) continue;
      const close = 1 / (1 + Math.max(0, later.start - earlier.end - 1) / HALF_CLOSE_CHARACTERS);
      for (const { concept } of [earlier, later]) closeness[concept] = Math.max(closeness[concept]!, close);
    }
    const total = concepts.reduce((sum, { weight }) => sum + weight, 0);
    return concepts.reduce((sum, { weight }, at) => sum + (weight * closeness[at]!) / total, 0);
  }

  private factorOf({ kind }: Message, passage: string, matches: Match[], proximity: number): number {
    const { literals, asksWhen } = this.query;
    const folded = fold(passage);
    const literal = matches.length > 0 ? literals.filter((each) => folded.includes(each)).length : 0;
    const tellsWhen = asksWhen && isSpoken(kind) && TELLS_WHEN.test(passage);
    return (1 + WEIGHTS.proximity * proximity + WEIGHTS.literal * literal) * (tellsWhen ? WEIGHTS.tellsWhen : 1);
  }
}

/** Widens a span by up to that many characters on each side, and ends at a space where there is one. */
function widened(text: string, { start, end }: Span, before: number, after: number): Span {
  const [from, to] = [Math.max(0, start - before), Math.min(text.length, end + after)];
  const firstSpace = from > 0 ? text.slice(from, Math.min(start, from + 30)).search(/\s/) : -1;
  const tail = Math.max(end, to - 30);
  const lastSpace = to < text.length ? text.slice(tail, to).search(/\s\S*$/) : -1;
  const whole = (at: number): number => (/[\udc00-\udfff]/.test(text[at] ?? "") ? at - 1 : at);
  return { start: whole(from + firstSpace + 1), end: whole(lastSpace < 0 ? to : tail + lastSpace) };
}

function snippetSpan(text: string, span: Span): Span {
  const end = Math.min(span.end, span.start + SNIPPET_CHARACTERS);
  const room = SNIPPET_CHARACTERS - (end - span.start);
  const before = Math.min(span.start, Math.max(Math.floor(room / 3), room - (text.length - end)));
  return widened(text, { start: span.start, end }, before, room - before);
}
