// A network of its own for one session's commands on Linux. They reach each other's servers, and not the user's.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { quietly } from "annal/plugin";
import { splice } from "./splice.ts";

export const OWN_NETWORK = "--unshare-user --unshare-net --dev-bind / /".split(" ");
const POLL_MS = 200;
const LISTENING = "0A";

/**
 * This process keeps the network alive. It hands Annal a listening socket for each port that it is sent, and connects
 * each socket that it is sent to a port. It outlives a killed Annal just long enough to remove the session's folder.
 */
const KEEPER = `
const net = require("net");
process.on("disconnect", () => require("fs").rm(process.argv[1], { recursive: true, force: true }, () => process.exit()));
process.on("message", ({ id, port, host }, outer) => {
  if (outer) {
    const inner = net.connect({ port, host, allowHalfOpen: true });
    outer.allowHalfOpen = true;
    for (const [from, to] of [[outer, inner], [inner, outer]]) from.on("error", () => to.destroy()).pipe(to);
  } else if (id) {
    const server = net.createServer().on("error", () => process.send({ id }));
    server.listen(port, "127.0.0.1", () => process.send({ id, pid: process.pid }, server, () => server.close()));
  }
});`;

const portOf = (server: Server): number => (server.address() as { port: number }).port;

/** Counts the commands that want something, and undoes it when the last has ended. */
class Shared {
  private users = 0;
  private undo: Promise<() => void> | undefined;

  constructor(private readonly begin: () => Promise<() => void>) {}

  async use(ended: AbortSignal): Promise<void> {
    if (this.users++ === 0) this.undo = this.begin();
    ended.addEventListener("abort", () => --this.users === 0 && void this.undo!.then((undo) => undo()));
    await this.undo;
  }
}

export class Network {
  /** The process whose namespaces a command enters. */
  pid = 0;
  proxyPort = 0;
  private readonly waiting = new Map<number, (server: Server | undefined) => void>();
  private requests = 0;
  private errors = "";
  /** The ports on which Annal itself listens inside. */
  private readonly ownServers = new Map<number, Server>();
  private readonly passages = new Map<number, Shared>();
  private publishing: Shared | undefined;

  private constructor(private readonly keeper: ChildProcess) {
    const giveUp = (): void => this.waiting.forEach((settle) => settle(undefined));
    keeper.stderr!.on("data", (text: Buffer) => (this.errors += text.toString()));
    keeper.on("error", giveUp).on("close", giveUp);
    keeper.on("message", ({ id, pid }: { id: number; pid?: number }, server) => {
      this.pid = pid ?? this.pid;
      this.waiting.get(id)?.(server as Server | undefined);
    });
  }

  static async open(bwrap: string, folder: string, onProxyClient: (socket: Socket) => void): Promise<Network> {
    const args = [...OWN_NETWORK, process.execPath, "-e", KEEPER, folder];
    const keeper = spawn(bwrap, args, {
      cwd: "/",
      env: {},
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      detached: true,
    });
    const network = new Network(keeper);
    const proxy = await network.listen(0, onProxyClient);
    if (!proxy) throw new Error(`its network did not start: ${network.errors.trim()}`);
    network.proxyPort = portOf(proxy);
    keeper.unref();
    (keeper.stderr as Socket).unref();
    return network;
  }

  get isOpen(): boolean {
    return this.keeper.connected;
  }

  close(): void {
    for (const server of this.ownServers.values()) server.close();
    if (this.isOpen) this.keeper.disconnect();
  }

  /** Connects a port inside to the same port of the user's loopback, unless a command is listening on it. */
  passOut(port: number, ended: AbortSignal): Promise<void> {
    const begin = async (): Promise<() => void> => {
      const server = await this.listen(port, (socket) =>
        splice(socket, connect({ port, host: "localhost", autoSelectFamily: true })),
      );
      return () => void (server?.close(), this.ownServers.delete(port));
    };
    if (!this.passages.has(port)) this.passages.set(port, new Shared(begin));
    return this.passages.get(port)!.use(ended);
  }

  /** Opens each port that a command listens on, on the user's loopback too. */
  publish(ended: AbortSignal, tell: (text: string) => void): void {
    this.publishing ??= new Shared(async () => {
      const published = new Map<number, Server>();
      const follow = (ports: Map<number, string>): void => {
        for (const [port, server] of published) if (!ports.has(port) && published.delete(port)) server.close();
        for (const [port, host] of ports) if (!published.has(port)) published.set(port, this.passIn(port, host, tell));
      };
      const timer = setInterval(() => follow(this.listeningPorts()), POLL_MS).unref();
      return () => (clearInterval(timer), follow(new Map()));
    });
    void this.publishing.use(ended);
  }

  private passIn(port: number, host: string, tell: (text: string) => void): Server {
    const server = createServer({ pauseOnConnect: true }, (socket) => {
      this.keeper.send({ port, host }, socket, (error) => error && socket.destroy());
    });
    const tellOther = (): void =>
      tell(`Port ${port} is taken, so the sandbox's server is at localhost:${portOf(server)}.`);
    server.once("error", () => server.on("error", () => {}).listen(0, "127.0.0.1", tellOther));
    return server.listen(port, "127.0.0.1").unref();
  }

  /** Each port that a command listens on, with the address that reaches it. */
  private listeningPorts(): Map<number, string> {
    const ports = new Map<number, string>();
    for (const [table, host] of [
      ["tcp6", "::1"],
      ["tcp", "127.0.0.1"],
    ] as const) {
      for (const row of quietly(() => readFileSync(`/proc/${this.pid}/net/${table}`, "utf8"))?.split("\n") ?? []) {
        const [, local = "", , state] = row.trim().split(/\s+/);
        const port = parseInt(local.split(":")[1] ?? "", 16);
        // Java binds 127.0.0.1 as an IPv4-mapped IPv6 address.
        if (state === LISTENING && !this.ownServers.has(port))
          ports.set(port, /^0{16}FFFF/.test(local) ? "127.0.0.1" : host);
      }
    }
    return ports;
  }

  private async listen(port: number, onSocket: (socket: Socket) => void): Promise<Server | undefined> {
    const id = ++this.requests;
    this.keeper.channel?.ref();
    const server = await new Promise<Server | undefined>((settle) => {
      this.waiting.set(id, settle);
      if (this.isOpen) this.keeper.send({ id, port }, () => {});
      else settle(undefined);
    });
    this.waiting.delete(id);
    if (this.waiting.size === 0) this.keeper.channel?.unref();
    if (server) this.ownServers.set(portOf(server), server.on("connection", onSocket).unref());
    return server;
  }
}
