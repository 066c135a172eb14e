// Encodes and decodes packs: runs of consecutive events as bytes. docs/internals/journal.md gives the format.
import { promisify } from "node:util";
import { deflateRaw, inflateRawSync } from "node:zlib";
import { AnnalError, codeOf, messageOf, quietly } from "../util/errors.ts";
import { decodeText, formatCount } from "../util/text.ts";
import { realWorld } from "../util/world.ts";
import { hashOf, type JournalEvent } from "./event.ts";
import type { Journal } from "./journal.ts";
import type { SessionKeys } from "./keys.ts";
import { type Sealer, sealerOf } from "./seal.ts";
import { type Carried, type Erasures, isErasure } from "./erasures.ts";

/** The first byte of a sealed pack. A public one starts with `{`, and its version is each event's `v`. */
const SEALED = 1;
/** A pack that has stand-ins or erasures starts with this byte, and goes on as a sealed or a public one. */
const WITH_ERASURES = 2;
const OPENING_BRACE = 0x7b;
const NEWLINE = 0x0a;

/** No pack is larger, sealed or unpacked. It holds the largest message, even with every character escaped. */
export const MAX_PACK_BYTES = 64_000_000;

export interface Pack {
  /** The seq of its first event. */
  first: number;
  count: number;
  /** The hash of its last event. */
  head: string;
  bytes: Uint8Array;
}

export interface PackOptions {
  from?: number;
  /** The seq after the last. By default, the journal's length when the first pack is asked for. */
  until?: number;
  /** Bounds the JSON lines, and so `bytes`. An event that is larger gets a pack of its own, which is over it too. */
  maxBytes?: number;
  /** Seals with this key in place of the session's own. */
  key?: string;
}

interface Run {
  lines: Buffer[];
  size: number;
  first: number;
  last: JournalEvent;
  carried: Set<JournalEvent>;
  hasErasures: boolean;
}

const lineOf = (value: JournalEvent | Carried): Buffer => Buffer.from(`${JSON.stringify(value)}\n`);
const sizeOf = (lines: Buffer[]): number => lines.reduce((sum, { length }) => sum + length, 0);

/** Packs a range of events in order, in flat memory. It waits for them to be on disk, so no crash takes one back. */
export async function* packsOf(
  journal: Pick<Journal, "keys" | "length" | "world" | "synced" | "scan"> & { erasures?: Pick<Erasures, "carriedBy"> },
  options: PackOptions = {},
): AsyncGenerator<Pack> {
  const { from = 0, maxBytes = 1_000_000, key = journal.keys.reader ?? journal.keys.local } = options;
  const until = Math.min(options.until ?? Infinity, journal.length);
  const sealer = key === undefined ? undefined : sealerOf(key, journal.world);
  await journal.synced();

  let run: Run | undefined;
  for await (const event of journal.scan(from, until, { cached: true })) {
    const carried = journal.erasures?.carriedBy(event) ?? [];
    const linesAfter = (before: Run | undefined): Buffer[] => [
      ...carried.filter((each) => !before?.carried.has(each)).map((each) => lineOf({ carried: each })),
      lineOf(event),
    ];
    let lines = linesAfter(run);
    if (run && run.size + sizeOf(lines) > maxBytes) {
      yield packOf(run, sealer);
      run = undefined;
      if (carried.length > 0) lines = linesAfter(run);
    }
    run ??= { lines: [], size: 0, first: event.seq, last: event, carried: new Set(), hasErasures: false };
    run.lines.push(...lines);
    run.size += sizeOf(lines);
    run.last = event;
    run.hasErasures ||= event.erased === true || isErasure(event);
    for (const each of carried) run.carried.add(each);
  }
  if (run) yield packOf(run, sealer);
}

async function packOf({ lines, first, last, hasErasures }: Run, sealer: Sealer | undefined): Promise<Pack> {
  const clear = Buffer.concat(lines);
  const pieces = sealer
    ? [Buffer.of(SEALED), sealer.seal(await promisify(deflateRaw)(clear, { level: 1, chunkSize: 512_000 }))]
    : [clear];
  const bytes = Buffer.concat(hasErasures ? [Buffer.of(WITH_ERASURES), ...pieces] : pieces);
  return { first, count: last.seq + 1 - first, head: hashOf(last), bytes };
}

const withoutVersion = (pack: Uint8Array): Buffer =>
  Buffer.from(pack.buffer, pack.byteOffset, pack.length).subarray(pack[0] === WITH_ERASURES ? 1 : 0);

export const isInTheClear = (pack: Uint8Array): boolean => withoutVersion(pack)[0] === OPENING_BRACE;

const badPack = (fault: string): AnnalError =>
  new AnnalError("unverified", `A pack of events cannot be read: ${fault}.`);

/**
 * Yields the unverified events and carried events in a pack, for `receive`. It ignores a pack's `first`, `count` and `head`, which come
 * from the transport and cannot be trusted. Throws `unverified` or `newer-format`.
 */
export function* unpack(bytes: Uint8Array, keys: Pick<SessionKeys, "reader" | "local">): Generator {
  if (bytes.length > MAX_PACK_BYTES) throw badPack(`it is over ${formatCount(MAX_PACK_BYTES)} bytes`);
  const packed = withoutVersion(bytes);
  const lines = isInTheClear(packed) ? packed : inflate(unseal(packed, keys));
  for (let start = 0; start < lines.length;) {
    const end = lines.indexOf(NEWLINE, start);
    if (end < 0) throw badPack("its last line is cut short");
    yield parse(lines.subarray(start, end));
    start = end + 1;
  }
}

function unseal(packed: Buffer, { reader, local }: Pick<SessionKeys, "reader" | "local">): Buffer {
  const version = packed[0] ?? 0;
  if (version === 0 || version === WITH_ERASURES || version >= 0x20) throw badPack("it is not a pack");
  if (version > WITH_ERASURES) {
    const message = `A pack is in format ${version}, and this Annal reads up to ${WITH_ERASURES}; upgrade Annal.`;
    throw new AnnalError("newer-format", message);
  }
  for (const key of [reader, local].filter((each) => each !== undefined)) {
    const clear = quietly(() => sealerOf(key, realWorld).open(packed.subarray(1)));
    if (clear) return clear;
  }
  throw badPack((reader ?? local) ? "it was changed, or sealed with another key" : "it needs the session's reader key");
}

function inflate(deflated: Buffer): Buffer {
  try {
    return inflateRawSync(deflated, { maxOutputLength: MAX_PACK_BYTES });
  } catch (error) {
    const tooLarge = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
    throw badPack(tooLarge ? `it unpacks to over ${formatCount(MAX_PACK_BYTES)} bytes` : messageOf(error));
  }
}

function parse(line: Buffer): unknown {
  try {
    return JSON.parse(decodeText(line, "A pack"));
  } catch {
    throw badPack("one of its lines is not JSON");
  }
}
