// Decides when a hosted session syncs with its remotes, and runs one exchange at a time.
import QuickLRU from "quick-lru";
import { CLOSED, type Host, sharedController, type SyncStatus, withController } from "../../../core/index.ts";
import { Backlog } from "./backlog.ts";
import { sentence } from "./connection.ts";
import { HeldInputs } from "./held-inputs.ts";
import { MessageHold } from "./missing-events.ts";
import { Remotes } from "./remotes.ts";
import { HOLD_MS, type Outcome, Settler, type SyncOptions } from "./settler.ts";
import { waitForRemote } from "./wait-for-remote.ts";
import { Lease, WriteLock } from "./write-lock.ts";

/** Writes wait less long for the pulls before later turns. */
const LATER_HOLD_MS = 2000;
/** A pull stays fresh this long, since nobody works on another machine and comes back sooner. */
export const FRESH_MS = 10_000;
export const IDLE_MS = 1000;
export const FIRST_RETRY_MS = 30_000;
const LONGEST_RETRY_MS = 600_000;
/** A push waits up to this many times `IDLE_MS` for the summaries of its turn. */
const WAITS_FOR_SUMMARIES = 10;

const OVERTAKEN = new Error("A later exchange took over.");

export class Syncer {
  readonly lock = new WriteLock();
  readonly messages: MessageHold = new MessageHold(this);
  readonly inputs: HeldInputs;
  private readonly known: Remotes;
  private readonly backlog: Backlog;
  private readonly settler: Settler;
  private loaded = false;
  private readonly lifetime = sharedController();
  private readonly automatic = new Set<AbortController>();
  private running = 0;
  private lastSync: Promise<unknown> = Promise.resolve();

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
    this.settler = new Settler(this, this.known, this.backlog, this.lifetime.signal);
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
    const state = this.settler.exchange?.state ?? { doing: this.lock.held ? "pulling" : "nothing" };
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
        return await this.settler.run(request, lease, controller.signal);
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
    return this.settler.pushOnClosing();
  }

  get isFollowing(): boolean {
    return this.following !== undefined;
  }

  /** Another machine is known to have written something that is not here. */
  get isIncomplete(): boolean {
    return this.hasRemotes() && this.known.missing !== undefined;
  }

  notePull(): void {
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

  warnOnce(text: string): void {
    if (this.warnings.has(text)) return;
    this.warnings.add(text);
    this.warn(text);
  }

  changed(): void {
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
}
