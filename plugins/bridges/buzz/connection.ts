// The requests that the bridge makes of its relay.
import type { Filter } from "nostr-tools/filter";
import { WebSocket } from "ws";
import { quote } from "../../lib/format.ts";
import { RelayConnection } from "../../lib/relay-connection.ts";
import { type Identity, isSigned, type NostrEvent } from "./events.ts";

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

export class Connection extends RelayConnection {
  private subscriptions = 0;
  private pauses = 0;

  constructor(url: string) {
    super(url, ANSWER_SECONDS, MAX_MESSAGE_BYTES, (what) => new RelayFault(what));
    let alive = true;
    const pings = setInterval(() => {
      if (!alive && this.pauses === 0) return this.end(new RelayFault("has gone silent"));
      alive = false;
      if (this.socket.readyState === WebSocket.OPEN) this.socket.ping();
    }, PING_SECONDS * 1000);
    this.socket.on("pong", () => (alive = true)).on("close", () => clearInterval(pings));
  }

  /** Logs in by NIP-42. Buzz sends its challenge as soon as a client connects. */
  async logIn(identity: Identity): Promise<void> {
    await this.opened;
    const { kind, tags } = await this.loginDraft();
    await this.publish(identity.sign(kind, tags), "AUTH");
  }

  /** Resolves once the relay has accepted the event. */
  async publish(event: NostrEvent, type = "EVENT"): Promise<void> {
    const [, , accepted, reason] = await this.exchange(event.id, [type, event], (answer) =>
      answer[0] === "OK" ? answer : undefined,
    );
    if (accepted !== true && !String(reason).startsWith("duplicate:"))
      throw this.refusal(type === "AUTH" ? "the login" : "a message", reason);
  }

  /** Returns the stored events that match. */
  async query(filter: Filter): Promise<NostrEvent[]> {
    const id = `annal-${++this.subscriptions}`;
    const found: NostrEvent[] = [];
    let size = 0;
    await this.exchange(id, ["REQ", id, filter], ([type, , content]) => {
      if (type === "CLOSED") throw this.refusal("a query", content);
      if (type === "EVENT" && isSigned(content) && found.push(content)) size += JSON.stringify(content).length;
      if (size > MAX_QUERY_CHARACTERS) this.end(new RelayFault("sent far more than it was asked for"));
      return type === "EOSE" || undefined;
    });
    this.send(["CLOSE", id]);
    return found;
  }

  /** Calls `take` with each valid event, and with undefined after the stored ones, until the subscription fails. */
  subscribe(filter: Filter, take: (event?: NostrEvent) => void): Promise<never> {
    const id = `annal-${++this.subscriptions}`;
    return new Promise((_, fail) => {
      if (this.failure) throw this.failure;
      const onMessage = ([type, , content]: unknown[]): void => {
        if (type === "EOSE") take();
        if (type === "EVENT" && isSigned(content)) take(content);
        if (type !== "CLOSED") return;
        stopListening();
        fail(this.refusal("a query", content));
      };
      const stopListening = this.listen(id, { onMessage, fail });
      this.send(["REQ", id, filter]);
    });
  }

  /** Reads nothing more from the relay until `work` has ended. */
  pauseFor(work: Promise<void>): void {
    this.pauses += 1;
    this.socket.pause();
    void work.finally(() => --this.pauses === 0 && this.socket.resume());
  }

  private refusal(what: string, reason: unknown): RelayFault {
    const fault = new RelayFault(`refused ${what}, saying ${quote(reason)}`, /^([\w-]+):/.exec(String(reason))?.[1]);
    if (fault.prefix === "auth-required") this.end(fault);
    return fault;
  }
}
