// Gives a host its fork, bundle and sync services. Each loads on first use.
import type { Setup } from "../../core/index.ts";

export const HOST_SERVICES: Setup["services"] = {
  async fork({ home, session, live }, options, signal) {
    const [{ forkSession }, { mirrorClosed }] = await Promise.all([
      import("./store/fork.ts"),
      import("./sync/mirror.ts"),
    ]);
    const title = options.title && session.clean(options.title);
    const report = live.reporter("Forking", session.state.events);
    const fork = await forkSession(home, session, { ...options, title }, signal, report);
    await mirrorClosed(home, fork, (text) => live.notice("warning", text));
    return fork;
  },
  bundle: async (host, request) => (await import("./store/save-bundle.ts")).saveBundle(host, request),
  eraser: async (host) => (await import("./erase/eraser.ts")).eraserOf(host),
  sync: async (host) => (await import("./sync/session-sync.ts")).syncOf(host),
};
