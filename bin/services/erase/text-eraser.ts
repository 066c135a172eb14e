// Finds texts in the forms that a chat gives them, and puts marks in their place.
import { ERASED_MARKS, quietly } from "../../../core/index.ts";

/** What Annal writes where it has cut a text short. */
export const CUT = /…|\n\[[\d,]+ characters are missing here\]\n/;

const CUT_HERE = new RegExp(CUT.source, "y");
const SPACE_HERE = /\s+/y;
/** A line of a diff or of a file that was read begins with a sign or a number. */
const LINE_START_HERE = /(?:[+-]|\d+[\t:|→-])\s*/y;
/** A line of a longer text that is unlikely to occur by chance, as in a private key. */
const TOKEN = /^\S{16,}$/;
const ANCHOR_CHARACTERS = 6;
/** A text like this, such as a PIN, occurs by chance in hashes, which undo and blame cannot do without. */
const SHORT_HEX = /^[0-9a-f]{4,5}$/;
const SHORTEST_HASH = 32;
const HASH = new RegExp(`[0-9a-f]{${SHORTEST_HASH}}`);

type Span = [start: number, end: number];

export interface Marking {
  mark(erased: string): string;
  /** The least that counts as the text where a cut has left only part of it. */
  shortestPart: number;
}

function lengthAt(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0].length ?? 0;
}

function isInHash(text: string, at: number, form: string): boolean {
  const around = (): string => text.slice(Math.max(0, at + form.length - SHORTEST_HASH), at + SHORTEST_HASH);
  return SHORT_HEX.test(form) && HASH.test(around());
}

/** A text as it is typed, in JSON and in a URL, and the lines of it that could be quoted alone. */
function formsOf(given: string): string[] {
  const text = given.trim();
  const lines = text.split("\n").map((line) => line.trim());
  const inUrl = /\s/.test(text) ? undefined : quietly(() => encodeURIComponent(text));
  return [text, JSON.stringify(text).slice(1, -1), inUrl ?? text, ...lines.filter((line) => TOKEN.test(line))];
}

/** How far `text` from `start` agrees with `form` from `from`, whatever its spacing, and whether that ends the form or a part. */
function follow(
  text: string,
  start: number,
  form: string,
  from: number,
): { end: number; reached: "end" | "cut" | "nothing" } {
  let [at, next] = [start, from];
  while (next < form.length) {
    const wanted = lengthAt(SPACE_HERE, form, next);
    if (text[at] !== form[next] || text[at] === "\n") {
      if (lengthAt(CUT_HERE, text, at) > 0) return { end: at, reached: "cut" };
    }
    if (wanted === 0 && text[at] === form[next]) {
      [at, next] = [at + 1, next + 1];
      continue;
    }
    const found = wanted > 0 ? lengthAt(SPACE_HERE, text, at) : 0;
    if (found === 0) return { end: at, reached: "nothing" };
    const isNewLine = text.slice(at, at + found).includes("\n");
    [at, next] = [at + found, next + wanted];
    const goesOn = text.startsWith(/^\S*/.exec(form.slice(next, next + ANCHOR_CHARACTERS))![0], at);
    if (isNewLine && !goesOn) at += lengthAt(LINE_START_HERE, text, at);
  }
  return { end: at, reached: "end" };
}

export class TextEraser {
  private readonly forms: { form: string; anchor: string; hasSpace: boolean }[];

  constructor(
    texts: string[],
    private readonly marking: Marking,
  ) {
    this.forms = [...new Set(texts.flatMap(formsOf))].filter(Boolean).map((form) => ({
      form,
      anchor: /^\S+/.exec(form.slice(0, ANCHOR_CHARACTERS))![0],
      hasSpace: /\s/.test(form),
    }));
  }

  /** Returns the same string if it holds none of the texts. Earlier marks stay, unless one of the texts has a mark. */
  readonly erase = (text: string): string => {
    if (this.forms.length === 0 || this.spansIn(text).length === 0) return text;
    // A quote of a message has the marks that the message has.
    if (this.forms.some(({ form }) => ERASED_MARKS.test(form))) return this.mark(text);
    return text
      .split(ERASED_MARKS)
      .map((piece, at) => (at % 2 === 0 ? this.mark(piece) : piece))
      .join("");
  };

  private mark(text: string): string {
    const joined: Span[] = [];
    for (const [start, end] of this.spansIn(text).sort((a, b) => a[0] - b[0])) {
      const last = joined.at(-1);
      if (last && start < last[1]) last[1] = Math.max(last[1], end);
      else joined.push([start, end]);
    }
    const pieces = joined.map(
      ([start, end], at) => text.slice(joined[at - 1]?.[1] ?? 0, start) + this.marking.mark(text.slice(start, end)),
    );
    return pieces.join("") + text.slice(joined.at(-1)?.[1] ?? 0);
  }

  private spansIn(text: string): Span[] {
    const spans: Span[] = [];
    const { shortestPart } = this.marking;
    const afterCuts = CUT.test(text)
      ? Array.from(text.matchAll(new RegExp(CUT, "g")), (cut) => cut.index + cut[0].length)
      : [];
    function add(start: number, form: string, from: number): number {
      const { end, reached } = follow(text, start, form, from);
      const part = text.slice(start, end).trimEnd();
      const isWhole = from === 0 && reached === "end";
      if (isWhole || (reached !== "nothing" && part.length >= shortestPart)) spans.push([start, start + part.length]);
      return end;
    }
    for (const { form, anchor, hasSpace } of this.forms) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length))
        if (!isInHash(text, at, form)) spans.push([at, at + form.length]);
      // A form that is shorter than the shortest part can only be found whole.
      if (!hasSpace && (afterCuts.length === 0 || form.length < shortestPart)) continue;
      // Going on from half way keeps the time linear in a text that repeats itself.
      for (let at = text.indexOf(anchor); at >= 0;)
        at = text.indexOf(anchor, Math.max(at + 1, (at + add(at, form, 0)) >> 1));
      for (const at of afterCuts) {
        const start = text.slice(at, at + shortestPart);
        const from = start.length === shortestPart ? form.indexOf(start, 1) : -1;
        if (from > 0) add(at, form, from);
      }
    }
    return spans;
  }
}
