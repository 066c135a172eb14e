// Decides which summary is written when, and retries when the compactor fails.
import { faultOf } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { abortable } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { type World } from "../util/world.ts";
import { Cursors } from "./cursors.ts";
import type { LiveView } from "./live-view.ts";
import { type Address, nameOf, type Tree } from "./tree.ts";

/** The summaries that a context must wait for. */
export type Lack = "leaves" | "parents";

const MAX_RUNNING = 8;
/** How far past the view work may run, so that a long import is summarised in order and in flat memory. */
const MESSAGES_AHEAD = 256;
const LINES_BETWEEN_MERGE_ATTEMPTS = 64;
/** This many instant summaries are written without yielding to input, and share one write to disk. */
const LINES_WITHOUT_PAUSE = 64;
const FIRST_RETRY_MS = 10_000;
const LONGEST_RETRY_MS = 300_000;
const FAILURES_BEFORE_GIVING_UP = 3;
/** The default compactor follows the model. */
const COMPACTOR_SETTINGS = ["compactor", "compactorReasoning", "model"];

/** Why the extractive compactor writes a line: nobody is to pay for it, or a turn cannot wait for the chosen one. */
export type Takeover = "free" | "stopgap";

export interface LineWriter {
  readonly free: boolean;
  /** Journals the line's summary. With `takeover`, it calls no model. */
  write(address: Address, takeover: Takeover | undefined, signal: AbortSignal): Promise<void>;
  /** Journals the line at once if it needs no compactor, and returns whether that is so. */
  join(address: Address): boolean;
}

export interface QueueListener {
  notify(change: { type: "memory" }): void;
  notice(level: "warning", text: string): void;
}

interface Wants {
  /** Says what the waiter still needs. Without it, the waiter needs every line. */
  lack?: () => Lack | undefined;
  /** The waiter has waited long enough, so the extractive compactor writes what it needs. */
  useExtractive: boolean;
}
type Waiter = Wants & { resolve(): void; reject(error: unknown): void };

export class SummaryQueue {
  /** The compactor's last error, until it works again and the line that it failed on is written. */
  failure: { error: unknown; address: Address; count: number; lasting: boolean } | undefined;
  private readonly running = new Map<string, AbortController>();
  private readonly waiters = new Set<Waiter>();
  private cursors: Cursors | undefined;
  private mode: "off" | "needed" | "eager" = "off";
  private demanded = 0;
  /** Every call and result before this message has its leaf. */
  private callsWritten = 0;
  private compactorChanges = 0;
  private paused: { cancelRetry(): void } | undefined;
  private scheduled = false;
  private linesSincePause = 0;
  private linesUntilMergeAttempt = 0;

  constructor(
    private readonly parts: { session: Session; tree: Tree; view: LiveView; live: QueueListener; world: World },
    private readonly writer: LineWriter,
  ) {
    parts.session.onAppend.add(({ type, body }) => {
      if (type === "settings" && COMPACTOR_SETTINGS.some((name) => name in body)) this.resetFailures();
      if (type === "message" || type === "view.merged" || type === "session.adopted") this.schedule();
    });
  }

  get runningCount(): number {
    return this.running.size;
  }

  /** With `needed`, a compactor that costs money writes only what a turn demands. */
  start(mode: "needed" | "eager"): void {
    if (this.mode !== "eager") this.mode = mode;
    this.schedule();
  }

  stop(reason: unknown): void {
    this.mode = "off";
    this.paused?.cancelRetry();
    for (const controller of this.running.values()) controller.abort(reason);
    for (const waiter of this.waiters) waiter.reject(reason);
  }

  /** Asks for the lines of every message so far, without waiting for them. */
  demand(): void {
    this.demanded = this.parts.session.state.messages;
    this.schedule();
  }

  /** Call it after receiving events, which may have written any line. */
  refresh(): void {
    this.cursors = undefined;
    this.schedule();
  }

  /** Gives a compactor that had a lasting failure another chance. */
  beginTurn(): void {
    if (this.failure?.lasting) this.resume();
  }

  /** Waits until nothing is lacking or can be written. After `timeoutMs` the extractive compactor takes over. */
  async catchUp(lack: () => Lack | undefined, timeoutMs: number, signal: AbortSignal): Promise<void> {
    if (!this.failure?.lasting) this.resume();
    await this.wait({ lack, useExtractive: false }, signal, timeoutMs);
  }

  /** Waits for every line. Rejects when the compactor keeps failing. With `free`, no model is called meanwhile. */
  async finish(signal: AbortSignal, free = false): Promise<void> {
    this.resume();
    await this.wait({ useExtractive: free }, signal);
  }

  private async wait(wants: Wants, signal: AbortSignal, timeoutMs?: number): Promise<void> {
    const waiter: Waiter = { ...wants, resolve() {}, reject() {} };
    const released = new Promise<void>((resolve, reject) => Object.assign(waiter, { resolve, reject }));
    const stopTimer =
      timeoutMs === undefined ? undefined : this.parts.world.after(timeoutMs, () => this.stopWaiting(waiter));
    this.waiters.add(waiter);
    this.demand();
    try {
      await abortable(released, signal);
    } finally {
      stopTimer?.();
      this.waiters.delete(waiter);
    }
  }

  private stopWaiting(waiter: Waiter): void {
    waiter.useExtractive = true;
    for (const controller of this.running.values()) controller.abort();
    this.schedule();
  }

