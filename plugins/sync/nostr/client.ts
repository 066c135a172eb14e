// A relay client that connects, logs in, throttles and retries, so that callers see only permanent faults.
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Filter } from "nostr-tools/filter";
import { AnnalError, type RemoteOptions } from "annal/plugin";
import { type Loss, RelayConnection } from "../../lib/relay-connection.ts";
import { ConnectionLost, Refusal, relayFault } from "./faults.ts";
import { type Limits, limitsOf } from "./limits.ts";
import { listIds, query, type Query, submit } from "./requests.ts";
import { type Draft, type NostrEvent, publicKeyOf, sign } from "./signing.ts";
import { Throttle } from "./throttle.ts";

export interface Timeouts {
  /** How long a relay may stay silent. */
  timeoutSeconds: number;
  /** How long a rate limit may let nothing through. */
  rateLimitSeconds: number;
}

/** Twice the largest NIP-77 message that strfry sends. */
const MAX_MESSAGE_BYTES = 2 * 1024 * 1024;
const EVENTS_IN_FLIGHT = 16;
/** How often a request is repeated after each kind of loss, while no other request succeeds. */
const RETRIES = { unreachable: 2, closed: 3, silent: 1, full: 2 };

export class RelayClient {
  readonly url: string;
  /** Whether `listIds` can be used. */
  reconciles: boolean;
  private readonly closing = new AbortController();
  /** Aborts when the client is closed, from within or without. */
  readonly signal = this.closing.signal;
  private readonly writes = new Throttle(EVENTS_IN_FLIGHT);
  private readonly reads: Throttle;
  private readonly logins = new WeakMap<RelayConnection, Promise<true>>();
  private readonly publishing = new Map<string, Promise<unknown>>();
  private connection: RelayConnection | undefined;
  private successes = 0;

  private constructor(
    private readonly options: RemoteOptions,
    private readonly timeouts: Timeouts,
    readonly limits: Limits,
  ) {
    this.url = options.url;
    this.reads = new Throttle(limits.queries);
    this.reconciles = limits.reconciles;
    setMaxListeners(0, this.signal);
    options.signal.addEventListener("abort", () => this.close(options.signal.reason), { signal: this.signal });
  }

  static async open(options: RemoteOptions, timeouts: Timeouts): Promise<RelayClient> {
    const limits = await limitsOf(options.url, timeouts.timeoutSeconds / 3, options.signal);
    options.signal.throwIfAborted();
    const client = new RelayClient(options, timeouts, limits);
    await client.connect().catch((error: unknown) => {
      client.close();
      throw error;
    });
    return client;
  }

  close(reason: Error = new AnnalError("closed", `The connection to ${this.url} was closed.`)): void {
    this.closing.abort(reason);
    this.connection?.end(reason);
  }

  /** Resolves only when the relay has answered OK. */
  async publish(draft: Draft, secret: Uint8Array): Promise<void> {
    let event: NostrEvent | undefined;
    await this.request(this.writes, "an event", (connection) => {
      // The event is signed when first sent, and only once, so that a retry sends the same event.
      event ??= sign(draft, secret);
      const { id } = event;
      // The same pack, put twice in one second, is one event with one answer.
      const sent = this.publishing.get(id) ?? submit(connection, "EVENT", event);
      this.publishing.set(id, sent);
      return sent.finally(() => this.publishing.delete(id));
    });
  }

  query(filter: Query): Promise<NostrEvent[]> {
    return this.read(async (connection) => {
      const id = randomUUID();
      const events = await query(connection, filter, id);
      connection.send(["CLOSE", id]);
      return events;
    });
  }

  read<Result>(ask: (connection: RelayConnection) => Promise<Result>): Promise<Result> {
    return this.request(this.reads, "a query", ask);
  }

