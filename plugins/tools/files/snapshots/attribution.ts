// Decides which changes can be taken for a command's own. Nothing tells who wrote a file, so this goes by time.
import { basename } from "node:path";
import { touchesFile } from "../content.ts";
import type { Found, TimedChange } from "./scan.ts";
import { clockStepOf } from "./walk.ts";

/** A person is unlikely to save a file within so short a time. */
const SHORT_MS = 1000;
/** A program writes files with smaller gaps than this, and ends within it of its last one. */
const GAP_MS = 400;
const SMALLEST_BURST = 3;
/** Only a file's last change shows. After this long, that may lie on top of a person's. */
export const LATE = { ms: 5000 };

export interface Circumstances {
  /** The call's input, as written. */
  input: string;
  startedAt: number;
  /** Missing if the command is still running. */
  endedAt?: number;
  /** Whether someone else is known to be working on that file. */
  isContested(path: string): boolean;
}

/** Returns a test for the changes in `found`. */
export function surenessOf(found: Found, circumstances: Circumstances): (change: TimedChange) => boolean {
  const { input, startedAt, endedAt } = circumstances;
  const isShort = (endedAt ?? Date.now()) - startedAt < SHORT_MS;
  const last = endedAt === undefined ? new Set<TimedChange>() : burstBefore(endedAt, found.changes);
  const isBurst = [...last].filter(touchesFile).length >= SMALLEST_BURST;
  // The looks before and after a command take time too, in which the user may save.
  const isOutsideRun = ({ at, isInNewFolder }: TimedChange): boolean =>
    (!isInNewFolder && at + clockStepOf(at) < startedAt) || at > (endedAt ?? Infinity) + clockStepOf(at);
  const mayHideAnother = (change: TimedChange): boolean =>
    touchesFile(change) && change.before !== undefined && change.at - startedAt > LATE.ms;
  return (change) => {
    if (isOutsideRun(change) || mayHideAnother(change)) return false;
    if (circumstances.isContested(change.path) || (found.isAnythingLost && !change.before)) return false;
    return isShort || (last.has(change) && (isBurst || !touchesFile(change) || input.includes(basename(change.path))));
  };
}

/** The changes that lead up to `end` with no pause. */
function burstBefore(end: number, changes: TimedChange[]): Set<TimedChange> {
  const burst = new Set<TimedChange>();
  let next = end;
  for (const change of changes.toSorted((a, b) => b.at - a.at)) {
    if (change.at > end + GAP_MS) continue;
    if (next - change.at > GAP_MS) break;
    burst.add(change);
    next = change.at;
  }
  return burst;
}
