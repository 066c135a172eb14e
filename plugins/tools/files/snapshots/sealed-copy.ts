// The latest snapshot of a tree on disk, in two files that only grow. `contents` has each content once. `index` is a log
// of the nodes that changed. Each record of both is sealed with a key of the home's, so also for a public session.
import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { quietly } from "annal/plugin";
import type { Version } from "../content.ts";
import { homeKeyOf, seal, SEAL_BYTES, unseal } from "../home-key.ts";
import { type Difference, forEachNode, type Node } from "./nodes.ts";

const LENGTH_BYTES = 4;
const BYTES_PER_WRITE = 4_000_000;
/** What is no longer needed may take this much, and as much again as the snapshot, before the copy starts afresh. */
const SLACK_BYTES = 20_000_000;
const INDEX_BYTES_PER_NODE = 300;

/** A path from the root and its node, with where its content starts. A path alone is removed. */
type IndexRecord = [path: string, node?: Omit<Node, "children">, offset?: number];

/** The CRC-32 of the first `bytes` of `contents`. */
type Checksum = { bytes: number; crc: number };

/** One save in the index. */
type Saved = { records: IndexRecord[]; checksum: Checksum };

export class SealedCopy {
  /** Undefined until the first snapshot is saved. */
  root: Node | undefined;
  /** The contents failed their checksum, or one could not be read back. */
  private isDamaged = false;
  private readonly offsets = new Map<string, number>();
  private readonly sizes = { contents: 0, index: 0 };
  /** Of all the contents, written or not. */
  private crc = 0;
  private unwritten: Buffer[] = [];
  private writtenBytes = 0;
  private readonly unsynced = new Set<FileHandle>();

  private constructor(
    private readonly key: Buffer,
    private readonly contents: FileHandle,
    private readonly index: FileHandle,
  ) {}

