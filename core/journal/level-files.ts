// Reads LevelDB's files directly, to verify the checksums that classic-level never checks. The formats are those of
// doc/log_format.md and doc/table_format.md in LevelDB 1.20.
import crc32c from "crc-32/crc32c.js";
import snappy from "snappyjs";
import { quietly } from "../util/errors.ts";

export const LOG_BLOCK_BYTES = 32_768;
export const LOG_HEADER_BYTES = 7;
const [FULL, FIRST, LAST] = [1, 2, 4];

const FOOTER_BYTES = 48;
const TABLE_MAGIC = "57fb808b247547db";
/** A block is followed by its compression (1) and its checksum (4). */
export const TRAILER_BYTES = 5;
const MAX_BLOCK_BYTES = 100_000_000;

/** Reads in order, and throws past the end. */
class Cursor {
  private at = 0;

  constructor(private readonly source: Buffer) {}

  get done(): boolean {
    return this.at >= this.source.length;
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.source.readUInt8(this.at++);
      value += (byte % 128) * scale;
      if (byte < 128) return value;
    }
  }

  bytes(length = this.varint()): Buffer {
    if (!(this.at + length <= this.source.length)) throw new RangeError("A length reaches past the end.");
    return this.source.subarray(this.at, (this.at += length));
  }
}

/** The CRC-32C of `bytes`, after those that gave `crc`. */
export const extendCrc = (crc: number, bytes: Buffer): number => crc32c.buf(bytes, crc);

