// A .gz or .zst file is read as the file that it holds. Nothing is unpacked to disk.
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { AnnalError, formatCount, type ImportFile, messageOf } from "../../../core/index.ts";
import { isPacked, MAX_FILE_BYTES, mostUnpacked } from "./sources.ts";

type Bytes = AsyncIterable<Uint8Array>;

/** The decoder unpacks all its input into memory at once, and four bytes can stand for 128 KB. */
const ZSTD_STEP_BYTES = 1024;

const gunzip = (packed: Bytes): Bytes => pipeline(packed, createGunzip(), () => {});

/** Node 20 has no zstd of its own. */
async function* unzstd(packed: Bytes): Bytes {
  const { Decompress } = await import("fzstd");
  const ready: Uint8Array[] = [];
  const decoder = new Decompress((block) => ready.push(block));
  for await (const chunk of packed) {
    for (let at = 0; at < chunk.length; at += ZSTD_STEP_BYTES) {
      decoder.push(chunk.subarray(at, at + ZSTD_STEP_BYTES));
      yield* ready.splice(0);
    }
  }
  decoder.push(new Uint8Array(), true);
  yield* ready;
}

async function* unpack(file: ImportFile, decode: (packed: Bytes) => Bytes, most: number): Bytes {
  let size = 0;
  try {
    for await (const chunk of decode(file.bytes())) {
      if ((size += chunk.length) > most) break;
      yield chunk;
    }
  } catch (error) {
    if (error instanceof AnnalError) throw error;
    throw new AnnalError("input", `${file.name} cannot be unpacked (${messageOf(error)}); get a fresh copy of it.`);
  }
  if (size <= most) return;
  const growth = `over ${formatCount(most)} bytes, the most for a file of its size`;
  throw new AnnalError("input", `${file.name} unpacks to ${growth}; if you trust it, unpack it and import that.`);
}

/** The result has the name without the ending, and the packed size. Other files and archives are unchanged. */
export function uncompressed(file: ImportFile): ImportFile {
  const [, name, ending] = /^(.+)\.(gz|zstd?)$/is.exec(file.name) ?? [];
  if (name === undefined || isPacked(name)) return file;
  const decode = ending!.toLowerCase() === "gz" ? gunzip : unzstd;
  const most = Math.min(mostUnpacked(file.size), MAX_FILE_BYTES);
  return { name, size: file.size, bytes: () => unpack(file, decode, most) };
}
