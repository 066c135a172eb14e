// Decides when a hosted session syncs with its remotes, and runs one exchange at a time.
import QuickLRU from "quick-lru";
import {
  abortable,
  AnnalError,
  CLOSED,
  type Host,
  plural,
  sharedController,
  type SyncStatus,
  withController,
} from "../../../core/index.ts";
import { isErasureDue } from "../erase/due.ts";
import { Backlog } from "./backlog.ts";
import { hasReplacements } from "./chain.ts";
import { type ChildOptions, exchangeChildren } from "./children.ts";
import { sentence } from "./connection.ts";
import { eraseInOthers, eraseWhatIsDue } from "./due-erasures.ts";
import { Exchange, type ExchangeOptions } from "./exchange.ts";
import { HeldInputs } from "./held-inputs.ts";
import { copyLosingBranches } from "./losing-branches.ts";
import { MessageHold } from "./missing-events.ts";
import { type KnownRemote, Remotes } from "./remotes.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";
import { takeOver } from "./takeover.ts";
import type { Branch } from "./unlinked-packs.ts";
import { waitForRemote } from "./wait-for-remote.ts";
import { Lease, WriteLock } from "./write-lock.ts";

/** How long writes wait for a silent pull. The shorter wait applies to pulls before later turns. */
export const HOLD_MS = 5000;
const LATER_HOLD_MS = 2000;
/** A pull stays fresh this long, since nobody works on another machine and comes back sooner. */
export const FRESH_MS = 10_000;
export const IDLE_MS = 1000;
export const CLOSING_MS = 5000;
export const FIRST_RETRY_MS = 30_000;
const LONGEST_RETRY_MS = 600_000;
/** A push waits up to this many times `IDLE_MS` for the summaries of its turn. */
const WAITS_FOR_SUMMARIES = 10;
const MAX_TAKEOVERS = 3;
/** A takeover, an erasure, a copy from a losing branch and an erased child each take one more exchange. */
const MAX_EXCHANGES = 16;

const KEEP_CHANGING = new AnnalError("remote", "The remotes keep changing; try again later.");

const OVERTAKEN = new Error("A later exchange took over.");

export interface SyncOptions extends Pick<ExchangeOptions, "push" | "check" | "only"> {
  /** Writes wait for the pull, unless it brings nothing for this long. */
  holdMs?: number;
  /** The user did not ask for this sync, so a later one may abort it. */
  automatic?: boolean;
}

export interface Outcome {
  sent: number;
  received: number;
  /** One message for each remote that failed. */
  problems: string[];
  allFailed: boolean;
  shortfall?: AnnalError;
}

export class Syncer {
  readonly lock = new WriteLock();
  readonly messages: MessageHold = new MessageHold(this);
  readonly inputs: HeldInputs;
  private readonly known: Remotes;
  private readonly backlog: Backlog;
  private loaded = false;
  private readonly lifetime = sharedController();
  private readonly automatic = new Set<AbortController>();
  private running = 0;
  private lastSync: Promise<unknown> = Promise.resolve();
  private exchange: Exchange | undefined;
  /** The time of the last pull, by both clocks. */
  private pulledAt: { monotonic: number; wall: number } | undefined;
  /** Whether this process has written or is about to. One that only reads does not push on closing. */
  private isWriter = false;
  private turnEnded = false;
  private failures = 0;
  private timer: { stop(): void; isRetry: boolean } | undefined;
  private following: Promise<void> | undefined;
  private followers: (() => boolean)[] = [];
  private readonly warnings = new Set<string>();

  constructor(readonly host: Host) {
    this.known = new Remotes(host.home, host.session.id);
    this.backlog = new Backlog(host, this.known);
    this.inputs = new HeldInputs(host, this.warn);
  }

  readonly warn = (text: string): void => {
    if (this.host.live.listeners.size > 0) this.host.live.notice("warning", text);
    else this.host.tell(text);
  };

  /** Throws if remotes.json is damaged. */
  get remotes(): Remotes {
    if (!this.loaded) this.known.load();
    this.loaded = true;
    return this.known;
  }

  get status(): SyncStatus | undefined {
    if (!this.hasRemotes()) return undefined;
    const state = this.exchange?.state ?? { doing: this.lock.held ? "pulling" : "nothing" };
    return { ...state, ...this.backlog.status() };
  }

