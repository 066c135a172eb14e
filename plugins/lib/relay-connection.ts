// One WebSocket to a relay. nostr-tools' client is not used, since it reports a slow reply as complete.
import type { WebSocket } from "ws";
import { quote } from "./format.ts";
import { openRelaySocket, type RelayMessage } from "./relay-socket.ts";
import { ConnectionLost } from "../sync/nostr/faults.ts";

/** Reads the messages for one event or subscription id. Returning anything but undefined ends the exchange. */
export type Reader<Result> = (message: unknown[], progressed: () => void) => Result | undefined;

interface Exchange {
  onMessage(message: unknown[]): void;
  fail(error: Error): void;
}

/** Twice the largest NIP-77 message that strfry sends. */
const MAX_MESSAGE_BYTES = 2 * 1024 * 1024;

export class Connection {
  /** Why it ended, once it has. */
  failure: Error | undefined;
  readonly opened: Promise<unknown>;
  /** The relay's latest NIP-42 challenge. */
  challenge: string | undefined;
  private readonly socket: WebSocket;
  private readonly exchanges = new Map<string, Exchange>();
  private readonly listeners = new Map<string, Exchange>();
  private watchdog: NodeJS.Timeout | undefined;
  private notice = "";

  constructor(
    private readonly url: string,
    private readonly timeoutSeconds: number,
  ) {
    const { socket, route } = openRelaySocket(url, MAX_MESSAGE_BYTES, (message) => this.receive(message));
    this.socket = socket;
    this.opened = this.exchange("open", undefined, () => true);
    let isOpen = false;
    this.socket.on("open", () => {
      isOpen = true;
      this.exchanges.get("open")?.onMessage([]);
    });
    this.socket.on("error", (error: NodeJS.ErrnoException) => {
      const cause = quote(error.message || error.code);
      if (isOpen) this.end(new ConnectionLost(url, `broke the connection (${cause})`, "closed"));
      else this.end(new ConnectionLost(url, `cannot be reached${route} (${cause})`, "unreachable"));
    });
    this.socket.on("close", (code) => {
      const cause = code === 1009 ? ", as a message was too big for it" : this.notice;
      this.end(new ConnectionLost(url, `closed the connection${cause}`, "closed"));
    });
  }

  send(message: unknown[]): void {
    if (!this.failure) this.socket.send(JSON.stringify(message));
  }

  /**
   * Sends `message`, and waits for `read` to return a result. The timeout runs only while no exchange makes progress,
   * so a slow connection does not reach it, and unrelated messages do not postpone it.
   */
  exchange<Result>(id: string, message: unknown[] | undefined, read: Reader<Result>): Promise<Result> {
    if (this.failure) return Promise.reject(this.failure);
    const answered = new Promise<Result>((resolve, fail) => {
      const onMessage = (reply: unknown[]): void => {
        try {
          const result = read(reply, () => this.watchdog?.refresh());
          if (result === undefined) return;
          resolve(result);
        } catch (error) {
          fail(error);
        }
        this.finish(id);
      };
      this.exchanges.set(id, { onMessage, fail });
    });
    this.watchdog ??= setTimeout(() => {
      this.end(
        new ConnectionLost(this.url, `gave no answer for ${this.timeoutSeconds} seconds${this.notice}`, "silent"),
      );
    }, this.timeoutSeconds * 1000);
    if (message) this.send(message);
    return answered;
  }

  /** Passes on every message for `id`, with no timeout. Returns a function that stops listening. */
  listen(id: string, listener: Exchange): () => void {
    this.listeners.set(id, listener);
    return () => void this.listeners.delete(id);
  }

  end(reason: Error): void {
    if (this.failure) return;
    this.failure = reason;
    clearTimeout(this.watchdog);
    this.socket.terminate();
    for (const waiting of [...this.exchanges.values(), ...this.listeners.values()]) waiting.fail(reason);
    this.exchanges.clear();
    this.listeners.clear();
  }

  private finish(id: string): void {
    this.exchanges.delete(id);
    if (this.exchanges.size > 0) return void this.watchdog?.refresh();
    clearTimeout(this.watchdog);
    this.watchdog = undefined;
  }

  private receive(message: RelayMessage): void {
    const [type, subject] = message;
    if (type === "NOTICE") this.notice = ` after saying ${quote(subject)}`;
    if (type === "AUTH") this.challenge = subject;
    // These two carry text where the others carry an id.
    const id = type === "NOTICE" || type === "AUTH" ? type : subject;
    this.listeners.get(id)?.onMessage(message);
    this.exchanges.get(id)?.onMessage(message);
  }
}
