// Listens on the session's Unix socket and accepts clients.
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { type Host, messageOf, quietly } from "../../../core/index.ts";
import { newSocketPath, removeAddress, writeAddress } from "./address.ts";
import type { Connection } from "./connection.ts";
import type { Role } from "./protocol.ts";

export class SocketServer {
  /** Those of this process that have not been closed. */
  static readonly all = new Set<SocketServer>();
  readonly connections = new Set<Connection>();
  /** The host is shutting down, so clients that wait for the queue must ask the next host. */
  leaving = false;
  private readonly server = createServer((socket) => void this.accept(socket));
  private opening: Promise<void> | undefined;
  private closing: Promise<void> | undefined;

  /** `stop` is called when a client asks `annal serve` to end. */
  constructor(
    readonly host: Host,
    readonly role: Role,
    readonly stop: () => void = () => {},
    /** Runs before another process can attach. */
    private readonly prepare?: () => Promise<void>,
  ) {
    SocketServer.all.add(this);
  }

  /** A failure is only a warning, since the chat works without a socket. */
  async open(): Promise<void> {
    if (this.closing) return;
    this.opening ??= this.listen().catch((error: unknown) =>
      this.host.warnOnce(`No other terminal can attach to this chat: ${messageOf(error)}.`),
    );
    await this.opening;
  }

  /** Call this while the session's lock is still held. The clients then find the next host, or become it. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async listen(): Promise<void> {
    await this.prepare?.();
    const { home, session } = this.host;
    const path = newSocketPath(home, session.id);
    await once(this.server.listen(path), "listening");
    // A run that waits on nothing but its own socket is stuck, and should end.
    if (this.role === "run") this.server.unref();
    // Running out of descriptors turns one client away, and must not end the host.
    this.server.on("error", () => {});
    chmodSync(path, 0o600);
    writeAddress(home, session.id, path);
  }

  private async accept(socket: Socket): Promise<void> {
    socket.on("error", () => {});
    const { Connection } = await import("./connection.ts");
    if (this.closing) return void socket.destroy();
    const connection = new Connection(this, socket);
    this.connections.add(connection);
    await connection.serve();
    this.connections.delete(connection);
  }

  private async shutDown(): Promise<void> {
    this.leaving = true;
    SocketServer.all.delete(this);
    if (!this.opening) return;
    await this.opening;
    const { home, session } = this.host;
    this.server.close();
    quietly(() => removeAddress(home, session.id));
    await Promise.all([...this.connections].map((connection) => connection.close()));
  }
}
