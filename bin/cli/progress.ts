// Shows a long command's progress as one line on standard error. It is redrawn in place, and only on a terminal.
import { type Client, sharedController, type SyncStatus } from "../../core/index.ts";
import { bar, type Show, showNothing } from "../services/progress.ts";
import { Stopped, whenStopped } from "../services/signals.ts";
import { setProgressLine, tell, tellNotices } from "./output.ts";

const FRAME_MS = 100;

const canShowProgress = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

/** The line is cleared when `work` ends or fails. */
export async function withProgress<Result>(work: (show: Show) => Promise<Result>): Promise<Result> {
  if (!canShowProgress()) return work(showNothing);
  const startedAt = performance.now();
  let latest: Parameters<Show>[0];
  let drawnAt = 0;
  let ended = false;

  function draw(): void {
    drawnAt = performance.now();
    const text = typeof latest === "function" ? latest() : latest;
    const seconds = Math.floor((drawnAt - startedAt) / 1000);
    setProgressLine(text && seconds > 1 ? `${text} (${seconds} s)` : text);
  }
  const show: Show = (progress) => {
    if (ended) return;
    const isNextItem = typeof progress === "function" && typeof latest === "function";
    latest = progress;
    // Synchronous work blocks the timer, so a frame that is due is drawn here.
    if (!isNextItem || performance.now() - drawnAt > FRAME_MS) draw();
  };

  const timer = setInterval(draw, FRAME_MS);
  try {
    return await work(show);
  } finally {
    clearInterval(timer);
    show(undefined);
    ended = true;
  }
}

/** Returns a signal that aborts when `stopped` rejects. */
export function signalOf(stopped: Promise<never>): AbortSignal {
  const stop = sharedController();
  stopped.catch((error: unknown) => stop.abort(error));
  return stop.signal;
}

/** Runs work that can be resumed. A signal ends the wait at once, and `resumeHint` is then printed. */
export async function whileStoppable<Result>(
  resumeHint: string,
  work: (show: Show, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const stopped = whenStopped();
  try {
    return await withProgress((show) => Promise.race([work(show, signalOf(stopped)), stopped]));
  } catch (error) {
    if (error instanceof Stopped) tell(resumeHint);
    throw error;
  }
}

/** Shows the progress of work in the session's host. `stage` is shown until the host reports any. */
export function withHostProgress<Result>(
  client: Client,
  stage: string,
  work: (show: Show) => Promise<Result>,
): Promise<Result> {
  return withProgress((show) => {
    show(stage);
    const unsubscribe = client.subscribe(
      (told) => told.type === "work" && show(bar(told.doing, told.done, told.total)),
    );
    return work(show).finally(unsubscribe);
  });
}

function describeSync({ doing, progress: { done, total, waiting } = { done: 0 } }: SyncStatus): string {
  return `${bar(doing === "pushing" ? "Pushing" : "Pulling", done, total)}${waiting ? `; ${waiting}` : ""}`;
}

/** Prints the session's notices while `work` runs, below which a terminal shows a bar. */
export function withSyncProgress<Result>(client: Client, work: () => Promise<Result>): Promise<Result> {
  return withProgress(async (show) => {
    let running = true;
    let lastReason: string | undefined;
    async function poll(): Promise<void> {
      const { sync } = await client.status();
      if (!running || !sync || sync.doing === "nothing") return;
      show(describeSync(sync));
      const reason = sync.progress?.waiting;
      if (!canShowProgress() && reason && reason !== lastReason) tell(reason);
      lastReason = reason ?? lastReason;
    }

    const timer = setInterval(() => void poll().catch(() => {}), FRAME_MS);
    const unsubscribe = tellNotices(client);
    try {
      return await work();
    } finally {
      running = false;
      clearInterval(timer);
      unsubscribe();
    }
  });
}
