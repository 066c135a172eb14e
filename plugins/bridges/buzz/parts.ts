// Splits a long reply into several messages.
import { byteLength, startOf } from "annal/plugin";

/** The size of a part as JSON. With its tags, a message stays well under a relay's 64 KiB. */
const PART_BYTES = 32_000;
/** JSON needs up to six bytes for one byte of text, so a piece always fits in a part. */
const PIECE_BYTES = 2000;
const MOST_PARTS = 8;
const REST_LEFT_OUT = "\n\n_The rest of this reply is too long for the channel. Annal's owner has all of it._";

const FENCE = /^ {0,3}(`{3,20}|~{3,20})([^`\n]{0,40})\n?$/;

/** Lines, and pieces of those that are too long. */
function* piecesOf(text: string): Generator<{ piece: string; isLine: boolean }> {
  for (const [line] of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
    for (let at = 0; at < line.length;) {
      const piece = startOf(line.slice(at), PIECE_BYTES);
      yield { piece, isLine: piece.length === line.length };
      at += piece.length;
    }
  }
}

/** Cuts between lines where possible. A code block that is cut is closed, and reopened in the next part. */
export function partsOf(text: string): string[] {
  const parts: string[] = [];
  let part = "";
  let size = 0;
  let block: { fence: string; opening: string } | undefined;
  for (const { piece, isLine } of piecesOf(text)) {
    const bytes = byteLength(JSON.stringify(piece)) - 2;
    if (size + bytes > PART_BYTES) {
      const closed = block ? `${part.replace(/\n$/, "")}\n${block.fence}` : part;
      if (parts.length === MOST_PARTS - 1) return [...parts, closed + REST_LEFT_OUT];
      if (closed.trim()) parts.push(closed);
      part = block?.opening ?? "";
      size = 0;
    }
    part += piece;
    size += bytes;
    const [, fence, language] = (isLine && FENCE.exec(piece)) || [];
    if (fence && !block) block = { fence, opening: piece };
    else if (fence?.startsWith(block!.fence) && !language!.trim()) block = undefined;
  }
  return part.trim() ? [...parts, part] : parts;
}
