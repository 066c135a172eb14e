// Decides which changes can be taken for a command's own. Nothing tells who wrote a file, so this goes by time,
// by what the command names, and by signs of another writer.
import { basename } from "node:path";
import { predict } from "../../../lib/predict.ts";
import { touchesFile } from "../content.ts";
import { GAP_MS, type OtherWriters } from "./other-writers.ts";
import type { Found, TimedChange } from "./scan.ts";
import { clockStepOf } from "./walk.ts";

/** A person is unlikely to save a file within so short a time. */
const SHORT_MS = 1000;
const SMALLEST_BURST = 3;
/** Only a file's last change shows. After this long, that may lie on top of a person's. */
export const LATE = { ms: 5000 };

export interface Circumstances {
  /** The call's input, as written. */
  input: string;
  /** The line for bash, if the call has one. */
  line?: string;
  others?: OtherWriters;
  startedAt: number;
  /** Missing if the command is still running. */
  endedAt?: number;
  /** Whether someone else is known to be working on that file. */
  isContested(path: string): boolean;
}

/** Returns a test for the changes in `found`. */
export function surenessOf(found: Found, circumstances: Circumstances): (change: TimedChange) => boolean {
  const { input, line, others, startedAt, endedAt } = circumstances;
  const isShort = (endedAt ?? Date.now()) - startedAt < SHORT_MS;
  const last = endedAt === undefined ? new Set<TimedChange>() : burstBefore(endedAt, found.changes);
  const isBurst = [...last].filter(touchesFile).length >= SMALLEST_BURST;
  // The looks before and after a command take time too, in which the user may save.
  const isOutsideRun = ({ at, isInNewFolder }: TimedChange): boolean =>
    (!isInNewFolder && at + clockStepOf(at) < startedAt) || at > (endedAt ?? Infinity) + clockStepOf(at);
  const mayHideAnother = (change: TimedChange): boolean =>
    touchesFile(change) && change.before !== undefined && change.at - startedAt > LATE.ms;
  const isNamed = ({ path }: TimedChange): boolean => input.includes(basename(path));
  const names =
    line === undefined
      ? undefined
      : predict(line, [])
          .writesOnly?.map((word) => basename(word))
          .filter(Boolean);
  // A name may get a suffix, as with `sed -i.bak`.
  const isOutOfReach = ({ path }: TimedChange): boolean => names?.some((name) => path.includes(`/${name}`)) === false;
  const showsAnother = (change: TimedChange): boolean =>
    isOutOfReach(change) ||
    others?.hasEditor(change.path, startedAt) === true ||
    (change.before !== undefined && others?.wasWrittenTwice(change.path, startedAt) === true) ||
    (!isNamed(change) && others?.isInUse(change.path, startedAt) === true);
  return (change) => {
    if (isOutsideRun(change) || mayHideAnother(change) || (touchesFile(change) && showsAnother(change))) return false;
    if (circumstances.isContested(change.path) || (found.isAnythingLost && !change.before)) return false;
    return isShort || (last.has(change) && (isBurst || !touchesFile(change) || isNamed(change)));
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
