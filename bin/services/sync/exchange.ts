// One round of sync: pulls from every remote, and then pushes what each lacks unless another branch has won.
import { join } from "node:path";
import {
  abortable,
  AnnalError,
  formatCount,
  type Host,
  type PackVersion,
  sharedController,
  sleep,
  type SyncStatus,
} from "../../../core/index.ts";
import { isErasureDue, mayLackErasures } from "../erase/due.ts";
import { extentAt, hasReplacements, isOurs } from "./chain.ts";
import { isCopied } from "./branch-erasures.ts";
import { isCleaningDue, predatesErasure, RemoteCleaner } from "./clean-remote.ts";
import { describeProblem, sentence } from "./connection.ts";
import { PackSorter, type Source } from "./pack-sorter.ts";
import { PullMirror } from "./mirror.ts";
import { Peer } from "./peer.ts";
import { describeRange } from "./ranges.ts";
import { type Extent, type KnownRemote, type Remotes, syncFolderOf } from "./remotes.ts";
import { SeenStandIns } from "./seen-stand-ins.ts";
import { type Branch, type RemoteBranch, UnlinkedPacks, type Comparison } from "./unlinked-packs.ts";

/** How long a push to one remote waits for the pulls from the others, which may hold a competing branch. */
export const GRACE_MS = 2000;
const SAVE_EVERY_MS = 2000;
const PUSH_ROUNDS = 3;
const ROUND_PAUSE_MS = 500;
const FIRST_STEP_BACK = 256;

export const WHEN_MISSING =
  "try again later, run `annal sync push --check` on the machine that wrote last, or go on without it after `annal sync skip`";
const ARRIVING = `Part of what another machine wrote has not arrived whole, and more is on its way; ${WHEN_MISSING}.`;

export interface ExchangeOptions {
  push?: boolean;
  check?: boolean;
  /** Asks again at a remote that has kept its packs from before an erasure. */
  retry?: boolean;
  /** Limits the exchange to the remote that the user named. */
  only?: KnownRemote;
  signal: AbortSignal;
  /** Called when a remote has sent events that this machine lacked. */
  onNewEvents?(): void;
  /** Copies from the branches that lost to ours, and says whether it could. */
  copyLosers?(losers: Branch[], standIns: SeenStandIns): Promise<boolean>;
  /** Called once every remote has been read or has failed, unless another branch has won. */
  onPulled?(): void;
  onProgress?(): void;
}

/** The caller must call `close`. */
export class Exchange {
  /** The branch that replaces ours under the session's id. Nothing is pushed once there is one. */
  winner: RemoteBranch | undefined;
  /** The session changed while a remote was being cleaned, so another exchange must finish that. */
  isUnfinished = false;
  /** The session's length before anything was received. */
  readonly lengthBefore: number;
  readonly peers: Peer[];
  private readonly controller = sharedController();
  private readonly unlinked: UnlinkedPacks<Source>;
  private readonly mirror: PullMirror;
  private readonly standIns: SeenStandIns;
  private readonly sorter: PackSorter;
  private detached: Comparison["detached"];
  private waiting: string | undefined;
  private pushing = false;
  /** The session's length when it was last compared with its record of erasures. */
  private recordAppliedAt = 0;
  private savedAt = performance.now();

  constructor(
    private readonly host: Host,
    private readonly remotes: Remotes,
    private readonly options: ExchangeOptions,
  ) {
    const { session, home } = host;
    this.lengthBefore = session.journal.length;
    this.unlinked = new UnlinkedPacks(session, join(syncFolderOf(home, session.id), "strays"));
    this.mirror = new PullMirror(home, session);
    this.standIns = new SeenStandIns(session);
    this.sorter = new PackSorter(session, this.unlinked, this.mirror, this.standIns, (extent) => {
      if (isOurs(session, extent)) remotes.see(extent);
      options.onNewEvents?.();
    });
    const { check, only } = options;
    const peerOptions = {
      check,
      named: only !== undefined,
      signal: this.controller.signal,
      onProgress: this.progressed,
    };
    this.peers = (only ? [only] : remotes.all).map((remote) => new Peer(host, remote, this.sorter, peerOptions));
    if (options.signal.aborted) this.abort();
    options.signal.addEventListener("abort", this.abort);
  }

