// Syncs the sessions of a chat's child agents. Each has its own address at the chat's remotes, derived from the chat's
// writer key, and its packs are sealed with the chat's reader key. So no key travels, and a pulled child is read-only.
import {
  AnnalError,
  type Host,
  type JournalEvent,
  type Pack,
  packsOf,
  receive,
  type Session,
  type SessionEvent,
  shortId,
} from "../../../core/index.ts";
import { StagedSession } from "../store/staged-session.ts";
import { checkSignatures, extentAt, isOurs, isRefusal, openPack, type OpenedPack } from "./chain.ts";
import { Connection, describeProblem, locationAt } from "./connection.ts";
import type { KnownRemote, PendingChild, Remotes } from "./remotes.ts";
import { childSeed } from "./secrets.ts";

const SAVE_SCAN_EVERY = 4096;

export interface ChildOptions {
  push?: boolean;
  /** Looks at every child again, and not only at those that are pending. */
  check?: boolean;
  /** Also looks for the children that the remote lacked last time. */
  retry: boolean;
  signal: AbortSignal;
}

function childrenIn(events: JournalEvent[]): PendingChild[] {
  return (events as SessionEvent[]).flatMap(({ type, body, session }) =>
    type === "child.started" ? [{ session: body.session, parent: session }] : [],
  );
}

/** An event can name any session as a child. Only one whose own first event agrees is read or sent. */
function isChildOf({ state }: Session, { parent }: PendingChild): boolean {
  return state.parent?.relation === "child" && state.parent.session === parent;
}

/** Whether a push may still have a child to send to this remote. */
export function hasUnsentChildren({ holds, children, pullOnly }: KnownRemote): boolean {
  if (pullOnly || !holds) return false;
  return (children?.scanned?.events ?? 0) < holds.events || children!.pending.some(({ awaited }) => !awaited);
}

class ChildExchange {
  private readonly progress: NonNullable<KnownRemote["children"]>;

  constructor(
    private readonly host: Host,
    private readonly remote: KnownRemote,
    private readonly options: ChildOptions,
  ) {
    this.progress = remote.children ??= { pending: [] };
  }

  async run(onProblem: (text: string) => void): Promise<void> {
    await this.scan();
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
    for (const child of children) if (!pending.some(({ session }) => session === child.session)) pending.push(child);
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
    const isOwn = host.home.has(child.session) && host.home.findKeys(child.session)?.writer !== undefined;
    if (host.setup.hosts.has(child.session) || (isOwn && !options.push)) return false;
    const writer = childSeed(host.session.journal.keys.writer!, child.session);
    using connection = new Connection(host.setup, await locationAt(host.setup, this.remote.url, writer), {
      ...options,
      writer,
    });
    const events = await this.read(connection, child);
    this.add(childrenIn(events));
    if (!host.home.has(child.session)) await this.store(child, events);
    const packBytes = await connection.packBytes();
    const here = await this.update(child, events, packBytes);
    if (options.push) for (const pack of here.lacked) await connection.put(pack);
    else if (here.lacked.length > 0) return false;
    if (here.lacked.length > 0 && (await this.read(connection, child)).length <= events.length) {
      throw new Error("it accepts the child's events, but does not give them back");
    }
    const isDone = isOwn || here.isFinished;
    child.awaited = isDone ? undefined : true;
    return isDone;
  }

  /** Returns the child's verified events from seq 0 up to a gap. A child is one turn, so it fits in memory. */
  private async read(connection: Connection, child: PendingChild): Promise<JournalEvent[]> {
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
    const events: JournalEvent[] = [];
    for (const { first, values } of [...packs.values()].sort((a, b) => a.first - b.first)) {
      if (first <= events.length) for (const event of values.slice(events.length - first)) events.push(event);
    }
    return events;
  }

  private async store(child: PendingChild, events: JournalEvent[]): Promise<void> {
    if (events.length === 0) return;
    const { home, session } = this.host;
    await using staged = await StagedSession.begin(home, { session: child.session }, { project: session.projectRoot });
    await staged.receive(events);
    if (isChildOf(staged.check(), child)) await staged.commit();
  }

  /** Adds the remote's events to the copy here, and packs those that the remote lacks. */
  private async update(
    child: PendingChild,
    events: JournalEvent[],
    maxBytes: number,
  ): Promise<{ lacked: Pack[]; isFinished: boolean }> {
    const { home, session: chat } = this.host;
    if (!home.has(child.session)) return { lacked: [], isFinished: false };
    const session = await home.open(child.session);
    try {
      if (!isChildOf(session, child)) return { lacked: [], isFinished: true };
      const { journal } = session;
      await receive(session, events.slice(journal.length));
      for await (const event of journal.scan(events.length, journal.length)) this.add(childrenIn([event]));
      const lacked: Pack[] = [];
      const range = { from: events.length, maxBytes, key: chat.journal.keys.reader };
      for await (const pack of packsOf(journal, range)) lacked.push(pack);
      return { lacked, isFinished: session.state.lastTurn !== undefined };
    } finally {
      await session.close();
    }
  }
}

/** Call this after the chat's own exchange with `targets`. A child that fails is reported, and stays pending. */
export async function exchangeChildren(
  host: Host,
  remotes: Remotes,
  targets: KnownRemote[],
  options: ChildOptions,
  onProblem: (text: string) => void,
): Promise<void> {
  const { journal, state } = host.session;
  if (!journal.writable || (state.visibility !== "public" && !journal.keys.reader)) return;
  const progressOf = (): string => JSON.stringify(targets.map(({ children }) => children));
  const before = progressOf();
  try {
    const reached = targets.filter(({ problem, pullOnly }) => !problem && !pullOnly);
    for (const remote of reached) await new ChildExchange(host, remote, options).run(onProblem);
  } finally {
    if (progressOf() !== before) await remotes.save();
  }
}
