// Encodes an event for storage as: check (8) | prev (32) | sig (64) | sealed( encoding (1) | salt (16) | content ). The
// content is `[time, type]` in JSON, a newline, and the canonical body. The session and seq are not stored. A stand-in's
// record also has the original's digest (32), after the salt.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { sha256 } from "../util/text.ts";
import { digestOf, hashOf, type JournalEvent } from "./event.ts";
import type { Sealer } from "./seal.ts";

/** The bits of the encoding. */
const DEFLATED = 1;
const ERASED = 2;
const DEFLATE_FROM_BYTES = 1024;
const NO_PREV = "0".repeat(64);

/** Covers the signature too, so that a read finds any altered byte without the cost of verifying. */
const checkOf = (hash: string, sig: string, standInDigest = ""): string =>
  sha256(hash + sig + standInDigest).slice(0, 16);

export function encodeRecord(event: JournalEvent, hash: string, canonicalBody: string, sealer: Sealer): Buffer {
  const content = Buffer.from(`${JSON.stringify([event.time, event.type])}\n${canonicalBody}`);
  const deflate = content.length >= DEFLATE_FROM_BYTES;
  const clear = Buffer.concat([
    Buffer.of((deflate ? DEFLATED : 0) | (event.erased ? ERASED : 0)),
    Buffer.from(event.salt + (event.erased ? event.digest : ""), "hex"),
    deflate ? deflateRawSync(content, { level: 1, chunkSize: content.length }) : content,
  ]);
  const { prev, sig, erased, salt } = event;
  const check = checkOf(hash, sig, erased && digestOf(salt, canonicalBody));
  return Buffer.concat([Buffer.from(check + (prev ?? NO_PREV) + sig, "hex"), sealer.seal(clear)]);
}

/** Throws unless the record is exactly what was written for this session and seq. */
export function decodeRecord(record: Buffer, session: string, seq: number, sealer: Sealer): JournalEvent {
  const storedPrev = record.toString("hex", 8, 40);
  const prev = storedPrev === NO_PREV ? null : storedPrev;
  const sig = record.toString("hex", 40, 104);

  const clear = sealer.open(record.subarray(104));
  if (!(clear[0]! <= (DEFLATED | ERASED))) throw new Error("its encoding is unknown");
  const isErased = (clear[0]! & ERASED) !== 0;
  const salt = clear.toString("hex", 1, 17);
  const encoded = clear.subarray(isErased ? 49 : 17);
  const content = (clear[0]! & DEFLATED ? inflateRawSync(encoded) : encoded).toString();
  const newline = content.indexOf("\n");
  const [time, type] = JSON.parse(content.slice(0, newline)) as [string, string];
  const canonicalBody = content.slice(newline + 1);

  const bodyDigest = digestOf(salt, canonicalBody);
  const digest = isErased ? clear.toString("hex", 17, 49) : bodyDigest;
  const unsigned = { v: 1 as const, session, seq, prev, time, type, digest };
  if (record.toString("hex", 0, 8) !== checkOf(hashOf(unsigned), sig, isErased ? bodyDigest : "")) {
    throw new Error("it does not match its hash");
  }
  const event = { ...unsigned, sig, salt, body: JSON.parse(canonicalBody) as object };
  return isErased ? { ...event, erased: true } : event;
}
