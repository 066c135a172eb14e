// Computes the digests by which a later import recognises a message. Journals hold them, so they must not change.
import { createHash, type Hash } from "node:crypto";
import type { Client, HistoryMessage } from "../../../core/index.ts";

const MOST_CUTS = 20_000;

/** `previous` is the origin of the message before it in its file. */
function begin(format: string, { kind, key, date }: HistoryMessage, previous: string): Hash {
  return createHash("sha256").update(JSON.stringify([format, kind, key ?? [previous, date]]));
}

const finish = (hash: Hash): string => hash.digest("base64url").slice(0, 22);

export const originOf = (format: string, message: HistoryMessage, previous: string): string =>
  finish(begin(format, message, previous).update(message.text));

/** If a note's file has only gained lines since its last import, returns just those lines. */
export async function newPartOf(client: Client, format: string, note: HistoryMessage): Promise<string> {
  const lineEnds = Array.from(note.text.matchAll(/\n/g), ({ index }) => index).slice(-MOST_CUTS);
  const cuts = lineEnds.flatMap((end) => [end, end + 1]);
  const hash = begin(format, note, "");
  const origins = cuts.map((cut, at) => finish(hash.update(note.text.slice(cuts[at - 1] ?? 0, cut)).copy()));
  return note.text.slice(cuts[(await client.hasOrigins({ origins })).lastIndexOf(true)] ?? 0);
}
