// Has the chosen compactor write again, one at a time, the lines that the extractive one wrote in its place.
import { readSource } from "../memory/summaries.ts";
import { type Address, type Line, nameOf } from "../memory/tree.ts";
import { faultOf } from "../session/model.ts";
import { numberAt, stopgapKeys } from "../session/projection.ts";
import { EXTRACTIVE } from "./choice.ts";
import type { CompactorLineWriter } from "./line-writer.ts";
import type { Runtime } from "./runtime.ts";

/** The wait before each call, which doubles while calls fail. */
const PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 3_600_000;
const LINES_IN_A_ROUND = 64;
/** How many of the listed stopgaps are done, with the lines above them. */
const DONE_KEY = "stopgaps done";
/** After any of these there may be a stopgap, or a model and a quiet moment for it. */
const WAKING = new Set(["summary", "turn.ended", "settings", "session.adopted"]);

type Parts = Pick<Runtime, "session" | "view" | "summaries" | "world">;

export class StopgapRewriter {
  /** The lines that this round has yet to look at. */
  private lines: Address[] = [];
  private doneAfterRound = 0;
  private started = false;
  private pause = PAUSE_MS;
  private cancelTimer: (() => void) | undefined;
  private running: AbortController | undefined;

  /** `writer` is not the queue's, whose calls may wait for each other. */
  constructor(
    private readonly parts: Parts,
    private readonly writer: CompactorLineWriter,
  ) {}

  start(): void {
    if (this.started) return;
    this.started = true;
    this.parts.session.onAppend.add(({ type }) => {
      // A local server answers one request at a time, so a call that is under way gives way.
      if (type === "turn.started" || type === "message") this.running?.abort();
      if (WAKING.has(type)) this.wake();
    });
    this.wake();
  }

  stop(): void {
    this.started = false;
    this.cancelTimer?.();
    this.running?.abort();
  }

  private wake(): void {
    if (!this.started || this.cancelTimer || this.running) return;
    const { session, world } = this.parts;
    const count = numberAt(session.journal, stopgapKeys.count);
    if (count > 0 && count > numberAt(session.journal, DONE_KEY))
      this.cancelTimer = world.after(this.pause, () => void this.step());
  }

  private async step(): Promise<void> {
    this.cancelTimer = undefined;
    const { signal } = (this.running = new AbortController());
    let goesOn: boolean;
    try {
      goesOn = await this.rewriteOne(signal);
      if (goesOn) this.pause = PAUSE_MS;
    } catch (error) {
      // The queue reports a compactor's failures. A stopgap serves meanwhile, so this one is only tried again.
      if (!signal.aborted) this.pause = Math.min(2 * this.pause, LONGEST_PAUSE_MS);
      goesOn = faultOf(error) !== "lasting";
    }
    this.running = undefined;
    if (goesOn) this.wake();
  }

  /** Goes on until the compactor has been asked once. False means that there is nothing to do until an event comes. */
  private async rewriteOne(signal: AbortSignal): Promise<boolean> {
    const { session, summaries } = this.parts;
    for (;;) {
      signal.throwIfAborted();
      if (session.foreign || session.state.turn || summaries.runningCount > 0 || this.writer.free) return false;
      if (this.lines.length === 0 && !this.beginRound()) return false;
      const asked = await this.writer.rewriteStopgap(this.lines[0]!, signal);
      this.lines.shift();
      if (asked) return true;
    }
  }

  /** Takes the view's stopgaps, or else the next of the list. Returns whether there are any. */
  private beginRound(): boolean {
    const { session, view } = this.parts;
    const { journal } = session;
    if (this.doneAfterRound) journal.store.put(DONE_KEY, Buffer.from(String(this.doneAfterRound)));
    const isStopgap = (line: Line): boolean =>
      line.author === EXTRACTIVE &&
      session.summary(line.id, line.n)!.body.stopgap === true &&
      !!readSource(session, line);
    const inView = view.current().lines.filter(isStopgap);
    if (inView.length > 0) {
      this.lines = [...inView.toReversed(), ...this.withAncestors(inView)];
      return true;
    }
    const done = numberAt(journal, DONE_KEY);
    this.doneAfterRound = Math.min(numberAt(journal, stopgapKeys.count), done + LINES_IN_A_ROUND);
    const seqs = Array.from({ length: this.doneAfterRound - done }, (_, at) =>
      numberAt(journal, stopgapKeys.at(done + at)),
    );
    this.lines = this.withAncestors(seqs.map((seq) => session.event<"summary">(seq).body));
    return this.lines.length > 0;
  }

  /** The smallest come first, so that each line is written once, from its new halves. */
  private withAncestors(lines: Address[]): Address[] {
    const all = new Map<string, Address>();
    for (const line of lines) {
      for (let { n } = line; n <= this.parts.session.state.messages; n *= 2) {
        const address = { id: line.id - (line.id % n), n };
        all.set(nameOf(address), address);
      }
    }
    return [...all.values()].sort((a, b) => a.n - b.n);
  }
}
