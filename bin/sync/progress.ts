import { type Client, formatCount, oneLine, type SyncStatus } from "../../core/index.ts";
import { sanitize } from "../../tui/text/sanitize.ts";
import { tell } from "../output.ts";

const BAR_CELLS = 24;
const FRAME_MS = 100;
const CLEAR_LINE = "\r\x1b[K";

function describe({ doing, progress: { done, total, waiting } = { done: 0 } }: SyncStatus): string {
  const filled = total ? Math.min(BAR_CELLS, Math.floor((BAR_CELLS * done) / total)) : 0;
  const bar = `${"█".repeat(filled)}${"░".repeat(BAR_CELLS - filled)}`;
  const extent = total ? `${bar} ${formatCount(done)} of ${formatCount(total)}` : formatCount(done);
  const verb = doing === "pushing" ? "Pushing" : "Pulling";
  return `${verb} ${extent} events${waiting ? `; ${oneLine(sanitize(waiting))}` : ""}`;
}

/** Prints the session's notices while `work` runs, below which a terminal shows a bar. */
export async function withProgress<Result>(client: Client, work: () => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  let running = true;
  let lastReason: string | undefined;
  const clear = (): unknown => stderr.isTTY && stderr.write(CLEAR_LINE);
  async function draw(): Promise<void> {
    const { sync } = await client.status();
    if (!running || !sync || sync.doing === "nothing") return;
    const reason = sync.progress?.waiting;
    if (stderr.isTTY) stderr.write(CLEAR_LINE + describe(sync).slice(0, (stderr.columns || 80) - 1));
    else if (reason && reason !== lastReason) tell(reason);
    lastReason = reason ?? lastReason;
  }

  const timer = setInterval(() => void draw().catch(() => {}), FRAME_MS);
  const unsubscribe = client.subscribe((notification) => {
    if (notification.type !== "notice") return;
    clear();
    tell(notification.text);
  });
  try {
    return await work();
  } finally {
    running = false;
    clearInterval(timer);
    unsubscribe();
    clear();
  }
}
