// Reads a file or a stream by lines.
import { createReadStream } from "node:fs";
import { AnnalError } from "./errors.ts";
import { decodeText, formatCount } from "./text.ts";

const MAX_LINE_BYTES = 64_000_000;

export interface TextLine {
  number: number;
  text: string;
}

/** Streams the lines of a UTF-8 file that are not blank, numbered from 1. Unlike node:readline, it bounds a line. */
export function readLines(path: string): AsyncGenerator<TextLine> {
  return linesOf(createReadStream(path), path);
}

/** The same for any stream. `path` names it in errors. If it `mayBeCut`, it may end inside a character. */
export async function* linesOf(
  chunks: AsyncIterable<Uint8Array>,
  path: string,
  mayBeCut = false,
): AsyncGenerator<TextLine> {
  let number = 1;
  let pieces: Uint8Array[] = [];
  let size = 0;
  function finishLine(isCut = false): TextLine {
    const text = size === 0 ? "" : decodeText(Buffer.concat(pieces), `Line ${number} of ${path}`, isCut);
    pieces = [];
    size = 0;
    return { number: number++, text };
  }
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(10, start);
      const end = newline < 0 ? chunk.length : newline;
      if (end > start) pieces.push(chunk.subarray(start, end));
      size += end - start;
      start = end + 1;
      if (size > MAX_LINE_BYTES) {
        throw new AnnalError("input", `Line ${number} of ${path} is over ${formatCount(MAX_LINE_BYTES)} bytes long.`);
      }
      const line = newline < 0 ? undefined : finishLine();
      if (line?.text.trim()) yield line;
    }
  }
  const last = finishLine(mayBeCut);
  if (last.text.trim()) yield last;
}
