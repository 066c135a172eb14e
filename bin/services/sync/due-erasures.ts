// Carries out the erasures that a sync has brought, in this session and in the project's others.
import type { Host } from "../../../core/index.ts";

/** Two sessions may each be waiting for the other's part of an erasure, so neither waits for ever. */
const OTHER_SESSIONS_MS = 60_000;

/** This swaps the store, so no exchange may be under way. */
export async function eraseWhatIsDue(host: Host): Promise<void> {
  const { eraseInSession } = await import("../erase/erase-session.ts");
  await eraseInSession(host);
  await eraseInOthers(host);
}

export async function eraseInOthers(host: Host): Promise<void> {
  const finished = (await host.setup.services.eraser(host)).finishElsewhere();
  host.finishBeforeClosing(finished);
  await new Promise<void>((resolve) => {
    const stopTimer = host.world.after(OTHER_SESSIONS_MS, resolve);
    void finished.finally(() => resolve(stopTimer()));
  });
}