  /** Call this before each write. It starts a pull if another machine may have written since the last. */
  catchUp({ push = true } = {}): void {
    this.isWriter = true;
    if (!this.hasRemotes() || this.lock.held || this.host.inbox.busy || this.running > this.automatic.size) return;
    if (this.hasJustPulled() && !this.isIncomplete) return;
    const holdMs = this.pulledAt === undefined ? HOLD_MS : LATER_HOLD_MS;
    void this.syncInBackground({ push, holdMs });
  }

  /** Call this for each event that this machine wrote, to schedule a push. */
  wrote(type: string): void {
    this.isWriter = true;
    this.turnEnded ||= type === "turn.ended";
    if (this.hasRemotes() && (!this.timer || (this.timer.isRetry && this.turnEnded))) this.pushWhenIdle(IDLE_MS);
  }

  /** Pulls whatever comes, until the host closes or nobody wants it any more. */
  follow(isWanted: () => boolean): Promise<void> {
    this.followers.push(isWanted);
    this.following ??= this.keepPulling().finally(() => (this.following = undefined));
    return this.following;
  }

  async sync(request: SyncOptions): Promise<Outcome> {
    const lease = new Lease(this.lock, this.host.world);
    if (request.holdMs && !this.host.inbox.busy) lease.renew(request.holdMs);
    if (request.holdMs) this.abortAutomatic();
    this.running += 1;
    this.notePull();
    const before = this.lastSync;
    const synced = withController(this.lifetime.signal, async (controller) => {
      if (request.automatic) this.automatic.add(controller);
      try {
        await before;
        return await this.exchangeUntilSettled(request, lease, controller.signal);
      } finally {
        this.automatic.delete(controller);
      }
    }).finally(() => {
      this.running -= 1;
      lease.end();
      this.changed();
    });
    this.lastSync = Promise.allSettled([before, synced]).then(() => {});
    return synced;
  }

  /** Runs `change` while no exchange is under way. */
  async betweenSyncs<Result>(change: () => Promise<Result>): Promise<Result> {
    // Aborting a pull that writes are waiting for would let them fork the session.
    await this.lock.whenFree(async () => {});
    this.abortAutomatic();
    const changed = this.lastSync.then(change).finally(() => this.changed());
    this.lastSync = changed.catch(() => {});
    return changed;
  }

  changeRemotes<Result>(change: () => Result): Promise<Result> {
    return this.betweenSyncs(async () => {
      const result = change();
      await this.remotes.save();
      return result;
    });
  }

  async stop(): Promise<void> {
    this.timer?.stop();
    this.messages.close();
    this.lifetime.abort(CLOSED);
    await this.lastSync;
  }

  /** Pushes after the host has written its last event. Returns a warning for the user, if there is one. */
  async pushOnClosing(): Promise<string | undefined> {
    if (!this.isWriter || !this.hasRemotes() || this.host.session.journal.failure || !this.backlog.hasUnsent())
      return undefined;
    const limit = new AbortController();
    const giveUp = (): void => limit.abort(new Error(`The push did not end within ${CLOSING_MS / 1000} seconds.`));
    const stopTimer = this.host.world.after(CLOSING_MS, giveUp);
    let problems: string[] = [];
    let hasLost = false;
    try {
      for (let round = 0, isSettled = false; !isSettled && !limit.signal.aborted && round < MAX_EXCHANGES; round++) {
        // A losing branch is copied only if its packs are to go.
        const copyLosers = this.backlog.hasUncleaned() ? this.copyLosers : undefined;
        const options = { push: true, retry: false, signal: limit.signal };
        const exchange = new Exchange(this.host, this.known, { ...options, copyLosers });
        await exchange.run().finally(() => {
          problems = exchange.problems();
          return exchange.close();
        });
        hasLost = exchange.winner !== undefined;
        if (hasLost) break;
        if (this.isErasureDue()) await eraseWhatIsDue(this.host);
        else if (!exchange.isUnfinished)
          isSettled = await this.syncChildren(this.known.all, options, (text) => problems.push(text));
      }
    } catch (error) {
      problems.unshift(sentence(error));
    }
    stopTimer();
    if (this.isErasureDue()) await eraseWhatIsDue(this.host);
    if (hasLost) {
      return "Another machine wrote to this session too; the next opening or `annal sync pull` keeps both histories.";
    }
    if (this.backlog.unpushed() === 0 && !this.backlog.hasUncleaned() && problems.length === 0) return undefined;
    return `Not all is pushed; run \`annal sync push\` before you go on elsewhere. ${problems.join(" ")}`.trim();
  }

