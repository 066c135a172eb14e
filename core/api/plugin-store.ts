// The values that plugins keep in a session's database, outside its journal.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Journal } from "../journal/journal.ts";
import { blinderOf, namingKeyOf, openJson, sealJson } from "../journal/seal.ts";
import { quietly } from "../util/errors.ts";
import { writeJson } from "../util/files.ts";
import { copyJson, type Json } from "../util/json.ts";

/** A name, or a group and a name. A group's values lie together on disk, so reading many of them is quick. */
export type StoreKey = string | [group: string, name: string];

/** A plugin's own values: local to this machine, and sealed like the session. A fork, a repair and a pull keep them. */
export interface PluginStore {
  get<Value = Json>(key: StoreKey): Promise<Value | undefined>;
  set(key: StoreKey, value: Json | Uint8Array): Promise<void>;
  delete(key: StoreKey): Promise<void>;
  /** Deletes every value of a group. */
  clear(group: string): Promise<void>;
  /** All or nothing, even in a crash. `undefined` deletes its key. */
  batch(changes: [key: StoreKey, value: Json | Uint8Array | undefined][]): Promise<void>;
  /**
   * Starts at 0, and rises when the values pass to a chat that lacks some of the messages, as in a fork at an earlier
   * event. Message ids are then used again, so keep it beside any id that you store.
   */
  readonly generation: number;
  /** A repair could not recover every value, so some may be missing or out of date. */
  readonly incomplete: boolean;
  /**
   * For a small value that must outlive the database, such as what the user switched off. It is also kept in a file.
   * If even that is lost, the result of `ifLost` takes its place. A value that `set` stored is taken over.
   */
  getBackedUp<Value extends Json>(key: string, ifLost: () => Value): Promise<Value | undefined>;
  setBackedUp(key: string, value: Json): Promise<void>;
}

/** The data that the stores of all of a session's plugins share. */
export interface StoreHeader {
  /** The key that hashes the values' names. A fork inherits it, since hashes cannot be reversed. */
  namingKey?: string;
  generation: number;
  incomplete: boolean;
  /** The backed-up values by name. An entry with no value records that none was set. */
  backedUp: Record<string, { value?: Json } | undefined>;
}

export const HEADER_KEY = "header of plugin stores";
export const VALUE_PREFIX = "k";
/** Stands between a group and a name in a database key. Each is hashed alone. */
export const GROUP_END = "\n";

/** Marks a value that is bytes. No JSON starts with it. */
const BINARY = 0;

type Sealed = Pick<Journal, "keys" | "sealer">;

const headerFileOf = (home: string, session: string): string => join(home, "plugin-state", `${session}.json`);

export function newHeader({ keys }: Sealed): StoreHeader {
  const key = keys.local ?? keys.reader;
  return { namingKey: key && namingKeyOf(key), generation: 0, incomplete: false, backedUp: {} };
}

/** Undefined if there is none, or it is damaged. */
export function openHeader({ sealer }: Sealed, sealed: Buffer | undefined): StoreHeader | undefined {
  const header = quietly(() => openJson<StoreHeader>(sealer, sealed!));
  return header?.backedUp && header;
}

export function readHeaderFile(home: string, session: Sealed): StoreHeader | undefined {
  return quietly(() => {
    const { sealed } = JSON.parse(readFileSync(headerFileOf(home, session.keys.session), "utf8")) as { sealed: string };
    return openHeader(session, Buffer.from(sealed, "base64"));
  });
}

const valueNameOf = (plugin: string, key: string): string => JSON.stringify([plugin, key]);

/** Reads a backed-up value from its file, so the session need not be open. */
export function readBackedUp<Value>(home: string, session: Sealed, plugin: string, key: string): Value | undefined {
  return readHeaderFile(home, session)?.backedUp[valueNameOf(plugin, key)]?.value as Value | undefined;
}

export function writeHeaderFile(home: string, session: Sealed, header: StoreHeader): Promise<void> {
  return writeJson(headerFileOf(home, session.keys.session), {
    sealed: sealJson(session.sealer, header).toString("base64"),
  });
}

export function putHeader(journal: Journal, header: StoreHeader): void {
  journal.store.put(HEADER_KEY, sealJson(journal.sealer, header));
}

/** The header of an open session, which all its plugins share. */
class OpenHeader {
  readonly value: StoreHeader;
  readonly blind: (name: string) => string;
  private readonly groups = new Map<string, string>();
  private lastSave: Promise<void> | undefined;

