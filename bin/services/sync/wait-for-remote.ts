// Waits for a reason to pull again.
import { type Host, sleep, withController } from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { Connection } from "./connection.ts";
import type { KnownRemote } from "./remotes.ts";

/** For a transport that cannot follow, one that failed, and one that may have fallen silent. */
export const POLL_MS = 1000;
const AFTER_FAILURE_MS = 5000;
const LONGEST_WAIT_MS = 60_000;
const SHORTEST_WAIT_MS = 100;
const MAX_REMEMBERED = 10_000;

/** `heard` holds the packs that were a reason before, so that one bad pack cannot keep the pulls going. */
export function waitForNews(
  host: Host,
  remotes: KnownRemote[],
  heard: Set<string>,
  parent: AbortSignal,
): Promise<void> {
  const { session, world } = host;
  if (heard.size > MAX_REMEMBERED) heard.clear();

  async function listen(remote: KnownRemote, signal: AbortSignal): Promise<void> {
    const connection = new Connection(host.setup, remote, { signal });
    try {
      for await (const { first, count, head } of connection.follow(session.journal.length)) {
        if (heard.has(head) || isOurs(session, { events: first + count, head })) continue;
        return void heard.add(head);
      }
      await sleep(world, remote.problem ? AFTER_FAILURE_MS : POLL_MS, signal);
    } catch {
      // The pull that follows meets the same fault, and reports it.
      await sleep(world, AFTER_FAILURE_MS, signal);
    } finally {
      connection.close();
    }
  }

  return withController(parent, async (controller) => {
    const { signal } = controller;
    await sleep(world, SHORTEST_WAIT_MS, signal);
    await Promise.race([
      sleep(world, LONGEST_WAIT_MS, signal),
      ...remotes.map((remote) => listen(remote, signal)),
    ]).finally(() => controller.abort());
  });
}
