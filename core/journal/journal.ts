// Stores one chain of signed events on disk, and detects damage to it. It knows nothing of what the events mean.
import { join } from "node:path";
import { setTimeout as pause, setImmediate as yieldToEventLoop } from "node:timers/promises";
import QuickLRU from "quick-lru";
import { AnnalError, CLOSED, codeOf, messageOf, quietly } from "../util/errors.ts";
import type { World } from "../util/world.ts";
import { knownDamage, recordDamage } from "./damage.ts";
import { canonical, digestOf, hashOf, type JournalEvent } from "./event.ts";
import { type Head, HeadWriter, type Listing, readHead, refuseNewerFormat } from "./head.ts";
import { FileDamage, Inspection } from "./inspection.ts";
import { type SessionKeys, signerOf } from "./keys.ts";
import { decodeRecord, encodeRecord } from "./record.ts";
import { type Sealer, sealerOf } from "./seal.ts";
import { sortable, Store, STORE_VERSION } from "./store.ts";
import type { Signed } from "./verify.ts";
import { Erasures, isErasure } from "./erasures.ts";

export const READ_ONLY = new AnnalError(
  "read-only",
  "This session is read-only here, since its writer key is elsewhere; go on in a copy with /fork or `annal fork`.",
);

const eventKey = (seq: number): string => `e${sortable(seq)}`;

/** More events than LevelDB's two write-ahead logs of 4 MB can hold. */
const MAX_EVENTS_IN_LOG = 40_000;

const CACHE_CHARACTERS = 5_000_000;
const ENVELOPE_CHARACTERS = 500;
/** A search reads the same few messages again and again. */
const LATELY_READ = { events: 256, recordBytes: 4000 };

const FIRST_SWEEP_MS = 3000;
const BETWEEN_SWEEPS_MS = 60_000;
const BETWEEN_TABLES_MS = 50;

async function openInspected(directory: string, inspection: Inspection): Promise<Store> {
  const database = join(directory, "journal");
  const known = knownDamage(directory);
  if (known) throw recordDamage(directory, known);
  try {
    try {
      inspection.beforeOpening();
    } catch {
      // Another host may be changing the files, so only what is found under the lock counts.
      await Store.whileLocked(database, async () => inspection.beforeOpening());
    }
    return await Store.open(database, false);
  } catch (error) {
    throw error instanceof FileDamage ? recordDamage(directory, error.message) : error;
  }
}

export class Journal {
  length = 0;
  headHash: string | null = null;
  /** Damage or a failed write. From then on nothing is appended. */
  failure: AnnalError | undefined;
  onFailure: (failure: AnnalError) => void = () => {};
  readonly id: string;
  readonly sealer: Sealer;
  readonly erasures: Erasures = new Erasures(this);
  private format = 1;

  private readonly sign: ((hash: string) => string) | undefined;
  private readonly headWriter: HeadWriter;
  private lengthAtOpening = 0;
  private readonly cached = new Map<number, { event: JournalEvent; size: number }>();
  private cachedSize = 0;
  private readonly latelyRead = new QuickLRU<number, JournalEvent>({ maxSize: LATELY_READ.events });
  private readonly closing = new AbortController();

  private constructor(
    readonly store: Store,
    readonly headAtOpening: Head | undefined,
    private readonly inspection: Inspection,
    private readonly directory: string,
    readonly keys: SessionKeys,
    readonly world: World,
  ) {
    this.id = keys.session;
    this.sealer = sealerOf(keys.local ?? keys.reader, world);
    this.sign = keys.writer === undefined ? undefined : signerOf(keys.writer);
    this.headWriter = new HeadWriter(directory);
    // Damage is reported through `onFailure`, and closing aborts the sweep, so its rejection can be ignored.
    this.sweep().catch(() => {});
  }

  static async create(directory: string, keys: SessionKeys, world: World): Promise<Journal> {
    const store = await Store.open(join(directory, "journal"), true);
    store.put("format", Buffer.from("1"));
    return new Journal(store, undefined, new Inspection(directory), directory, keys, world);
  }

