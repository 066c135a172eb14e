// The relay's events, all of one kind, in LevelDB. Each is kept under its id, and listed under its author and its tags:
//   e <id>                                   the event as JSON
//   i <author> <tag, or nothing> <age> <id>  empty; the age is a time counted backwards, so the newest comes first
//   d <id> <author>                          empty; that author has deleted the event, so it is refused
//   p <id>                                   empty; the event is deleted, and LevelDB's files may still hold it
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Event, EventRepository, type EventRepositoryUpsertResult, type Filter } from "@nostr-relay/common";
import { Level } from "level";
import { type Filter as PlainFilter, matchFilter } from "nostr-tools/filter";
import { AnnalError, codeOf, messageOf, quietly } from "annal/plugin";
import { isEvent, isHex } from "./signing.ts";
import { KIND } from "./wire.ts";

const FORMAT = "1";
const LATEST = 9_999_999_999;
const AGE_DIGITS = 10;
/** A deletion's OK waits this long for the files to be rewritten. In a large store that goes on afterwards. */
const PURGE_WAIT_MS = 3000;

/** On Node, `Level` is classic-level, though its type does not say so. */
type Database = Level & { compactRange(from: string, to: string): Promise<void> };

const ageOf = (time: number): string => String(LATEST - Math.min(time, LATEST)).padStart(AGE_DIGITS, "0");
const sortKeyOf = ({ created_at, id }: Event): string => ageOf(created_at) + id;
const idAt = (sortKey: string): string => sortKey.slice(AGE_DIGITS);
/** Tags are written as JSON, so that no list's key is a prefix of another's. */
const listOf = (author: string, tag: string[]): string => `i${author}${JSON.stringify(tag)}`;

function indexKeysOf(event: Event): string[] {
  const tags = event.tags.filter((tag) => tag.length > 1 && /^[a-z]$/i.test(tag[0]!)).map((tag) => tag.slice(0, 2));
  return [[], ...tags].map((tag) => listOf(event.pubkey, tag) + sortKeyOf(event));
}

export const matches = (filter: Filter, event: Event): boolean => matchFilter(filter as PlainFilter, event);

const tagsIn = (filter: Filter): [string, string[]][] => Object.entries(filter).filter(([name]) => name[0] === "#");

/** The lists that hold all matches of a filter with authors: those of its first tag, or else the authors' own. */
export function listsFor(filter: Filter): string[] {
  const [tagged] = tagsIn(filter);
  const tags = tagged ? tagged[1].map((value) => [tagged[0].slice(1), value]) : [[]];
  return [...new Set((filter.authors ?? []).flatMap((author) => tags.map((tag) => listOf(author, tag))))];
}

export class LevelRepository extends EventRepository {
  /** Rejects when the database fails, after which the relay must not go on. */
  readonly failed: Promise<never>;
  private readonly damaged = new Set<string>();
  private readonly listings = new Set<Promise<unknown>>();
  private lastPurge: Promise<void> = Promise.resolve();
  private fail!: (error: unknown) => void;

  private constructor(
    private readonly db: Database,
    private readonly warn: (text: string) => void,
  ) {
    super();
    this.failed = new Promise((_, reject) => (this.fail = (error) => reject(storageError(db.location, error))));
    this.failed.catch(() => {});
  }

  static async open(directory: string, warn: (text: string) => void): Promise<LevelRepository> {
    let db: Level;
    try {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      // Most of what it holds is sealed, and does not compress.
      db = new Level(directory, { compression: false });
      await db.open();
    } catch (error) {
      throw storageError(directory, error);
    }
    const format = await db.get("format");
    if (format === undefined) await db.put("format", FORMAT, { sync: true });
    else if (format !== FORMAT) {
      await db.close();
      throw new AnnalError("newer-format", `A newer Annal wrote ${directory}; upgrade Annal, or use another --data.`);
    }
    const repository = new LevelRepository(db as Database, warn);
    await repository.purge();
    return repository;
  }

  isSearchSupported(): boolean {
    return false;
  }

  /** Resolves once the event is on disk. The library has already looked for a duplicate, and a second write is harmless. */
  async upsert(event: Event): Promise<EventRepositoryUpsertResult> {
    const batch = this.db.batch().put(`e${event.id}`, JSON.stringify(event));
    for (const key of indexKeysOf(event)) batch.put(key, "");
    await batch.write({ sync: true }).catch(this.failToStore);
    this.damaged.delete(event.id);
    return { isDuplicate: false };
  }

  /** Deletes those of the named events that the request's author wrote (NIP-09). The library has checked its signature. */
  override async deleteByDeletionRequest({ pubkey, tags }: Event): Promise<void> {
    const ids = tags.flatMap(([name, id]) => (name === "e" && isHex(id, 64) ? id : []));
    const events = await Promise.all(ids.map((id) => this.get(id)));
    const batch = this.db.batch();
    for (const id of ids) batch.put(`d${id}${pubkey}`, "");
    for (const event of events) {
      if (event?.pubkey !== pubkey) continue;
      for (const key of [`e${event.id}`, ...indexKeysOf(event)]) batch.del(key);
      batch.put(`p${event.id}`, "");
    }
    await batch.write({ sync: true }).catch(this.failToStore);
    await Promise.race([this.purge(), sleep(PURGE_WAIT_MS, undefined, { ref: false })]);
  }

  isDeleted({ id, pubkey }: Event): Promise<boolean> {
    return this.db.has(`d${id}${pubkey}`);
  }