/** Masks a CRC as LevelDB does before storing it. */
export const maskCrc = (crc: number): number => (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;

function fragmentAt(log: Buffer, at: number): { type: number; data: Buffer } | undefined {
  const type = log[at + 6] ?? 0;
  if (type < FULL || type > LAST) return undefined;
  const end = at + LOG_HEADER_BYTES + log.readUInt16LE(at + 4);
  if (end > log.length || end - at > LOG_BLOCK_BYTES - (at % LOG_BLOCK_BYTES)) return undefined;
  const matches = maskCrc(extendCrc(0, log.subarray(at + 6, end))) === log.readUInt32LE(at);
  return matches ? { type, data: log.subarray(at + LOG_HEADER_BYTES, end) } : undefined;
}

/** A crash can leave the end `torn`. Only damage leaves a `hole`, with an intact record after it. */
export function readLog(log: Buffer): { records: Buffer[]; end: "clean" | "torn" | "hole" } {
  const records: Buffer[] = [];
  const pieces: Buffer[] = [];
  let at = 0;
  for (let fragment = fragmentAt(log, at); fragment; fragment = fragmentAt(log, at)) {
    pieces.push(fragment.data);
    if (fragment.type === FULL || fragment.type === LAST) records.push(Buffer.concat(pieces.splice(0)));
    at += LOG_HEADER_BYTES + fragment.data.length;
    const room = LOG_BLOCK_BYTES - (at % LOG_BLOCK_BYTES);
    if (room < LOG_HEADER_BYTES) at += room;
  }
  if (at >= log.length && pieces.length === 0) return { records, end: "clean" };
  for (; at < log.length; at++) {
    if ((log[at + 6] === FULL || log[at + 6] === FIRST) && fragmentAt(log, at)) return { records, end: "hole" };
  }
  return { records, end: "torn" };
}

/** Every record that is whole, on either side of any hole. */
export function* intactRecordsOf(log: Buffer): Generator<Buffer> {
  let pieces: Buffer[] | undefined;
  for (let at = 0; at < log.length;) {
    const room = LOG_BLOCK_BYTES - (at % LOG_BLOCK_BYTES);
    if (room < LOG_HEADER_BYTES) at += room;
    const fragment = fragmentAt(log, at);
    at += fragment ? LOG_HEADER_BYTES + fragment.data.length : 1;
    if (!fragment) pieces = undefined;
    else if (fragment.type === FULL || fragment.type === FIRST) pieces = [];
    if (!fragment || !pieces) continue;
    pieces.push(fragment.data);
    if (fragment.type === FULL || fragment.type === LAST) yield Buffer.concat(pieces.splice(0));
  }
}

/** Of two writes to one key, the one with the higher `sequence` counts. No `value` deletes the key. */
export interface Write {
  key: string;
  value?: Buffer;
  sequence: bigint;
}

const PUT = 1;

/** A log's record is a batch: the sequence of its first write (8 bytes), their count (4), and the writes. */
export function* writesInBatch(record: Buffer): Generator<Write> {
  let sequence = record.readBigUInt64LE();
  for (const batch = new Cursor(record.subarray(12)); !batch.done; sequence++) {
    const isPut = batch.varint() === PUT;
    yield { key: batch.bytes().toString(), value: isPut ? batch.bytes() : undefined, sequence };
  }
}

/** The writes in a block, or none if it is damaged. Each key ends in eight bytes of kind and sequence. */
export function* writesInBlock(table: Buffer, block: Block): Generator<Write> {
  if (block.offset + block.size + TRAILER_BYTES > table.length || !isIntact(table, block)) return;
  for (const { key, value } of entriesOf(table, block)) {
    const tag = key.readBigUInt64LE(key.length - 8);
    yield { key: key.subarray(0, -8).toString(), value: key.at(-8) === PUT ? value : undefined, sequence: tag >> 8n };
  }
}

/** The numbers of the oldest log and of the tables that a MANIFEST's records leave in use. */
export function filesInUse(records: Buffer[]): { log?: number; tables: Set<number> } {
  const tables = new Set<number>();
  let log: number | undefined;
  for (const record of records) {
    for (const edit = new Cursor(record); !edit.done;) {
      const tag = edit.varint();
      // A comparator's name is a length and its bytes. Every other field starts with a number.
      const number = edit.varint();
      if (tag === 1) edit.bytes(number);
      if (tag === 2) log = number;
      if (tag === 5) edit.bytes();
      if (tag === 6) tables.delete(edit.varint());
      if (tag !== 7) continue;
      tables.add(edit.varint());
      // Its size, and its first and last key.
      edit.varint();
      edit.bytes();
      edit.bytes();
    }
  }
  return { log, tables };
}

export interface Block {
  offset: number;
  size: number;
}

const readHandle = (cursor: Cursor): Block => ({ offset: cursor.varint(), size: cursor.varint() });

function isIntact(table: Buffer, { offset, size }: Block): boolean {
  const end = offset + size + 1;
  return maskCrc(extendCrc(0, table.subarray(offset, end))) === table.readUInt32LE(end);
}

/** Throws where the bytes stop making sense. It does not check the block's checksum. */
export function* entriesOf(table: Buffer, { offset, size }: Block): Generator<{ key: Buffer; value: Buffer }> {
  const stored = table.subarray(offset, offset + size);
  const block = table[offset + size] === 1 ? snappy.uncompress(stored, MAX_BLOCK_BYTES) : stored;
  const restarts = block.readUInt32LE(block.length - 4);
  let key = Buffer.alloc(0);
  for (const entries = new Cursor(block.subarray(0, -4 * (restarts + 1))); !entries.done;) {
    const [shared, added, length] = [entries.varint(), entries.varint(), entries.varint()];
    key = Buffer.concat([key.subarray(0, shared), entries.bytes(added)]);
    yield { key, value: entries.bytes(length) };
  }
}

/** Undefined if the footer, or an index that it names, is damaged. */
export function blocksOf(table: Buffer): { data: Block[]; filters: Block[] } | undefined {
  function listedIn(index: Block): Block[] {
    if (!isIntact(table, index)) throw new Error("An index does not match its checksum.");
    return Array.from(entriesOf(table, index), ({ value }) => readHandle(new Cursor(value)));
  }
  return quietly(() => {
    if (table.subarray(-8).toString("hex") !== TABLE_MAGIC) return undefined;
    const footer = new Cursor(table.subarray(-FOOTER_BYTES));
    return { filters: listedIn(readHandle(footer)), data: listedIn(readHandle(footer)) };
  });
}

export function isIntactTable(table: Buffer): boolean {
  const blocks = blocksOf(table);
  return blocks !== undefined && [...blocks.data, ...blocks.filters].every((block) => isIntact(table, block));
}
