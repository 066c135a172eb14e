// How a service reports progress. The caller decides where it is drawn.
import { formatCount } from "../../core/index.ts";

const BAR_CELLS = 24;

/**
 * A string is a new stage, and is drawn at once. A function may be given for every item, since it is called only when
 * a frame is due. `undefined` takes the line away, as before a question.
 */
export type Show = (progress: string | (() => string) | undefined) => void;

export const showNothing: Show = () => {};

export function bar(doing: string, done: number, total: number | undefined, unit = "events"): string {
  if (!total) return `${doing} ${formatCount(done)} ${unit}`;
  const shown = Math.min(done, total);
  const filled = Math.floor((BAR_CELLS * shown) / total);
  return `${doing} ${"█".repeat(filled).padEnd(BAR_CELLS, "░")} ${formatCount(shown)} of ${formatCount(total)} ${unit}`;
}
