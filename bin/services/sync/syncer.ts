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
import { copyBranch } from "./copy-branch.ts";
import { isOurs } from "./chain.ts";
import { exchangeChildren, hasUnsentChildren } from "./children.ts";
import { sentence } from "./connection.ts";
import { Exchange, type ExchangeOptions } from "./exchange.ts";
import { HeldInputs } from "./held-inputs.ts";
import { MessageHold } from "./missing-events.ts";
import { Remotes } from "./remotes.ts";
import { takeOver } from "./takeover.ts";
import type { Branch } from "./unlinked-packs.ts";
import { waitForRemote } from "./wait-for-remote.ts";
import { WriteLock, Lease } from "./write-lock.ts";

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
    const { session } = this.host;
    const { all, seen } = this.known;
    const { length } = session.journal;
    const remotes = all.map(({ url, holds, synced, problem }) => ({
      url,
      events: holds?.events ?? 0,
      synced,
      problem,
    }));
    const held = Math.max(...remotes.map(({ events }) => events));
    const longest = Math.max(!seen || isOurs(session, seen) ? 0 : seen.events, this.known.missing ?? 0);
    const missing = Math.max(this.isIncomplete ? 1 : 0, longest - (longest > length ? length : held));
    const state = this.exchange?.state ?? { doing: this.lock.held ? "pulling" : "nothing" };
    return { ...state, unpushed: this.unpushed(), missing, remotes };
  }

  /** Call this before each write. It starts a pull if another machine may have written since the last. */
  catchUp(): void {
    this.isWriter = true;
    if (!this.hasRemotes() || this.lock.held || this.host.inbox.busy || this.running > this.automatic.size) return;
    if (this.hasJustPulled() && !this.isIncomplete) return;
    const holdMs = this.pulledAt === undefined ? HOLD_MS : LATER_HOLD_MS;
    void this.syncInBackground({ push: true, holdMs });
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
    if (!this.isWriter || !this.hasRemotes() || this.host.session.journal.failure || !this.hasUnsent())
      return undefined;
    const limit = new AbortController();
    const giveUp = (): void => limit.abort(new Error(`The push did not end within ${CLOSING_MS / 1000} seconds.`));
    const stopTimer = this.host.world.after(CLOSING_MS, giveUp);
    const exchange = new Exchange(this.host, this.known, { push: true, signal: limit.signal });
    const problems: string[] = [];
    try {
      await exchange.run();
      const options = { push: true, retry: false, signal: limit.signal };
      if (!exchange.winner)
        await exchangeChildren(this.host, this.known, this.known.all, options, (text) => problems.push(text));
    } catch (error) {
      problems.push(sentence(error));
    }
    stopTimer();
    await exchange.close();
    if (exchange.winner) {
      return "Another machine wrote to this session too; the next opening or `annal sync pull` keeps both histories.";
    }
    if (this.unpushed() === 0 && problems.length === 0) return undefined;
    const why = [...exchange.problems(), ...problems].join(" ");
    return `Not all is pushed; run \`annal sync push\` before you go on elsewhere. ${why}`.trim();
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

  private hasRemotes(): boolean {
    try {
      return this.remotes.all.length > 0;
    } catch (error) {
      if (this.isWriter) this.warnOnce(`Sync is off: ${sentence(error)}`);
      return false;
    }
  }

  private unpushed(): number {
    const { writable, length } = this.host.session.journal;
    const targets = writable ? this.known.all.filter(({ pullOnly }) => !pullOnly) : [];
    return Math.max(0, ...targets.map(({ holds }) => length - (holds?.events ?? 0)));
  }

  private hasUnsent(): boolean {
    return this.unpushed() > 0 || (this.host.session.journal.writable && this.known.all.some(hasUnsentChildren));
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
      const isOccupied = inbox.busy || this.lock.held || (this.running > 0 && !this.turnEnded);
      if (isOccupied) return this.pushWhenIdle(IDLE_MS);
      if (summaries.runningCount > 0 && waits < WAITS_FOR_SUMMARIES) return this.pushWhenIdle(IDLE_MS, waits + 1);
      this.turnEnded = false;
      if (!this.hasUnsent()) return;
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
    let received = 0;
    for (let round = 0; ; round++) {
      signal.throwIfAborted();
      const exchange: Exchange = new Exchange(this.host, this.known, {
        ...request,
        signal,
        onNewEvents: () => this.host.inbox.busy || lease.renew(HOLD_MS),
        copyLosers: (losers) => this.copyLosers(losers),
        onPulled: () => {
          const { messages } = exchange.received;
          if (messages > 0 && request.automatic && !this.following) {
            this.host.live.notice("info", `Pulled ${plural(messages, "message")}.`);
          }
          this.notePull();
          lease.end();
        },
        onProgress: () => this.changed(),
      });
      this.exchange = exchange;
      this.changed();
      try {
        await exchange.run();
        for (const refusal of exchange.refusals()) this.warnOnce(refusal);
        received += exchange.received.events;
        if (!exchange.winner) {
          const synced = exchange.peers.map(({ remote }) => remote);
          // Children that the remote lacks may never come, so they are not looked for after every turn.
          const options = { ...request, retry: !request.automatic || request.holdMs === HOLD_MS, signal };
          await exchangeChildren(this.host, this.known, synced, options, (text) => this.warnOnce(text));
          const problems = exchange.problems();
          const allFailed = problems.length === exchange.peers.length;
          return { sent: exchange.sent, received, problems, allFailed, shortfall: exchange.shortfall() };
        }
        if (round === MAX_TAKEOVERS) throw new AnnalError("remote", "The remotes keep changing; try again later.");
        received += await this.switchToWinner(exchange, lease, signal);
      } finally {
        this.exchange = undefined;
        await exchange.close();
      }
    }
  }

  /** Copies from the branches that lost to ours, so that the chat need not wait for their machines to come back. */
  private async copyLosers(losers: Branch[]): Promise<boolean> {
    const { session, inbox, live } = this.host;
    const { turn, queue } = session.state;
    const isPending =
      inbox.busy || this.messages.isQueueing || turn !== undefined || (session.foreign && queue.length > 0);
    if (losers.length === 0 || !session.journal.writable) return true;
    if (isPending || this.isIncomplete) return false;
    const release = this.lock.hold();
    try {
      let copied = 0;
      for (const loser of losers) copied += await copyBranch(loser, session);
      const what = `What the other one had (${plural(copied, "message")})`;
      if (copied > 0) live.notice("info", `Two machines wrote to this session. ${what} is copied into it as history.`);
      return true;
    } finally {
      release();
    }
  }

  /** Returns how many events the winning branch brought. */
  private async switchToWinner({ winner, lengthBefore }: Exchange, lease: Lease, signal: AbortSignal): Promise<number> {
    while (this.host.inbox.busy || this.messages.isQueueing) {
      await abortable(Promise.all([this.host.inbox.idle(), this.messages.queued()]), signal);
    }
    const release = this.lock.hold();
    try {
      const { host, inputs, warn } = this;
      await takeOver({ host, inputs, warn, remotes: this.known, signal }, winner!, lengthBefore);
      lease.renew(HOLD_MS);
      // What was copied into the winning history has yet to be pushed.
      if (!this.host.session.foreign) this.wrote("message");
      return this.known.published!.events - winner!.divergence;
    } finally {
      release();
    }
  }
}
