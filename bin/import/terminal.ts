// Progress and consent, for the commands that may spend money on summaries.
import { whenStopped } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { tell } from "../output.ts";

const PROGRESS_MS = 2000;

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** `--yes` always agrees. With nobody to ask, so does naming the compactor for this launch. */
export const hasAgreed = ({ flags, settings }: Invocation): boolean =>
  flags.yes === true || (!canAsk() && settings.compactor !== undefined);

/** Shows the latest progress at intervals, until `work` ends or a signal stops it. */
export async function withProgress<Result>(
  work: (progress: (text: (() => string) | undefined) => void, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  let latest: (() => string) | undefined;
  let shown = "";
  const timer = setInterval(() => {
    const text = latest?.() ?? shown;
    if (text !== shown) tell((shown = text));
  }, PROGRESS_MS);
  const stop = new AbortController();
  const stopped = whenStopped();
  stopped.catch((error: unknown) => stop.abort(error));
  try {
    return await Promise.race([work((text) => (latest = text), stop.signal), stopped]);
  } finally {
    clearInterval(timer);
  }
}
