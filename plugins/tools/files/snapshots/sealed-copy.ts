// The latest snapshot of a tree on disk, in two files that only grow. `contents` has each content once. `index` is a log
// of the nodes that changed. Each record of both is sealed with a key of the home's, so also for a public session.
import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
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

export class SealedCopy {
  /** Undefined until the first snapshot is saved. */
  root: Node | undefined;
  /** A content could not be read back. */
  private isDamaged = false;
  private readonly offsets = new Map<string, number>();
  private readonly sizes = { contents: 0, index: 0 };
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
    Object.assign(this.sizes, { contents: 0, index: 0 });
    [this.root, this.isDamaged, this.unwritten, this.writtenBytes] = [undefined, false, [], 0];
  }

  /** Adds a content, unless it is there. Returns true if it is time to call `write`. */
  put(digest: string, bytes: Buffer): boolean {
    if (this.offsets.has(digest)) return false;
    this.offsets.set(digest, this.sizes.contents);
    this.unwritten.push(seal(this.key, bytes));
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
      await this.write();
      // After a power cut, the index must not name a content that never reached the disk.
      await this.sync(this.contents);
      const sealed = seal(this.key, Buffer.from(JSON.stringify(records)));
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
    let end = 0;
    // The log ends at the first record that does not open, as one that a crash cut short.
    while (end < log.length) {
      const start = end + LENGTH_BYTES;
      const sealed = quietly(() => log.subarray(start, start + log.readUInt32BE(end)));
      const records = quietly(() => JSON.parse(unseal(this.key, sealed!).toString()) as IndexRecord[]);
      if (!records) break;
      end = start + sealed!.length;
      for (const [path, saved, offset] of records) {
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
    forEachNode("", this.root, ({ digest, size }) => {
      if (digest === undefined) return;
      this.offsets.set(digest, offsets.get(digest)!);
      this.isDamaged ||= !(offsets.get(digest)! + size + SEAL_BYTES <= this.sizes.contents);
    });
  }
}
