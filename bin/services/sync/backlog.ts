// Works out what a session has yet to push to its remotes, and what it lacks of theirs.
import type { Host, SyncStatus } from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { hasUnsentChildren } from "./children.ts";
import { isCleaningDue } from "./clean-remote.ts";
import type { Remotes } from "./remotes.ts";

export class Backlog {
  /** It takes the host, since a takeover or an erasure replaces the host's session. */
  constructor(
    private readonly host: Host,
    private readonly known: Remotes,
  ) {}

  unpushed(): number {
    const { writable, length } = this.host.session.journal;
    const targets = writable ? this.known.all.filter(({ pullOnly }) => !pullOnly) : [];
    return Math.max(0, ...targets.map(({ holds }) => length - (holds?.events ?? 0)));
  }

  hasUnsent(): boolean {
    const isWritable = this.host.session.journal.writable;
    return this.unpushed() > 0 || this.hasUncleaned() || (isWritable && this.known.all.some(hasUnsentChildren));
  }

  /** Whether a remote may still hold text that has been erased. */
  hasUncleaned(): boolean {
    return this.known.all.some((remote) => isCleaningDue(this.host.session, remote));
  }

  status(): Pick<SyncStatus, "unpushed" | "missing" | "remotes"> {
    const { session } = this.host;
    const { all, seen } = this.known;
    const { length } = session.journal;
    const remotes = all.map(({ url, holds, synced, problem }) => ({
      url,
      events: holds?.events ?? 0,
      synced,
      problem,
    }));
    const held = Math.max(...remotes.map(({ events }) => events));
    const longest = Math.max(!seen || isOurs(session, seen) ? 0 : seen.events, this.known.missing ?? 0);
    const missing = Math.max(this.known.missing === undefined ? 0 : 1, longest - (longest > length ? length : held));
    return { unpushed: this.unpushed(), missing, remotes };
  }
}
