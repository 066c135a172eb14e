// Work below the boundary that only the host can do, since it needs the open journal.
import { type Client, type Host, receive } from "../../core/index.ts";
import type { ForkOptions } from "../store/fork.ts";
import { mirrorClosed } from "../sync/mirror.ts";
import type { HostClient } from "./protocol.ts";

export interface Errands {
  fork(options: ForkOptions): Promise<{ session: string }>;
  /** `file` is absolute, and is replaced. `share` leaves out the writer key, and the reader key unless it is shared. */
  bundle(request: {
    file: string;
    password: string;
    kind: "share" | "backup";
  }): Promise<{ events: number; head: string }>;
  /** Extends the journal with events from outside, once they are verified. */
  receive(offer: { events: unknown[] }): Promise<{ added: number }>;
}

export function withErrands(client: Client, hostOf: () => Host): HostClient {
  return {
    ...client,
    async fork(options) {
      const { forkSession } = await import("../store/fork.ts");
      const { home, session, live } = hostOf();
      const fork = await forkSession(home, session, {
        ...options,
        title: options.title && session.clean(options.title),
      });
      await mirrorClosed(home, fork, (text) => live.notice("warning", text));
      return { session: fork };
    },
    async bundle({ file, password, kind }) {
      const [{ writeBundle }, { saveTo }] = await Promise.all([
        import("../store/bundle.ts"),
        import("../exporting.ts"),
      ]);
      const { session, live } = hostOf();
      const { keys } = session.journal;
      const shared = session.state.visibility === "shared" ? { reader: keys.reader } : {};
      let { state } = session;
      async function* chunks(): AsyncGenerator<Uint8Array> {
        // The chat may go on, and the bundle is of this moment.
        ({ state } = session);
        yield* writeBundle(session, kind === "backup" ? keys : shared, password, live.reporter("Saving", state.events));
      }
      await saveTo(file, chunks(), { replace: true });
      return { events: state.events, head: state.head! };
    },
    receive: async ({ events }) => ({ added: await receive(hostOf().session, events) }),
  };
}
