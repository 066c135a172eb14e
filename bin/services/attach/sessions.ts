// Opens sessions: this process becomes the host if the database is free, and otherwise attaches to the host's socket.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  abortable,
  AnnalError,
  type Client,
  type ClientTransport,
  createClient,
  Host,
  type Launch,
  localTransport,
  type Methods,
  Session,
  type Setup,
  type Visit,
} from "../../../core/index.ts";
import { keepMirror } from "../sync/mirror.ts";
import { syncFolderOf } from "../sync/remotes.ts";
import { readAddress } from "./address.ts";
import { Hosting } from "./hosting.ts";
import { PROTOCOL, type Role } from "./protocol.ts";
import { mayBeClaimed } from "./sender-process.ts";
import type { SocketClient } from "./socket-client.ts";
import { SocketServer } from "./socket-server.ts";
import { isErasureDue, listJobs, mayLackErasures } from "../erase/due.ts";

const WAIT_SECONDS = 60;
const FIRST_POLL_MS = 20;
const SLOWEST_POLL_MS = 250;

export const isLocked = (error: unknown): boolean => error instanceof AnnalError && error.code === "locked";

export class Sessions {
  /** Called when `annal stop` asks this process to end. */
  onStop: () => void = () => {};
  private readonly hostings = new Map<string, Hosting>();
  /** For each session, the process that this one was last attached to. */
  private readonly lastHosts = new Map<string, number>();
  private readonly childServers = new Set<SocketServer>();
  /** The clients of visits that are still closing. */
  private readonly leavingVisits = new Set<Promise<void>>();
  private readonly setup: Setup;

  constructor(
    setup: Setup,
    private readonly role: Role,
  ) {
    this.setup = { ...setup, onHost: (host) => this.setUpHost(host), visit: (...call) => this.visit(...call) };
  }

  /** Hosts a session that this process has just opened or made. */
  async host(session: Session, launch: Launch): Promise<Client> {
    return createClient(session.id, await this.startHosting(session, launch));
  }

  async open(id: string, launch: Launch, visit?: Visit): Promise<Client> {
    const reach = (): Promise<ClientTransport> => this.reach(id, launch, visit);
    const transport = await reach();
    const { welcome } = transport as Partial<SocketClient>;
    return createClient(id, transport, welcome && { launch, nextEvent: welcome.events, reach });
  }

  /** Uses a session as a brief command would, whatever this process's role. The result does not wait for the closing. */
  async visit<Result>(visit: Visit, work: (client: Methods) => Promise<Result>): Promise<Result> {
    const client = await this.open(visit.session, visit.launch, visit);
    try {
      if (visit.writes) await this.addSync(this.hostings.get(visit.session));
      return await abortable(work(client), visit.signal);
    } finally {
      const leaving: Promise<void> = client
        .close()
        .catch(() => {})
        .finally(() => this.leavingVisits.delete(leaving));
      this.leavingVisits.add(leaving);
    }
  }

  /** The session's host in this process, if it is here. */
  hostOf(id: string): Host | undefined {
    return this.setup.hosts.get(id);
  }

  /** Resolves once others can attach to a session that is hosted here. */
  async listening(id: string): Promise<void> {
    await this.hostings.get(id)?.server.open();
  }

  /** Connects to the session's host in another process, if there is one. This never makes this process the host. */
  async connect(id: string, { cwd, folders, flags }: Launch, visit?: Visit): Promise<SocketClient | undefined> {
    const address = readAddress(this.setup.home, id);
    if (!address) return undefined;
    const { SocketClient } = await import("./socket-client.ts");
    const hello = {
      protocol: PROTOCOL,
      cwd,
      folders,
      flags,
      env: visit?.launch.env ?? this.setup.environment,
      role: visit ? "brief" : this.role,
    };
    return SocketClient.open(address, hello, () => this.onStop(), this.setup.tell, visit?.signal);
  }

  /** Waits for visits to end, and closes the sockets of child sessions, which other terminals may have kept open. */
  async close(): Promise<void> {
    await Promise.all(this.leavingVisits);
    await Promise.all([...this.childServers].map((server) => server.close()));
  }

