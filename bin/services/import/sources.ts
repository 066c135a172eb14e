// Presents a file, a folder or a zip as the files that importers read.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { AnnalError, formatCount, type ImportFile, statOf } from "../../../core/index.ts";

export const MAX_FILES = 200_000;
export const MAX_FILE_BYTES = 20_000_000_000;
/** Chats compress about tenfold, and a zip bomb a thousandfold. */
export const MAX_GROWTH = 200;
const ALWAYS_ALLOWED_BYTES = 100_000_000;
const START_BYTES = 256_000;

/** These folders hold no history, and can be huge. */
const LEFT_OUT = new Set([".git", "node_modules", "__MACOSX"]);

export const isLeftOut = (name: string): boolean => LEFT_OUT.has(name) || name.startsWith("._");

export const byName = (a: ImportFile, b: ImportFile): number => collator.compare(a.name, b.name);
const collator = new Intl.Collator("en", { numeric: true });

export const mostUnpacked = (packedBytes: number): number => Math.max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * packedBytes);

export function tooManyFiles(name: string): AnnalError {
  return new AnnalError("input", `${name} holds over ${formatCount(MAX_FILES)} files; import a part of it at a time.`);
}

export function fileAt(path: string, size: number): ImportFile {
  return { name: path, size, bytes: () => createReadStream(path) };
}

/** Lists files at any depth, with names that start with `root`. Links are followed to files, but not to folders. */
export async function filesUnder(root: string): Promise<ImportFile[]> {
  const files: ImportFile[] = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (isLeftOut(entry.name)) continue;
      const path = `${folder}/${entry.name}`;
      const stats = entry.isFile() ? await stat(path) : entry.isSymbolicLink() ? statOf(path) : undefined;
      if (entry.isDirectory()) folders.push(path);
      else if (stats?.isFile()) files.push(fileAt(path, stats.size));
      if (files.length + folders.length > MAX_FILES) throw tooManyFiles(root);
    }
  }
  return files.sort(byName);
}

/** Groups `files` by the entry of `folder` that holds them. */
export function entriesOf(folder: string, files: ImportFile[]): Map<string, ImportFile[]> {
  const entries = new Map<string, ImportFile[]>();
  for (const file of files) {
    const slash = file.name.indexOf("/", folder.length + 1);
    const name = slash < 0 ? file.name : file.name.slice(0, slash);
    if (!entries.has(name)) entries.set(name, []);
    entries.get(name)!.push(file);
  }
  return entries;
}

/** Returns the file's first bytes as text. The importer reports invalid UTF-8 later, with its line. */
export async function startOf(file: ImportFile): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of file.bytes()) {
    chunks.push(chunk);
    if ((size += chunk.length) >= START_BYTES) break;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export const isZip = (start: string): boolean => start.startsWith("PK\x03\x04") || start.startsWith("PK\x05\x06");

/** Goes by the name and not the content, since many documents are zips too. */
export const isPacked = (name: string): boolean => /\.(zip|t?gz|zst|bz2|xz|7z|tar)$/i.test(name);
