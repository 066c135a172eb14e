// How text becomes terms. A change to what this file gives needs a new INDEX_VERSION.
import { stem } from "porter2";

/** What a word has in common with its other forms. */
export type Term = string;

export const WORD_CHARACTERS = String.raw`\p{L}\p{N}\p{M}_`;
/** Scripts that put no spaces between words. */
export const UNSPACED_CHARACTERS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;

export const WORD = new RegExp(`[${WORD_CHARACTERS}]+`, "gu");
export const UNSPACED = new RegExp(`[${UNSPACED_CHARACTERS}]`, "u");
const SCRIPT_RUN = new RegExp(`[${UNSPACED_CHARACTERS}]+|[^${UNSPACED_CHARACTERS}]+`, "gu");
const IDENTIFIER_PART = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+/gu;
export const PLAIN_WORD = /^(?:[A-Za-z][a-z]*|\d+)$/;
const NOT_ASCII = /[^\0-\x7f]/;

const LONGEST_TERM = 64;
/** The length to which git shortens a commit's hash. */
const SHORT_HASH = 7;
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

function withoutAccents(text: string): string {
  if (!NOT_ASCII.test(text)) return text;
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]/g, "")
    .normalize("NFC");
}

/** Removes case and accents. */
export function fold(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  return withoutAccents(text)
    .toLowerCase()
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]!);
}

const MOST_KNOWN_TERMS = 10_000;
const LONGEST_KNOWN = 12;
const knownTerms = new Map<string, Term>();

export const forgetTerms = (): void => knownTerms.clear();

/** `readTokens` and `read_token` have the same one. */
export function termOf(word: string): Term {
  let term = knownTerms.get(word);
  if (term === undefined) {
    term = stemOf(word);
    if (knownTerms.size >= MOST_KNOWN_TERMS) knownTerms.clear();
    // A longer word may be a slice that keeps all of its message in memory.
    if (word.length <= LONGEST_KNOWN) knownTerms.set(word, term);
  }
  return term;
}

function stemOf(word: string): Term {
  const folded = fold(word.includes("_") ? word.replaceAll("_", "") : word).slice(0, LONGEST_TERM);
  return /^[a-z]{3,}$/.test(folded) ? stem(folded) : folded;
}

/** The term for a name as a speaker, as opposed to a mention of that name. */
export const speakerTermOf = (name: string): Term => `${fold(name)}:`;

export const isSpeakerTerm = (term: Term): boolean => term.endsWith(":");

/** A word, cut where it passes between spaced and unspaced scripts, with its case kept. */
export function runsOf(word: string): string[] {
  return NOT_ASCII.test(word) ? (withoutAccents(word).match(SCRIPT_RUN) ?? []) : [word];
}

/** The parts of an identifier, or the short form of a hash. Random text, such as base64, has none. */
export function partsOf(run: string): string[] {
  if (PLAIN_WORD.test(run)) return [];
  if (run.length >= SHORT_HASH && /^[\da-f]+$/i.test(run)) {
    return run.length > SHORT_HASH ? [run.slice(0, SHORT_HASH)] : [];
  }
  const parts = run.match(IDENTIFIER_PART) ?? [];
  const isRandom = parts.length > 5 && run.length < 3 * parts.length;
  return parts.length < 2 || isRandom ? [] : parts;
}

/** Each character of an unspaced run, and each two that stand together. */
export function gramsOf(run: string): { singles: string[]; pairs: string[] } {
  const singles = Array.from(run);
  return { singles, pairs: singles.slice(1).map((second, at) => singles[at]! + second) };
}

/** Everything by which a run can be found. Of a spaced one, the first is that of the whole. */
export function termsOfRun(run: string): Term[] {
  if (PLAIN_WORD.test(run)) return [termOf(run)];
  if (!UNSPACED.test(run)) return [run, ...partsOf(run)].map(termOf);
  const { singles, pairs } = gramsOf(run);
  return [...singles, ...pairs];
}

/** The index knows a term by this alone: FNV-1a, made even. Two terms may share one, so hits are checked against their text. */
export function hashOf(term: Term): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < term.length; at++) hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193);
  return ((hash ^ (hash >>> 15)) & ~1) >>> 0;
}
