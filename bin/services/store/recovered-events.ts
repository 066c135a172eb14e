// Collects the events that a repair finds, from any source and in any order, in a sealed temporary database.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import {
  batchesOf,
  decodeRecord,
  encodeRecord,
  examine,
  hashOf,
  type Home,
  isCarried,
  type JournalEvent,
  quietly,
  type Sealer,
  sealerOf,
  type SessionKeys,
  Store,
} from "../../../core/index.ts";
import type { KnownErasures } from "../erase/known-erasures.ts";
import { readRecord } from "../erase/record.ts";
import { bar, type Show } from "../progress.ts";
import { newIncomingFolder } from "./incoming.ts";
import type { Candidate } from "./salvage.ts";

export const DATABASE = "database";
const ERASURES = "erasures";

const BYTES_PER_SYNC = 2_000_000;

export interface Found {
  event: JournalEvent;
  source: string;
}

export interface EventRef {
  seq: number;
  hash: string;
}

export class RecoveredEvents {
  /** The highest seq that was found. */
  highest = -1;
  readonly known: KnownErasures;
  private readonly sealer: Sealer;
  private readonly sources = [DATABASE];
  private unsyncedBytes = 0;

  private constructor(
    private readonly store: Store,
    private readonly directory: string,
    readonly keys: SessionKeys,
    home: Home,
  ) {
    this.sealer = sealerOf(keys.local ?? keys.reader, home.world);
    this.known = readRecord(home, keys);
  }

  static async open(home: Home, keys: SessionKeys): Promise<RecoveredEvents> {
    const directory = newIncomingFolder(home, keys.session);
    return new RecoveredEvents(await Store.open(join(directory, "journal"), true), directory, keys, home);
  }

  /** Keeps a salvaged record if it is intact. Add all records before the first call of `addCopies`. */
  async addRecord({ seq, record }: Candidate): Promise<void> {
    const event = quietly(() => decodeRecord(record, this.keys.session, seq, this.sealer));
    if (event) await this.keep(event, hashOf(event), record, DATABASE);
  }

  /** Keeps the events that the session's key has signed, and that the database does not have with as little text. */
  async addCopies(values: Iterable<unknown> | AsyncIterable<unknown>, source: string): Promise<void> {
    for await (const batch of batchesOf(values)) {
      const carried = new Set(batch.flatMap((value) => (isCarried(value) ? [value.carried] : [])));
      const wanted = [...carried, ...(batch.filter((value) => !isCarried(value)) as (JournalEvent | null)[])].filter(
        (event) => event?.erased || event?.type === "erasure" || this.sourceAt(event?.seq) !== DATABASE,
      );
      for (const examined of await Promise.all(examine(wanted, this.keys.session))) {
        if ("fault" in examined) continue;
        const { event, hash, canonicalBody } = examined;
        // A carried event is out of its place, so it says nothing of where the chain ends.
        if (carried.has(event)) this.known.add(event);
        else await this.keep(event, hash, encodeRecord(event, hash, canonicalBody, this.sealer), source);
      }
    }
  }

  /**
   * Finds the event with that hash, or else the one chosen for `seq`. Until `choose` runs, that is the first found. It may
   * still hold erased text, which `known.apply` takes out.
   */
  find(seq: number, hash = this.store.get(`chosen ${seq}`)?.toString()): Found | undefined {
    if (!hash) return undefined;
    const held = this.store.get(`event ${hash}`);
    // Decoding fails if the hash is that of another seq.
    const event = held && quietly(() => decodeRecord(held.subarray(1), this.keys.session, seq, this.sealer));
    if (event && this.known.isGenuine(event)) return { event, source: this.sources[held[0]!]! };
    const kept = this.known.find(seq, hash);
    return kept && { event: kept, source: ERASURES };
  }

  /**
   * Chooses one event for each seq, since copies may be of another branch. Going back from `end`, it keeps the
   * database's own events and those that later ones name. Returns the first seq up to `end` that has none.
   */
  async choose(end: Partial<EventRef> & { seq: number }, show: Show): Promise<number | undefined> {
    let firstMissing: number | undefined;
    let wanted = end.hash;
    for (let seq = end.seq; seq >= 0; seq--) {
      show(() => bar("Linking", end.seq - seq, end.seq + 1));
      const found = this.find(seq, this.sourceAt(seq) === DATABASE ? undefined : wanted);
      if (found?.source !== DATABASE) await this.put(`chosen ${seq}`, found && Buffer.from(hashOf(found.event)));
      if (!found) firstMissing = seq;
      wanted = found?.event.prev ?? undefined;
    }
    return firstMissing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.store.close();
    await rm(this.directory, { recursive: true, force: true });
  }

  private sourceAt(seq: unknown): string | undefined {
    const hash = typeof seq === "number" ? this.store.get(`chosen ${seq}`)?.toString() : undefined;
    const held = hash && this.store.get(`event ${hash}`);
    return held ? this.sources[held[0]!] : undefined;
  }

  private async keep(event: JournalEvent, hash: string, record: Buffer, source: string): Promise<void> {
    const { seq } = event;
    this.known.add(event, { trusted: source === DATABASE });
    if (!this.sources.includes(source)) this.sources.push(source);
    this.highest = Math.max(this.highest, seq);
    if (!this.store.get(`chosen ${seq}`)) await this.put(`chosen ${seq}`, Buffer.from(hash));
    const held = this.store.get(`event ${hash}`);
    // An original is kept before a stand-in, which may be forged. The two together also tell what was erased.
    if (held && (event.erased || !decodeRecord(held.subarray(1), this.keys.session, seq, this.sealer).erased)) return;
    await this.put(`event ${hash}`, Buffer.concat([Buffer.of(this.sources.indexOf(source)), record]));
  }

  private async put(key: string, value: Buffer | undefined): Promise<void> {
    this.store.put(key, value);
    this.unsyncedBytes += key.length + (value?.length ?? 0);
    if (this.unsyncedBytes < BYTES_PER_SYNC) return;
    this.unsyncedBytes = 0;
    await this.store.synced();
  }
}