  get received(): PackSorter["received"] {
    return this.sorter.received;
  }

  get sent(): number {
    return Math.max(0, ...this.peers.map(({ acknowledged }) => acknowledged));
  }

  get state(): Pick<SyncStatus, "doing" | "progress"> {
    const { waiting, peers, lengthBefore } = this;
    if (this.pushing) {
      const done = peers.reduce((sum, { acknowledged }) => sum + acknowledged, 0);
      return {
        doing: "pushing",
        progress: { done, total: peers.reduce((sum, { lacked }) => sum + lacked, 0), waiting },
      };
    }
    const known = (this.remotes.seen?.events ?? 0) - lengthBefore;
    const done = this.received.events;
    return { doing: "pulling", progress: { done, total: known > done ? known : undefined, waiting } };
  }

  /** A remote's failure is stored in its `problem`. This throws only for an abort or a local failure. */
  async run(): Promise<void> {
    const pulls = this.peers.map((peer) => this.attempt(peer, () => this.pull(peer)));
    const allPulled = Promise.allSettled(pulls).then(async () => {
      const { winner, losers } = await this.compare();
      if (winner) return;
      for (const peer of this.peers) peer.record();
      this.recordMissing();
      if (await this.options.copyLosers?.(losers, this.standIns))
        for (const peer of this.peers) peer.markRivalsCopied();
      this.stopsForErasure();
      this.options.onPulled?.();
    });
    allPulled.catch(() => {});
    const syncs = this.peers.map(async (peer, at) => {
      if (!(await pulls[at])) return false;
      return this.attempt(peer, async () => {
        await this.waitBriefly(allPulled, GRACE_MS);
        if ((await this.ourBranchWins()) && !this.stopsForErasure()) await this.push(peer);
        const synced = new Date(this.host.world.now()).toISOString();
        if (!this.winner) Object.assign(peer.remote, { problem: undefined, synced });
      });
    });
    const cleaning = Promise.all([Promise.all(syncs), allPulled]).then(async ([synced]) => {
      for (const peer of this.peers.filter((_, at) => synced[at])) await this.attempt(peer, () => this.clean(peer));
    });
    const outcomes = await Promise.allSettled([...syncs, allPulled, cleaning]);
    await this.mirror.written;
    await this.save();
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    this.options.signal.throwIfAborted();
    // A remote that failed half-way may have given a whole branch first.
    await this.ourBranchWins();
  }

  problems(): string[] {
    return this.peers.flatMap(({ remote: { url, problem } }) => (problem ? [describeProblem(url, problem)] : []));
  }

  /** Describes the packs that were refused, one message for each remote. */
  refusals(): string[] {
    return this.peers.flatMap(({ remote, refusal }) => {
      if (!refusal) return [];
      const packs = refusal.packs === 1 ? "a pack that was" : `${formatCount(refusal.packs)} packs that were`;
      return [`${remote.url} sent ${packs} refused. ${refusal.first.message}`];
    });
  }

  /** Returns an error if the remotes that answered hold less than is known to exist. */
  shortfall(): AnnalError | undefined {
    const { session } = this.host;
    const { seen, missing } = this.remotes;
    const from = this.published().events;
    const answered = this.peers.filter((peer) => peer.answered);
    const newer = answered.find(({ refusal }) => refusal?.first.code === "newer-format");
    if (newer) return newer.refusal!.first;
    if (answered[0]?.damage && answered.every(({ damage }) => damage)) return answered[0].damage;
    if (answered.length === 0) return undefined;
    if (!seen || seen.events <= from) return missing === undefined ? undefined : new AnnalError("unverified", ARRIVING);

    const who = answered.length === 1 ? `${answered[0]!.remote.url} does not give` : "No remote gives";
    const hasGap = this.detached !== undefined && this.detached.first > from;
    const lacking = describeRange({ from, until: hasGap ? this.detached!.first : seen.events });
    const why = hasGap ? "which leaves a gap before later ones" : "the end of a chain that is known to be that long";
    const way = isOurs(session, seen)
      ? `this machine has it all${session.journal.writable ? ", and `annal sync push` sends it again" : ""}`
      : `more may be on its way, so ${WHEN_MISSING}`;
    return new AnnalError("unverified", `${who} ${lacking}, ${why}; ${way}.`);
  }

