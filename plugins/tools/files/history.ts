// What the file tools changed, turn by turn, with the bytes of both sides. It lives only in the session's local store.
import type { Json, PluginContext } from "../../../core/index.ts";
import { changesSomething, type Content, type FileChange, sidesOf, type Version, withoutBytes } from "./content.ts";
import type { Outcome } from "./batch-log.ts";

export const KEPT = { turns: 50, bytes: 100_000_000, changes: 5000 };

export const NOT_KEPT = "Those of shell commands, of another machine or from before a repair are not kept.";

/** The changes of one turn, or of the /undo or /redo that reversed them. */
export type Entry = {
  turn: number;
  /** The start of the user's message. */
  title: string;
  directory: string;
  /** In order. A file is here more than once if something else changed it in between. */
  files: FileChange[];
  /** The folders that were made for them. */
  made: string[];
};

export type Stacks = {
  done: Entry[];
  undone: Entry[];
  /** The latest turn that was more than is kept, all by itself. */
  tooLarge?: number;
};

export type Intent = Pick<Entry, "turn" | "title"> & {
  kind: "call" | "undo" | "redo";
  /** What the model is told once it is done. */
  report: string;
  /** Tells which of this session's calls it is. */
  call?: number;
};

/** A batch whose outcome is not recorded yet. */
type Pending = Intent & Entry & { id: string };

type LastCall = { call: number; applied?: boolean; report?: string; news?: string };

const bytesKey = (digest: string): string => `bytes ${digest}`;

export class History {
  constructor(private readonly store: PluginContext["store"]) {}

  async stacks(): Promise<Stacks> {
    return (await this.store.get<Stacks>("history")) ?? { done: [], undone: [] };
  }

  async pending(): Promise<Pending[]> {
    return (await this.store.get<Pending[]>("pending")) ?? [];
  }

  /** What the model has yet to be told. */
  async news(): Promise<string[]> {
    return (await this.store.get<string[]>("news")) ?? [];
  }

  async addNews(text: string): Promise<void> {
    await this.store.set("news", [...(await this.news()), text]);
  }

  async dropNews(told: string[]): Promise<void> {
    await this.store.set(
      "news",
      (await this.news()).filter((text) => !told.includes(text)),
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
      ...fresh.map(({ digest, bytes }): [string, Buffer] => [bytesKey(digest), bytes]),
    ]);
  }

  /** `crashNews` says how a batch was settled after a crash. */
  async conclude(id: string, outcome: Outcome, crashNews?: string): Promise<void> {
    const [before, waiting, untold] = await Promise.all([this.stacks(), this.pending(), this.news()]);
    const batch = waiting.find((each) => each.id === id)!;
    const pending = waiting.filter((each) => each !== batch);
    const after = trimmed(withOutcome(before, batch, outcome));
    const needed = sizesIn([...after.done, ...after.undone, ...pending]);
    const spare = [...sizesIn([...before.done, ...before.undone, batch]).keys()].filter(
      (digest) => !needed.has(digest),
    );

    const { kind, call, report } = batch;
    const news = [crashNews, kind !== "call" && outcome.applied ? report : undefined].filter(
      (text) => text !== undefined,
    );
    const writes: [string, Json | undefined][] = [
      ["history", after],
      ["pending", pending],
      ["news", [...untold, ...news]],
    ];
    if (call !== undefined) {
      const last: LastCall = { call, applied: outcome.applied, report, news: crashNews };
      writes.push(["last call", last]);
    }
    await this.store.batch([...writes, ...spare.map((digest): [string, undefined] => [bytesKey(digest), undefined])]);
  }

  private async load(version: Version): Promise<Content> {
    const bytes = await this.store.get<Buffer>(bytesKey(version.digest));
    if (bytes === undefined) throw new Error("The earlier content of a file is missing from this session's store.");
    return { ...version, bytes };
  }
}

/** Makes one change of those that follow each other on a file with nothing else between them. */
export function joined(changes: FileChange[]): FileChange[] {
  const all: FileChange[] = [];
  const latest = new Map<string, FileChange>();
  for (const change of changes) {
    const last = latest.get(change.path);
    if (last && !changesSomething({ path: change.path, before: change.before, after: last.after })) {
      Object.assign(last, { after: change.after, from: change.from ?? last.from });
    } else {
      all.push({ ...change });
      latest.set(change.path, all.at(-1)!);
    }
  }
  return all.filter(changesSomething);
}

function withOutcome(stacks: Stacks, batch: Pending, { applied, standing }: Outcome): Stacks {
  const { kind, turn, title, directory, made } = batch;
  const entry: Entry = { turn, title, directory, made, files: standing.map((at) => batch.files[at]!) };
  const others = (entries: Entry[]): Entry[] => entries.filter((each) => each.turn !== turn);
  const adding = (entries: Entry[], last: Entry): Entry[] => [
    ...others(entries),
    ...(last.files.length > 0 ? [last] : []),
  ];
  if (kind !== "call" && !applied) return stacks;
  if (kind === "undo") return { ...stacks, done: others(stacks.done), undone: adding(stacks.undone, entry) };
  if (kind === "redo") return { ...stacks, done: adding(stacks.done, entry), undone: others(stacks.undone) };
  if (standing.length === 0 || turn === stacks.tooLarge) return stacks;

  const earlier = stacks.done.find((each) => each.turn === turn);
  const files = joined([...(earlier?.files ?? []), ...entry.files]);
  const whole = { ...entry, files, made: [...new Set([...(earlier?.made ?? []), ...made])] };
  return { ...stacks, done: adding(stacks.done, whole), undone: [] };
}

/** Drops the oldest turns first, and a turn only as a whole. */
function trimmed(stacks: Stacks): Stacks {
  const [done, undone] = [[...stacks.done], [...stacks.undone]];
  while (!fits([...done, ...undone])) {
    const { turn } = (done.shift() ?? undone.shift())!;
    if (done.length + undone.length === 0) return { done, undone, tooLarge: turn };
  }
  return { ...stacks, done, undone };
}

function fits(entries: Entry[]): boolean {
  const bytes = [...sizesIn(entries).values()].reduce((sum, size) => sum + size, 0);
  const changes = entries.reduce((sum, { files }) => sum + files.length, 0);
  return entries.length <= KEPT.turns && bytes <= KEPT.bytes && changes <= KEPT.changes;
}

/** By digest, since equal contents are stored once. */
function sizesIn(entries: Entry[]): Map<string, number> {
  return new Map(sidesOf(entries.flatMap(({ files }) => files)).map(({ digest, size }) => [digest, size]));
}
