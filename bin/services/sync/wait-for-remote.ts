// Waits until a remote has something new, or until it is time to poll again.
import { type Host, sleep, withController } from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { Connection } from "./connection.ts";
import type { KnownRemote } from "./remotes.ts";

/** The waits for a transport that cannot follow, for one that failed, and for one that may have fallen silent. */
export const POLL_MS = 1000;
const AFTER_FAILURE_MS = 5000;
const LONGEST_WAIT_MS = 60_000;
const SHORTEST_WAIT_MS = 100;

/** A pack in `seenHeads` does not end the wait again, so one bad pack cannot cause endless pulls. */
export function waitForRemote(
  host: Host,
  remotes: KnownRemote[],
  seenHeads: Map<string, true>,
  parent: AbortSignal,
): Promise<void> {
  const { session, world } = host;

  async function listen(remote: KnownRemote, signal: AbortSignal): Promise<void> {
    using connection = new Connection(host.setup, remote, { signal });
    try {
      for await (const { first, count, head } of connection.follow(session.journal.length)) {
        if (seenHeads.has(head) || isOurs(session, { events: first + count, head })) continue;
        return void seenHeads.set(head, true);
      }
      await sleep(world, remote.problem ? AFTER_FAILURE_MS : POLL_MS, signal);
    } catch {
      // The pull that follows meets the same fault, and reports it.
      await sleep(world, AFTER_FAILURE_MS, signal);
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
