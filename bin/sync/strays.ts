// Signed packs that do not fit our chain: they came early, lie beyond a gap, or belong to a rival branch.
// Their bytes wait on disk, so that memory stays flat in whatever order a remote sends them.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JournalEvent, Pack, Session } from "../../core/index.ts";
import { hashAt, hashIn, openPack, partingOf, type Run } from "./chain.ts";
import type { Extent } from "./remotes.ts";

export type Stray = Omit<Run, "values">;

/** Another history that joins ours. */
export interface Branch {
  /** The first seq at which it differs from ours. */
  parting: number;
  /** Its events from there on. */
  events(): AsyncIterable<JournalEvent>;
}

export interface Survey {
  /** The branch that takes the session's id from ours. */
  winner?: Branch;
  /** Of the longest branch that would win, but does not join ours: the first seq that we have of it. */
  strandedAt?: number;
}

const keyOf = ({ first, head }: Pick<Stray, "first" | "head">): string => `${first}-${head}`;

/** Every machine ranks branches alike: the longer first, and of two as long, the one with the lower head. */
function compare(a: Extent, b: Extent): number {
  return b.events - a.events || Number(a.head > b.head) - Number(a.head < b.head);
}

export class Strays<Source> {
  private readonly byFirst = new Map<number, Map<string, Stray & { sources: Set<Source> }>>();
  private prepared: Promise<unknown> | undefined;

  constructor(
    private readonly session: Session,
    private readonly folder: string,
  ) {}

  /** Says whether it has this pack already. */
  alsoFrom(source: Source, pack: Pack): boolean {
    const known = this.byFirst.get(pack.first)?.get(pack.head);
    known?.sources.add(source);
    return known !== undefined;
  }

  async keep({ first, events, head, prev }: Run, bytes: Uint8Array, sources: Source[]): Promise<void> {
    this.prepared ??= this.remove().then(() => mkdir(this.folder, { recursive: true, mode: 0o700 }));
    await this.prepared;
    await writeFile(join(this.folder, keyOf({ first, head })), bytes, { mode: 0o600 });
    if (!this.byFirst.has(first)) this.byFirst.set(first, new Map());
    this.byFirst.get(first)!.set(head, { first, events, head, prev, sources: new Set(sources) });
  }

  /** Hands back those that begin in a stretch which our chain has now reached. */
  async release(from: number, to: number): Promise<{ pack: Pack; sources: Source[] }[]> {
    const released = [];
    for (let first = from; first <= to && this.byFirst.size > 0; first++) {
      for (const stray of this.byFirst.get(first)?.values() ?? []) {
        released.push({ pack: await this.load(stray), sources: [...stray.sources] });
      }
      this.byFirst.delete(first);
    }
    return released;
  }

  /** `published` is as much of our chain as the remotes hold. What was never pushed has no say. */
  async survey(published: Extent): Promise<Survey> {
    const all = [...this.byFirst.values()].flatMap((strays) => [...strays.values()]).sort(compare);
    const byHead = new Map(all.map((stray) => [stray.head, stray]));
    const tried = new Set<Stray>();
    let strandedAt: number | undefined;
    for (const tip of all.filter((stray) => compare(stray, published) < 0)) {
      const path: Stray[] = [];
      for (let stray: Stray | undefined = tip; stray && !tried.has(stray);) {
        tried.add(stray);
        path.push(stray);
        if (this.joinsOurs(stray)) return { winner: await this.branchOf(path.reverse()), strandedAt };
        const before: Stray | undefined = byHead.get(stray.prev!);
        stray = before?.events === stray.first ? before : await this.findAround(stray, all);
      }
      strandedAt ??= path.at(-1)?.first;
    }
    return { strandedAt };
  }

  async close(): Promise<void> {
    if (this.prepared) await this.remove();
  }

  private remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  private joinsOurs({ first, prev }: Stray): boolean {
    return first <= this.session.journal.length && hashAt(this.session, first - 1) === prev;
  }

  /** Machines cut their packs in different places, so the event before `next` may be in the middle of one. */
  private async findAround(next: Stray, all: Stray[]): Promise<Stray | undefined> {
    for (const stray of all.filter(({ first, events }) => first < next.first && events > next.first)) {
      if (hashIn(await this.open(stray), next.first - 1) === next.prev) return stray;
    }
    return undefined;
  }

  private async branchOf(path: Stray[]): Promise<Branch> {
    const parting = partingOf(this.session, await this.open(path[0]!));
    const open = (stray: Stray): Promise<Run> => this.open(stray);
    async function* events(): AsyncGenerator<JournalEvent> {
      for (const [at, stray] of path.entries()) {
        const until = path[at + 1]?.first ?? stray.events;
        yield* (await open(stray)).values.filter(({ seq }) => seq >= parting && seq < until);
      }
    }
    return { parting, events };
  }

  private async load({ first, events, head }: Stray): Promise<Pack> {
    return { first, count: events - first, head, bytes: await readFile(join(this.folder, keyOf({ first, head }))) };
  }

  private async open(stray: Stray): Promise<Run> {
    return openPack(await this.load(stray), this.session.journal.keys);
  }
}
