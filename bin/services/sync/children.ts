// Syncs the sessions of a chat's child agents. Each has its own address at the chat's remotes, derived from the chat's
// writer key, and its packs are sealed with the chat's reader key. So no key travels, and a pulled child is read-only.
import {
  AnnalError,
  type Home,
  type Host,
  type JournalEvent,
  packsOf,
  quietly,
  readHead,
  receive,
  type Session,
  type SessionEvent,
  shortId,
} from "../../../core/index.ts";
import { addJob, sessionsWithJobs } from "../erase/jobs.ts";
import { childrenOf } from "../store/children.ts";
import { StagedSession } from "../store/staged-session.ts";
import { checkSignatures, extentAt, hasReplacements, isOurs, isRefusal, openPack, type OpenedPack } from "./chain.ts";
import { predatesErasure, RemoteCleaner } from "./clean-remote.ts";
import { Connection, describeProblem, locationAt } from "./connection.ts";
import type { Range } from "./ranges.ts";
import type { KnownRemote, PendingChild, Remotes } from "./remotes.ts";
import { childSeed } from "./secrets.ts";
import { SeenStandIns } from "./seen-stand-ins.ts";

const SAVE_SCAN_EVERY = 4096;

export interface ChildOptions {
  push?: boolean;
  /** Looks at every child again, and not only at those that are pending. */
  check?: boolean;
  /** Also looks for the children that the remote lacked last time. */
  retry: boolean;
  signal: AbortSignal;
}

/** What the exchange of children has left for the caller to do. */
export interface ChildChanges {
  /** A child has received an erasure, and has a job to carry it out. */
  hasJobs: boolean;
  /** The chat has a new `child.erased` event to push. */
  hasAppended: boolean;
}

function childrenIn(events: JournalEvent[]): PendingChild[] {
  return (events as SessionEvent[]).flatMap(({ type, body, session }) => {
    if (type === "child.erased") return { session: body.session, parent: body.parent, events: body.events };
    return type === "child.started" ? { session: body.session, parent: session } : [];
  });
}

/** The chat's children in this home that hold an erasure. */
export function erasedChildrenOf(home: Home, chat: string): PendingChild[] {
  return childrenOf(home, chat).flatMap((session) => {
    const head = quietly(() => readHead(home.directoryOf(session)));
    // A store is in format 1 until it holds an erasure.
    const parent = head && head.format > 1 ? home.list([session])[0]?.parent : undefined;
    return parent ? { session, parent: parent.session, events: head!.latest.seq + 1 } : [];
  });
}

/** How many events a run of packs from seq 0 holds. */
const lengthOf = (packs: OpenedPack[]): number => packs.at(-1)?.events ?? 0;

/** An event can name any session as a child. Only one whose own first event agrees is read or sent. */
function isChildOf({ state }: Session, { parent }: PendingChild): boolean {
  return state.parent?.relation === "child" && state.parent.session === parent;
}

/** Whether a push may still have a child to send to this remote. */
export function hasUnsentChildren({ holds, children, pullOnly }: KnownRemote): boolean {
  if (pullOnly || !holds) return false;
  if ((children?.scanned?.events ?? 0) < holds.events || children!.mayBeErased) return true;
  return children!.pending.some(({ awaited }) => !awaited);
}

class ChildExchange {
  private readonly progress: NonNullable<KnownRemote["children"]>;

  constructor(
    private readonly host: Host,
    private readonly remote: KnownRemote,
    private readonly options: ChildOptions,
    private readonly changes: ChildChanges,
  ) {
    this.progress = remote.children ??= { pending: [] };
  }

  async run(onProblem: (text: string) => void): Promise<void> {
    await this.scan();
    this.addErased();
    const { progress, options } = this;
    const tried = new Set<PendingChild>();
    const isDue = (child: PendingChild): boolean => !tried.has(child) && (options.retry || !child.awaited);
    for (let child; (child = progress.pending.find(isDue));) {
      tried.add(child);
      try {
        if (await this.exchange(child)) progress.pending.splice(progress.pending.indexOf(child), 1);
      } catch (error) {
        options.signal.throwIfAborted();
        const problem = describeProblem(this.remote.url, error);
        onProblem(`Child session ${shortId(child.session)} is not synced yet. ${problem}`);
        // A failure of the remote would repeat for every other child.
        if (!(error instanceof AnnalError) || error.code === "remote") return;
      }
    }
  }

  private add(children: PendingChild[]): void {
    const { pending } = this.progress;
    for (const child of children) {
      const known = pending.find(({ session }) => session === child.session);
      if (!known) pending.push(child);
      else if ((child.events ?? 0) > (known.events ?? 0))
        Object.assign(known, { events: child.events, awaited: undefined });
    }
  }

  /** Finds the children here that have an erasure. Those that have yet to do their job are looked at again later. */
  private addErased(): void {
    const { home, session: chat } = this.host;
    if (!this.progress.mayBeErased) return;
    const due = sessionsWithJobs(home);
    this.add(erasedChildrenOf(home, chat.id));
    if (!childrenOf(home, chat.id).some((child) => due.includes(child))) this.progress.mayBeErased = undefined;
  }

  /** Finds the children in the part of the chat that the remote has gained. */
  private async scan(): Promise<void> {
    const { session } = this.host;
    const { progress, options } = this;
    const from = !options.check && progress.scanned && isOurs(session, progress.scanned) ? progress.scanned.events : 0;
    const until = this.remote.holds?.events ?? 0;
    for await (const event of session.journal.scan(from, until)) {
      options.signal.throwIfAborted();
      this.add(childrenIn([event]));
      const events = event.seq + 1;
      if (events === until || events % SAVE_SCAN_EVERY === 0) progress.scanned = extentAt(session, events);
    }
  }

