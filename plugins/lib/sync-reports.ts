// Formats the state and the results of sync as plain text.
import { formatCount, plural, type SyncResult, type SyncStatus } from "annal/plugin";
import { localTime, table } from "./format.ts";

export function describeSync(sync: SyncStatus | undefined): string {
  if (!sync) return "This session is not synced; `annal sync push URL` starts that.";
  const rows = sync.remotes.map(({ url, events, synced, problem }) => [
    url,
    plural(events, "event"),
    problem ?? (synced ? `reached ${localTime(synced)}` : "not reached yet"),
  ]);
  const remarks = [
    sync.unpushed > 0 && `Not pushed yet: ${plural(sync.unpushed, "event")}.`,
    sync.missing > 0 && `Known to exist, and not here: ${plural(sync.missing, "event")}.`,
  ];
  return [table(rows), ...remarks.filter(Boolean)].join("\n");
}

export function describeTransfer({ sent, received = 0 }: SyncResult): string {
  const pushed =
    sent === undefined ? [] : [sent > 0 ? `Pushed ${plural(sent, "event")}.` : "There was nothing new to push."];
  if (received > 0) return [`Pulled ${plural(received, "event")}.`, ...pushed].join(" ");
  return pushed[0] ?? "There was nothing new to pull.";
}

/** The state of sync in a word or two, for the status line. */
export function summarizeSync({ doing, progress, unpushed, missing, remotes }: SyncStatus): {
  text: string;
  bad: boolean;
} {
  if (doing !== "nothing") {
    const { done = 0, total = 0, waiting } = progress ?? {};
    const extent = total > 0 ? `${Math.floor((100 * done) / total)}%` : formatCount(done);
    return { text: [doing, done > 0 && extent, waiting && "(waiting)"].filter(Boolean).join(" "), bad: false };
  }
  if (remotes.some(({ problem }) => problem)) return { text: "sync failed", bad: true };
  if (missing > 0) return { text: "sync incomplete", bad: true };
  return { text: unpushed > 0 ? "not pushed" : "synced", bad: false };
}
