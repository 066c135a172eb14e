// Wraps LevelDB with atomic, synced batches and a lock.
import { chmodSync, existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Level } from "level";
import { AnnalError, CLOSED, codeOf, messageOf } from "../util/errors.ts";
import { FileDamage } from "./inspection.ts";

/** A store is in format 1 until it holds an erasure. */
export const STORE_VERSION = 2;

/** LevelDB maps each open table of 2 MB, so this bounds resident memory. It is the least that LevelDB accepts. */
const MAX_OPEN_FILES = 74;

/** `undefined` deletes the key. */
type Writes = Map<string, Buffer | undefined>;

export interface KeyRange {
  gte: string;
  lt: string;
  limit?: number;
  reverse?: boolean;
}

/** Opening a database twice in one process silently releases its lock. */
const openPaths = new Set<string>();

/** A number as part of a key, in an order that LevelDB keeps. */
export const sortable = (number: number): string => number.toString(16).padStart(10, "0");

function lockedError(): AnnalError {
  return new AnnalError("locked", "This session is open in another Annal process; close that one first.");
}

/**
 * LevelDB, with reads that see writes at once. Whatever is put in one synchronous run reaches the disk in one synced,
 * atomic batch, together with anything else that gathered while the disk was busy.
 */
export class Store {
  private closed = false;
  private staged: Writes = new Map();
  private writing: Writes = new Map();

  private lastBatch: Promise<void> = Promise.resolve();

  private constructor(
    private readonly db: Level<string, Buffer>,
    private readonly filesBefore: Set<string>,
  ) {}

  static async open(directory: string, create: boolean): Promise<Store> {
    if (create) mkdirSync(directory, { recursive: true, mode: 0o700 });
    const path = realpathSync(directory);
    if (openPaths.has(path)) throw lockedError();
    openPaths.add(path);
    const filesBefore = new Set(readdirSync(path));
    // With createIfMissing, LevelDB would answer some damage by deleting everything.
    const db = new Level<string, Buffer>(path, {
      valueEncoding: "buffer",
      createIfMissing: create,
      maxOpenFiles: MAX_OPEN_FILES,
    });
    try {
      await db.open();
    } catch (error) {
      openPaths.delete(path);
      const cause = (error as Error).cause ?? error;
      if (codeOf(cause) === "LEVEL_LOCKED") throw lockedError();
      if (codeOf(cause) !== "LEVEL_IO_ERROR") throw new FileDamage(`LevelDB does not open it (${messageOf(cause)})`);
      throw new AnnalError("storage", `The journal in ${directory} does not open: ${messageOf(cause)}.`, { cause });
    }
    return new Store(db, filesBefore);
  }

  /** Holds a database's lock during `work` without opening it, which would not be safe if it is damaged. */
  static async whileLocked<Result>(directory: string, work: () => Promise<Result>): Promise<Result> {
    if (!existsSync(directory)) return work();
    const path = realpathSync(directory);
    if (openPaths.has(path)) throw lockedError();
    openPaths.add(path);
    let lockFolder: string | undefined;
    try {
      lockFolder = await mkdtemp(join(tmpdir(), "annal-lock-"));
      await symlink(join(path, "LOCK"), join(lockFolder, "LOCK"));
      const holder = await Store.open(lockFolder, true);
      return await work().finally(() => holder.close());
    } finally {
      openPaths.delete(path);
      if (lockFolder) await rm(lockFolder, { recursive: true, force: true });
    }
  }

  get(key: string): Buffer | undefined {
    if (this.closed) throw CLOSED;
    if (this.staged.has(key)) return this.staged.get(key);
    if (this.writing.has(key)) return this.writing.get(key);
    return this.db.getSync(key);
  }

  put(key: string, value: Buffer | undefined): void {
    if (this.closed) throw CLOSED;
    if (this.staged.size === 0) {
      this.lastBatch = this.lastBatch.then(() => this.writeStaged());
      // The failure reaches whoever waits for `synced`.
      this.lastBatch.catch(() => {});
    }
    this.staged.set(key, value);
  }

  /**
   * Resolves when all that was put so far is on disk. After one failure it rejects for good, and nothing more is
   * written: on a disk that was full, LevelDB acknowledges later writes and loses them.
   */
  synced(): Promise<void> {
    return this.lastBatch;
  }

  async keys(range: KeyRange): Promise<string[]> {
    await this.synced();
    if (this.closed) throw CLOSED;
    return this.db.keys(range).all();
  }

  /** Every key and value as they are now, in order, about a megabyte at a time. */
  async *entries(): AsyncGenerator<[key: string, value: Buffer][]> {
    await this.synced();
    const iterator = this.db.iterator({ highWaterMarkBytes: 1_000_000 } as object);
    try {
      for (let page; (page = await iterator.nextv(10_000)).length > 0;) yield page;
    } finally {
      await iterator.close();
    }
  }

  /** From this moment nothing is read or staged. `last` is further work that must end before the lock is released. */
  async close(last?: () => Promise<void>): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    await this.synced().catch(() => {});
    await last?.().catch(() => {});
    const { location } = this.db;
    await this.db.close();
    openPaths.delete(location);
    try {
      const newFiles = readdirSync(location).filter((name) => name === "CURRENT" || !this.filesBefore.has(name));
      for (const name of [...newFiles, "LOG"]) chmodSync(join(location, name), 0o600);
    } catch {
      // The next host may already be replacing these files, and the folder is owner-only anyway.
    }
  }

  private async writeStaged(): Promise<void> {
    this.writing = this.staged;
    this.staged = new Map();
    try {
      const batch = this.db.batch();
      for (const [key, value] of this.writing) {
        if (value) batch.put(key, value);
        else batch.del(key);
      }
      await batch.write({ sync: true });
    } catch (cause) {
      const message = `The journal could not be written (${messageOf(cause)}); free some space and start Annal again.`;
      throw new AnnalError("storage", message, { cause });
    }
    this.writing = new Map();
  }
}
