// What the file tools changed, turn by turn, with the bytes of both sides. It lives only in the session's local store.
import type { Json, PluginContext } from "annal/plugin";
import { type Content, type FileChange, sidesOf, type Version, withoutBytes } from "./content.ts";
import type { Outcome } from "./batch-log.ts";
import { type Cause, type Entry, sizesIn, type Stacks, trimmed, withOutcome } from "./stacks.ts";

export type Intent = Pick<Entry, "turn" | "title"> & {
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

const bytesKey = (digest: string): string => `bytes ${digest}`;

export class History {
  constructor(private readonly store: PluginContext["store"]) {}

  async stacks(): Promise<Stacks> {
    return (await this.store.get<Stacks>("history")) ?? { done: [], undone: [] };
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
      ...fresh.map(({ digest, bytes }): [string, Buffer] => [bytesKey(digest), bytes]),
    ]);
  }

  /** `crashNotice` says how the batch was recovered after a crash. */
  async recordOutcome(id: string, outcome: Outcome, crashNotice?: string): Promise<void> {
    const [before, waiting, unsent] = await Promise.all([this.stacks(), this.pending(), this.notices()]);
    const batch = waiting.find((each) => each.id === id)!;
    const pending = waiting.filter((each) => each !== batch);
    const after = trimmed(withOutcome(before, batch, outcome));
    const needed = sizesIn([...after.done, ...after.undone, ...pending]);
    const spare = [...sizesIn([...before.done, ...before.undone, batch]).keys()].filter(
      (digest) => !needed.has(digest),
    );

    const { kind, call, report } = batch;
    const notices = [crashNotice, kind !== "call" && outcome.applied ? report : undefined].filter(
      (text) => text !== undefined,
    );
    const writes: [string, Json | undefined][] = [
      ["history", after],
      ["pending", pending],
      ["news", [...unsent, ...notices]],
    ];
    if (call !== undefined) {
      const last: LastCall = { call, applied: outcome.applied, report, news: crashNotice };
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