  /** Undefined where NIP-77 is not offered, or has failed: plain queries can do without it. */
  async listIds(filter: Filter, most: number): Promise<string[] | undefined> {
    if (!this.reconciles) return undefined;
    return this.read(async (connection) => {
      try {
        return this.reconciles ? await listIds(connection, filter, most) : undefined;
      } catch (error) {
        if (error instanceof Refusal && ["rate-limited", "auth-required"].includes(error.prefix ?? "")) throw error;
        // By NIP-77, `blocked` is said of one query that matches too much.
        this.reconciles = error instanceof Refusal && error.prefix === "blocked";
        return undefined;
      }
    });
  }

  async pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, undefined, { signal: this.signal }).catch(() => this.signal.throwIfAborted());
  }

  private async connect(): Promise<RelayConnection> {
    this.signal.throwIfAborted();
    if (!this.connection || this.connection.failure) {
      const lost = (what: string, how: Loss): Error => new ConnectionLost(this.url, what, how);
      this.connection = new RelayConnection(this.url, this.timeouts.timeoutSeconds, MAX_MESSAGE_BYTES, lost);
    }
    const { connection } = this;
    await connection.opened;
    return connection;
  }

  /** Called only when the relay demands a login, since the key reveals which sessions belong together. */
  private logIn(connection: RelayConnection): Promise<true> {
    if (this.logins.has(connection)) return this.logins.get(connection)!;
    const login = connection
      .loginDraft()
      .then((draft) => submit(connection, "AUTH", sign(draft, this.options.installation)));
    this.logins.set(connection, login);
    login.catch(() => this.logins.delete(connection));
    return login;
  }

  private async request<Result>(
    throttle: Throttle,
    what: string,
    ask: (connection: RelayConnection) => Promise<Result>,
  ): Promise<Result> {
    const attempt = async (): Promise<Result> => {
      const connection = await this.connect();
      const logsIn = this.logins.has(connection) || (this.limits.needsLogin && connection.challenge !== undefined);
      if (logsIn) await this.logIn(connection);
      try {
        return await ask(connection);
      } catch (error) {
        if (logsIn || !wantsLogin(error, connection)) throw error;
        await this.logIn(connection);
        return ask(connection);
      }
    };
    const withRetries = async (): Promise<Result> => {
      for (let losses = 0, successes = this.successes; ; successes = this.successes) {
        try {
          const result = await attempt();
          this.successes += 1;
          return result;
        } catch (error) {
          losses = successes === this.successes ? losses + 1 : 1;
          if (!(error instanceof ConnectionLost) || losses > RETRIES[error.how]) throw error;
          this.options.waiting(`Connecting to ${this.url} again`);
          await this.pause(100 * losses ** 2);
        }
      }
    };

    for (;;) {
      try {
        return await throttle.run(withRetries);
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof Refusal)) throw error;
        if (error.prefix !== "rate-limited" || throttle.limitedSeconds >= this.timeouts.rateLimitSeconds) {
          throw this.explain(what, error);
        }
        this.options.waiting(`Waiting for the rate limit of ${this.url}`);
        await throttle.backOff(this.signal);
      }
    }
  }

  private explain(what: string, refusal: Refusal): Error {
    const { prefix, message } = refusal;
    const key = publicKeyOf(this.options.installation);
    let advice = "try again, or use another relay";
    if (prefix === "rate-limited") advice = "try again later, and what it has taken is not sent again";
    else if (message.includes(key)) advice = "only its operator can change that";
    else if (["restricted", "blocked", "auth-required"].includes(prefix ?? "")) {
      advice = `ask its operator to allow this installation's key ${key}, or the session's ${this.options.address}`;
    }
    return Object.assign(relayFault(this.url, `refused ${what} with ${message}; ${advice}`), { cause: refusal });
  }
}

function wantsLogin(error: unknown, { challenge }: RelayConnection): boolean {
  if (!(error instanceof Refusal)) return false;
  return error.prefix === "auth-required" || (error.prefix === "restricted" && challenge !== undefined);
}
