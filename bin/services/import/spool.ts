// Keeps checked history in a temporary file, so that a source is read once and memory stays flat.
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const BLOCK_BYTES = 256_000;
const LENGTH_BYTES = 4;

/** Stores JSON values by their offset. The file is unlinked at once, so it is gone however the process ends. */
export class Spool<Value> {
  /** The offset of the next value. */
  end = 0;
  private readonly file: number;
  private unwritten: Buffer[] = [];
  private written = 0;
  private block = { offset: 0, bytes: Buffer.alloc(0) };

  constructor(folder: string) {
    const path = join(folder, `.import-${randomUUID()}`);
    this.file = openSync(path, "ax+", 0o600);
    unlinkSync(path);
  }

  add(value: Value): void {
    const json = JSON.stringify(value);
    const record = Buffer.allocUnsafe(LENGTH_BYTES + Buffer.byteLength(json));
    record.writeUInt32LE(record.write(json, LENGTH_BYTES));
    this.unwritten.push(record);
    this.end += record.length;
    if (this.end - this.written >= BLOCK_BYTES) this.flush();
  }

  read(offset: number): { value: Value; next: number } {
    const length = this.bytesAt(offset, LENGTH_BYTES).readUInt32LE();
    const value = JSON.parse(this.bytesAt(offset + LENGTH_BYTES, length).toString()) as Value;
    return { value, next: offset + LENGTH_BYTES + length };
  }

  close(): void {
    closeSync(this.file);
  }

  private flush(): void {
    writeFileSync(this.file, Buffer.concat(this.unwritten));
    this.unwritten = [];
    this.written = this.end;
  }

  private bytesAt(offset: number, length: number): Buffer {
    if (this.written < this.end) this.flush();
    if (offset < this.block.offset || offset + length > this.block.offset + this.block.bytes.length) {
      const bytes = Buffer.allocUnsafe(Math.max(length, 32_000));
      this.block = { offset, bytes: bytes.subarray(0, readSync(this.file, bytes, 0, bytes.length, offset)) };
    }
    return this.block.bytes.subarray(offset - this.block.offset, offset - this.block.offset + length);
  }
}
