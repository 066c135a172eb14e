// The transport to a host in another process, over its socket.
import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { setImmediate as nextTurn, setTimeout as delay } from "node:timers/promises";
import { JSONRPCClient, JSONRPCErrorException, type JSONRPCRequest, type JSONRPCResponse } from "json-rpc-2.0";
import {
  abortable,
  AnnalError,
  type ClientTransport,
  type ErrorCode,
  linesOf,
  LOST,
  type Notification,
} from "../../../core/index.ts";
import type { Address } from "./address.ts";
import { describeStopped, HostWatch } from "./host-watch.ts";
import { type Hello, mismatch, PROTOCOL, type Welcome } from "./protocol.ts";

const HELLO_SECONDS = 15;
const GOODBYE_MS = 250;

type Listener = Parameters<ClientTransport["listen"]>[0];

export class SocketClient implements ClientTransport {
  welcome!: Welcome;
  private readonly rpc: JSONRPCClient;
  private listener: Listener | undefined;
  private early: JSONRPCRequest[] = [];
  private lost = false;
  private readonly watch: HostWatch;
  private readonly stopped = new AbortController();
  private openCalls = 0;
  private isHostWorking = false;

  private constructor(
    private readonly socket: Socket,
    address: Address,
    private readonly onStop: () => void,
    /** Gets the notices about the host that no interface shows. */
    warn: (text: string) => void,
  ) {
    const isWaiting = (): boolean => !this.lost && (this.openCalls > 0 || this.isHostWorking);
    this.watch = new HostWatch(address, isWaiting, (isStopped) => {
      const text = isStopped ? describeStopped(address.pid) : `Process ${address.pid} is running again.`;
      if (!this.welcome) this.stopped.abort(new AnnalError("locked", text));
      else if (!this.listener?.warn?.(text)) warn(text);
    });
    this.rpc = new JSONRPCClient((request) => void socket.write(`${JSON.stringify(request)}\n`));
    void this.read();
  }

  /** Returns undefined if no host is listening, or the host is shutting down. */
  static async open(
    address: Address,
    hello: Hello,
    onStop: () => void,
    warn: (text: string) => void,
    signal?: AbortSignal,
  ): Promise<SocketClient | undefined> {
    const { socket: path, pid } = address;
    const socket = createConnection(path).on("error", () => {});
    if (!(await once(socket, "connect").catch(() => undefined))) return undefined;
    const connection = new SocketClient(socket, address, onStop, warn);
    const timeout = AbortSignal.timeout(HELLO_SECONDS * 1000);
    try {
      const greeting = abortable(abortable(connection.call("hello", hello), timeout), connection.stopped.signal);
      connection.welcome = (await (signal ? abortable(greeting, signal) : greeting)) as Welcome;
      const { protocol } = connection.welcome;
      if (protocol !== PROTOCOL) throw new AnnalError("usage", mismatch(protocol, PROTOCOL, pid));
      if (hello.env && !connection.welcome.env) {
        throw new AnnalError(
          "usage",
          `An earlier version of Annal has this session open (process ${pid}); close it, and try again.`,
        );
      }
      return connection;
    } catch (error) {
      socket.destroy();
      if (error === LOST) return undefined;
      if (error !== timeout.reason) throw error;
      const way = "wait for it, or end it";
      throw new AnnalError("locked", `The Annal that has this session open (process ${pid}) does not answer; ${way}.`);
    }
  }

  /** The listener also gets the notifications that came since the welcome. */
  listen(listener: Listener): () => void {
    this.listener = listener;
    for (const request of this.early.splice(0)) this.tell(request);
    if (this.lost) listener.lost();
    return () => (this.listener = undefined);
  }

  async call(method: string, params: unknown): Promise<unknown> {
    if (this.lost) throw LOST;
    this.openCalls += 1;
    this.watch.start();
    try {
      return (await this.rpc.request(method, params)) ?? undefined;
    } catch (error) {
      if (!(error instanceof JSONRPCErrorException)) throw error;
      const { code } = (error.data ?? {}) as { code?: ErrorCode };
      throw code === "closed" || (this.lost && error.code === 0)
        ? LOST
        : new AnnalError(code ?? "remote", error.message);
    } finally {
      this.openCalls -= 1;
    }
  }

  async close(client?: string): Promise<void> {
    // A host that is stuck must not keep this process from ending.
    if (client) await Promise.race([this.call("goodbye", { client }).catch(() => {}), delay(GOODBYE_MS)]);
    this.listener = undefined;
    this.socket.destroy();
  }

  private tell(request: JSONRPCRequest): void {
    if (!this.listener) this.early.push(request);
    else if (request.method === "notification") this.listener.notification(request.params as Notification);
    else if (request.method === "stop") this.onStop();
  }

  private noteActivity(notification: Notification | undefined): void {
    if (notification?.type !== "activity") return;
    this.isHostWorking = notification.activity.doing !== "nothing";
    this.watch.start();
  }

  private async read(): Promise<void> {
    const lines = linesOf(this.socket, "the socket");
    for (;;) {
      const message = await lines
        .next()
        .then(({ value }) => JSON.parse(value.text) as JSONRPCRequest | JSONRPCResponse)
        .catch(() => undefined);
      if (!message) break;
      this.watch.heard();
      if ("method" in message) {
        this.noteActivity(message.params as Notification | undefined);
        this.tell(message);
      } else {
        this.rpc.receive(message);
        // Yielding lets the caller act on an answer before later notifications arrive, as it would in process.
        await nextTurn();
      }
    }
    this.lost = true;
    this.socket.destroy();
    this.rpc.rejectAllPendingRequests(LOST.message);
    this.listener?.lost();
  }
}