  static async open(directory: string, keys: SessionKeys, world: World): Promise<Journal> {
    const head = readHead(directory);
    const inspection = new Inspection(directory);
    const journal = new Journal(await openInspected(directory, inspection), head, inspection, directory, keys, world);
    try {
      await journal.findEnd();
      inspection.forgetTornLogs();
    } catch (error) {
      await journal.close();
      throw error instanceof AnnalError ? error : journal.damaged(messageOf(error));
    }
    return journal;
  }

  /** Whether it holds a stand-in or an erasure. */
  get hasErasures(): boolean {
    return this.format > 1;
  }

  get writable(): boolean {
    return this.sign !== undefined;
  }

  /** Signs and stages an event. It is durable once `synced` resolves. `readCached` finds one that comes `inBulk` for a while. */
  append(type: string, body: object, inBulk = false): JournalEvent {
    if (!this.sign) throw READ_ONLY;
    const canonicalBody = canonical(body);
    const salt = this.world.random(16).toString("hex");
    const unsigned = {
      v: 1 as const,
      session: this.id,
      seq: this.length,
      prev: this.headHash,
      time: new Date(this.world.now()).toISOString(),
      type,
      digest: digestOf(salt, canonicalBody),
    };
    const hash = hashOf(unsigned);
    const event = { ...unsigned, sig: this.sign(hash), salt, body };
    this.stage({ event, hash, canonicalBody });
    if (inBulk) this.cache(event, canonicalBody.length + ENVELOPE_CHARACTERS);
    return event;
  }

  /** Stages an event that is known to be the next. */
  stage({ event, hash, canonicalBody }: Signed): void {
    if (this.failure) throw this.failure;
    this.store.put(eventKey(event.seq), encodeRecord(event, hash, canonicalBody, this.sealer));
    this.length += 1;
    this.headHash = hash;
    if (isErasure(event)) this.erasures.add(event);
    if (event.erased || isErasure(event)) this.raiseFormat();
  }

  /** Puts a stand-in in the place of its event. LevelDB's files keep the old record until the store is copied. */
  replace(standIn: JournalEvent): void {
    if (this.failure) throw this.failure;
    this.store.put(eventKey(standIn.seq), encodeRecord(standIn, hashOf(standIn), canonical(standIn.body), this.sealer));
    const cached = this.cached.get(standIn.seq);
    if (cached) cached.event = standIn;
    this.latelyRead.delete(standIn.seq);
    this.raiseFormat();
  }

  async synced(): Promise<void> {
    await this.store.synced().catch((error: AnnalError) => {
      throw this.fail(error);
    });
  }

  /** Checks the event against its hash. */
  read(seq: number, { keep = false } = {}): JournalEvent {
    try {
      const record = this.store.get(eventKey(seq));
      if (!record) throw new Error("it is missing");
      const event = decodeRecord(record, this.id, seq, this.sealer);
      if (keep && record.length <= LATELY_READ.recordBytes) this.latelyRead.set(seq, event);
      return event;
    } catch (error) {
      if (error === CLOSED) throw error;
      if (codeOf(error) === "LEVEL_IO_ERROR") {
        const message = `The journal could not be read (${messageOf(error)}); start Annal again, or run \`annal repair\`.`;
        throw this.fail(new AnnalError("storage", message, { cause: error }));
      }
      throw this.damaged(`event ${seq} cannot be read (${messageOf(error)})`);
    }
  }

  /** Like `read`, but may return a recent event from memory. The caller must not change the event. */
  readCached(seq: number): JournalEvent {
    return this.cached.get(seq)?.event ?? this.latelyRead.get(seq) ?? this.read(seq, { keep: true });
  }

  async *scan(from: number, until: number, { cached = false } = {}): AsyncGenerator<JournalEvent> {
    for (let seq = from; seq < until; seq++) {
      const inMemory = cached ? this.cached.get(seq)?.event : undefined;
      yield inMemory ?? this.read(seq);
      if ((seq + 1) % (inMemory ? 1024 : 32) === 0) await yieldToEventLoop();
    }
  }

  /** Quickly checks tables that are new or were written to: all in a small session, and some in a large one. */
  checkChangedTables(): void {
    this.inspect(() => this.inspection.check(this.inspection.dueForQuickCheck()));
  }

