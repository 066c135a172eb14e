// Work below the boundary that only the host can do, since it needs the open journal.
import { AnnalError, type Client, CLOSED, type Host, receive } from "../../../core/index.ts";
import type { ForkOptions } from "../store/fork.ts";
import { mirrorClosed } from "../sync/mirror.ts";
import type { HostClient } from "./protocol.ts";

export interface Errands {
  fork(options: ForkOptions): Promise<{ session: string }>;
  /** Gives up the forks that this client is still copying, as closing it does. */
  stopFork(): Promise<void>;
  /**
   * `file` is absolute, and is replaced. `share` leaves out the writer key, and the reader key unless it is shared.
   * `backup` holds the child sessions too.
   */
  bundle(request: {
    file: string;
    password: string;
    kind: "share" | "backup";
  }): Promise<{ events: number; head: string; children: number; damagedChildren: string[] }>;
  /** Extends the journal with events from outside, once they are verified. */
  receive(offer: { events: unknown[] }): Promise<{ added: number }>;
}

async function makeFork({ home, session, live }: Host, options: ForkOptions, signal: AbortSignal): Promise<string> {
  const { forkSession } = await import("../store/fork.ts");
  const title = options.title && session.clean(options.title);
  const report = live.reporter("Forking", session.state.events);
  const fork = await forkSession(home, session, { ...options, title }, signal, report);
  await mirrorClosed(home, fork, (text) => live.notice("warning", text));
  return fork;
}

export function withErrands(client: Client, hostOf: () => Host): HostClient {
  const forks = new Map<AbortController, Promise<string>>();

  /** Resolves once their files are removed. */
  async function stopForks(reason: AnnalError): Promise<void> {
    for (const stop of forks.keys()) stop.abort(reason);
    await Promise.allSettled(forks.values());
  }

  return {
    ...client,
    async fork(options) {
      const stop = new AbortController();
      const made = makeFork(hostOf(), options, stop.signal).finally(() => forks.delete(stop));
      forks.set(stop, made);
      return { session: await made };
    },
    stopFork: () => stopForks(new AnnalError("input", "The fork was stopped, and nothing of it is kept.")),
    async close() {
      if (forks.size > 0) await stopForks(CLOSED);
      await client.close();
    },
    bundle: async (request) => (await import("../store/save-bundle.ts")).saveBundle(hostOf(), request),
    receive: async ({ events }) => ({ added: await receive(hostOf().session, events) }),
  };
}
