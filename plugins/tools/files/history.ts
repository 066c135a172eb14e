// What the file tools and commands changed, turn by turn, with the bytes of both sides. It lives only in the session's local store.
import { type Json, type PluginContext, quietly } from "annal/plugin";
import QuickLRU from "quick-lru";
import { type Content, type FileChange, sidesOf, type Version, withoutBytes } from "./content.ts";
import type { Outcome } from "./batch-log.ts";
import { homeKeyOf, seal, unseal } from "./home-key.ts";
import { type Cause, type Entry, sizesIn, type Stacks, trimmed, withOutcome } from "./stacks.ts";

export type Intent = Pick<Entry, "turn" | "title" | "time"> & {
  kind: Cause;
  /** What the model is told once it is done. */
  report: string;
  /** Identifies the call within this session. */
  call?: number;
};

/** A batch whose outcome is not recorded yet. */
type Pending = Intent & Entry & { id: string };

/** `news` is the notice of a recovery, under the name that stores have for it. */
type LastCall = { call: number; applied?: boolean; report?: string; news?: string };

type Write = [key: string, value: Json | Uint8Array | undefined];

/** A longer list of files is stored under a key of its own, so that it is not read and written with each later edit. */
const MOST_INLINE_FILES = 500;
const BYTES_PER_WRITE = 8_000_000;

/** The long lists, by key. An entry's id changes with its files, so none goes out of date. */
const longLists = new QuickLRU<string, FileChange[]>({ maxSize: 50 });

const bytesKey = (digest: string): string => `bytes ${digest}`;
const filesKey = ({ id }: Entry): string => `files ${id}`;
const isLong = ({ id, files }: Entry): boolean => id !== undefined && files.length > MOST_INLINE_FILES;
const entriesOf = ({ done, undone }: Stacks): Entry[] => [...done, ...undone];

export class History {
  private readonly store: PluginContext["store"];
  private homeKey: Promise<Buffer> | undefined;

  constructor(private readonly context: Pick<PluginContext, "store" | "home" | "ownerOnly">) {
    this.store = context.store;
  }

  async stacks(): Promise<Stacks> {
    const stacks = (await this.store.get<Stacks>("history")) ?? { done: [], undone: [] };
    for (const entry of entriesOf(stacks) as (Entry & { apart?: true })[]) {
      if (!entry.apart) continue;
      const key = filesKey(entry);
      entry.files = longLists.get(key) ?? (await this.store.get<FileChange[]>(key)) ?? [];
      longLists.set(key, entry.files);
    }
    return stacks;
  }

  async pending(): Promise<Pending[]> {
    return (await this.store.get<Pending[]>("pending")) ?? [];
  }

  /** The notices that the model has not been given yet. */
  async notices(): Promise<string[]> {
    return (await this.store.get<string[]>("news")) ?? [];
  }

  async addNotice(text: string): Promise<void> {
    await this.store.set("news", [...(await this.notices()), text]);
  }

  async dropNotices(told: string[]): Promise<void> {
    await this.store.set(
      "news",
      (await this.notices()).filter((text) => !told.includes(text)),
    );
  }

  lastCall(): Promise<LastCall | undefined> {
    return this.store.get<LastCall>("last call");
  }

  noteCall(call: LastCall): Promise<void> {
    return this.store.set("last call", call);
  }

  async withBytes({ before, after, ...where }: FileChange): Promise<FileChange<Content>> {
    return { ...where, before: before && (await this.load(before)), after: after && (await this.load(after)) };
  }

  async begin(intent: Omit<Pending, "files">, changes: FileChange<Content>[]): Promise<void> {
    const [{ done, undone }, pending] = await Promise.all([this.stacks(), this.pending()]);
    const stored = sizesIn([...done, ...undone, ...pending]);
    const fresh = sidesOf(changes).filter(({ digest }) => !stored.has(digest));
    await this.store.batch([
      ["pending", [...pending, { ...intent, files: changes.map(withoutBytes) }]],
      ...(await Promise.all(fresh.map(({ digest, bytes }) => this.writeOf(digest, bytes)))),
    ]);
  }

