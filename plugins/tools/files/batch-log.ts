// The write-ahead log of each running batch. It is in Annal's home, so that any session can recover it after a crash,
// and holds paths and digests, never a file's bytes. Its name says which process holds it.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { readJson, writeJson } from "annal/plugin";
import { isAlive, undefinedIfMissing } from "../../lib/system.ts";
import type { Batch } from "./batch.ts";

/** `standing` has the indexes of the steps that are in effect. */
export interface Outcome {
  applied: boolean;
  standing: number[];
}

const LONGEST_WRITE_MS = 3_600_000;
const LOG_NAME = /^(?<id>(?<session>[0-9a-f]+)-(?<writer>\d+)-[0-9a-f]+)\.(?<holder>\d+)\.json$/;

export const newBatchId = (session: string): string => `${session}-${process.pid}-${randomBytes(6).toString("hex")}`;

export class BatchLogs {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "changes");
  }

  write(batch: Batch): Promise<void> {
    return writeJson(this.pathOf(batch.id), batch);
  }

  remove(id: string): Promise<void> {
    return rm(this.pathOf(id), { force: true });
  }

  has(id: string): boolean {
    return this.names().some((name) => LOG_NAME.exec(name)?.groups!.id === id);
  }

  /** The names of logs that nobody is working on. Call it only while this process has no batch under way. */
  abandoned(ownSession: string): string[] {
    return this.names().filter((name) => {
      const { session, writer, holder } = LOG_NAME.exec(name)?.groups ?? {};
      if (holder === undefined) return false;
      // A session has one host at a time, so its earlier one is gone, whoever has that process id now.
      if (Number(holder) === process.pid || (session === ownSession && holder === writer)) return true;
      return !isAlive(Number(holder)) || this.writtenAt(name) < Date.now() - uptime() * 1000;
    });
  }

  /** Removes what a crash left of a log that was being written. */
  async sweep(): Promise<void> {
    for (const name of this.names().filter((each) => each.endsWith(".tmp"))) {
      if (this.writtenAt(name) < Date.now() - LONGEST_WRITE_MS) await rm(join(this.folder, name), { force: true });
    }
  }

  /**
   * Takes over a log. Returns undefined if another process took it first, or its directory is missing, as on an
   * unplugged disk.
   */
  async claim(name: string): Promise<Batch | undefined> {
    const path = join(this.folder, name);
    const seen = readJson<Batch>(path);
    if (!seen || !existsSync(seen.directory)) return undefined;
    return rename(path, this.pathOf(seen.id)).then(() => seen, undefinedIfMissing);
  }

  /** Saves the outcome for the session that began the batch, since another session may have recovered it. */
  saveOutcome(id: string, outcome: Outcome): Promise<void> {
    return writeJson(this.outcomePath(id), outcome);
  }

  outcomeOf(id: string): Outcome | undefined {
    return readJson<Outcome>(this.outcomePath(id));
  }

  removeOutcome(id: string): Promise<void> {
    return rm(this.outcomePath(id), { force: true });
  }

  private names(): string[] {
    return existsSync(this.folder) ? readdirSync(this.folder) : [];
  }

  private writtenAt(name: string): number {
    return statSync(join(this.folder, name), { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.${process.pid}.json`);
  }

  private outcomePath(id: string): string {
    return join(this.folder, `${id}.outcome`);
  }
}
