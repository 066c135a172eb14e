// Signed packs that do not fit our chain: they came early, lie beyond a gap, or belong to a rival branch.
// Their bytes wait on disk, so that memory stays flat in whatever order a remote sends them.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isCarried, type JournalEvent, type Pack, type Session } from "../../../core/index.ts";
import { hashAt, hashIn, isOurs, offeredBefore, openPack, divergenceOf, type OpenedPack } from "./chain.ts";
import { byRank, isWorkEvent, lastWorkIn, type Rank } from "./rank.ts";
import type { Extent } from "./remotes.ts";

export interface UnlinkedPack extends Omit<OpenedPack, "values" | "offered"> {
  /** The seqs of its work messages. */
  work: number[];
}

/** Another history that shares a start with ours. */
export interface Branch {
  /** The first seq at which it differs from ours. */
  divergence: number;
  /** Yields its events from the divergence on. */
  events(): AsyncIterable<JournalEvent>;
}

export interface RemoteBranch extends Branch {
  /** Yields its packs' events with the carried ones, as `receive` takes them. They may begin before the divergence. */
  offered(): AsyncIterable<OpenedPack["offered"][number]>;
}

export interface Comparison {
  /** The branch that replaces ours under the session's id. */
  winner?: RemoteBranch;
  /** The branches that join ours and lose to it. */
  losers: Branch[];
  /** The length of the longest branch that is known to lose, or 0. */
  longestLoser: number;
  /** The longest branch that may win, but does not link to our chain. `first` is its earliest event that is here. */
  detached?: Extent & { first: number };
}

const keyOf = ({ first, head }: Pick<UnlinkedPack, "first" | "head">): string => `${first}-${head}`;

/** The seq of the last work message on a path of packs. Each pack counts only up to where the next begins. */
function lastWorkOn(path: UnlinkedPack[]): number | undefined {
  return path.flatMap(({ work }, at) => work.filter((seq) => seq < (path[at + 1]?.first ?? Infinity))).at(-1);
}

export class UnlinkedPacks<Source> {
  private readonly byFirst = new Map<number, Map<string, UnlinkedPack & { sources: Set<Source> }>>();
  private prepared: Promise<unknown> | undefined;

  constructor(
    private readonly session: Session,
    private readonly folder: string,
  ) {}

  has({ first, head }: Pick<Pack, "first" | "head">): boolean {
    return this.byFirst.get(first)?.has(head) === true;
  }

  /** If the pack is already kept, records that `source` has it too, and returns true. */
  alsoFrom(source: Source, pack: Pack): boolean {
    const known = this.byFirst.get(pack.first)?.get(pack.head);
    known?.sources.add(source);
    return known !== undefined;
  }

  async keep({ first, events, head, prev, values }: OpenedPack, bytes: Uint8Array, sources: Source[]): Promise<void> {
    this.prepared ??= this.remove().then(() => mkdir(this.folder, { recursive: true, mode: 0o700 }));
    await this.prepared;
    await writeFile(join(this.folder, keyOf({ first, head })), bytes, { mode: 0o600 });
    if (!this.byFirst.has(first)) this.byFirst.set(first, new Map());
    const work = values.filter(isWorkEvent).map(({ seq }) => seq);
    this.byFirst.get(first)!.set(head, { first, events, head, prev, work, sources: new Set(sources) });
  }

  /** Removes and returns the packs that begin between `from` and `to`, which our chain has now reached. */
  async release(from: number, to: number): Promise<{ pack: Pack; sources: Source[] }[]> {
    const released = [];
    for (let first = from; first <= to && this.byFirst.size > 0; first++) {
      for (const entry of this.byFirst.get(first)?.values() ?? []) {
        released.push({ pack: await this.load(entry), sources: [...entry.sources] });
      }
      this.byFirst.delete(first);
    }
    return released;
  }

