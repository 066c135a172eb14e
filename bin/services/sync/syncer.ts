// Decides when a hosted session visits its remotes, one exchange at a time.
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
import { carry } from "./carry.ts";
import { isOurs } from "./chain.ts";
import { exchangeChildren, hasUnsentChildren } from "./children.ts";
import { sentence } from "./connection.ts";
import { Exchange, type ExchangeOptions } from "./exchange.ts";
import { MessageGate } from "./missing-events.ts";
import { Remotes } from "./remotes.ts";
import { takeOver, type TakeoverParts } from "./takeover.ts";
import type { Branch } from "./unlinked-packs.ts";
import { waitForNews } from "./wait-for-remote.ts";
import { type Gate, Lease } from "./write-lock.ts";

/** How long writes wait for a pull that brings nothing: on opening or once it has begun to, and before a later turn. */
export const PATIENCE_MS = 5000;
const LATER_PATIENCE_MS = 2000;
/** Nobody goes to another machine, works there and comes back within this time. */
export const FRESH_MS = 10_000;
export const IDLE_MS = 1000;
export const CLOSING_MS = 5000;
export const FIRST_RETRY_MS = 30_000;
const LONGEST_RETRY_MS = 600_000;
/** A push waits so many times `IDLE_MS` for the summaries of its turn. */
const WAITS_FOR_SUMMARIES = 10;
const MAX_TAKEOVERS = 3;

const OVERTAKEN = new Error("A later exchange took over.");

export interface SyncedSession extends Pick<TakeoverParts, "host" | "reopen" | "warn"> {
  gate: Gate;
}

export interface Visit extends Pick<ExchangeOptions, "push" | "check" | "only"> {
  /** Writes wait for its pull, unless that brings nothing for so long. */
  patience?: number;
  /** Nobody asked for it, so a later visit may cut it short. */
  automatic?: boolean;
}

export interface Outcome {
  sent: number;
  received: number;
  /** One for each remote that failed. */
  problems: string[];
  allFailed: boolean;
  shortfall?: AnnalError;
}

export class Syncer {
  readonly messages: MessageGate;
  private readonly known: Remotes;
  private loaded = false;
  private readonly lifetime = sharedController();
  private readonly automatic = new Set<AbortController>();
  private visits = 0;
  private lastVisit: Promise<unknown> = Promise.resolve();
  private exchange: Exchange | undefined;
  /** By the monotonic clock, and by the wall clock. */
  private pulledAt: { monotonic: number; wall: number } | undefined;
  /** This launch is here to write, and not only to look. */
  private engaged = false;
  private turnEnded = false;
  private failures = 0;
  private timer: { stop(): void; isRetry: boolean } | undefined;
  private following: Promise<void> | undefined;
  private followers: (() => boolean)[] = [];
  private readonly said = new Set<string>();

  constructor(private readonly parts: SyncedSession) {
    this.known = new Remotes(parts.host.home, parts.host.session.id);
    this.messages = new MessageGate({
      gate: parts.gate,
      isIncomplete: () => this.isIncomplete,
      follow: (isWanted) => void this.follow(isWanted),
      warn: (text) => parts.warn(text),
    });
  }

