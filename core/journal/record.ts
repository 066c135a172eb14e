// Encodes an event for storage as: check (8) | prev (32) | sig (64) | sealed( encoding (1) | salt (16) | content ). The
// content is `[time, type]` in JSON, a newline, and the canonical body. The session and seq are not stored.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { sha256 } from "../util/text.ts";
import { digestOf, hashOf, type JournalEvent } from "./event.ts";
import type { Sealer } from "./seal.ts";

const PLAIN = 0;
const DEFLATED = 1;
const DEFLATE_FROM_BYTES = 1024;
const NO_PREV = "0".repeat(64);
const BLANK_HEADER = Buffer.alloc(104);

/** Covers the signature too, so that a read finds any altered byte without the cost of verifying. */
const checkOf = (hash: string, sig: string): string => sha256(hash + sig).slice(0, 16);

export function encodeRecord(event: JournalEvent, hash: string, canonicalBody: string, sealer: Sealer): Buffer {
  return addHeader(encodeBody(event, canonicalBody, sealer), event, hash);
}

/** A record with room for its header, which needs the signature. */
export function encodeBody(event: JournalEvent, canonicalBody: string, sealer: Sealer): Buffer {
  const content = Buffer.from(`${JSON.stringify([event.time, event.type])}\n${canonicalBody}`);
  const deflate = content.length >= DEFLATE_FROM_BYTES;
  const clear = Buffer.concat([
    Buffer.of(deflate ? DEFLATED : PLAIN),
    Buffer.from(event.salt, "hex"),
    deflate ? deflateRawSync(content, { level: 1, chunkSize: content.length }) : content,
  ]);
  return Buffer.concat([BLANK_HEADER, sealer.seal(clear)]);
}

export function addHeader(record: Buffer, { prev, sig }: JournalEvent, hash: string): Buffer {
  record.write(checkOf(hash, sig) + (prev ?? NO_PREV) + sig, "hex");
  return record;
}

/** Throws unless the record is exactly what was written for this session and seq. */
export function decodeRecord(record: Buffer, session: string, seq: number, sealer: Sealer): JournalEvent {
  const storedPrev = record.toString("hex", 8, 40);
  const prev = storedPrev === NO_PREV ? null : storedPrev;
  const sig = record.toString("hex", 40, 104);

  const clear = sealer.open(record.subarray(104));
  if (clear[0] !== PLAIN && clear[0] !== DEFLATED) throw new Error("its encoding is unknown");
  const salt = clear.toString("hex", 1, 17);
  const content = (clear[0] === DEFLATED ? inflateRawSync(clear.subarray(17)) : clear.subarray(17)).toString();
  const newline = content.indexOf("\n");
  const [time, type] = JSON.parse(content.slice(0, newline)) as [string, string];
  const canonicalBody = content.slice(newline + 1);

  const unsigned = { v: 1 as const, session, seq, prev, time, type, digest: digestOf(salt, canonicalBody) };
  if (record.toString("hex", 0, 8) !== checkOf(hashOf(unsigned), sig)) throw new Error("it does not match its hash");
  return { ...unsigned, sig, salt, body: JSON.parse(canonicalBody) as object };
}