  private async startHosting(session: Session, launch: Launch, visit?: Visit): Promise<ClientTransport> {
    if (mayLackErasures(this.setup.home, session)) {
      const { applyRecord } = await import("../erase/record.ts");
      await applyRecord(this.setup.home, session).catch((error: unknown) =>
        session.close().then(() => Promise.reject(error)),
      );
    }
    // A visit that only reads must not wait for a remote, so it gets sync only if others are about to attach.
    const sync = visit ? undefined : await this.loadSync(session.id);
    const hosting: Hosting = new Hosting(
      new Host(session, this.setup, launch),
      visit ? "brief" : this.role,
      () => this.onStop(),
      () => this.addSync(hosting),
    );
    sync?.syncOf(hosting.host);
    this.hostings.set(session.id, hosting);
    const transport = hosting.join(launch);
    await this.finishErasures(hosting.host, visit);
    return transport;
  }

  /** A visit finishes only its own session's, since the visitor may be doing the others'. */
  private async finishErasures(host: Host, visit: Visit | undefined): Promise<void> {
    const isDue = isErasureDue(host.home, host.session);
    if (visit ? visit.erases || !isDue : !isDue && listJobs(host.home).length === 0) return;
    const eraser = await this.setup.services.eraser(host);
    await (visit ? eraser.finish().catch(() => {}) : eraser.finishAll());
  }

  /** Sync is loaded only for a session that has ever had a remote. */
  private async loadSync(id: string): Promise<typeof import("../sync/session-sync.ts") | undefined> {
    return existsSync(syncFolderOf(this.setup.home, id)) ? import("../sync/session-sync.ts") : undefined;
  }

  private async addSync(hosting: Hosting | undefined): Promise<void> {
    const sync = hosting && (await this.loadSync(hosting.host.session.id));
    if (sync && !hosting.leaving) sync.syncOf(hosting.host);
  }

  private async reach(id: string, launch: Launch, visit?: Visit): Promise<ClientTransport> {
    const deadline = performance.now() + WAIT_SECONDS * 1000;
    for (let poll = FIRST_POLL_MS; performance.now() < deadline; poll = Math.min(1.5 * poll, SLOWEST_POLL_MS)) {
      visit?.signal.throwIfAborted();
      const reached = (await this.reachHere(id, launch, visit)) ?? (await this.reachAnywhere(id, launch, visit));
      if (reached) return reached;
      await sleep(poll * (0.5 + Math.random()));
    }
    const cause = `Another Annal process has held this session for ${WAIT_SECONDS} seconds, and takes no clients`;
    throw new AnnalError("locked", `${cause}; wait for it, or start another session with \`annal new\`.`);
  }

  private async reachHere(id: string, launch: Launch, visit?: Visit): Promise<ClientTransport | undefined> {
    const hosting = this.hostings.get(id);
    // A chat does not join the host of a visit, which would only serve it as a brief command does.
    if (hosting && !hosting.leaving) return visit || hosting.role === this.role ? hosting.join(launch) : undefined;
    await hosting?.leaving?.catch(() => {});
    const child = this.hostOf(id);
    if (child && !child.closing) return localTransport(child, launch);
    await child?.closing;
    return undefined;
  }

  private async reachAnywhere(id: string, launch: Launch, visit?: Visit): Promise<ClientTransport | undefined> {
    const connection = await this.connect(id, launch, visit);
    if (connection) {
      this.lastHosts.set(id, connection.welcome.pid);
      return connection;
    }
    try {
      return await this.startHosting(await this.setup.home.open(id), launch, visit);
    } catch (error) {
      if (isLocked(error)) return undefined;
      throw error;
    }
  }

  private setUpHost(host: Host): void {
    const { id } = host.session;
    host.withEachStore((session) => keepMirror(host, session));
    host.inbox.launches.mayBeClaimed = (input) => mayBeClaimed(input, this.lastHosts.get(id));
    if (!host.opener.parent) return;
    const server = new SocketServer(host, "run");
    this.childServers.add(server);
    host.beforeClosing.add(() => server.close().finally(() => this.childServers.delete(server)));
    void server.open();
  }
}