  static async open(folder: string, home: string): Promise<SealedCopy> {
    const key = await homeKeyOf(home);
    const contents = await open(join(folder, "contents"), "a+", 0o600);
    const index = await open(join(folder, "index"), "a+", 0o600).catch(async (error: unknown) => {
      await contents.close();
      throw error;
    });
    const copy = new SealedCopy(key, contents, index);
    await copy.load().catch(async (error: unknown) => {
      await copy.close();
      throw error;
    });
    return copy;
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.contents.close(), this.index.close()]);
  }

  /** Whether to start afresh, given the size of the snapshot. */
  isWasteful({ entries, bytes }: { entries: number; bytes: number }): boolean {
    const { contents, index } = this.sizes;
    const isIndexLong = index > 2 * entries * INDEX_BYTES_PER_NODE + SLACK_BYTES / 10;
    return this.isDamaged || isIndexLong || contents > 2 * (bytes + entries * SEAL_BYTES) + SLACK_BYTES;
  }

  async clear(): Promise<void> {
    await this.index.truncate(0);
    await this.index.datasync();
    await this.contents.truncate(0);
    this.offsets.clear();
    this.crc = 0;
    Object.assign(this.sizes, { contents: 0, index: 0 });
    [this.root, this.isDamaged, this.unwritten, this.writtenBytes] = [undefined, false, [], 0];
  }

  /** Adds a content, unless it is there. Returns true if it is time to call `write`. */
  put(digest: string, bytes: Buffer): boolean {
    if (this.offsets.has(digest)) return false;
    this.offsets.set(digest, this.sizes.contents);
    const sealed = seal(this.key, bytes);
    this.unwritten.push(sealed);
    this.crc = crc32(sealed, this.crc);
    this.sizes.contents += bytes.length + SEAL_BYTES;
    return this.sizes.contents - this.writtenBytes >= BYTES_PER_WRITE;
  }

  async write(): Promise<void> {
    if (this.unwritten.length === 0) return;
    await this.contents.appendFile(Buffer.concat(this.unwritten.splice(0)));
    this.writtenBytes = this.sizes.contents;
    this.unsynced.add(this.contents);
  }

  /** Undefined if the content is damaged. */
  get({ kind, digest, size }: Version): Buffer | undefined {
    if (kind === "folder" || kind === "unread") return Buffer.alloc(0);
    const sealed = Buffer.alloc(size + SEAL_BYTES);
    const bytes = quietly(() => {
      readSync(this.contents.fd, sealed, 0, sealed.length, this.offsets.get(digest)!);
      return unseal(this.key, sealed);
    });
    this.isDamaged ||= !bytes;
    return bytes;
  }

  require(version: Version): Buffer {
    const bytes = this.get(version);
    if (!bytes) throw new Error("its snapshot is damaged");
    return bytes;
  }

  /** Makes `root` the snapshot. `changed` is how it differs from the last one, with paths below `rootPath`. */
  async save(root: Node, changed: Difference[], rootPath: string): Promise<void> {
    const records = changed.map(({ path, after }): IndexRecord => {
      const name = path.slice(rootPath.length);
      if (!after) return [name];
      const { children: _children, ...node } = after;
      return [name, node, node.digest === undefined ? undefined : this.offsets.get(node.digest)];
    });
    if (records.length > 0) {
      const saved: Saved = { records, checksum: { bytes: this.sizes.contents, crc: this.crc } };
      await this.write();
      // After a power cut, the index must not name a content that never reached the disk.
      await this.sync(this.contents);
      const sealed = seal(this.key, Buffer.from(JSON.stringify(saved)));
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(sealed.length);
      await this.index.appendFile(Buffer.concat([length, sealed]));
      this.sizes.index += LENGTH_BYTES + sealed.length;
      this.unsynced.add(this.index);
    }
    this.root = root;
  }

  /** Makes the snapshot survive a power cut. */
  async sync(file = this.index): Promise<void> {
    if (this.unsynced.delete(file)) await file.datasync();
  }

  private async load(): Promise<void> {
    const log = await this.index.readFile();
    const nodes = new Map<string, Node>();
    const offsets = new Map<string | undefined, number | undefined>();
    let checksum: Checksum = { bytes: 0, crc: 0 };
    let end = 0;
    // The log ends at the first record that does not open, as one that a crash cut short.
    while (end < log.length) {
      const start = end + LENGTH_BYTES;
      const sealed = quietly(() => log.subarray(start, start + log.readUInt32BE(end)));
      const save = quietly(() => JSON.parse(unseal(this.key, sealed!).toString()) as Saved);
      if (!save?.records) break;
      checksum = save.checksum;
      end = start + sealed!.length;
      for (const [path, saved, offset] of save.records) {
        const slash = path.lastIndexOf("/");
        const siblings = slash < 0 ? undefined : nodes.get(path.slice(0, slash))?.children;
        if (!saved) {
          siblings?.delete(path.slice(slash + 1));
          nodes.delete(path);
          continue;
        }
        const { kind, ino, size, mtimeMs, ctimeMs, mode, uid, gid, recheck, digest } = saved;
        const children = kind === "folder" ? (nodes.get(path)?.children ?? new Map<string, Node>()) : undefined;
        const node = { kind, ino, size, mtimeMs, ctimeMs, mode, uid, gid, recheck, digest, children };
        nodes.set(path, node);
        siblings?.set(path.slice(slash + 1), node);
        offsets.set(digest, offset);
      }
    }
    this.root = nodes.get("");
    this.sizes.index = end;
    this.writtenBytes = this.sizes.contents = (await this.contents.stat()).size;
    if (end < log.length) await this.index.truncate(end);
    if (!this.root) return this.clear();
    forEachNode("", this.root, ({ digest }) => {
      if (digest !== undefined) this.offsets.set(digest, offsets.get(digest)!);
    });
    // Damage must be found now, while the tree still has the files. Once a command has run, it is too late.
    const crc = await this.crcOf(0, checksum.bytes, 0);
    this.isDamaged = crc !== checksum.crc;
    this.crc = await this.crcOf(checksum.bytes, this.sizes.contents, crc);
  }

  /** Extends `crc` with the contents from `start` up to `end`, or to the file's end if that comes first. */
  private async crcOf(start: number, end: number, crc: number): Promise<number> {
    const buffer = Buffer.allocUnsafe(BYTES_PER_WRITE);
    for (let at = start; at < end; at += buffer.length) {
      const { bytesRead } = await this.contents.read(buffer, 0, Math.min(buffer.length, end - at), at);
      if (bytesRead > 0) crc = crc32(buffer.subarray(0, bytesRead), crc);
    }
    return crc;
  }
}