  /** Another machine is known to have written something that is not here. */
  get isIncomplete(): boolean {
    return this.hasRemotes() && this.known.missing !== undefined;
  }

  private notePull(): void {
    this.pulledAt = { monotonic: performance.now(), wall: this.host.world.now() };
  }

  /** The monotonic clock stops while a laptop sleeps, so a jump of the wall clock also makes a pull stale. */
  private hasJustPulled(): boolean {
    if (!this.pulledAt) return false;
    const { monotonic, wall } = this.pulledAt;
    return performance.now() - monotonic < FRESH_MS && Math.abs(this.host.world.now() - wall) < FRESH_MS;
  }

  hasRemotes(): boolean {
    try {
      return this.remotes.all.length > 0;
    } catch (error) {
      if (this.isWriter) this.warnOnce(`Sync is off: ${sentence(error)}`);
      return false;
    }
  }

  private warnOnce(text: string): void {
    if (this.warnings.has(text)) return;
    this.warnings.add(text);
    this.warn(text);
  }

  private changed(): void {
    this.messages.update();
    this.host.live.notify({ type: "sync" });
  }

  private abortAutomatic(): void {
    for (const controller of this.automatic) controller.abort(OVERTAKEN);
  }

  private pushWhenIdle(milliseconds: number, waits = 0): void {
    this.timer?.stop();
    if (this.lifetime.signal.aborted) return;
    const stop = this.host.world.after(milliseconds, () => {
      const { inbox, summaries } = this.host;
      this.timer = undefined;
      // A remote that hangs must not keep a finished turn from the others.
      const isOccupied = inbox.busy || this.host.swapping || this.lock.held || (this.running > 0 && !this.turnEnded);
      if (isOccupied) return this.pushWhenIdle(IDLE_MS);
      if (summaries.runningCount > 0 && waits < WAITS_FOR_SUMMARIES) return this.pushWhenIdle(IDLE_MS, waits + 1);
      this.turnEnded = false;
      if (!this.backlog.hasUnsent()) return;
      this.abortAutomatic();
      void this.syncInBackground({ push: true });
    });
    this.timer = { stop, isRetry: milliseconds > IDLE_MS };
  }

  private async syncInBackground(request: SyncOptions): Promise<void> {
    let problems: string[];
    try {
      const outcome = await this.sync({ ...request, automatic: true });
      problems = outcome.problems.map((problem) => `Sync failed, and will be tried again. ${problem}`);
      if (outcome.shortfall) this.warnOnce(outcome.shortfall.message);
    } catch (error) {
      if (error === OVERTAKEN || error === CLOSED || this.host.session.journal.failure) return;
      problems = [`Sync failed: ${sentence(error)}`];
    }
    // Only the first failure in a row is announced. The status line shows the current state.
    if (this.failures === 0) for (const problem of problems) this.warn(problem);
    this.failures = problems.length > 0 ? this.failures + 1 : 0;
    if (this.failures > 0 && !this.timer && request.push) {
      this.pushWhenIdle(Math.min(FIRST_RETRY_MS * 2 ** (this.failures - 1), LONGEST_RETRY_MS));
    }
  }

  private async keepPulling(): Promise<void> {
    const { signal } = this.lifetime;
    const seenHeads = new QuickLRU<string, true>({ maxSize: 10_000 });
    while (!signal.aborted && this.hasRemotes() && !this.host.session.journal.failure) {
      this.followers = this.followers.filter((isWanted) => isWanted());
      if (this.followers.length === 0) return;
      await this.syncInBackground({});
      await waitForRemote(this.host, this.known.all, seenHeads, signal).catch(() => {});
    }
  }