  /** Reads the tables one at a time, with `pauseMs` between them. */
  async checkTables(which: "overdue" | "all", pauseMs = 0): Promise<void> {
    for (const table of this.inspect(() => this.inspection.due(which))) {
      this.inspect(() => this.inspection.check([table]));
      await pause(pauseMs, undefined, { signal: this.closing.signal, ref: which === "all" });
    }
  }

  /** `event` must be durable already. */
  recordHead(event: JournalEvent, listing: Listing, moreToCome: boolean): Promise<void> {
    const { salt: _salt, body: _body, erased: _erased, ...latest } = event;
    const head = { format: this.format, latest, checked: this.lengthAtOpening, listing };
    return this.headWriter.write(head, moreToCome).catch((cause: unknown) => {
      const message = `The head file could not be written (${messageOf(cause)}); free some space and start Annal again.`;
      throw this.fail(new AnnalError("storage", message, { cause }));
    });
  }

  /** Stops the journal until it is repaired, and returns the error to throw. */
  damaged(what: string): AnnalError {
    return this.fail(recordDamage(this.directory, what));
  }

  /** Takes no more events, waits for `announced` to record the last head, and then releases the lock. */
  async close(announced?: Promise<void>): Promise<void> {
    const wasOpen = !this.closing.signal.aborted;
    this.closing.abort();
    await this.store.close(() => Promise.resolve(announced).finally(() => this.headWriter.written()));
    // This check only saves the next opening some work. That opening will find the same fault, under the lock.
    if (wasOpen) quietly(() => this.inspection.check(this.inspection.due("changed")));
  }

  private raiseFormat(): void {
    this.format = STORE_VERSION;
    this.store.put("format", Buffer.from(String(STORE_VERSION)));
  }

  private cache(event: JournalEvent, size: number): void {
    this.cached.set(event.seq, { event, size });
    if ((this.cachedSize += size) <= 2 * CACHE_CHARACTERS) return;
    for (const [seq, oldest] of this.cached) {
      this.cached.delete(seq);
      if ((this.cachedSize -= oldest.size) <= CACHE_CHARACTERS) break;
    }
  }

  private async sweep(): Promise<void> {
    for (let delay = FIRST_SWEEP_MS; ; delay = BETWEEN_SWEEPS_MS) {
      await pause(delay, undefined, { signal: this.closing.signal, ref: false });
      await this.checkTables("overdue", BETWEEN_TABLES_MS);
    }
  }

  private inspect<Result>(work: () => Result): Result {
    if (this.closing.signal.aborted) throw CLOSED;
    try {
      return work();
    } catch (error) {
      throw error instanceof FileDamage ? this.damaged(error.message) : error;
    }
  }

  private fail(failure: AnnalError): AnnalError {
    if (!this.failure) {
      this.failure = failure;
      this.onFailure(failure);
    }
    return failure;
  }

  private async findEnd(): Promise<void> {
    this.format = Number(this.store.get("format")?.toString() ?? 1);
    refuseNewerFormat(this.format);
    const [lastKey] = await this.store.keys({ gte: eventKey(0), lt: "f", reverse: true, limit: 1 });
    this.length = lastKey ? Number.parseInt(lastKey.slice(1), 16) + 1 : 0;

    const known = this.headAtOpening?.latest;
    if (known && known.seq >= this.length) throw this.damaged(`events ${this.length} to ${known.seq} are missing`);
    if (known && hashOf(this.read(known.seq)) !== hashOf(known)) {
      throw this.damaged(`event ${known.seq} is not the one that head.json names`);
    }

    const from = Math.max(this.headAtOpening?.checked ?? 0, this.length - MAX_EVENTS_IN_LOG);
    const keys = await this.store.keys({ gte: eventKey(from), lt: "f" });
    const gap = keys.findIndex((key, at) => key !== eventKey(from + at));
    if (gap >= 0) throw this.damaged(`event ${from + gap} is missing`);

    this.headHash = hashOf(this.read(Math.max(0, this.length - 1)));
    this.lengthAtOpening = this.length;
  }
}