  /**
   * Ranks the other branches against `published`, the part of our chain that other machines can see. The unpublished
   * rest counts in only one way: work that was never pushed does not lose to a branch that has no work.
   */
  async compare(published: Extent): Promise<Comparison> {
    const { session } = this;
    const comparison: Comparison = { losers: [], longestLoser: 0 };
    if (this.byFirst.size === 0) return comparison;
    const ours: Rank = { ...published, lastWork: lastWorkIn(session, published.events) };
    const ourLastWork = lastWorkIn(session, session.journal.length);
    let best = ours;
    for await (const path of this.paths()) {
      const [{ first }, { events, head }] = [path[0]!, path.at(-1)!];
      const branch = this.joinsOurs(path[0]!) ? await this.branchOf(path) : undefined;
      // Where the start of a branch is not here, its last missing event may be work.
      const rank = { events, head, lastWork: lastWorkOn(path) ?? (branch ? lastWorkIn(session, first) : first - 1) };
      const wouldDisplaceWork = branch && rank.lastWork < branch.divergence && branch.divergence <= ourLastWork;
      if (wouldDisplaceWork || byRank(rank, ours) >= 0) {
        comparison.longestLoser = Math.max(comparison.longestLoser, events);
        if (branch) comparison.losers.push(branch);
      } else if (!branch) comparison.detached ??= { first, events, head };
      else if (byRank(rank, best) < 0) [best, comparison.winner] = [rank, branch];
    }
    return comparison;
  }

  /** The first seq of the earliest pack that `source` gave. */
  earliestFrom(source: Source): number {
    const isFrom = (first: number): boolean =>
      [...this.byFirst.get(first)!.values()].some(({ sources }) => sources.has(source));
    return [...this.byFirst.keys()].filter(isFrom).reduce((least, first) => Math.min(least, first), Infinity);
  }

  /** Undefined if the pack is not kept here. */
  async eventsOf({ first, head }: Pick<Pack, "first" | "head">): Promise<JournalEvent[] | undefined> {
    const entry = this.byFirst.get(first)?.get(head);
    return entry && (await this.open(entry)).values;
  }

  /** This also removes the files that a killed process has left, which may hold erased text. */
  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  /** Yields each branch's packs in order, as far back as they link up. The longest branch comes first. */
  private async *paths(): AsyncGenerator<UnlinkedPack[]> {
    const all = [...this.byFirst.values()].flatMap((unlinked) => [...unlinked.values()]);
    const byHead = new Map(all.map((entry) => [entry.head, entry]));
    const continued = new Set(all.map(({ prev }) => prev));
    const tips = all.filter((entry) => !continued.has(entry.head) && !isOurs(this.session, entry));
    for (const tip of tips.sort((a, b) => b.events - a.events)) {
      const path: UnlinkedPack[] = [];
      for (let entry: UnlinkedPack | undefined = tip; entry;) {
        path.push(entry);
        if (this.joinsOurs(entry)) break;
        const before: UnlinkedPack | undefined = byHead.get(entry.prev!);
        entry = before?.events === entry.first ? before : await this.findAround(entry, all);
      }
      yield path.reverse();
    }
  }

  private joinsOurs({ first, prev }: UnlinkedPack): boolean {
    return first <= this.session.journal.length && hashAt(this.session, first - 1) === prev;
  }

  /** Machines cut their packs in different places, so the event before `next` may be in the middle of one. */
  private async findAround(next: UnlinkedPack, all: UnlinkedPack[]): Promise<UnlinkedPack | undefined> {
    for (const entry of all.filter(({ first, events }) => first < next.first && events > next.first)) {
      if (hashIn(await this.open(entry), next.first - 1) === next.prev) return entry;
    }
    return undefined;
  }

  private async branchOf(path: UnlinkedPack[]): Promise<RemoteBranch> {
    const divergence = divergenceOf(this.session, await this.open(path[0]!));
    const open = (entry: UnlinkedPack): Promise<OpenedPack> => this.open(entry);
    async function* offered(): AsyncGenerator<OpenedPack["offered"][number]> {
      for (const [at, entry] of path.entries())
        yield* offeredBefore(await open(entry), path[at + 1]?.first ?? entry.events);
    }
    async function* events(): AsyncGenerator<JournalEvent> {
      for await (const each of offered()) if (!isCarried(each) && each.seq >= divergence) yield each;
    }
    return { divergence, events, offered };
  }

  private async load({ first, events, head }: UnlinkedPack): Promise<Pack> {
    return { first, count: events - first, head, bytes: await readFile(join(this.folder, keyOf({ first, head }))) };
  }

  private async open(entry: UnlinkedPack): Promise<OpenedPack> {
    return openPack(await this.load(entry), this.session.journal.keys);
  }
}
