// How a process reaches a session: as its host if the database is free, and else through the host's socket.
import { setTimeout as sleep } from "node:timers/promises";
import { AnnalError, connect, type Host, type Launch, type Session, type Setup } from "../../../core/index.ts";
import { readAddress } from "./address.ts";
import type { Link } from "../../../core/host/client.ts";
import { mayBeClaimed } from "./sender-process.ts";
import type { Connection } from "./socket-client.ts";
import { Door } from "./socket-server.ts";
import { withErrands } from "./errands.ts";
import { Hosting } from "./hosting.ts";
import { forgetTickets, runOnce } from "../../../core/host/send-once.ts";
import { type HostClient, methodsOf, PROTOCOL, type Role } from "./protocol.ts";

const WAIT_SECONDS = 60;
const FIRST_POLL_MS = 20;
const SLOWEST_POLL_MS = 250;

type Reached = { client: HostClient; host: () => Host } | { connection: Connection };

export const isLocked = (error: unknown): boolean => error instanceof AnnalError && error.code === "locked";

export class Sessions {
  /** Called when `annal stop` asks this process to end. */
  onStop: () => void = () => {};
  private readonly hostings = new Map<string, Hosting | undefined>();
  /** For each session, the process that this one was last attached to. */
  private readonly lastHosts = new Map<string, number>();
  private readonly childDoors = new Set<Door>();

  constructor(
    private readonly setup: Setup,
    private readonly role: Role,
  ) {}

  /** For a session that this process has just opened or made. */
  host(session: Session, launch: Launch): HostClient {
    const setup = { ...this.setup, onHost: (host: Host) => this.equip(host) };
    // Its entry is there while it is made, which tells it from a child.
    this.hostings.set(session.id, undefined);
    const hosting = new Hosting(session, setup, launch, this.role, () => this.onStop());
    this.hostings.set(session.id, hosting);
    return hosting.join(launch);
  }

  async open(id: string, launch: Launch): Promise<HostClient> {
    const reached = await this.reach(id, launch);
    if ("client" in reached) return reached.client;
    const { Attached } = await import("../../../core/host/client.ts");
    const { welcome } = reached.connection;
    const around = { launch, reach: async () => linkTo(await this.reach(id, launch)), stop: () => this.onStop() };
    return new Attached(linkTo(reached), welcome, welcome.events, around).boundary;
  }

  /** The session's host in this process, if it is here. */
  hostOf(id: string): Host | undefined {
    return this.setup.hosts.get(id);
  }

  /** Resolves once others can attach to a session that is hosted here. */
  async listening(id: string): Promise<void> {
    await this.hostings.get(id)?.door.open();
  }

  /** A connection to the session's host in another process, if there is one. It takes nothing over. */
  async dial(id: string, { cwd, flags }: Launch): Promise<Connection | undefined> {
    const address = readAddress(this.setup.home, id);
    if (!address) return undefined;
    const { Connection } = await import("./socket-client.ts");
    return Connection.dial(address, { protocol: PROTOCOL, cwd, flags, env: this.setup.environment, role: this.role });
  }

  /** Guests may have kept a child's session open. */
  async close(): Promise<void> {
    await Promise.all([...this.childDoors].map((door) => door.close()));
  }

  private async reach(id: string, launch: Launch): Promise<Reached> {
    const deadline = performance.now() + WAIT_SECONDS * 1000;
    for (let poll = FIRST_POLL_MS; performance.now() < deadline; poll = Math.min(1.5 * poll, SLOWEST_POLL_MS)) {
      const reached = (await this.reachHere(id, launch)) ?? (await this.reachAnywhere(id, launch));
      if (reached) return reached;
      await sleep(poll * (0.5 + Math.random()));
    }
    const cause = `Another Annal process has held this session for ${WAIT_SECONDS} seconds, and takes no clients`;
    throw new AnnalError("locked", `${cause}; wait for it, or start another session with \`annal new\`.`);
  }

  private async reachHere(id: string, launch: Launch): Promise<Reached | undefined> {
    const hosting = this.hostings.get(id);
    await hosting?.synced.reopening;
    if (hosting && !hosting.leaving) return { client: hosting.join(launch), host: () => hosting.host };
    await hosting?.leaving?.catch(() => {});
    const child = this.hostOf(id);
    if (child && !child.closing) return { client: withErrands(connect(child, launch), () => child), host: () => child };
    await child?.closing;
    return undefined;
  }

  private async reachAnywhere(id: string, launch: Launch): Promise<Reached | undefined> {
    const connection = await this.dial(id, launch);
    if (connection) {
      this.lastHosts.set(id, connection.welcome.pid);
      return { connection };
    }
    try {
      const client = this.host(await this.setup.home.open(id), launch);
      const hosting = this.hostings.get(id)!;
      return { client, host: () => hosting.host };
    } catch (error) {
      if (isLocked(error)) return undefined;
      throw error;
    }
  }

  private equip(host: Host): void {
    const { id } = host.session;
    host.inbox.mayBeClaimed = (input) => mayBeClaimed(input, this.lastHosts.get(id));
    host.inbox.readsOnly = this.role === "brief" && this.hostings.has(id);
    if (this.hostings.has(id)) return;
    const door = new Door({
      host,
      role: "run",
      stop: () => {},
      connect: (launch) => withErrands(connect(host, launch), () => host),
    });
    this.childDoors.add(door);
    host.beforeClosing.add(() => door.close().finally(() => this.childDoors.delete(door)));
    void door.open();
  }
}

function linkTo(reached: Reached): Link {
  if ("connection" in reached) {
    const { connection } = reached;
    return {
      call: (method, params) => connection.call(method, params),
      listen: (listener) => connection.listen(listener),
      async close(client) {
        // A host that is stuck must not keep this process from ending.
        if (client)
          await Promise.race([connection.call("goodbye", { client }).catch(() => {}), sleep(SLOWEST_POLL_MS)]);
        connection.close();
      },
    };
  }
  const { client, host } = reached;
  const methods = methodsOf(client);
  return {
    call: async (name, params) => runOnce(() => host().session, name, methods.get(name)!, params),
    listen: (listener) => void client.subscribe((notification) => listener.notification(notification)),
    async close(id) {
      if (id) forgetTickets(host().session, id);
      await client.close();
    },
  };
}
