// Measures text in terminal cells.
import type * as StringWidth from "string-width";
import { lazily } from "../lazily.ts";

/** Every character here is a grapheme of its own and one cell wide: Latin, Greek, Cyrillic, and the interface's symbols. */
const NARROW =
  /^[ -~\u00a1-\u00ac\u00ae-\u02ff\u0370-\u0482\u2010-\u2027\u2039\u203a\u2190-\u2193\u2500-\u259f↳■▸▾●○✓✗⠀-⣿]*$/;

/** Each of these is two cells wide: kana, common ideographs, Hangul and emoji. They spare a frame the 35 ms that loading string-width takes. */
const WIDE =
  /^(?!\p{RI})[\u3001\u3002\u3041-\u3096\u30a1-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff60\p{Emoji_Presentation}]$/u;

/** Intl.Segmenter takes quadratic time on a long string, and no real grapheme is this long. */
const CHUNK = 128;

let segmenter: Intl.Segmenter | undefined;
const stringWidth = lazily<typeof StringWidth>("string-width");
const widths = new Map<string, number>();
/** Segmenting is slow, and a row is measured and painted in many frames. */
const segmented = new Map<string, string[]>();

export const isNarrow = (text: string): boolean => NARROW.test(text);

export function graphemesOf(text: string): string[] {
  if (isNarrow(text)) return text.split("");
  if (text.length > 2 * CHUNK) return segment(text);
  if (segmented.size > 2000) segmented.clear();
  if (!segmented.has(text)) segmented.set(text, segment(text));
  return [...segmented.get(text)!];
}

function segment(text: string): string[] {
  segmenter ??= new Intl.Segmenter();
  const graphemes: string[] = [];
  for (let at = 0; at < text.length;) {
    const end = at + CHUNK + (text.codePointAt(at + CHUNK - 1)! > 0xffff ? 1 : 0);
    const chunk = Array.from(segmenter.segment(text.slice(at, end)), (each) => each.segment);
    // The last grapheme may continue in the next chunk.
    if (end < text.length && chunk.length > 1) chunk.pop();
    for (const grapheme of chunk) {
      graphemes.push(grapheme);
      at += grapheme.length;
    }
  }
  return graphemes;
}

export function widthOfGrapheme(grapheme: string): number {
  if (grapheme.length === 1 && isNarrow(grapheme)) return 1;
  if (WIDE.test(grapheme)) return 2;
  if (widths.size > 20_000) widths.clear();
  if (!widths.has(grapheme)) widths.set(grapheme, Math.min(2, stringWidth().default(grapheme)));
  return widths.get(grapheme)!;
}

export function widthOf(text: string): number {
  return isNarrow(text) ? text.length : graphemesOf(text).reduce((sum, each) => sum + widthOfGrapheme(each), 0);
}

/** Where each row of a wrapped line starts. With `atWords`, a row ends after a space or beside a wide character. */
export function rowStarts(
  cells: readonly { text: string; width: number }[],
  width: number,
  atWords: boolean,
): number[] {
  const starts = [0];
  let used = 0;
  let lastBreak = 0;
  let usedAtBreak = 0;
  for (const [at, cell] of cells.entries()) {
    const previous = cells[at - 1];
    if (atWords && cell.text !== " " && (previous?.text === " " || (previous?.width === 2 && cell.width === 2))) {
      [lastBreak, usedAtBreak] = [at, used];
    }
    const hangs = atWords && cell.text === " " && used === width;
    while (used > 0 && used + cell.width > width && !hangs) {
      const breaksAtWord = lastBreak > starts.at(-1)! && wordFits(cells, lastBreak, width);
      starts.push(breaksAtWord ? lastBreak : at);
      used = breaksAtWord ? used - usedAtBreak : 0;
    }
    used += cell.width;
  }
  return starts;
}

/** A word that is longer than a row gains nothing from starting a new one. */
function wordFits(cells: readonly { text: string; width: number }[], start: number, width: number): boolean {
  const word = cells.slice(start, start + width + 1);
  return word.length <= width || word.some((cell) => cell.text === " " || cell.width === 2);
}
