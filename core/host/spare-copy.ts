// Keeps a checksummed copy, `NAME.copy`, beside each small file that cannot be rebuilt.
import { rm } from "node:fs/promises";
import { readIfIntact, writeJson, type WriteOptions } from "../util/files.ts";
import { sha256 } from "../util/text.ts";

const copyOf = (path: string): string => `${path}.copy`;
const checksumOf = (value: unknown): string => sha256(JSON.stringify(value));

/** The value that was last saved to the copy of `path`, unless that is missing or damaged. */
export function readSpareCopy<Value>(path: string): Value | undefined {
  const { value, checksum } = (readIfIntact(copyOf(path)) ?? {}) as { value?: Value; checksum?: string };
  return value !== undefined && checksum === checksumOf(value) ? value : undefined;
}

export function writeSpareCopy(path: string, value: unknown): Promise<void> {
  return writeJson(copyOf(path), { value, checksum: checksumOf(value) });
}

/** As `writeJson`. An `exclusive` write that fails leaves the copy alone. */
export async function writeWithSpareCopy(path: string, value: unknown, options?: WriteOptions): Promise<void> {
  await writeJson(path, value, options);
  await writeSpareCopy(path, value);
}

export async function removeWithSpareCopy(path: string): Promise<void> {
  await rm(copyOf(path), { force: true });
  await rm(path, { force: true });
}
