// Has the chosen compactor write again, one at a time, the lines that the extractive one wrote in its place.
import type { Address } from "../memory/tree.ts";
import { faultOf } from "../session/model.ts";
import { STOPGAP_KEYS, stopgapKey } from "../session/projection.ts";
import type { CompactorLineWriter } from "./line-writer.ts";
import type { Runtime } from "./runtime.ts";

/** The wait before each call, which doubles while calls fail. */
const PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 3_600_000;
const LINES_IN_A_ROUND = 64;
/** After any of these there may be a stopgap, or a model and a quiet moment for it. */
const WAKING = new Set(["summary", "turn.ended", "settings", "session.adopted"]);

type Parts = Pick<Runtime, "session" | "view" | "summaries" | "world">;

export class StopgapRewriter {
  /** The stopgaps of this round by their events, and the lines that are still to be looked at for them. */
  private round: { seqs: number[]; lines: Address[] } = { seqs: [], lines: [] };
  private started = false;
  private mayHaveWork = false;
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
    const { session } = this.parts;
    session.onAppend.add(({ type, body }) => {
      // A local server answers one request at a time, so a call that is under way gives way.
      if (type === "turn.started" || type === "message") this.running?.abort();
      if (type === "summary" && body.stopgap) this.mayHaveWork = true;
      if (WAKING.has(type)) this.wake();
    });
    void session.journal.store.keys({ ...STOPGAP_KEYS, limit: 1 }).then(
      (keys) => {
        this.mayHaveWork ||= keys.length > 0;
        this.wake();
      },
      () => {},
    );
  }

  stop(): void {
    this.started = false;
    this.cancelTimer?.();
    this.running?.abort();
  }

  private wake(): void {
    if (!this.started || !this.mayHaveWork || this.cancelTimer || this.running) return;
    this.cancelTimer = this.parts.world.after(this.pause, () => void this.step());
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
      const [line] = this.round.lines;
      if (line) {
        const asked = await this.writer.rewriteStopgap(line, signal);
        this.round.lines.shift();
        if (asked) return true;
      } else if (!(await this.beginRound())) return false;
    }
  }

  /** A stopgap's key stays until the lines above it are done, so that a later opening finishes them. */
  private async beginRound(): Promise<boolean> {
    const { session, view } = this.parts;
    const { store } = session.journal;
    for (const seq of this.round.seqs.splice(0)) store.put(stopgapKey(seq), undefined);
    this.mayHaveWork = false;
    const keys = await store.keys(STOPGAP_KEYS);
    if (keys.length === 0) return this.mayHaveWork;
    this.mayHaveWork = true;

    const inView = view.current().lines.flatMap(({ sources }) => sources.filter((seq) => store.get(stopgapKey(seq))));
    const seqs = inView.length > 0 ? inView : keys.slice(-LINES_IN_A_ROUND).map((key) => Number(store.get(key)));
    const own = seqs.map((seq): Address => session.event<"summary">(seq).body);
    const above = new Map<string, Address>();
    for (const { id, n } of own) {
      for (let span = n; span <= session.state.messages; span *= 2) {
        above.set(`${id - (id % span)}+${span}`, { id: id - (id % span), n: span });
      }
    }
    // Going up from the smallest means that each line is written once, from its new halves.
    const upwards = [...above.values()].sort((a, b) => a.n - b.n);
    this.round = { seqs, lines: inView.length > 0 ? [...own.toReversed(), ...upwards] : upwards };
    return true;
  }
}
