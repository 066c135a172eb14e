import type { Client, SyncStatus } from "../../core/index.ts";
import { tell } from "./output.ts";
import { canShowProgress, withProgress } from "./progress.ts";
import { bar } from "../services/progress.ts";

const POLL_MS = 100;

function describe({ doing, progress: { done, total, waiting } = { done: 0 } }: SyncStatus): string {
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
      show(describe(sync));
      const reason = sync.progress?.waiting;
      if (!canShowProgress() && reason && reason !== lastReason) tell(reason);
      lastReason = reason ?? lastReason;
    }

    const timer = setInterval(() => void poll().catch(() => {}), POLL_MS);
    const unsubscribe = client.subscribe((notification) => notification.type === "notice" && tell(notification.text));
    try {
      return await work();
    } finally {
      running = false;
      clearInterval(timer);
      unsubscribe();
    }
  });
}