  /** Says whether this machine and the remote now both have all of the child. */
  private async exchange(child: PendingChild): Promise<boolean> {
    const { host, options } = this;
    const { home, setup } = host;
    const isOwn = home.has(child.session) && home.findKeys(child.session)?.writer !== undefined;
    // A visit that has just erased from the child may still be closing it.
    await setup.hosts.get(child.session)?.closing;
    if (setup.hosts.has(child.session) || (isOwn && !options.push)) return false;
    if (sessionsWithJobs(home).includes(child.session)) return false;
    const writer = childSeed(host.session.journal.keys.writer!, child.session);
    using connection = new Connection(setup, await locationAt(setup, this.remote.url, writer), { ...options, writer });
    const packs = await this.read(connection, child);
    this.add(childrenIn(packs.flatMap(({ values }) => values)));
    if (!home.has(child.session)) await this.store(child, packs);
    if (!home.has(child.session)) {
      child.awaited = true;
      return false;
    }
    const session = await home.open(child.session);
    try {
      return !isChildOf(session, child) || (await this.update(child, session, connection, packs));
    } finally {
      await session.close();
    }
  }

  /** Returns the child's verified packs from seq 0 up to a gap. A child is one turn, so it fits in memory. */
  private async read(connection: Connection, child: PendingChild): Promise<OpenedPack[]> {
    const packs = new Map<string, OpenedPack>();
    for await (const pack of connection.read(0)) {
      try {
        const opened = openPack(pack, this.host.session.journal.keys);
        await checkSignatures(opened, child.session);
        const key = `${opened.first} ${opened.head}`;
        if (!packs.has(key)) connection.progressed();
        packs.set(key, opened);
      } catch (error) {
        if (!isRefusal(error)) throw error;
      }
    }
    const run: OpenedPack[] = [];
    for (const pack of [...packs.values()].sort((a, b) => a.first - b.first)) {
      if (pack.first <= lengthOf(run) && lengthOf(run) < pack.events) run.push(pack);
    }
    return run;
  }

  private async store(child: PendingChild, packs: OpenedPack[]): Promise<void> {
    if (packs.length === 0) return;
    const { home, session } = this.host;
    await using staged = await StagedSession.begin(home, { session: child.session }, { project: session.projectRoot });
    await staged.receive(packs.flatMap(({ offered }) => offered));
    if (isChildOf(staged.check(), child)) await staged.commit();
  }

  /** Adds the remote's events to the copy here, sends those that the remote lacks, and says whether that was all. */
  private async update(
    child: PendingChild,
    session: Session,
    connection: Connection,
    packs: OpenedPack[],
  ): Promise<boolean> {
    const { journal } = session;
    const held = lengthOf(packs);
    await receive(
      session,
      packs.filter(({ events }) => events > journal.length).flatMap(({ offered }) => offered),
    );
    if (await this.addJobIfDue(session)) return false;
    for await (const event of journal.scan(held, journal.length)) this.add(childrenIn([event]));
    const isComplete =
      journal.writable || (session.state.lastTurn !== undefined && journal.length >= (child.events ?? 0));
    if (!this.options.push && (held < journal.length || journal.hasErasures)) return false;

    const send = async (gaps: Range[]): Promise<void> => {
      const options = { maxBytes: await connection.packBytes(), key: this.host.session.journal.keys.reader };
      for (const gap of gaps)
        for await (const pack of packsOf(journal, { ...gap, ...options })) await connection.put(pack);
    };
    if (held < journal.length) {
      if (held > 0 && journal.writable && predatesErasure(session, held) && !(await this.announce(child, session)))
        return false;
      await send([{ from: held, until: journal.length }]);
      if (lengthOf(await this.read(connection, child)) <= held)
        throw new Error("it accepts the child's events, but does not give them back");
    }
    if (journal.hasErasures) {
      const standIns = new SeenStandIns(session);
      const cleaner = new RemoteCleaner(session, connection, standIns, send, this.host.session.journal.keys);
      const survey = await cleaner.survey();
      await standIns.apply();
      if (await this.addJobIfDue(session)) return false;
      const outcome = await cleaner.clean(survey, journal.length);
      child.old = outcome === "clean" ? undefined : outcome;
    }
    child.awaited = isComplete && !child.old ? undefined : true;
    return !child.awaited;
  }

  private async addJobIfDue(session: Session): Promise<boolean> {
    if (!hasReplacements(session)) return false;
    await addJob(this.host.home, session.id, { texts: [], messages: [] });
    return (this.changes.hasJobs = true);
  }

  /** Tells the other machines through the chat, since they do not look at a child again by themselves. */
  private async announce({ session, parent }: PendingChild, { journal }: Session): Promise<boolean> {
    const chat = this.host.session;
    if (chat.isBusy()) return false;
    chat.append("child.erased", { session, parent, events: journal.length });
    await chat.durable();
    return (this.changes.hasAppended = true);
  }
}

/** Call this after the chat's own exchange with `targets`. A child that fails is reported, and stays pending. */
export async function exchangeChildren(
  host: Host,
  remotes: Remotes,
  targets: KnownRemote[],
  options: ChildOptions,
  onProblem: (text: string) => void,
): Promise<ChildChanges> {
  const { journal, state } = host.session;
  const changes = { hasJobs: false, hasAppended: false };
  if (!journal.writable || (state.visibility !== "public" && !journal.keys.reader)) return changes;
  const progressOf = (): string => JSON.stringify(targets.map(({ children }) => children));
  const before = progressOf();
  try {
    const reached = targets.filter(({ problem, pullOnly }) => !problem && !pullOnly);
    for (const remote of reached) await new ChildExchange(host, remote, options, changes).run(onProblem);
    return changes;
  } finally {
    if (progressOf() !== before) await remotes.save();
  }
}
