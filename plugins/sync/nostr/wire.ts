// Splits a pack into Nostr events and reassembles it, as docs/internals/relay.md specifies.
import { AnnalError, formatCount, MAX_PACK_BYTES, type Pack, sha256 } from "annal/plugin";
import { type Draft, isHex, type NostrEvent } from "./signing.ts";

export const KIND = 4817;
/** The kind of a NIP-09 deletion request. */
export const DELETION_KIND = 5;
const VERSION = "1";

export const MAX_PART_BYTES = 32 * 1024;
export const MIN_PART_BYTES = 1024;
/** More than an EVENT message takes beside its content. */
export const ENVELOPE_BYTES = 1024;

/** A bucket holds this many of the level below. Few, since some relays take only ten values in a filter. */
export const FAN_OUT = 8;
export const LEVELS = 10;

/** The description of a pack that its first event carries. */
export interface Lead extends Omit<Pack, "bytes"> {
  /** The event's id. */
  id: string;
  size: number;
  partBytes: number;
  digest: string;
  firstPart: string;
}

export const lastOf = ({ first, count }: Pick<Pack, "first" | "count">): number => first + count - 1;
export const bucketOf = (seq: number, level: number): number => Math.floor(seq / FAN_OUT ** level);
export const bucketName = (level: number, bucket: number): string => `${level}:${bucket}`;
const tagOf = (event: Draft, name: string): string[] | undefined => event.tags.find((tag) => tag[0] === name);

/** The names of the parts after the first. */
function partNames({ size, partBytes, digest }: Pick<Lead, "size" | "partBytes" | "digest">): string[] {
  return Array.from({ length: Math.ceil(size / partBytes) - 1 }, (_, index) => `${digest}:${partBytes}:${index + 1}`);
}

export function split(pack: Pack, partBytes: number): { lead: Draft; parts: Draft[] } {
  const { first, count, head } = pack;
  const bytes = Buffer.from(pack.bytes.buffer, pack.bytes.byteOffset, pack.bytes.byteLength);
  const size = bytes.length;
  if (size > MAX_PACK_BYTES || bucketOf(lastOf(pack), LEVELS) > 0) {
    const limits = `${formatCount(MAX_PACK_BYTES)} bytes a pack and ${formatCount(FAN_OUT ** LEVELS)} events`;
    throw new AnnalError("input", `Event ${first} is past what a relay carries (${limits}); sync to a folder.`);
  }
  const digest = sha256(bytes);
  const draft = (index: number, tags: string[][]): Draft => {
    return { kind: KIND, tags, content: bytes.toString("base64", index * partBytes, (index + 1) * partBytes) };
  };
  const buckets = Array.from({ length: LEVELS }, (_, level) => ["b", bucketName(level, bucketOf(lastOf(pack), level))]);
  return {
    lead: draft(0, [["pack", VERSION, first, count, head, size, partBytes, digest].map(String), ...buckets]),
    parts: partNames({ size, partBytes, digest }).map((name, index) => draft(index + 1, [["c", name]])),
  };
}

export function isNewer(event: NostrEvent): boolean {
  return Number(tagOf(event, "pack")?.[1]) > Number(VERSION);
}

/** Undefined for a later part, and for anything malformed or past the limits. */
export function leadOf(event: NostrEvent): Lead | undefined {
  const tag = tagOf(event, "pack") ?? [];
  const numberAt = (index: number): number => (/^\d{1,10}$/.test(tag[index] ?? "") ? Number(tag[index]) : NaN);
  const [first, count, size, partBytes] = [numberAt(2), numberAt(3), numberAt(5), numberAt(6)];
  const [version, head, digest] = [tag[1], tag[4], tag[7]];
  if (version !== VERSION || !isHex(head, 64) || !isHex(digest, 64)) return undefined;
  if (!(first >= 0 && count > 0 && size <= MAX_PACK_BYTES && partBytes >= MIN_PART_BYTES)) return undefined;
  return { id: event.id, first, count, head, size, partBytes, digest, firstPart: event.content };
}

/** Reassembles a pack in a buffer of the size that its lead states, whatever the parts hold. */
export class Assembly {
  private readonly bytes: Buffer;
  private readonly offsets: Map<string, number>;

  constructor(private readonly lead: Lead) {
    this.bytes = Buffer.alloc(lead.size);
    this.bytes.write(lead.firstPart, "base64");
    this.offsets = new Map(partNames(lead).map((name, index) => [name, (index + 1) * lead.partBytes]));
  }

  missing(): string[] {
    return [...this.offsets.keys()];
  }

  add(part: NostrEvent): void {
    const name = tagOf(part, "c")?.[1] ?? "";
    const offset = this.offsets.get(name);
    if (offset === undefined) return;
    this.bytes.write(part.content, offset, "base64");
    this.offsets.delete(name);
  }

  /** Undefined unless the bytes are exactly those that were split. */
  finish(): Pack | undefined {
    const { first, count, head, digest } = this.lead;
    return sha256(this.bytes) === digest ? { first, count, head, bytes: this.bytes } : undefined;
  }
}
