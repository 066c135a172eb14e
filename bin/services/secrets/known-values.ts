// Finds any number of known secrets in one pass over a text.
import type { SecretSpan } from "../../../core/index.ts";

/** Shorter values are ignored. */
const SHORTEST = 6;
/** A shorter value is found only as a word of its own, since it may be part of a hash by chance. */
const SHORTEST_INSIDE_WORD = 8;
/** A tool that cuts a long line may leave a token's start or end. From this length on, that is found too. */
const PIECE = 24;
const HASH_BITS = 3 * SHORTEST;

/** Each character shifts the earlier ones along, so the hash is that of the last `SHORTEST` characters. */
const rolled = (hash: number, code: number): number => ((hash << 3) ^ code) & ((1 << HASH_BITS) - 1);

function hashOf(text: string, length: number): number {
  let hash = 0;
  for (let at = 0; at < length; at++) hash = rolled(hash, text.charCodeAt(at));
  return hash;
}

export class KnownValues {
  private readonly values = new Set<string>();
  /** Values by their first and last `PIECE` characters. */
  private readonly byStart = new Map<string, string[]>();
  private readonly byEnd = new Map<string, string[]>();
  /** For each hash of a key's start, one bit for each length that such a key has. Most positions need no more. */
  private lengths: Uint32Array | undefined;

  add(value: string): void {
    if (value.length < SHORTEST || this.values.has(value)) return;
    this.values.add(value);
    this.index(this.byStart, value.slice(0, PIECE), value);
    if (value.length > PIECE && isToken(value)) this.index(this.byEnd, value.slice(-PIECE), value);
  }

  find(text: string): SecretSpan[] {
    const spans: SecretSpan[] = [];
    const { lengths } = this;
    if (!lengths) return spans;
    let hash = hashOf(text, SHORTEST - 1);
    let next = 0;
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      hash = rolled(hash, text.charCodeAt(at + SHORTEST - 1));
      if (lengths[hash] === 0 || at < next) continue;
      const span = this.spanAt(text, at, lengths[hash]!, spans.at(-1)?.end ?? 0);
      if (!span) continue;
      spans.push(span);
      // Another value may begin within this one's end.
      next = span.end - PIECE + 1;
    }
    return spans;
  }

  private index(map: Map<string, string[]>, key: string, value: string): void {
    if (!map.get(key)?.push(value)) map.set(key, [value]);
    (this.lengths ??= new Uint32Array(1 << HASH_BITS))[hashOf(key, SHORTEST)]! |= 1 << key.length;
  }

  private spanAt(text: string, at: number, lengths: number, earliest: number): SecretSpan | undefined {
    let [start, end] = [at, at];
    for (let length = SHORTEST; length <= PIECE; length++) {
      if ((lengths & (1 << length)) === 0) continue;
      for (const value of this.byStart.get(text.slice(at, at + length)) ?? []) {
        end = Math.max(end, at + matchedLength(text, at, value));
      }
    }
    for (const value of this.byEnd.get(text.slice(at, at + PIECE)) ?? []) {
      let from = at;
      while (from > earliest && text[from - 1] === value[value.length - PIECE - (at - from) - 1]) from--;
      [start, end] = [Math.min(start, from), Math.max(end, at + PIECE)];
    }
    return end > start ? { start, end } : undefined;
  }
}

/** Many sentences and URLs start alike, so only a token is recognised by a piece of it. */
const isToken = (value: string): boolean => !/[\s"]|:\/\//.test(value);

/** How many characters of `value` match at `at`, or 0 if too few match to identify it. */
function matchedLength(text: string, at: number, value: string): number {
  if (value.length < SHORTEST_INSIDE_WORD && /[a-z\d]/i.test(text.charAt(at - 1) + text.charAt(at + value.length))) {
    return 0;
  }
  if (text.startsWith(value, at)) return value.length;
  if (!isToken(value)) return 0;
  let length = 0;
  while (length < value.length && text[at + length] === value[length]) length++;
  // The header of a JSON Web Token is the same in countless others.
  return length >= PIECE + (value.startsWith("eyJ") ? value.indexOf(".") + 1 : 0) ? length : 0;
}
