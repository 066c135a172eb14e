// How far a long command is: one line on standard error that is redrawn in place, and only on a terminal.
import { type Client } from "../../core/index.ts";
import { bar, type Show, showNothing } from "../services/progress.ts";
import { Stopped, whenStopped } from "../services/signals.ts";
import { setPassingLine, tell } from "./output.ts";

const FRAME_MS = 100;

export const canShowProgress = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

/** The line is gone when `work` ends, however that is. */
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
    setPassingLine(text && seconds > 1 ? `${text} (${seconds} s)` : text);
  }
  const show: Show = (progress) => {
    if (ended) return;
    const isNextItem = typeof progress === "function" && typeof latest === "function";
    latest = progress;
    // Work that never waits keeps the timer from running.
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

/** For work that can be taken up again. A signal ends the wait for it at once, and `wayOn` is then said. */
export async function whileStoppable<Result>(
  wayOn: string,
  work: (show: Show, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const stop = new AbortController();
  const stopped = whenStopped();
  stopped.catch((error: unknown) => stop.abort(error));
  try {
    return await withProgress((show) => Promise.race([work(show, stop.signal), stopped]));
  } catch (error) {
    if (error instanceof Stopped) tell(wayOn);
    throw error;
  }
}

/** For work that the session's host does, in this process or another. `stage` stands until the host tells more. */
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