  private async exchangeUntilSettled(request: SyncOptions, lease: Lease, signal: AbortSignal): Promise<Outcome> {
    // A pull that a write waits for leaves this machine's own job to that write, which reports on it.
    const isBeforeWrite = request.automatic && request.holdMs !== undefined;
    const mustErase = (): boolean => hasReplacements(this.host.session) || (!isBeforeWrite && this.isErasureDue());
    let [sent, received, takeovers] = [0, 0, 0];
    for (let round = 0; round < MAX_EXCHANGES; round++) {
      if (mustErase()) await this.whileIdle(lease, signal, () => eraseWhatIsDue(this.host));
      signal.throwIfAborted();
      const exchange: Exchange = new Exchange(this.host, this.known, {
        ...request,
        retry: !request.automatic,
        signal,
        onNewEvents: () => this.host.inbox.busy || lease.renew(HOLD_MS),
        copyLosers: this.copyLosers,
        onPulled: () => {
          const { messages } = exchange.received;
          if (messages > 0 && request.automatic && !this.following) {
            this.host.live.notice("info", `Pulled ${plural(messages, "message")}.`);
          }
          this.notePull();
          if (!hasReplacements(this.host.session)) lease.end();
          else if (!this.host.inbox.busy) lease.renew(HOLD_MS);
        },
        onProgress: () => this.changed(),
      });
      this.exchange = exchange;
      this.changed();
      try {
        await exchange.run();
        for (const refusal of exchange.refusals()) this.warnOnce(refusal);
        sent += exchange.sent;
        received += exchange.received.events;
        if (exchange.winner) {
          if (takeovers++ === MAX_TAKEOVERS) break;
          received += await this.whileIdle(lease, signal, () => this.switchToWinner(exchange, signal));
        } else if (!mustErase() && !exchange.isUnfinished) {
          const synced = this.isErasureDue() ? [] : exchange.peers.map(({ remote }) => remote);
          // Children that the remote lacks may never come, so they are not looked for after every turn.
          const options = { ...request, retry: !request.automatic || request.holdMs === HOLD_MS, signal };
          if (!(await this.syncChildren(synced, options, (text) => this.warnOnce(text)))) continue;
          const problems = exchange.problems();
          const allFailed = problems.length === exchange.peers.length;
          return { sent, received, problems, allFailed, shortfall: exchange.shortfall() };
        }
      } finally {
        this.exchange = undefined;
        await exchange.close();
        // An erasure that has come must not wait for the next opening because this exchange failed or was cut short.
        if (hasReplacements(this.host.session)) await this.eraseReceived(lease);
      }
    }
    throw KEEP_CHANGING;
  }

  /** Says whether they are settled. After a child's erasure, another exchange has more to send. */
  private async syncChildren(
    targets: KnownRemote[],
    options: ChildOptions,
    warn: (text: string) => void,
  ): Promise<boolean> {
    const { hasJobs, hasAppended } = await exchangeChildren(this.host, this.known, targets, options, warn);
    if (hasJobs) await eraseInOthers(this.host);
    return !hasJobs && !hasAppended;
  }

  private isErasureDue(): boolean {
    return isErasureDue(this.host.home, this.host.session);
  }

  private async eraseReceived(lease: Lease): Promise<void> {
    const { host, lifetime } = this;
    if (host.session.journal.failure) return;
    // A closing host has suspended its turn, or is about to.
    if (lifetime.signal.aborted) await host.inbox.suspend();
    await this.whileIdle(lease, lifetime.signal, () => eraseWhatIsDue(this.host));
  }

  /** Waits for the running turn, and keeps every write out during `work` and until the next exchange has pulled. */
  private async whileIdle<Result>(lease: Lease, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    while (this.host.inbox.busy || this.messages.isQueueing) {
      await abortable(Promise.all([this.host.inbox.idle(), this.messages.queued()]), signal);
    }
    const release = this.lock.hold();
    try {
      return await work();
    } finally {
      lease.renew(HOLD_MS);
      release();
    }
  }

  /** Copies from the branches that lost to ours, so that the chat need not wait for their machines to come back. */
  private readonly copyLosers = async (losers: Branch[], standIns: SeenStandIns): Promise<boolean> => {
    const { session, inbox } = this.host;
    const { journal } = session;
    const { turn, queue } = session.state;
    const isPending =
      inbox.busy || this.messages.isQueueing || turn !== undefined || (session.foreign && queue.length > 0);
    if (losers.length === 0 || !journal.writable) return true;
    if (isPending || this.isIncomplete) return false;
    const release = this.lock.hold();
    try {
      await copyLosingBranches(this.host, this.known, losers, standIns, this.warn);
      return true;
    } finally {
      release();
    }
  };

  /** Returns how many events the winning branch brought. */
  private async switchToWinner({ winner, lengthBefore }: Exchange, signal: AbortSignal): Promise<number> {
    const { host, inputs, warn } = this;
    await takeOver({ host, inputs, warn, remotes: this.known, signal }, winner!, lengthBefore);
    // What was copied into the winning history has yet to be pushed.
    if (!host.session.foreign) this.wrote("message");
    return this.known.published!.events - winner!.divergence;
  }
}
