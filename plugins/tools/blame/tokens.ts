// Turns lines into tokens that a formatter leaves as they are.

/** Spaces, quotes, escapes, commas, semicolons and a union's bars are no tokens, since formatters add and drop them. */
const TOKEN = /[\p{L}\p{N}_$]+|\|\||[^\s'"`\\,;|]/gu;
const OPENS_A_CALL = /[\p{L}\p{N}_$)\]!*/&]\s*$/u;
const KEYWORD =
  /\b(if|elif|for|while|switch|catch|function|return|async|await|yield|assert|import|in|of|and|or|not)\s*$/;
const BINDS_TIGHTER = /^\s*(\*|\/[^/*]|&&)/;
const NEARBY_CHARACTERS = 12;

const LENGTH_BITS = 0b11111;
const SHINGLE_TOKENS = 6;

/** FNV-1a, mixed so that every bit is usable. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return mixed(hash);
}

function mixed(hash: number): number {
  const once = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return once ^ (once >>> 13);
}

/** Formatters add and drop parentheses too, except those of a call and those that an operator needs. */
function isOptional(token: string, line: string, at: number): boolean {
  if (token === ")") return !BINDS_TIGHTER.test(line.slice(at + 1, at + NEARBY_CHARACTERS));
  if (token !== "(") return false;
  const before = line.slice(Math.max(0, at - NEARBY_CHARACTERS), at);
  return !OPENS_A_CALL.test(before) || KEYWORD.test(before);
}

/** A token is a hash of its text, with its length in the lowest bits. */
export function tokensOf(line: string): number[] {
  const tokens: number[] = [];
  for (const { 0: token, index } of line.matchAll(TOKEN)) {
    if (!isOptional(token, line, index))
      tokens.push((hashOf(token) & ~LENGTH_BITS) | Math.min(token.length, LENGTH_BITS));
  }
  return tokens;
}

/** About how many characters the tokens have, which says how unlikely they are to match by chance. */
export function weightOf(tokens: ArrayLike<number>, from = 0, to = tokens.length): number {
  let weight = 0;
  for (let at = from; at < to; at++) weight += tokens[at]! & LENGTH_BITS;
  return weight;
}

export function hashOfRun(tokens: ArrayLike<number>, from: number, length: number): number {
  let hash = 0;
  for (let at = from; at < from + length; at++) hash = Math.imul(hash, 0x01000193) + tokens[at]!;
  return mixed(hash | 0);
}

/** A hash of each short run of tokens. Two texts that share many of them have a common origin. */
export function shinglesOf(tokens: ArrayLike<number>): number[] {
  const length = Math.min(SHINGLE_TOKENS, tokens.length);
  return Array.from({ length: length && tokens.length - length + 1 }, (_, at) => hashOfRun(tokens, at, length));
}

export interface Line {
  text: string;
  tokens: number[];
}

export const lineOf = (text: string): Line => ({ text, tokens: tokensOf(text) });

export const tokensIn = (lines: Line[]): number[] => lines.flatMap(({ tokens }) => tokens);

/** The tokens of some lines, and beside each the index of its line. */
export interface Stream {
  tokens: Int32Array;
  lines: Int32Array;
}

export function streamOf(lines: Line[]): Stream {
  const length = lines.reduce((sum, { tokens }) => sum + tokens.length, 0);
  const stream = { tokens: new Int32Array(length), lines: new Int32Array(length) };
  let at = 0;
  for (const [index, { tokens }] of lines.entries()) {
    stream.tokens.set(tokens, at);
    stream.lines.fill(index, at, (at += tokens.length));
  }
  return stream;
}
