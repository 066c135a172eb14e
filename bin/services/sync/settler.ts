// Runs exchanges until a session and its remotes agree, with the takeovers, erasures and children that they bring.
import { abortable, AnnalError, type Host, plural } from "../../../core/index.ts";
import { isErasureDue } from "../erase/due.ts";
import type { Backlog } from "./backlog.ts";
import { hasReplacements } from "./chain.ts";
import { type ChildOptions, exchangeChildren } from "./children.ts";
import { sentence } from "./connection.ts";
import { eraseInOthers, eraseWhatIsDue } from "./due-erasures.ts";
import { Exchange, type ExchangeOptions } from "./exchange.ts";
import type { HeldInputs } from "./held-inputs.ts";
import { copyLosingBranches } from "./losing-branches.ts";
import type { KnownRemote, Remotes } from "./remotes.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";
import { takeOver } from "./takeover.ts";
import type { Branch } from "./unlinked-packs.ts";
import type { Lease, WriteLock } from "./write-lock.ts";

/** How long writes wait for a silent pull. */
export const HOLD_MS = 5000;

export const CLOSING_MS = 5000;

const MAX_TAKEOVERS = 3;

/** A takeover, an erasure, a copy from a losing branch and an erased child each take one more exchange. */
const MAX_EXCHANGES = 16;

const KEEP_CHANGING = new AnnalError("remote", "The remotes keep changing; try again later.");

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

/** What it needs of the `Syncer`, which decides when to run it. */
interface Owner {
  host: Host;
  lock: WriteLock;
  inputs: HeldInputs;
  messages: { isQueueing: boolean; queued(): unknown };
  isIncomplete: boolean;
  isFollowing: boolean;
  warn(this: void, text: string): void;
  warnOnce(text: string): void;
  changed(): void;
  notePull(): void;
  wrote(type: string): void;
}

export class Settler {
  /** The exchange that `run` has under way. */
  exchange: Exchange | undefined;
  private readonly host: Host;

  constructor(
    private readonly owner: Owner,
    private readonly known: Remotes,
    private readonly backlog: Backlog,
    private readonly lifetime: AbortSignal,
  ) {
    this.host = owner.host;
  }

  async run(request: SyncOptions, lease: Lease, signal: AbortSignal): Promise<Outcome> {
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
          if (messages > 0 && request.automatic && !this.owner.isFollowing) {
            this.host.live.notice("info", `Pulled ${plural(messages, "message")}.`);
          }
          this.owner.notePull();
          if (!hasReplacements(this.host.session)) lease.end();
          else if (!this.host.inbox.busy) lease.renew(HOLD_MS);
        },
        onProgress: () => this.owner.changed(),
      });
      this.exchange = exchange;
      this.owner.changed();
      try {
        await exchange.run();
        for (const refusal of exchange.refusals()) this.owner.warnOnce(refusal);
        sent += exchange.sent;
        received += exchange.received.events;
        if (exchange.winner) {
          if (takeovers++ === MAX_TAKEOVERS) break;
          received += await this.whileIdle(lease, signal, () => this.switchToWinner(exchange, signal));
        } else if (!mustErase() && !exchange.isUnfinished) {
          const synced = this.isErasureDue() ? [] : exchange.peers.map(({ remote }) => remote);
          // Children that the remote lacks may never come, so they are not looked for after every turn.
          const options = { ...request, retry: !request.automatic || request.holdMs === HOLD_MS, signal };
          if (!(await this.syncChildren(synced, options, (text) => this.owner.warnOnce(text)))) continue;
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

  /** Returns a warning for the user, if there is one. */
  async pushOnClosing(): Promise<string | undefined> {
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
    if (lifetime.aborted) await host.inbox.suspend();
    await this.whileIdle(lease, lifetime, () => eraseWhatIsDue(this.host));
  }

  /** Waits for the running turn, and keeps every write out during `work` and until the next exchange has pulled. */
  private async whileIdle<Result>(lease: Lease, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    while (this.host.inbox.busy || this.owner.messages.isQueueing) {
      await abortable(Promise.all([this.host.inbox.idle(), this.owner.messages.queued()]), signal);
    }
    const release = this.owner.lock.hold();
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
      inbox.busy || this.owner.messages.isQueueing || turn !== undefined || (session.foreign && queue.length > 0);
    if (losers.length === 0 || !journal.writable) return true;
    if (isPending || this.owner.isIncomplete) return false;
    const release = this.owner.lock.hold();
    try {
      await copyLosingBranches(this.host, this.known, losers, standIns, this.owner.warn);
      return true;
    } finally {
      release();
    }
  };

  /** Returns how many events the winning branch brought. */
  private async switchToWinner({ winner, lengthBefore }: Exchange, signal: AbortSignal): Promise<number> {
    const { host, inputs, warn } = this.owner;
    await takeOver({ host, inputs, warn, remotes: this.known, signal }, winner!, lengthBefore);
    // What was copied into the winning history has yet to be pushed.
    if (!host.session.foreign) this.owner.wrote("message");
    return this.known.published!.events - winner!.divergence;
  }
}
