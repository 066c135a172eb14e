// Checks LevelDB's files before LevelDB reads them, since it would skip damage, delete the evidence, or abort.
import { linkSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, quietly } from "../util/errors.ts";
import { filesInUse, isIntactTable, readLog } from "./level-files.ts";

/** A disk can also alter a file and leave its times alone, so every table is read again after this long. */
const RECHECK_AFTER_MS = 24 * 3_600_000;

/** A quick check looks at the size and times of this many known tables, in turn. */
const QUICK_CHECK_TABLES = 64;
/** More new tables than this come from a compaction, and are left to the background check. */
const QUICK_CHECK_NEW_TABLES = 2;

/** For each table that was found intact: its size and times then, and when that was. */
type Checked = Record<string, { stamp: string; at: number } | undefined>;

/** Something is wrong with a file. The message completes "the session is damaged: …". */
export class FileDamage extends Error {}

const fileName = (number: number, kind: string): string => `${String(number).padStart(6, "0")}.${kind}`;

/**
 * Its methods throw a `FileDamage`. Tables never change, so one that is known to be intact costs only a `stat`.
 * While LevelDB has the database open, files come and go, and only the methods for tables may be used.
 */
export class Inspection {
  private readonly database: string;
  private readonly record: string;
  private readonly checked: Checked;
  private quickCheckCursor = 0;
  private listed: { stamp: string; tables: string[] } | undefined;

  /** `directory` is the session's. */
  constructor(directory: string) {
    this.database = join(directory, "journal");
    this.record = join(directory, "tables.json");
    this.checked = { ...quietly(() => JSON.parse(readFileSync(this.record, "utf8")) as Checked) };
  }

  beforeOpening(): void {
    const { log, tables } = this.inUse();
    const present = new Set(readdirSync(this.database));
    // A MANIFEST that lost its end names files that are gone, and LevelDB would delete those that it does not name.
    const missing = [log, ...tables].find((name) => !present.has(name));
    if (missing) throw new FileDamage(`its file ${missing} is missing`);
    for (const name of [...present].filter((each) => /^\d+\.log$/.test(each) && parseInt(each) >= parseInt(log))) {
      const { end } = readLog(this.read(name));
      if (end === "hole") throw new FileDamage(`records are missing from the middle of its log ${name}`);
      if (end === "torn") this.keepTorn(name);
    }
    this.check([...this.changed(tables), ...this.overdue(tables).slice(0, 1)]);
  }

  /** Deletes the saved torn logs. Call it once the journal's last event is known to be present. */
  forgetTornLogs(): void {
    for (const name of readdirSync(this.database)) if (name.endsWith(".torn")) rmSync(join(this.database, name));
  }

  /** The tables in use that are new or were written to; with `overdue`, also those not read for a day; or `all`. */
  due(which: "changed" | "overdue" | "all"): string[] {
    const { tables } = this.inUse();
    const known = new Set(tables);
    for (const name of Object.keys(this.checked)) if (!known.has(name)) delete this.checked[name];
    if (which === "all") return tables;
    return [...this.changed(tables), ...(which === "overdue" ? this.overdue(tables) : [])];
  }

  /** A part of `due("changed")`, at a cost that stays small however many tables there are. */
  dueForQuickCheck(): string[] {
    const manifest = this.manifest();
    const stamp = `${manifest} ${this.stampOf(manifest)}`;
    if (this.listed?.stamp !== stamp) this.listed = { stamp, tables: this.due("all") };
    const { tables } = this.listed;
    const known = tables.filter((name) => this.checked[name]);
    const fresh = tables.filter((name) => !this.checked[name]);
    const count = Math.min(known.length, QUICK_CHECK_TABLES);
    const inTurn = Array.from({ length: count }, () => known[this.quickCheckCursor++ % known.length]!);
    return this.changed(fresh.length > QUICK_CHECK_NEW_TABLES ? inTurn : [...fresh, ...inTurn]);
  }

  check(tables: string[]): void {
    for (const name of new Set(tables)) {
      const stamp = this.stampOf(name);
      const table = this.readIfPresent(name);
      if (!stamp || !table) continue;
      if (!isIntactTable(table)) throw new FileDamage(`its table ${name} does not match its checksums`);
      this.checked[name] = { stamp, at: Date.now() };
    }
    if (tables.length > 0) this.save();
  }

  /** Saves a torn log for a repair. LevelDB is about to delete it, and its lost end may have held events. */
  private keepTorn(name: string): void {
    // If the disk has no hard links, a repair has a little less to work with.
    quietly(() => linkSync(join(this.database, name), join(this.database, `${name}.torn`)));
  }

  private changed(tables: string[]): string[] {
    return tables.filter((name) => this.checked[name]?.stamp !== this.stampOf(name));
  }

  /** The tables that are due to be read again, oldest check first. */
  private overdue(tables: string[]): string[] {
    const ageOf = (name: string): number => Math.abs(Date.now() - (this.checked[name]?.at ?? Date.now()));
    return tables.filter((name) => ageOf(name) > RECHECK_AFTER_MS).sort((a, b) => ageOf(b) - ageOf(a));
  }

  private manifest(): string {
    const manifest = /^(MANIFEST-\d+)\n$/.exec(this.read("CURRENT").toString())?.[1];
    if (!manifest) throw new FileDamage("its file CURRENT names no MANIFEST");
    return manifest;
  }

  private inUse(): { log: string; tables: string[] } {
    const manifest = this.manifest();
    const { records, end } = readLog(this.read(manifest));
    const { log, tables } = filesInUse(records);
    if (end === "hole" || log === undefined) throw new FileDamage(`its file ${manifest} does not match its checksums`);
    return { log: fileName(log, "log"), tables: [...tables].map((number) => fileName(number, "ldb")) };
  }

  private stampOf(name: string): string | undefined {
    const stats = statSync(join(this.database, name), { throwIfNoEntry: false });
    return stats && `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  }

  private read(name: string): Buffer {
    const bytes = this.readIfPresent(name);
    if (!bytes) throw new FileDamage(`its file ${name} is missing`);
    return bytes;
  }

  private readIfPresent(name: string): Buffer | undefined {
    try {
      return readFileSync(join(this.database, name));
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw codeOf(error) === "EIO" ? new FileDamage(`the disk cannot read its file ${name}`) : error;
    }
  }

  private save(): void {
    // The record is only a cache.
    quietly(() => {
      writeFileSync(`${this.record}.tmp`, JSON.stringify(this.checked), { mode: 0o600 });
      renameSync(`${this.record}.tmp`, this.record);
    });
  }
}
