// Extracts the records that are left in a damaged database's files. LevelDB itself could abort, or delete them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Block,
  blocksOf,
  entriesOf,
  extendCrc,
  filesInUse,
  intactRecordsOf,
  isIntactTable,
  LOG_BLOCK_BYTES,
  LOG_HEADER_BYTES,
  maskCrc,
  messageOf,
  quietly,
  readLog,
  statOf,
  TRAILER_BYTES,
  type Write,
  writesInBatch,
  writesInBlock,
} from "../../../core/index.ts";

/** Bytes that look like an event's record. Only decoding them tells whether they are. */
export interface Candidate {
  seq: number;
  record: Buffer;
}

const EVENT_KEY = /^e[0-9a-f]{10}$/;
const KEY_BYTES = 11;
/** The bytes that begin an event's entry in a log batch: a put, the key's length, and the key's start. */
const EVENT_PUT = Buffer.from([1, KEY_BYTES, ...Buffer.from("e0")]);

function seqOf(key: Buffer): number | undefined {
  const name = key.toString("latin1");
  return EVENT_KEY.test(name) ? Number.parseInt(name.slice(1), 16) : undefined;
}

/** Searches the bytes instead of following the log's records, so that a hole loses only the events in it. */
function* candidatesInLog(log: Buffer): Generator<Candidate> {
  const blocks: Buffer[] = [];
  for (let at = 0; at < log.length; at += LOG_BLOCK_BYTES)
    blocks.push(log.subarray(at + LOG_HEADER_BYTES, at + LOG_BLOCK_BYTES));
  const bytes = Buffer.concat(blocks);
  for (let put = bytes.indexOf(EVENT_PUT); put >= 0; put = bytes.indexOf(EVENT_PUT, put + 1)) {
    let at = put + 2 + KEY_BYTES;
    const seq = seqOf(bytes.subarray(put + 2, at));
    if (seq === undefined) continue;
    let length = 0;
    for (let scale = 1, more = true; more && scale < 2 ** 32; scale *= 128) {
      const byte = bytes[at++] ?? 0;
      length += (byte % 128) * scale;
      more = byte >= 128;
    }
    yield { seq, record: bytes.subarray(at, at + length) };
  }
}

/** Finds the blocks of a table that lost its index. A block ends where the checksum of its bytes follows. */
function* blocksFromStart(table: Buffer): Generator<Block> {
  let [offset, summed, crc] = [0, 0, 0];
  for (let at = 0; at + TRAILER_BYTES <= table.length; at++) {
    if (table[at]! > 1) continue;
    crc = extendCrc(crc, table.subarray(summed, at + 1));
    summed = at + 1;
    if (maskCrc(crc) !== table.readUInt32LE(at + 1)) continue;
    yield { offset, size: at - offset };
    offset = summed = at + TRAILER_BYTES;
    crc = 0;
    at = offset - 1;
  }
}

function* candidatesInTable(table: Buffer): Generator<Candidate> {
  for (const block of blocksOf(table)?.data ?? blocksFromStart(table)) {
    try {
      for (const { key, value } of entriesOf(table, block)) {
        // LevelDB adds eight bytes of its own to each key.
        const seq = seqOf(key.subarray(0, -8));
        if (seq !== undefined) yield { seq, record: value };
      }
    } catch {
      // The rest of this block is lost, but the next block does not depend on it.
    }
  }
}

/** Every table and log, whether or not the MANIFEST names it. */
function* filesOf(database: string, onProblem?: (problem: string) => void): Generator<[name: string, bytes: Buffer]> {
  const names = statOf(database)?.isDirectory() ? readdirSync(database) : [];
  for (const name of names.filter((each) => /\.(ldb|log|torn)$/.test(each)).sort()) {
    let bytes: Buffer;
    try {
      bytes = readFileSync(join(database, name));
    } catch (error) {
      onProblem?.(`${name} cannot be read (${messageOf(error)}).`);
      continue;
    }
    yield [name, bytes];
  }
}

/** Yields everything that looks like an event. It writes nothing. */
export function* salvage(database: string, onProblem: (problem: string) => void): Generator<Candidate> {
  for (const [name, bytes] of filesOf(database, onProblem)) {
    yield* name.endsWith(".ldb") ? candidatesInTable(bytes) : candidatesInLog(bytes);
  }
}

/** Yields every write that passes LevelDB's checksums, in no order. A value has no check of its own. */
export function* salvageWrites(database: string): Generator<Write> {
  for (const [name, bytes] of filesOf(database)) {
    if (name.endsWith(".ldb")) {
      for (const block of blocksOf(bytes)?.data ?? blocksFromStart(bytes))
        yield* untilFault(writesInBlock(bytes, block));
    } else {
      for (const record of intactRecordsOf(bytes)) yield* untilFault(writesInBatch(record));
    }
  }
}

function* untilFault(writes: Iterable<Write>): Generator<Write> {
  try {
    yield* writes;
  } catch {
    // The block has a valid checksum but holds no writes, as with a table's index or filter.
  }
}

/** Every table and log passes its checksums, and none that a MANIFEST still names is missing. */
export function holdsEveryWrite(database: string): boolean {
  const present = new Set<number>();
  let isIntact = true;
  for (const [name, bytes] of filesOf(database, () => (isIntact = false))) {
    present.add(Number.parseInt(name, 10));
    isIntact &&= name.endsWith(".ldb") ? isIntactTable(bytes) : readLog(bytes).end === "clean";
  }
  if (!isIntact || present.size === 0) return false;
  const manifest = readdirSync(database)
    .filter((name) => name.startsWith("MANIFEST-"))
    .sort()
    .at(-1);
  const named = quietly(() => filesInUse(readLog(readFileSync(join(database, manifest!))).records));
  return [named?.log ?? [], ...(named?.tables ?? [])].flat().every((number) => present.has(number));
}
