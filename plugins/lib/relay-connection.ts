// One WebSocket to a Nostr relay, for sync and the Buzz bridge. nostr-tools' client is not used: it reports a slow reply
// as complete, and a false "not found" would lose a pack or send a message twice.
import { HttpsProxyAgent } from "https-proxy-agent";
import { WebSocket } from "ws";
import { proxyFor, quietly } from "annal/plugin";
import { quote } from "./format.ts";

export type Loss = "unreachable" | "closed" | "silent" | "full";

/** The WebSocket close code of a server that has too many clients. */
export const TRY_LATER = 1013;

/** Reads the messages for one event or subscription id. Returning anything but undefined ends the exchange. */
export type Reader<Result> = (message: unknown[], progressed: () => void) => Result | undefined;

interface Exchange {
  onMessage(message: unknown[]): void;
  fail(error: Error): void;
}

const AUTH_KIND = 22_242;

export class RelayConnection {
  /** Why it ended, once it has. */
  failure: Error | undefined;
  readonly opened: Promise<unknown>;
  /** The relay's latest NIP-42 challenge. */
  challenge: string | undefined;
  protected readonly socket: WebSocket;
  private readonly exchanges = new Map<string, Exchange>();
  private readonly listeners = new Map<string, Exchange>();
  private watchdog: NodeJS.Timeout | undefined;
  private notice = "";

  /** Connects through any proxy that the environment names. `lost` makes the error, and `what` follows "The relay". */
  constructor(
    protected readonly url: string,
    private readonly timeoutSeconds: number,
    maxPayload: number,
    private readonly lost: (what: string, how: Loss) => Error,
  ) {
    const proxy = proxyFor(url);
    const route = proxy ? ` through the proxy in ${proxy.variable}` : "";
    this.socket = new WebSocket(url, {
      maxPayload,
      perMessageDeflate: false,
      agent: proxy && new HttpsProxyAgent(proxy.url),
    });
    this.socket.on("message", (data: Buffer) => this.receive(quietly((): unknown => JSON.parse(data.toString()))));
    this.opened = this.exchange("open", undefined, () => true);
    let isOpen = false;
    this.socket.on("open", () => {
      isOpen = true;
      this.exchanges.get("open")?.onMessage([]);
    });
    this.socket.on("error", (error: NodeJS.ErrnoException) => {
      const cause = quote(error.message || error.code);
      if (isOpen) this.end(lost(`broke the connection (${cause})`, "closed"));
      else this.end(lost(`cannot be reached${route} (${cause})`, "unreachable"));
    });
    this.socket.on("close", (code) => {
      if (code === TRY_LATER) return this.end(lost("is full", "full"));
      const cause = code === 1009 ? ", as a message was too big for it" : this.notice;
      this.end(lost(`closed the connection${cause}`, "closed"));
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
    const giveUp = (): void =>
      this.end(this.lost(`gave no answer for ${this.timeoutSeconds} seconds${this.notice}`, "silent"));
    this.watchdog ??= setTimeout(giveUp, this.timeoutSeconds * 1000);
    if (message) this.send(message);
    return answered;
  }

  /** The NIP-42 event that answers the relay's challenge, unsigned. It waits for the challenge if none has come. */
  async loginDraft(): Promise<{ kind: number; tags: string[][]; content: string }> {
    if (this.challenge === undefined) await this.exchange("AUTH", undefined, () => true);
    return { kind: AUTH_KIND, tags: Object.entries({ relay: this.url, challenge: this.challenge! }), content: "" };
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

  private receive(message: unknown): void {
    if (!Array.isArray(message) || typeof message[1] !== "string") return;
    const [type, subject] = message as [unknown, string];
    if (type === "NOTICE") this.notice = ` after saying ${quote(subject)}`;
    if (type === "AUTH") this.challenge = subject;
    // These two carry text where the others carry an id.
    const id = type === "NOTICE" || type === "AUTH" ? type : subject;
    this.listeners.get(id)?.onMessage(message);
    this.exchanges.get(id)?.onMessage(message);
  }
}