  async close(): Promise<void> {
    this.options.signal.removeEventListener("abort", this.abort);
    for (const peer of this.peers) peer.close();
    await this.unlinked.remove();
  }

  private readonly abort = (): void => this.controller.abort(this.options.signal.reason);

  private readonly progressed = (waiting?: string): void => {
    this.waiting = waiting;
    this.options.onProgress?.();
    // Saving often means that a killed process loses little progress. The final save reports any failure.
    if (performance.now() - this.savedAt > SAVE_EVERY_MS) this.save().catch(() => {});
  };

  private async save(): Promise<void> {
    this.savedAt = performance.now();
    for (const peer of this.peers) peer.record();
    const rankedExtent = this.rankedExtent();
    if (rankedExtent.events > 0) this.remotes.published = rankedExtent;
    this.remotes.see(rankedExtent);
    await this.remotes.save();
  }

  private async attempt(peer: Peer, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      await this.sorter.finished();
      if (this.host.session.journal.failure) throw this.host.session.journal.failure;
      if (!this.controller.signal.aborted) peer.remote.problem = sentence(error);
      return false;
    }
  }

  private async waitBriefly(work: Promise<unknown>, milliseconds: number): Promise<void> {
    let stopTimer: (() => void) | undefined;
    const elapsed = new Promise<void>((resolve) => (stopTimer = this.host.world.after(milliseconds, resolve)));
    await abortable(Promise.race([work, elapsed]), this.controller.signal).finally(stopTimer);
  }

  /** The longest start of our chain that the remotes hold between them. */
  private published(): Extent {
    const { session } = this.host;
    const others = this.remotes.all.filter((remote) => !this.peers.some((peer) => peer.remote === remote));
    const recorded = others.map(({ holds }) => (holds && isOurs(session, holds) ? holds.events : 0));
    let events = Math.max(0, ...recorded, ...this.peers.map(({ length }) => length));
    for (let before = -1; before < events;) {
      before = events;
      events = Math.max(events, ...this.peers.map(({ holds }) => holds.endAfter(before)));
    }
    return extentAt(session, events) ?? { events: 0, head: "" };
  }

  /** The part of our branch that counts in ranking: all that was ever published, even if a remote has lost it. */
  private rankedExtent(): Extent {
    const [now, earlier] = [this.published(), this.remotes.published];
    return earlier && earlier.events > now.events && isOurs(this.host.session, earlier) ? earlier : now;
  }

  private async compare(): Promise<Comparison> {
    const comparison = await this.sorter.compare(() => this.rankedExtent());
    await this.applyRecord();
    const { remotes } = this;
    const { seen, skipped = 0 } = remotes;
    this.detached = comparison.detached && comparison.detached.events > skipped ? comparison.detached : undefined;
    // If `seen` is the end of a losing branch, our chain is not missing anything.
    if (seen && seen.events <= comparison.longestLoser && !isOurs(this.host.session, seen)) remotes.seen = undefined;
    if (this.detached) remotes.see(this.detached);
    return comparison;
  }

  /** A chain that a repair cut short knows nothing of its erasures, so a remote with old packs gives it their originals. */
  private async applyRecord(): Promise<void> {
    const { home, session } = this.host;
    if (!session.foreign || this.recordAppliedAt === session.journal.length || !mayLackErasures(home, session)) return;
    const { applyRecord } = await import("../erase/record.ts");
    this.recordAppliedAt = session.journal.length;
    await applyRecord(home, session);
  }

  /** Records whether another machine is known to have written something that is not here. */
  private recordMissing(): void {
    const { remotes } = this;
    const { session } = this.host;
    const { seen, skipped = 0 } = remotes;
    const published = this.rankedExtent().events;
    const longest = Math.max(
      this.detached?.events ?? 0,
      seen && seen.events > published && !isOurs(session, seen) ? seen.events : 0,
      this.sorter.longestUnreadable,
    );
    if (longest > skipped) remotes.missing = longest;
    else if (this.peers.some(({ answered }) => answered)) remotes.missing = undefined;
  }

  private async ourBranchWins(): Promise<boolean> {
    this.winner ??= (await this.compare()).winner;
    if (this.winner) this.controller.abort(new Error("another branch has won"));
    return !this.winner;
  }

  /** Nothing is pushed while an erasure is due. One that has just come does not wait for slow remotes either. */
  private stopsForErasure(): boolean {
    const { home, session } = this.host;
    if (hasReplacements(session)) this.controller.abort(new Error("an erasure has come"));
    return isErasureDue(home, session);
  }

  private mayPush({ remote }: Peer): boolean {
    return this.options.push === true && !remote.pullOnly && this.host.session.journal.writable;
  }

  private async pull(peer: Peer): Promise<void> {
    await peer.pull();
    await this.traceBack(peer);
  }

  /** Reads further back, because a winning branch may have diverged before the first event that was read. */
  private async traceBack(peer: Peer): Promise<void> {
    for (let step = FIRST_STEP_BACK; ; step *= 8) {
      const { detached } = await this.compare();
      if (!detached || detached.first > peer.readFrom || peer.readFrom === 0) return;
      await peer.read(Math.max(0, detached.first - step));
    }
  }

  private async push(peer: Peer): Promise<void> {
    const { session, world } = this.host;
    if (!this.mayPush(peer)) return;
    // A running turn is not pushed, because the next machine would close it as interrupted.
    const until = session.isBusy() ? this.lengthBefore : session.journal.length;
    for (let round = 0, gaps; (gaps = peer.holds.gapsBelow(until)).length > 0; round++) {
      if (round === PUSH_ROUNDS) throw new Error(`it accepts ${describeRange(gaps[0]!)}, but does not give that back`);
      if (round > 0) await sleep(world, ROUND_PAUSE_MS, this.controller.signal);
      this.pushing = true;
      await peer.push(gaps);
      // Reading back confirms the push, and reveals another machine that pushed at the same moment.
      await peer.read(gaps[0]!.from);
      await this.traceBack(peer);
      if (!(await this.ourBranchWins()) || this.stopsForErasure()) return;
    }
  }

  /** Replaces the remote's packs from before an erasure, and removes those of the branches that lost. */
  private async clean(peer: Peer): Promise<void> {
    const { session } = this.host;
    const { remote } = peer;
    const { check, retry } = this.options;
    // A late pack of a losing branch may hold the text too.
    if (remote.cleaned?.outcome === "clean" && predatesErasure(session, this.unlinked.earliestFrom(peer)))
      remote.cleaned = undefined;
    const isAsked = session.journal.hasErasures && (check || (retry && remote.cleaned?.outcome !== "clean"));
    if (!this.mayPush(peer) || !(isAsked || isCleaningDue(session, remote))) return;
    if (this.winner || this.isUnfinished || this.stopsForErasure()) return;
    remote.cleaned = undefined;

    const erasures = session.journal.erasures.count;
    const receivedBefore = this.received.events;
    const cleaner = new RemoteCleaner(session, peer.connection, this.standIns, (gaps) => peer.push(gaps));
    if (!remote.merged && !(await peer.connection.canRemove())) {
      remote.cleaned = { erasures, outcome: "cannot-remove" };
      return;
    }
    const survey = await cleaner.survey({ learns: remote.merged, onOther: (pack) => this.sorter.offer(pack, peer) });
    await session.journal.synced();
    remote.merged = undefined;
    if (!(await this.ourBranchWins())) return;
    const { losers, detached } = await this.compare();
    const lengthBefore = session.journal.length;
    const areCopied = losers.length === 0 || (await this.options.copyLosers?.(losers, this.standIns));
    this.isUnfinished = session.journal.length > lengthBefore || this.received.events > receivedBefore;
    if (this.isUnfinished || this.stopsForErasure()) return;

    const lost = areCopied && !detached ? await this.copiedAmong(survey.others) : [];
    this.pushing = true;
    const outcome = await cleaner.clean(survey, peer.length, lost);
    remote.cleaned = {
      erasures,
      outcome: outcome === "clean" && lost.length < survey.others.length ? "kept" : outcome,
    };
  }

  private async copiedAmong(packs: PackVersion[]): Promise<PackVersion[]> {
    const copied: PackVersion[] = [];
    for (const pack of packs) {
      const events = await this.unlinked.eventsOf(pack);
      if (events?.every((event) => isCopied(this.host.session, event))) copied.push(pack);
    }
    return copied;
  }
}
