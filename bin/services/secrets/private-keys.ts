// Finds the lines of private keys, also where a tool has numbered, quoted or cut them.
import type { SecretSpan } from "../../../core/index.ts";

const BOUNDARY = /-{4,5} ?(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+/g;
/** A line break, as it is or as a string in source code or JSON has it. */
const BREAK = /\r?\n|(?:\\{1,2}r)?\\{1,2}n/g;
/** The headers that may stand between a key's first line and its data. */
const HEADER = /(Proc-Type|DEK-Info|Version|Comment): /;
const BASE64 = /[A-Za-z\d+/=]+/g;
/** Only a key's last lines are shorter. */
const FULL_LINE = 40;
/** From this length on, a run that is alone on its line is data too. */
const LONE_RUN = 16;

export function findPrivateKeys(text: string): SecretSpan[] {
  const boundaries = [...text.matchAll(BOUNDARY)];
  return boundaries.flatMap(({ 0: boundary, 1: side, index }, at) => {
    if (side !== "END") {
      const next = boundaries[at + 1];
      return dataOf(linesBetween(text, index + boundary.length, next?.index ?? text.length), 1);
    }
    // The start of the key may have been cut off.
    const previous = boundaries[at - 1];
    return dataOf(linesBetween(text, previous ? previous.index + previous[0].length : 0, index).reverse(), 3);
  });
}

interface Line {
  start: number;
  text: string;
}

function linesBetween(text: string, start: number, end: number): Line[] {
  const stretch = text.slice(start, end);
  const lines: Line[] = [];
  let from = 0;
  for (const { 0: lineBreak, index } of stretch.matchAll(BREAK)) {
    lines.push({ start: start + from, text: stretch.slice(from, index) });
    from = index + lineBreak.length;
  }
  return [...lines, { start: start + from, text: stretch.slice(from) }];
}

/** Reads away from a boundary for as long as the lines hold data. Up to `shortLines` short ones may come first. */
function dataOf(lines: Line[], shortLines: number): SecretSpan[] {
  const spans: SecretSpan[] = [];
  let isKey = false;
  let blanks = 0;
  for (const { start, text } of lines) {
    if (HEADER.test(text)) continue;
    // A line number, or a file's name and a line number, is no data.
    const prefix = /^\s*\d+[\t:-]|^[^\s:]{1,300}[:-]\d+[:-]/.exec(text)?.[0].length ?? 0;
    const runs = [...text.slice(prefix).matchAll(BASE64)].filter(([run]) => /[^+]/.test(run));
    const spanOf = ({ 0: run, index }: RegExpExecArray): SecretSpan => ({
      start: start + prefix + index,
      end: start + prefix + index + run.length,
    });
    const least = runs.length === 1 ? LONE_RUN : FULL_LINE;
    const full = runs.findIndex(([run]) => run.length >= least);
    if (full >= 0) {
      // `echo $KEY` puts all of a key on one line, with spaces for its line breaks.
      const isData = (run: RegExpExecArray, at: number): boolean =>
        run[0].length >= least || (at > full && at === runs.length - 1 && text[prefix + run.index - 1] === " ");
      for (const run of runs.filter(isData)) spans.push(spanOf(run));
      [isKey, blanks] = [true, 0];
    } else if (runs.length === 0) {
      if (++blanks > 3) break;
    } else if (runs.length === 1 && (isKey ? shortLines === 1 : spans.length < shortLines)) {
      spans.push(spanOf(runs[0]!));
      if (isKey) break;
    } else if (start !== lines[0]!.start) {
      break;
    }
  }
  return isKey ? spans : [];
}
