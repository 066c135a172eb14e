// Reads a zip in place. Nothing is unpacked to disk, so an entry's name cannot reach any file.
import { crc32 } from "node:zlib";
import { type Entry, openPromise, type ZipFile } from "yauzl";
import { AnnalError, formatCount, type ImportFile, messageOf } from "../../../core/index.ts";
import { byName, isLeftOut, MAX_FILES, MAX_GROWTH, mostUnpacked, tooManyFiles } from "./sources.ts";

function unreadable(name: string, error: unknown): AnnalError {
  if (error instanceof AnnalError) return error;
  return new AnnalError("input", `${name} cannot be unzipped (${messageOf(error)}); download it again.`);
}

/** The library stops an entry that grows past the size that it declares. */
async function* bytesOf(zip: ZipFile, entry: Entry, name: string): AsyncGenerator<Uint8Array> {
  if (entry.isEncrypted()) throw new AnnalError("input", `${name} has a password; unzip it, and import the folder.`);
  try {
    let checksum = 0;
    for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== entry.crc32) throw new Error("its checksum is wrong");
  } catch (error) {
    throw unreadable(name, error);
  }
}

async function filesIn(zip: ZipFile, archive: ImportFile): Promise<ImportFile[]> {
  if (zip.entryCount > MAX_FILES) throw tooManyFiles(archive.name);
  const files: ImportFile[] = [];
  let unpacked = 0;
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName.endsWith("/") || entry.fileName.split("/").some(isLeftOut)) continue;
    const name = `${archive.name}/${entry.fileName}`;
    files.push({ name, size: entry.uncompressedSize, bytes: () => bytesOf(zip, entry, name) });
    unpacked += entry.uncompressedSize;
  }
  if (unpacked <= mostUnpacked(archive.size)) return files.sort(byName);
  const growth = `${formatCount(unpacked)} bytes, over ${MAX_GROWTH} times its size`;
  throw new AnnalError(
    "input",
    `${archive.name} would unpack to ${growth}; if you trust it, unzip it and import the folder.`,
  );
}

export async function withZip(archive: ImportFile, work: (files: ImportFile[]) => Promise<void>): Promise<void> {
  const fail = (error: unknown): never => {
    throw unreadable(archive.name, error);
  };
  const zip = await openPromise(archive.name, { autoClose: false }).catch(fail);
  try {
    await work(await filesIn(zip, archive).catch(fail));
  } finally {
    zip.close();
  }
}
