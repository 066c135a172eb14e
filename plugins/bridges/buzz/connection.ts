// One WebSocket to the relay. nostr-tools' client is not used: it reports a slow reply as complete, and a false "not
// found" would make the bridge send a message twice.
import { abortable, sharedController } from "annal/plugin";
import type { Filter } from "nostr-tools/filter";
import { WebSocket } from "ws";
import { quote } from "../../lib/format.ts";
import { openRelaySocket } from "../../lib/relay-socket.ts";
import { type Identity, isSigned, KINDS, type NostrEvent } from "./events.ts";

const ANSWER_SECONDS = 15;
const PING_SECONDS = 30;
const MAX_MESSAGE_BYTES = 4 * 1024 * 1024;
const MAX_QUERY_CHARACTERS = 4 * MAX_MESSAGE_BYTES;

/** The relay was unreachable or refused. The message completes a sentence that starts with "The relay". */
export class RelayFault extends Error {
  /** `prefix` is that of a refusal, such as `rate-limited`. */
  constructor(
    message: string,
    readonly prefix?: string,
  ) {
    super(message);
  }
}

export class Connection {
  private readonly socket: WebSocket;
  private readonly lifetime = sharedController();
  /** By the id of an event or a subscription. */
  private readonly listeners = new Map<string, (message: unknown[]) => void>();
  private subscriptions = 0;
  private pauses = 0;

  constructor(private readonly url: string) {
    const { socket, route } = openRelaySocket(url, MAX_MESSAGE_BYTES, (message) =>
      this.listeners.get(message[0] === "AUTH" ? "AUTH" : message[1])?.(message),
    );
    this.socket = socket;
    this.socket.on("error", (error: NodeJS.ErrnoException) =>
      this.end(`cannot be reached${route} (${error.code ?? quote(error.message)})`),
    );
    this.socket.on("close", () => this.end("closed the connection"));
    let alive = true;
    this.socket.on("pong", () => (alive = true));
    const watchdog = setInterval(() => {
      if (!alive && this.pauses === 0) return this.end("has gone silent");
      alive = false;
      if (this.socket.readyState === WebSocket.OPEN) this.socket.ping();
    }, PING_SECONDS * 1000);
    this.lifetime.signal.addEventListener("abort", () => clearInterval(watchdog));
  }

  get ended(): boolean {
    return this.lifetime.signal.aborted;
  }

  /** Logs in by NIP-42. Buzz sends its challenge as soon as a client connects. */
  async logIn(identity: Identity): Promise<void> {
    const challenge = await this.withTimeout(this.waitFor("AUTH", ([, text]) => text as string));
    await this.publish(
      identity.sign(KINDS.login, [
        ["relay", this.url],
        ["challenge", challenge],
      ]),
      "AUTH",
    );
  }

  /** Resolves once the relay has accepted the event. */
  async publish(event: NostrEvent, type = "EVENT"): Promise<void> {
    const answered = this.waitFor(event.id, ([answer, , accepted, reason]) =>
      answer === "OK" ? { accepted, reason } : undefined,
    );
    this.send(type, event);
    const { accepted, reason } = await this.withTimeout(answered);
    if (accepted !== true && !String(reason).startsWith("duplicate:"))
      throw this.refusal(type === "AUTH" ? "the login" : "a message", reason);
  }

  /** Returns the stored events that match. */
  async query(filter: Filter): Promise<NostrEvent[]> {
    const found: NostrEvent[] = [];
    let size = 0;
    const stored = this.subscribe(filter, (event) => {
      if (!event) return true;
      size += JSON.stringify(event).length;
      if (size > MAX_QUERY_CHARACTERS) return this.end("sent far more than it was asked for");
      found.push(event);
    });
    await this.withTimeout(stored);
    return found;
  }

  /** Calls `take` with each valid event, and with undefined after the stored ones, until it returns true. */
  async subscribe(filter: Filter, take: (event?: NostrEvent) => true | void): Promise<void> {
    const id = `annal-${++this.subscriptions}`;
    const ended = this.waitFor(id, ([type, , content]) => {
      if (type === "CLOSED") throw this.refusal("a query", content);
      if (type === "EOSE") return take() ?? undefined;
      return type === "EVENT" && isSigned(content) ? (take(content) ?? undefined) : undefined;
    });
    this.send("REQ", id, filter);
    await ended;
    this.send("CLOSE", id);
  }

  /** Reads nothing more from the relay until `work` has ended. */
  pauseFor(work: Promise<void>): void {
    this.pauses += 1;
    this.socket.pause();
    void work.finally(() => --this.pauses === 0 && this.socket.resume());
  }

  end(reason: string): void {
    if (this.ended) return;
    this.lifetime.abort(new RelayFault(reason));
    this.socket.terminate();
  }

  private refusal(what: string, reason: unknown): RelayFault {
    const fault = new RelayFault(`refused ${what}, saying ${quote(reason)}`, /^([\w-]+):/.exec(String(reason))?.[1]);
    if (fault.prefix === "auth-required") this.end(fault.message);
    return fault;
  }

  /** Hands `read` each message for `id`, until it returns something. */
  private waitFor<Result>(id: string, read: (message: unknown[]) => Result | undefined): Promise<Result> {
    const heard = new Promise<Result>((settle, fail) => {
      this.listeners.set(id, (message) => {
        try {
          const result = read(message);
          if (result !== undefined) settle(result);
        } catch (error) {
          fail(error);
        }
      });
    });
    return abortable(heard, this.lifetime.signal).finally(() => this.listeners.delete(id));
  }

  private withTimeout<Result>(answer: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.end(`gave no answer for ${ANSWER_SECONDS} seconds`), ANSWER_SECONDS * 1000);
    return answer.finally(() => clearTimeout(timer));
  }

  private send(...message: unknown[]): void {
    if (!this.ended) this.socket.send(JSON.stringify(message));
  }
}