  /** A failed query stops the relay and never settles, since the library does not handle a rejection. */
  find(filter: Filter): Promise<Event[]> {
    const load = async (): Promise<Event[]> => {
      const events: Event[] = [];
      for await (const event of this.read([filter])) events.push(event);
      return events;
    };
    return new Promise((resolve) => void load().then(resolve, () => {}));
  }

  /** Yields each match of the filters once, and reads it only when it is asked for. A failure stops the relay. */
  async *read(filters: Filter[]): AsyncGenerator<Event> {
    const seen = new Set<string>();
    try {
      for (const filter of filters) {
        // A short reply would look complete, so the query is repeated without any damaged event.
        for (let isWhole = false; !isWhole;) {
          isWhole = true;
          for (const { id } of await this.list(filter)) {
            if (seen.has(id)) continue;
            const event = await this.get(id, true);
            if (event) {
              seen.add(id);
              yield event;
            } else isWhole = false;
          }
        }
      }
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  /** Up to `limit` matches, the newest first. The filter has `ids` or `authors`. */
  async list(filter: Filter): Promise<Pick<Event, "id" | "created_at">[]> {
    if (filter.kinds && !filter.kinds.includes(KIND)) return [];
    const limit = filter.limit ?? Infinity;
    const listing = filter.ids
      ? this.sortKeysOfIds(filter, filter.ids).then((sortKeys) => [sortKeys])
      : Promise.all(listsFor(filter).map((list) => this.sortKeysIn(list, filter, limit)));
    this.listings.add(listing);
    const found = await listing.finally(() => this.listings.delete(listing));
    const sortKeys = [...new Set(found.flat())].sort().slice(0, limit);
    return sortKeys.map((sortKey) => ({
      id: idAt(sortKey),
      created_at: LATEST - Number(sortKey.slice(0, AGE_DIGITS)),
    }));
  }

  async destroy(): Promise<void> {
    await this.lastPurge;
    await this.db.close();
  }

  private readonly failToStore = (error: unknown): never => {
    this.fail(error);
    throw new Error("the relay could not store it");
  };

  /** Rewrites the files that hold deleted events. A failure stops the relay. */
  private purge(): Promise<void> {
    this.lastPurge = this.lastPurge.then(() => this.purgeDeleted()).catch(this.fail);
    return this.lastPurge;
  }

  private async purgeDeleted(): Promise<void> {
    const { db } = this;
    const marks = await db.keys({ gt: "p", lt: "q" }).all();
    if (marks.length === 0) return;
    // Compacting an empty range turns the log into a table, and removes the files that are no longer used.
    const flush = (): Promise<void> => db.compactRange("!", "!");
    // A value and its deletion may now share a table of the last level, which is rewritten only for a newer deletion.
    await flush();
    await db.batch(marks.map((mark) => ({ type: "del", key: `e${mark.slice(1)}` })));
    // A listing keeps the records and files that there were when it began.
    await Promise.allSettled(this.listings);
    await db.compactRange("e", "f");
    await Promise.allSettled(this.listings);
    await flush();
    await db.batch(marks.map((key) => ({ type: "del", key })));
  }

  private async sortKeysOfIds(filter: Filter, ids: string[]): Promise<string[]> {
    const sortKeys: string[] = [];
    for (const id of ids) {
      const event = await this.get(id);
      if (event && matches(filter, event)) sortKeys.push(sortKeyOf(event));
    }
    return sortKeys;
  }

  private async sortKeysIn(list: string, filter: Filter, limit: number): Promise<string[]> {
    const range = { gte: list + ageOf(filter.until ?? LATEST), lt: `${list}${ageOf(filter.since ?? 0)}~` };
    const sortKeys: string[] = [];
    for await (const key of this.db.keys(range)) {
      if (sortKeys.length >= limit) break;
      const sortKey = key.slice(list.length);
      if (this.damaged.has(idAt(sortKey))) continue;
      // An index covers one tag. To match more, the event has to be read.
      if (tagsIn(filter).length <= 1 || (await this.sortKeysOfIds(filter, [idAt(sortKey)])).length > 0)
        sortKeys.push(sortKey);
    }
    return sortKeys;
  }

  private async wasDeleted(id: string): Promise<boolean> {
    return (await this.db.keys({ gt: `d${id}`, lt: `d${id}~`, limit: 1 }).all()).length > 0;
  }

  /** LevelDB can hand back altered bytes. Readers check signatures, so only what cannot be served is caught here. */
  private async get(id: string, isListed = false): Promise<Event | undefined> {
    const text = await this.db.get(`e${id}`);
    if (text === undefined && !isListed) return undefined;
    if (text === undefined && (await this.wasDeleted(id))) return void this.damaged.add(id);
    const event = quietly((): unknown => JSON.parse(text ?? ""));
    if (isEvent(event) && event.id === id) return event;
    this.damaged.add(id);
    this.warn(
      `Event ${id} is damaged in ${this.db.location}, and is not served; \`annal sync push --check\` restores it.`,
    );
    return undefined;
  }
}

function storageError(directory: string, error: unknown): AnnalError {
  const cause = (error instanceof Error && error.cause) || error;
  if (codeOf(cause) === "LEVEL_LOCKED") {
    return new AnnalError("locked", `Another relay is using ${directory}; stop it, or choose a folder with --data.`);
  }
  const way = "make room or fix its permissions, or choose a folder with --data";
  return new AnnalError("storage", `The relay cannot keep its events in ${directory} (${messageOf(cause)}); ${way}.`);
}
