// Copies plugins' values into a new database: that of a fork, a repair or a pulled branch.
import { join } from "node:path";
import {
  blinderOf,
  GROUP_END,
  HEADER_KEY,
  headerOf,
  type Home,
  newHeader,
  openHeader,
  putHeader,
  readHeaderFile,
  type Sealer,
  sealerOf,
  type Session,
  type SessionKeys,
  type StoreHeader,
  VALUE_PREFIX,
} from "../../../core/index.ts";
import { salvageWrites } from "./salvage.ts";

const BYTES_PER_SYNC = 2_000_000;

const VALUE_KEYS = { gte: VALUE_PREFIX, lt: String.fromCharCode(VALUE_PREFIX.charCodeAt(0) + 1) };

/** A key in the database, and its sealed value. An undefined value deletes the key. */
type Entry = [key: string, sealed: Buffer | undefined];

/** Seals each value again under the target's key. One that does not open is left out, and the header says so. */
async function copyValues(entries: Iterable<Entry>, sealer: Sealer, header: StoreHeader, to: Session): Promise<void> {
  const { journal } = to;
  // A public session's names are in the clear, and a sealed fork must not keep them so.
  const namingKey = header.namingKey ?? newHeader(journal).namingKey;
  const blind = blinderOf(header.namingKey ? undefined : namingKey);
  let { incomplete } = header;
  let unsyncedBytes = 0;
  for (const [key, sealed] of entries) {
    let clear: Buffer | undefined;
    try {
      clear = sealed && sealer.open(sealed);
    } catch {
      incomplete = true;
    }
    const names = key.slice(VALUE_PREFIX.length).split(GROUP_END);
    journal.store.put(VALUE_PREFIX + names.map(blind).join(GROUP_END), clear && journal.sealer.seal(clear));
    unsyncedBytes += key.length + (clear?.length ?? 0);
    if (unsyncedBytes < BYTES_PER_SYNC) continue;
    unsyncedBytes = 0;
    await journal.synced();
  }
  const carried = { ...header, namingKey, incomplete };
  if (JSON.stringify(carried) !== JSON.stringify(newHeader(journal))) putHeader(journal, carried);
  await journal.synced();
}

/**
 * Copies every plugin's values from an open session to one that is being built. `sharedMessages` is how many messages,
 * from the first, the two have in common.
 */
export async function copyPluginStores(home: Home, from: Session, to: Session, sharedMessages: number): Promise<void> {
  const { store, sealer } = from.journal;
  const keys = await store.keys(VALUE_KEYS);
  const header = headerOf(home.path, from.journal).value;
  const generation = header.generation + (sharedMessages < from.state.messages ? 1 : 0);
  function* entries(): Generator<Entry> {
    for (const key of keys) yield [key, store.get(key)];
  }
  await copyValues(entries(), sealer, { ...header, generation }, to);
}

export interface Damage {
  /** The database's files are all intact, and reach the journal's end. */
  valuesIntact: boolean;
  lostMessages: boolean;
}

/** Copies every plugin's values from a damaged database, which is read without LevelDB. */
export async function salvagePluginStores(home: Home, keys: SessionKeys, to: Session, damage: Damage): Promise<void> {
  const database = join(home.directoryOf(keys.session), "journal");
  const session = { keys, sealer: sealerOf(keys.local ?? keys.reader, home.world) };
  const latest = new Map<string, bigint>();
  let sealedHeader: Buffer | undefined;
  for (const { key, value, sequence } of salvageWrites(database)) {
    if ((key !== HEADER_KEY && !key.startsWith(VALUE_PREFIX)) || sequence < (latest.get(key) ?? 0n)) continue;
    latest.set(key, sequence);
    if (key === HEADER_KEY) sealedHeader = value;
  }
  // The values may not fit in memory, so the files are read a second time.
  function* entries(): Generator<Entry> {
    for (const { key, value, sequence } of salvageWrites(database)) {
      if (key !== HEADER_KEY && latest.get(key) === sequence) yield [key, value];
    }
  }

  const salvaged = openHeader(session, sealedHeader) ?? newHeader(session);
  // A later header may have been lost, so only the header file can say which values are backed up.
  const header = readHeaderFile(home.path, session) ?? (damage.valuesIntact ? salvaged : { ...salvaged, backedUp: {} });
  const generation = header.generation + (damage.lostMessages ? 1 : 0);
  const incomplete = header.incomplete || !damage.valuesIntact;
  await copyValues(entries(), session.sealer, { ...header, generation, incomplete }, to);
}
