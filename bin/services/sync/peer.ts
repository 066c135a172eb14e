// Pulls from and pushes to one remote during one exchange.
import { AnnalError, codeOf, type Host, type Pack, packsOf, sha256 } from "../../../core/index.ts";
import { extentAt, isOurs } from "./chain.ts";
import { Connection, describeProblem } from "./connection.ts";
import { digestOf, type PackSorter, type Source } from "./pack-sorter.ts";
import { type Range, Ranges } from "./ranges.ts";
import { lastWorkIn } from "./rank.ts";
import type { KnownRemote } from "./remotes.ts";

const PUTS_AT_ONCE = 8;
/** Sealed packs compress to about half their size, so they take more events. That spares a relay's rate limit. */
const COMPRESSION = 2;
/** How many events before the end a listing begins. */
const LISTED_EVENTS = 2048;

export interface PeerOptions {
  /** Ignores the record of what the remote held, and reads everything again. */
  check?: boolean;
  /** The user has just named this remote. */
  named: boolean;
  signal: AbortSignal;
  onProgress(waiting?: string): void;
}

export class Peer implements Source {
  holds = new Ranges();
  readonly sent = new Set<string>();
  /** How many events the remote has acknowledged in this exchange, and how many it lacked. */
  acknowledged = 0;
  lacked = 0;
  /** The remote has been read to its end, so `holds` is complete. */
  answered = false;
  /** Nothing before this seq has been read. */
  readFrom: number;
  refusal: { packs: number; first: AnnalError } | undefined;
  /** Set if the last read skipped a damaged pack. That must not stop the push, which would replace the pack. */
  damage: AnnalError | undefined;
  /** How many events of our chain the remote held before this exchange. */
  readonly heldBefore: number;
  readonly connection: Connection;
  private rivals: string | undefined;

  constructor(
    private readonly host: Host,
    readonly remote: KnownRemote,
    private readonly sorter: PackSorter,
    private readonly options: PeerOptions,
  ) {
    const { session } = host;
    this.heldBefore = remote.holds && isOurs(session, remote.holds) ? remote.holds.events : 0;
    // The last event is read again, as proof that the remote still has it.
    this.readFrom = options.check ? 0 : Math.max(0, this.heldBefore - 1);
    this.holds.add(0, this.readFrom);
    const writer = remote.pullOnly ? undefined : session.journal.keys.writer;
    // A remote from a link should hold the session, even though this machine has never reached it.
    const expected = !options.named || remote.holds !== undefined || remote.synced !== undefined;
    const { signal, onProgress: waiting } = options;
    this.connection = new Connection(host.setup, remote, { writer, expected, signal, waiting });
  }

  /** How many events of our chain the remote is taken to hold, with no gap. */
  get length(): number {
    return this.answered ? this.holds.start : Math.max(this.holds.start, this.heldBefore);
  }

  progressed(): void {
    if (this.connection.isTimed) this.connection.progressed();
    this.options.onProgress();
  }

  refused(why: AnnalError): void {
    this.refusal = { packs: (this.refusal?.packs ?? 0) + 1, first: this.refusal?.first ?? why };
  }

  async pull(): Promise<void> {
    await this.read(this.readFrom);
    if (this.readFrom > 0 && this.holds.start < this.heldBefore) {
      // The remote has lost an unknown number of events, so all of it is read again.
      this.holds = new Ranges();
      await this.read(0);
    }
    // A shorter branch wins if it has later work, so the reading must go back to our last work message.
    const lastWork = Math.max(0, lastWorkIn(this.host.session, this.holds.start));
    const from = Math.min(lastWork, await this.startOfNewRivals());
    if (from < this.readFrom) await this.read(from);
    this.answered = true;
  }

  /** Call this once the chat has copied from the losing branches, so that they are not read again. */
  markRivalsCopied(): void {
    if (this.answered && !this.refusal) this.remote.rivals = this.rivals;
  }

  /** Finds a branch that arrived late and ends before the part that was read. It cannot win, but is copied. */
  private async startOfNewRivals(): Promise<number> {
    const { session } = this.host;
    const heads: string[] = [];
    let start = Infinity;
    for await (const { first, count, head } of this.connection.list(Math.max(0, this.holds.start - LISTED_EVENTS))) {
      if (isOurs(session, { events: first + count, head })) continue;
      heads.push(head);
      start = Math.min(start, first);
    }
    this.rivals = heads.length > 0 ? sha256(heads.sort().join()) : undefined;
    return this.rivals === this.remote.rivals ? Infinity : start;
  }

  async read(from: number): Promise<void> {
    this.readFrom = Math.min(this.readFrom, from);
    this.damage = undefined;
    try {
      for await (const pack of this.connection.read(from)) await this.sorter.offer(pack, this);
    } catch (error) {
      if (codeOf(error) !== "unverified") throw error;
      this.damage = new AnnalError("unverified", describeProblem(this.remote.url, error));
    } finally {
      this.connection.pauseTimer();
      await this.sorter.finished();
    }
  }

  /** Sends the events in `gaps`. The remote counts as holding them only once they have been read back. */
  async push(gaps: Range[]): Promise<void> {
    const { connection } = this;
    const { journal } = this.host.session;
    const running = new Set<Promise<unknown>>();
    let failure: { error: unknown } | undefined;
    this.lacked = this.acknowledged + gaps.reduce((sum, { from, until }) => sum + until - from, 0);
    connection.progressed();
    try {
      const isSealed = journal.keys.reader !== undefined;
      const maxBytes = (await connection.packBytes()) * (isSealed ? COMPRESSION : 1);
      for (const gap of gaps) {
        for await (const pack of packsOf(journal, { ...gap, maxBytes })) {
          if (failure) break;
          const put: Promise<unknown> = this.put(pack)
            .catch((error: unknown) => (failure ??= { error }))
            .finally(() => running.delete(put));
          running.add(put);
          if (running.size >= PUTS_AT_ONCE) await Promise.race(running);
        }
      }
    } finally {
      await Promise.all(running);
      connection.pauseTimer();
    }
    if (failure) throw failure.error;
  }

  /** Puts what was learned into the remote's record. */
  record(): void {
    this.remote.holds = extentAt(this.host.session, this.length);
  }

  close(): void {
    this.connection[Symbol.dispose]();
  }

  private async put(pack: Pack): Promise<void> {
    this.sent.add(digestOf(pack));
    await this.connection.put(pack);
    this.acknowledged += pack.count;
    this.options.onProgress();
  }
}