  /** `crashNotice` says how the batch was recovered after a crash. */
  async recordOutcome(id: string, outcome: Outcome, crashNotice?: string): Promise<void> {
    const [before, waiting, unsent] = await Promise.all([this.stacks(), this.pending(), this.notices()]);
    const batch = waiting.find((each) => each.id === id)!;
    const pending = waiting.filter((each) => each !== batch);
    const after = trimmed(withOutcome(before, batch, outcome));

    const { kind, call, report } = batch;
    const notices = [crashNotice, kind !== "call" && outcome.applied ? report : undefined].filter(
      (text) => text !== undefined,
    );
    const writes: Write[] = [
      ...writesFor(before, after, { pending, ended: batch }),
      ["pending", pending],
      ["news", [...unsent, ...notices]],
    ];
    if (call !== undefined) {
      const last: LastCall = { call, applied: outcome.applied, report, news: crashNotice };
      writes.push(["last call", last]);
    }
    await this.store.batch(writes);
  }

  /** Records changes that are on disk already. `bytesOf` is asked for each content that is not stored yet. */
  async add(
    entry: Entry,
    place: (stacks: Stacks, entry: Entry) => Stacks,
    bytesOf: (version: Version) => Buffer,
  ): Promise<[before: Stacks, after: Stacks]> {
    const [before, pending] = await Promise.all([this.stacks(), this.pending()]);
    const after = trimmed(place(before, entry));
    const [stored, needed] = [sizesIn([...entriesOf(before), ...pending]), sizesIn(entriesOf(after))];
    let [writes, size]: [Write[], number] = [[], 0];
    for (const version of sidesOf(entry.files)) {
      if (stored.has(version.digest) || !needed.delete(version.digest)) continue;
      writes.push(await this.writeOf(version.digest, bytesOf(version)));
      if ((size += version.size) < BYTES_PER_WRITE) continue;
      await this.store.batch(writes);
      [writes, size] = [[], 0];
    }
    await this.store.batch([...writes, ...writesFor(before, after, { pending })]);
    return [before, after];
  }

  /** Changes each entry, and frees the contents that none needs any more. */
  async rewrite(change: (entry: Entry) => Promise<Entry>): Promise<void> {
    const [before, pending] = await Promise.all([this.stacks(), this.pending()]);
    if (entriesOf(before).length === 0) return;
    const after: Stacks = { ...before, done: [], undone: [] };
    for (const stack of ["done", "undone"] as const) {
      for (const entry of before[stack]) after[stack].push({ ...(await change(entry)), apart: undefined } as Entry);
    }
    // The entries keep their ids, so their long lists are written again.
    const lists = entriesOf(after).flatMap((entry): Write[] => (isLong(entry) ? [[filesKey(entry), entry.files]] : []));
    await this.store.batch([...writesFor(before, after, { pending }), ...lists]);
    longLists.clear();
  }

  private key(): Promise<Buffer> {
    return (this.homeKey ??= homeKeyOf(this.context.home));
  }

  /** Unless the session is private, its store may be in the clear or have a key that others hold. */
  private async writeOf(digest: string, bytes: Buffer): Promise<Write> {
    return [bytesKey(digest), this.context.ownerOnly ? bytes : seal(await this.key(), bytes)];
  }

  private async load(version: Version): Promise<Content> {
    const stored = await this.store.get<Buffer>(bytesKey(version.digest));
    const key = stored && stored.length > version.size && (await this.key());
    const bytes = key ? quietly(() => unseal(key, stored)) : stored;
    if (bytes === undefined) throw new Error("The earlier content of a file is missing from this session's store.");
    return { ...version, bytes };
  }
}

/** The writes that turn the stored stacks into `after`, and free what neither they nor a pending batch need. */
function writesFor(before: Stacks, after: Stacks, { pending, ended }: { pending: Entry[]; ended?: Entry }): Write[] {
  const needed = sizesIn([...entriesOf(after), ...pending]);
  const spare = [...sizesIn([...entriesOf(before), ...(ended ? [ended] : [])]).keys()].filter(
    (each) => !needed.has(each),
  );
  const apart = new Set(entriesOf(before).flatMap((entry) => ("apart" in entry ? [filesKey(entry)] : [])));
  const lists: Write[] = [];
  function stored(entry: Entry): Json {
    if (!isLong(entry)) return entry;
    if (!apart.delete(filesKey(entry))) lists.push([filesKey(entry), entry.files]);
    return { ...entry, files: [], apart: true };
  }
  const history = { ...after, done: after.done.map(stored), undone: after.undone.map(stored) };
  const freed = [...spare.map(bytesKey), ...apart].map((key): Write => [key, undefined]);
  return [["history", history], ...lists, ...freed];
}
