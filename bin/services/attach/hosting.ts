// A session that this process hosts: its local clients, its socket server, and its shutdown.
import { type ClientTransport, type Host, type Launch, localTransport } from "../../../core/index.ts";
import { whenStopped } from "../signals.ts";
import type { Role } from "./protocol.ts";
import { SocketServer } from "./socket-server.ts";

/** A command that ends within this time never opens its socket. Other processes wait for the database instead. */
const BRIEF_MS = 1000;
/** Listening loads more of Node, which the first frame and the first request should not wait for. */
const OPENS_AFTER_MS: Record<Role, number> = { brief: BRIEF_MS, run: 150, chat: 150, serve: 0 };

export class Hosting {
  /** Set once the last client of this process has closed. */
  leaving: Promise<void> | undefined;
  readonly server: SocketServer;
  private readonly own = new Set<Launch>();
  private readonly opening: NodeJS.Timeout;

  constructor(
    readonly host: Host,
    readonly role: Role,
    stop: () => void,
    /** Runs before another process can attach. */
    prepare: () => Promise<void>,
  ) {
    this.server = new SocketServer(host, role, stop, prepare);
    host.beforeSwap = () => this.server.open();
    if (role === "run") host.inbox.lastLaunch = host.opener;
    host.inbox.launches.readsOnly = role === "brief";
    this.opening = setTimeout(() => void this.server.open(), OPENS_AFTER_MS[role]);
  }

  /** Connects a client of this process. When the last of them closes, the process gives the session up. */
  join(launch: Launch): ClientTransport {
    const transport = localTransport(this.host, launch);
    this.own.add(launch);
    const close = (client?: string): Promise<void> => {
      if (!this.own.delete(launch) || this.own.size > 0) return transport.close(client);
      this.leaving = this.leave(launch).finally(() => transport.close(client));
      return this.leaving;
    };
    return { ...transport, close };
  }

  /** A chat that quits suspends the work. A command first waits for a turn that another terminal began. */
  private async leave(last: Launch): Promise<void> {
    clearTimeout(this.opening);
    const { inbox } = this.host;
    this.server.leaving = true;
    inbox.pause();
    if ((this.role === "brief" || this.role === "run") && inbox.current && inbox.current !== last) {
      const note = setTimeout(() => this.host.tell("Staying until another terminal's turn has ended."), BRIEF_MS);
      await Promise.race([inbox.idle(), whenStopped().catch(() => {})]);
      clearTimeout(note);
    }
    await this.server.close();
  }
}
