// A session that this process hosts: its own clients, its door for others, and its way of leaving.
import { type Host, type Launch, type Session, type Setup } from "../../../core/index.ts";
import { whenStopped } from "../../cli/exit.ts";
import { tell } from "../../cli/output.ts";
import { SyncedHost } from "../sync/session-sync.ts";
import { Door, type House } from "./socket-server.ts";
import { withErrands } from "./errands.ts";
import type { HostClient, Role } from "./protocol.ts";

/** A command that is done by then never serves anyone: the others wait for the database instead. */
const BRIEF_MS = 1000;

export class Hosting implements House {
  readonly synced: SyncedHost;
  /** Set once the last client of this process has closed. */
  leaving: Promise<void> | undefined;
  readonly door: Door = new Door(this);
  private readonly own = new Set<Launch>();
  private readonly opening: NodeJS.Timeout;

  constructor(
    session: Session,
    setup: Setup,
    launch: Launch,
    readonly role: Role,
    readonly stop: () => void,
  ) {
    this.synced = new SyncedHost(session, setup, launch, tell);
    if (role === "run") this.host.inbox.lastLaunch = launch;
    this.opening = setTimeout(() => void this.door.open(), role === "brief" ? BRIEF_MS : 0);
  }

  get host(): Host {
    return this.synced.host;
  }

  connect(launch: Launch): HostClient {
    return withErrands(this.synced.connect(launch), () => this.host);
  }

  /** A client of this process. The last of them to close gives the session up. */
  join(launch: Launch): HostClient {
    const client = this.connect(launch);
    let closing: Promise<void> | undefined;
    this.own.add(launch);
    const close = (): Promise<void> => {
      this.own.delete(launch);
      if (this.own.size > 0) return client.close();
      this.leaving = this.leave(launch).finally(() => client.close());
      return this.leaving;
    };
    return { ...client, close: () => (closing ??= close()) };
  }

  /** A chat that is told to quit suspends the work. A command stays for the end of a turn that another began. */
  private async leave(last: Launch): Promise<void> {
    clearTimeout(this.opening);
    const { inbox } = this.host;
    this.door.leaving = true;
    inbox.pause();
    if ((this.role === "brief" || this.role === "run") && inbox.current && inbox.current !== last) {
      const note = setTimeout(() => tell("Staying until another terminal's turn has ended."), BRIEF_MS);
      await Promise.race([inbox.idle(), whenStopped().catch(() => {})]);
      clearTimeout(note);
    }
    await this.door.close();
  }
}