  /** Call it when the compactor changes, since the old one's failures say nothing of the new one. */
  private resetFailures(): void {
    this.compactorChanges += 1;
    this.failure = undefined;
    this.resume();
  }

  private resume(): void {
    this.paused?.cancelRetry();
    this.paused = undefined;
    this.schedule();
  }

  private schedule(atOnce = false): void {
    if (this.scheduled) return;
    this.scheduled = true;
    if (!atOnce) this.linesSincePause = 0;
    (atOnce ? process.nextTick : setImmediate)(() => {
      this.scheduled = false;
      try {
        // Writing unasked after another installation's events would fork the chain if that installation goes on.
        if (this.parts.session.foreign && this.waiters.size === 0) this.parts.live.notify({ type: "memory" });
        else if (this.mode !== "off") this.advance();
      } catch (error) {
        // Only the journal fails here, and it reports that itself.
        this.stop(error);
      }
    });
  }

  private advance(): void {
    // Whoever waits for every line gets these with the rest, and an import is spared a second look at each message.
    if (![...this.waiters].some((waiter) => !waiter.lack)) this.writeCalls();
    if (this.linesUntilMergeAttempt <= 0) this.mergeIfFull();
    const turn = [...this.waiters].find((waiter) => waiter.lack);
    const lack = turn?.lack?.();
    if (turn && !lack) turn.resolve();
    const isFree = [...this.waiters].some((waiter) => waiter.useExtractive && !waiter.lack);
    const isLate = lack !== undefined && (turn!.useExtractive || (this.paused !== undefined && this.failure!.lasting));
    const takeover = isFree ? "free" : isLate ? "stopgap" : undefined;

    if (!this.paused || takeover) {
      const { messages } = this.parts.session.state;
      const wanted = this.demanded === messages || this.mode === "eager" || this.writer.free ? messages : this.demanded;
      while (this.running.size < MAX_RUNNING) {
        const address = this.next(wanted, lack === "leaves");
        if (!address) break;
        void this.run(address, takeover);
      }
      if (this.running.size === 0 && !this.mergeIfFull()) for (const waiter of this.waiters) waiter.resolve();
    }
    this.parts.live.notify({ type: "memory" });
  }

  /** Their leaves cost nothing, so they wait neither for a demand nor for a model. */
  private writeCalls(): void {
    const { session, tree, view } = this.parts;
    const end = Math.min(session.state.messages, view.covered + MESSAGES_AHEAD);
    for (let id = Math.max(this.callsWritten, view.covered); id < end; this.callsWritten = ++id) {
      if (!tree.has({ id, n: 1 })) this.writer.join({ id, n: 1 });
    }
  }

  private mergeIfFull(): boolean {
    const { view } = this.parts;
    if (!view.full) return false;
    const merged = view.merge("full");
    this.linesUntilMergeAttempt = merged ? 0 : LINES_BETWEEN_MERGE_ATTEMPTS;
    return merged;
  }

  /** The line that ends first, so that parents keep up with their leaves, unless a turn is waiting for leaves. */
  private next(wanted: number, leavesFirst: boolean): Address | undefined {
    const { tree, view } = this.parts;
    this.cursors ??= new Cursors(tree, view.current().lines, (address) => this.running.has(nameOf(address)));
    const ready = this.cursors.ready(Math.min(wanted, view.covered + MESSAGES_AHEAD));
    return leavesFirst ? ready[0] : ready.sort((a, b) => a.id + a.n - (b.id + b.n))[0];
  }

  private async run(address: Address, takeover: Takeover | undefined): Promise<void> {
    const controller = new AbortController();
    this.running.set(nameOf(address), controller);
    const { compactorChanges } = this;
    try {
      await this.writer.write(address, takeover, controller.signal);
      this.linesUntilMergeAttempt -= 1;
      const recovered = !takeover && !this.paused && this.failure && this.parts.tree.has(this.failure.address);
      if (recovered) this.failure = undefined;
    } catch (error) {
      this.cursors?.rewind(address);
      if (takeover && !controller.signal.aborted) for (const waiter of this.waiters) waiter.reject(error);
      if (!controller.signal.aborted && !this.paused && compactorChanges === this.compactorChanges)
        this.pause(address, error);
    }
    this.running.delete(nameOf(address));
    this.schedule(++this.linesSincePause < LINES_WITHOUT_PAUSE);
  }

  private pause(address: Address, error: unknown): void {
    const { world, live, session } = this.parts;
    if (session.journal.failure) return this.stop(session.journal.failure);
    const lasting = faultOf(error) === "lasting";
    const count = (this.failure?.count ?? 0) + 1;
    if (count === 1) {
      const next = lasting ? "It is paused until the next turn." : "It will be tried again.";
      live.notice("warning", `The compactor failed: ${session.clean(messageOf(error)).replace(/\.$/, "")}. ${next}`);
    }
    this.failure = { error, address, count, lasting };
    const delay = Math.min(FIRST_RETRY_MS * 2 ** (count - 1), LONGEST_RETRY_MS);
    this.paused = { cancelRetry: lasting ? () => {} : world.after(delay, () => this.resume()) };
    if (lasting || count >= FAILURES_BEFORE_GIVING_UP) {
      for (const waiter of this.waiters) if (!waiter.lack) waiter.reject(error);
    }
  }
}