  /** Throws if their file is broken. */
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
    const state = this.exchange?.state ?? { doing: this.parts.gate.held ? "pulling" : "nothing" };
    return { ...state, unpushed: this.unpushed(), missing, remotes };
  }

  /** Call it before each write. It starts a pull if another machine may have written since the last. */
  catchUp(): void {
    this.engaged = true;
    if (!this.hasRemotes() || this.parts.gate.held || this.host.inbox.busy || this.visits > this.automatic.size) return;
    if (this.hasJustPulled() && !this.isIncomplete) return;
    const patience = this.pulledAt === undefined ? PATIENCE_MS : LATER_PATIENCE_MS;
    void this.visitUnasked({ push: true, patience });
  }

  /** Hears of each event that this machine wrote. */
  wrote(type: string): void {
    this.engaged = true;
    this.turnEnded ||= type === "turn.ended";
    if (this.hasRemotes() && (!this.timer || (this.timer.isRetry && this.turnEnded))) this.pushWhenIdle(IDLE_MS);
  }

  /** Pulls whatever comes, until the host closes or nobody wants it any more. */
  follow(isWanted: () => boolean): Promise<void> {
    this.followers.push(isWanted);
    this.following ??= this.keepPulling().finally(() => (this.following = undefined));
    return this.following;
  }

  async visit(visit: Visit): Promise<Outcome> {
    const lease = new Lease(this.parts.gate, this.host.world);
    if (visit.patience && !this.host.inbox.busy) lease.renew(visit.patience);
    if (visit.patience) this.cutShort();
    this.visits += 1;
    this.notePull();
    const before = this.lastVisit;
    const visited = withController(this.lifetime.signal, async (controller) => {
      if (visit.automatic) this.automatic.add(controller);
      try {
        await before;
        return await this.exchangeUntilSettled(visit, lease, controller.signal);
      } finally {
        this.automatic.delete(controller);
      }
    }).finally(() => {
      this.visits -= 1;
      lease.end();
      this.changed();
    });
    this.lastVisit = Promise.allSettled([before, visited]).then(() => {});
    return visited;
  }

  /** Runs `change` while no exchange is under way. */
  async between(change: () => Promise<void>): Promise<void> {
    // Cutting short a pull that writes wait for would let them fork the session.
    await this.parts.gate.pass(async () => {});
    this.cutShort();
    const changed = this.lastVisit.then(change).finally(() => this.changed());
    this.lastVisit = changed.catch(() => {});
    return changed;
  }

  async stop(): Promise<void> {
    this.timer?.stop();
    this.messages.close();
    this.lifetime.abort(CLOSED);
    await this.lastVisit;
  }

  /** The host has written its last event. Returns what the user should know. */
  async pushOnClosing(): Promise<string | undefined> {
    if (!this.engaged || !this.hasRemotes() || this.host.session.journal.failure || !this.hasUnsent()) return undefined;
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

  private get host(): Host {
    return this.parts.host;
  }

  /** Another machine is known to have written something that is not here. */
  get isIncomplete(): boolean {
    return this.hasRemotes() && this.known.missing !== undefined;
  }

  private notePull(): void {
    this.pulledAt = { monotonic: performance.now(), wall: this.host.world.now() };
  }

  /** The monotonic clock decides. It stands still while a laptop sleeps, so a jump of the wall clock also ends this. */
  private hasJustPulled(): boolean {
    if (!this.pulledAt) return false;
    const { monotonic, wall } = this.pulledAt;
    return performance.now() - monotonic < FRESH_MS && Math.abs(this.host.world.now() - wall) < FRESH_MS;
  }

  private hasRemotes(): boolean {
    try {
      return this.remotes.all.length > 0;
    } catch (error) {
      if (this.engaged) this.sayOnce(`Sync is off: ${sentence(error)}`);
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

  private sayOnce(text: string): void {
    if (this.said.has(text)) return;
    this.said.add(text);
    this.parts.warn(text);
  }

  private changed(): void {
    this.messages.update();
    this.host.live.notify({ type: "sync" });
  }

  private cutShort(): void {
    for (const controller of this.automatic) controller.abort(OVERTAKEN);
  }

  private pushWhenIdle(milliseconds: number, waits = 0): void {
    this.timer?.stop();
    if (this.lifetime.signal.aborted) return;
    const stop = this.host.world.after(milliseconds, () => {
      const { inbox, summaries } = this.host;
      this.timer = undefined;
      // A remote that hangs must not keep a finished turn from the others.
      const isOccupied = inbox.busy || this.parts.gate.held || (this.visits > 0 && !this.turnEnded);
      if (isOccupied) return this.pushWhenIdle(IDLE_MS);
      if (summaries.runningCount > 0 && waits < WAITS_FOR_SUMMARIES) return this.pushWhenIdle(IDLE_MS, waits + 1);
      this.turnEnded = false;
      if (!this.hasUnsent()) return;
      this.cutShort();
      void this.visitUnasked({ push: true });
    });
    this.timer = { stop, isRetry: milliseconds > IDLE_MS };
  }

  private async visitUnasked(visit: Visit): Promise<void> {
    let problems: string[];
    try {
      const outcome = await this.visit({ ...visit, automatic: true });
      problems = outcome.problems.map((problem) => `Sync failed, and will be tried again. ${problem}`);
      if (outcome.shortfall) this.sayOnce(outcome.shortfall.message);
    } catch (error) {
      if (error === OVERTAKEN || error === CLOSED || this.host.session.journal.failure) return;
      problems = [`Sync failed: ${sentence(error)}`];
    }
    // One word for each spell of trouble. The status line shows how it stands.
    if (this.failures === 0) for (const problem of problems) this.parts.warn(problem);
    this.failures = problems.length > 0 ? this.failures + 1 : 0;
    if (this.failures > 0 && !this.timer && visit.push) {
      this.pushWhenIdle(Math.min(FIRST_RETRY_MS * 2 ** (this.failures - 1), LONGEST_RETRY_MS));
    }
  }

  private async keepPulling(): Promise<void> {
    const { signal } = this.lifetime;
    const heard = new Set<string>();
    while (!signal.aborted && this.hasRemotes() && !this.host.session.journal.failure) {
      this.followers = this.followers.filter((isWanted) => isWanted());
      if (this.followers.length === 0) return;
      await this.visitUnasked({});
      await waitForNews(this.host, this.known.all, heard, signal).catch(() => {});
    }
  }

  private async exchangeUntilSettled(visit: Visit, lease: Lease, signal: AbortSignal): Promise<Outcome> {
    let received = 0;
    for (let round = 0; ; round++) {
      signal.throwIfAborted();
      const exchange: Exchange = new Exchange(this.host, this.known, {
        ...visit,
        signal,
        onNews: () => this.host.inbox.busy || lease.renew(PATIENCE_MS),
        takeUp: (losers) => this.takeUp(losers),
        onPulled: () => {
          const { messages } = exchange.received;
          if (messages > 0 && visit.automatic && !this.following) {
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
        for (const refusal of exchange.refusals()) this.sayOnce(refusal);
        received += exchange.received.events;
        if (!exchange.winner) {
          const visited = exchange.peers.map(({ remote }) => remote);
          // Looking for children that may never come is not worth a visit to the remote after every turn.
          const options = { ...visit, retry: !visit.automatic || visit.patience === PATIENCE_MS, signal };
          await exchangeChildren(this.host, this.known, visited, options, (text) => this.sayOnce(text));
          const problems = exchange.problems();
          const allFailed = problems.length === exchange.peers.length;
          return { sent: exchange.sent, received, problems, allFailed, shortfall: exchange.shortfall() };
        }
        if (round === MAX_TAKEOVERS) throw new AnnalError("remote", "The remotes keep changing; try again later.");
        received += await this.giveWay(exchange, lease, signal);
      } finally {
        this.exchange = undefined;
        await exchange.close();
      }
    }
  }

  /** Copies from the branches that lost to ours, so that the chat need not wait for their machines to come back. */
  private async takeUp(losers: Branch[]): Promise<boolean> {
    const { session, inbox, live } = this.host;
    const { turn, queue } = session.state;
    const isPending =
      inbox.busy || this.messages.isQueueing || turn !== undefined || (session.foreign && queue.length > 0);
    if (losers.length === 0 || !session.journal.writable) return true;
    if (isPending || this.isIncomplete) return false;
    const release = this.parts.gate.hold();
    try {
      let copied = 0;
      for (const loser of losers) copied += await carry(loser, session);
      const what = `What the other one had (${plural(copied, "message")})`;
      if (copied > 0) live.notice("info", `Two machines wrote to this session. ${what} is copied into it as history.`);
      return true;
    } finally {
      release();
    }
  }

  /** Returns how many events the winning branch brought. */
  private async giveWay({ winner, lengthBefore }: Exchange, lease: Lease, signal: AbortSignal): Promise<number> {
    while (this.host.inbox.busy || this.messages.isQueueing) {
      await abortable(Promise.all([this.host.inbox.idle(), this.messages.queued()]), signal);
    }
    const release = this.parts.gate.hold();
    try {
      const { host, reopen, warn } = this.parts;
      await takeOver({ host, reopen, warn, remotes: this.known, signal }, winner!, lengthBefore);
      lease.renew(PATIENCE_MS);
      // What was copied into the winning history has yet to be pushed.
      if (!this.host.session.foreign) this.wrote("message");
      return this.known.published!.events - winner!.parting;
    } finally {
      release();
    }
  }
}
