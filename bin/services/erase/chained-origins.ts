// Finds the origins that cover an earlier message's text. Release 0.1.0 stored them without a key.
import { isKeyed, type MessageBody, type Session, type SessionEvent } from "../../../core/index.ts";
import { originOf } from "../import/origin.ts";

/** Where the import of a file has got to, and whether any of its text so far is erased. */
interface FileSoFar {
  /** A `jsonl` file's last origin, or all of a note's text. */
  soFar: string;
  isErased: boolean;
}

/**
 * Yields the messages whose origin would let a reader guess what the events in `changed` said. It computes each origin
 * as such a reader would: a `jsonl` line's from the line before it, and a note's from the file's earlier parts.
 */
export async function* chainedTo(
  { journal }: Session,
  changed: (seq: number) => boolean,
): AsyncGenerator<{ seq: number; body: MessageBody }> {
  const lines: FileSoFar[] = [];
  const notes: FileSoFar[] = [];
  let previous: FileSoFar = { soFar: "", isErased: false };
  for await (const event of journal.scan(0, journal.length)) {
    const { type, body, seq } = event as SessionEvent;
    if (type !== "message" || !body.imported || !body.origin || isKeyed(body.origin)) continue;
    const { kind, text, origin } = body;
    const start = (): FileSoFar => ({ soFar: "", isErased: false });
    // A fork gives a date to a message that had none.
    const isNextLine = ({ soFar }: FileSoFar): boolean =>
      [body.date, undefined].some((date) => originOf("jsonl", { kind, text, date }, soFar) === origin);
    const isNextPart = ({ soFar }: FileSoFar): boolean => originOf("text", { kind, text: soFar + text }, "") === origin;
    const line = [previous, start(), ...lines].find(isNextLine);
    const note = !line && kind === "note" ? [start(), ...notes].find(isNextPart) : undefined;
    const isChained = (line ?? note)?.isErased === true;
    if (isChained && !changed(seq)) yield { seq, body };

    const isErased = isChained || changed(seq);
    if (note) notes.push({ soFar: note.soFar + text, isErased });
    previous = Object.assign(line ?? start(), { soFar: origin, isErased });
    if (line && !lines.includes(line)) lines.push(line);
  }
}