  constructor(
    private readonly home: string,
    private readonly journal: Journal,
  ) {
    const stored = openHeader(journal, journal.store.get(HEADER_KEY));
    // The file is written first, and LevelDB can lose its latest writes without a trace.
    const saved = readHeaderFile(home, journal);
    if (saved && JSON.stringify(saved) !== JSON.stringify(stored)) putHeader(journal, saved);
    this.value = saved ?? stored ?? newHeader(journal);
    this.blind = blinderOf(this.value.namingKey);
  }

  blindGroup(name: string): string {
    if (!this.groups.has(name)) this.groups.set(name, this.blind(name));
    return this.groups.get(name)!;
  }

  backUp(name: string, value: Json | undefined): Promise<void> {
    this.value.backedUp[name] = { value };
    const save = async (): Promise<void> => {
      await writeHeaderFile(this.home, this.journal, this.value);
      putHeader(this.journal, this.value);
      await this.journal.synced();
    };
    return (this.lastSave = (this.lastSave ?? Promise.resolve()).then(save, save));
  }

  /** Applies `change` to the text in every backed-up value. */
  async changeText(change: (text: string) => string): Promise<void> {
    for (const [name, held] of Object.entries(this.value.backedUp)) {
      const value = copyJson(held?.value, change);
      if (JSON.stringify(value) !== JSON.stringify(held?.value)) await this.backUp(name, value);
    }
  }

  /** Writes the file again if it is damaged or missing. It looks once for each opening of the session. */
  async checkFile(name: string): Promise<void> {
    if (this.lastSave) return;
    this.lastSave = Promise.resolve();
    if (JSON.stringify(readHeaderFile(this.home, this.journal)) === JSON.stringify(this.value)) return;
    await this.backUp(name, this.value.backedUp[name]!.value);
  }
}

const openHeaders = new WeakMap<Journal, OpenHeader>();

export function headerOf(home: string, journal: Journal): OpenHeader {
  if (!openHeaders.has(journal)) openHeaders.set(journal, new OpenHeader(home, journal));
  return openHeaders.get(journal)!;
}

const encode = (value: Json | Uint8Array): Buffer =>
  value instanceof Uint8Array ? Buffer.concat([Buffer.of(BINARY), value]) : Buffer.from(JSON.stringify(value));

export function pluginStoreOf(home: string, journal: Journal, plugin: string): PluginStore {
  const header = (): OpenHeader => headerOf(home, journal);
  const nameOf = (key: string): string => valueNameOf(plugin, key);
  const databaseKeyOf = (key: StoreKey): string =>
    VALUE_PREFIX +
    (typeof key === "string"
      ? header().blind(nameOf(key))
      : header().blindGroup(nameOf(key[0])) + GROUP_END + header().blind(nameOf(key[1])));
  const batch: PluginStore["batch"] = async (changes) => {
    const sealed = changes.map(([, value]) => (value === undefined ? undefined : journal.sealer.seal(encode(value))));
    for (const [at, [key]] of changes.entries()) journal.store.put(databaseKeyOf(key), sealed[at]);
    await journal.synced();
  };
  async function get<Value>(key: StoreKey): Promise<Value | undefined> {
    const sealed = journal.store.get(databaseKeyOf(key));
    const clear = sealed && journal.sealer.open(sealed);
    return (
      clear &&
      ((clear[0] === BINARY
        ? (clear === sealed ? Buffer.from(clear) : clear).subarray(1)
        : JSON.parse(clear.toString())) as Value)
    );
  }
  return {
    get,
    set: (key, value) => batch([[key, value]]),
    delete: (key) => batch([[key, undefined]]),
    async clear(group) {
      const gte = VALUE_PREFIX + header().blindGroup(nameOf(group)) + GROUP_END;
      for (const key of await journal.store.keys({ gte, lt: `${gte}~` })) journal.store.put(key, undefined);
      await journal.synced();
    },
    batch,
    get generation() {
      return header().value.generation;
    },
    get incomplete() {
      return header().value.incomplete;
    },
    async getBackedUp<Value extends Json>(key: string, ifLost: () => Value) {
      const { backedUp, incomplete } = header().value;
      const name = nameOf(key);
      if (backedUp[name]) await header().checkFile(name);
      else {
        const value = incomplete ? ifLost() : await get<Value>(key);
        if (!backedUp[name]) await header().backUp(name, value);
      }
      return structuredClone(backedUp[name]!.value) as Value | undefined;
    },
    setBackedUp: (key, value) => header().backUp(nameOf(key), structuredClone(value)),
  };
}
