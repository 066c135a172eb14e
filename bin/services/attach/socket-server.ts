// A host's socket, and the clients that have come in by it.
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { type Host, type Launch, messageOf, quietly } from "../../../core/index.ts";
import { newSocketPath, removeAddress, writeAddress } from "./address.ts";
import type { Guest } from "./connection.ts";
import type { HostClient, Role } from "./protocol.ts";

export interface House {
  /** It changes when sync replaces the session's store. */
  readonly host: Host;
  readonly role: Role;
  connect(launch: Launch): HostClient;
  /** Ends this process's serving. */
  stop(): void;
}

export class Door {
  readonly guests = new Set<Guest>();
  /** The host is about to go, so whoever waits for the queue must ask the next one. */
  leaving = false;
  private readonly server = createServer((socket) => void this.admit(socket));
  private opening: Promise<void> | undefined;
  private closing: Promise<void> | undefined;

  constructor(readonly house: House) {}

  /** A failure costs only a warning: the chat works without. */
  async open(): Promise<void> {
    if (this.closing) return;
    this.opening ??= this.listen().catch((error: unknown) =>
      this.house.host.warnOnce(`No other terminal can attach to this chat: ${messageOf(error)}.`),
    );
    await this.opening;
  }

  /** Call it while the session's lock is still held. The guests then find the next host, or become it. */
  close(): Promise<void> {
    this.closing ??= this.shut();
    return this.closing;
  }

  private async listen(): Promise<void> {
    const { home, session } = this.house.host;
    const path = newSocketPath(home, session.id);
    await once(this.server.listen(path), "listening");
    // A run that waits on nothing but its own door is stuck, and should end.
    if (this.house.role === "run") this.server.unref();
    // Running out of descriptors turns one guest away, and must not end the host.
    this.server.on("error", () => {});
    chmodSync(path, 0o600);
    writeAddress(home, session.id, path);
  }

  private async admit(socket: Socket): Promise<void> {
    socket.on("error", () => {});
    const { Guest } = await import("./connection.ts");
    if (this.closing) return void socket.destroy();
    const guest = new Guest(this, socket);
    this.guests.add(guest);
    await guest.serve();
    this.guests.delete(guest);
  }

  private async shut(): Promise<void> {
    this.leaving = true;
    if (!this.opening) return;
    await this.opening;
    const { home, session } = this.house.host;
    this.server.close();
    quietly(() => removeAddress(home, session.id));
    await Promise.all([...this.guests].map((guest) => guest.sendAway()));
  }
}
