// Serves one client of the relay: limits its rate, validates its messages, and passes them to the engine.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@nostr-relay/common";
import type { NostrRelay } from "@nostr-relay/core";
import { Validator } from "@nostr-relay/validator";
import type { WebSocket } from "ws";
import { messageOf, quietly } from "annal/plugin";
import { tokenBucket } from "../../lib/token-bucket.ts";
import { answer, type Negentropy, negentropyOf } from "./negentropy.ts";
import { LIMITS, problemOfFilter, type Reader, refusalOf, type Rules } from "./relay-rules.ts";
import type { LevelRepository } from "./relay-store.ts";

export interface RelayParts {
  engine: NostrRelay;
  rules: Rules;
  repository: LevelRepository;
  /** Messages a second. */
  rate: number;
}

const LOGIN_MS = 10_000;
const PING_MS = 60_000;
/** With this many messages unanswered, the socket is not read. */
const MAX_PENDING = 32;
/** A reply waits until the client has read all but this much. */
const BUSY_BYTES = 256_000;
/** Live events cannot wait, so a client that falls this far behind them is dropped. */
const MAX_UNSENT_BYTES = 2_000_000;
const MAX_RECONCILED_EVENTS = 2000;

const validator = new Validator({
  maxNumberOfTags: LIMITS.max_event_tags,
  maxSubscriptionIdLength: LIMITS.max_subid_length,
  maxFilterIdsLength: LIMITS.max_limit,
  maxFilterAuthorsLength: 64,
});

export class Peer implements Reader {
  private readonly reconciliations = new Map<string, Negentropy>();
  private pending = 0;
  /** All but events are answered in order, so that no CLOSE overtakes its REQ. */
  private inOrder: Promise<void> = Promise.resolve();
  private readonly takeTokens: (count: number) => boolean;

  constructor(
    private readonly socket: WebSocket,
    private readonly parts: RelayParts,
  ) {
    this.takeTokens = tokenBucket(2 * parts.rate, parts.rate);
  }

  get readyState(): Client["readyState"] {
    return this.socket.readyState;
  }

  serve(): void {
    const { socket } = this;
    const { engine, rules } = this.parts;
    let isAlive = true;
    const login = setTimeout(() => rules.problemOfClient(this) && socket.terminate(), LOGIN_MS);
    const ping = setInterval(() => {
      if (!isAlive) return socket.terminate();
      isAlive = false;
      socket.ping();
    }, PING_MS);
    socket.on("pong", () => (isAlive = true));
    socket.on("message", (data: Buffer) => {
      isAlive = true;
      const message = quietly((): unknown => JSON.parse(data.toString()));
      void this.receive(Array.isArray(message) ? message : []);
    });
    // ws closes the connection itself, with the code that says why.
    socket.on("error", () => {});
    socket.on("close", () => {
      clearTimeout(login);
      clearInterval(ping);
      rules.contexts.delete(this);
      engine.handleDisconnect(this);
    });
    engine.handleConnection(this);
  }

  send(text: string): void {
    if (this.socket.bufferedAmount > MAX_UNSENT_BYTES) this.socket.terminate();
    else this.socket.send(text);
  }

  /** Waits until the client has read most of what it was sent. Returns false if it has gone. */
  async hasRoom(): Promise<boolean> {
    while (this.isOpen && this.socket.bufferedAmount > BUSY_BYTES) await sleep(10);
    return this.isOpen;
  }

  private get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  private refuse(message: unknown[], reason: string): void {
    this.send(JSON.stringify(refusalOf(message, reason)));
  }

  private async receive(message: unknown[]): Promise<void> {
    const [type] = message;
    if (type !== "CLOSE" && type !== "NEG-CLOSE" && !this.takeTokens(1)) {
      return this.refuse(message, `rate-limited: over ${this.parts.rate} messages a second`);
    }
    if (++this.pending >= MAX_PENDING) this.socket.pause();
    const handled = this.inOrder.then(() => this.handle(message));
    if (type !== "EVENT") this.inOrder = handled;
    await handled;
    if (--this.pending < MAX_PENDING) this.socket.resume();
  }

  private async handle(message: unknown[]): Promise<void> {
    await this.hasRoom();
    try {
      if (typeof message[0] === "string" && message[0].startsWith("NEG-")) return await this.reconcile(message);
      const valid = await validator.validateIncomingMessage(message);
      // The library would remember a closed connection for good.
      if (this.isOpen) await this.parts.engine.handleMessage(this, valid);
    } catch (error) {
      this.refuse(message, messageOf(error).replace(/^(invalid: )?/, "invalid: "));
    }
  }

  private async reconcile(message: unknown[]): Promise<void> {
    const [type, id] = message;
    if (typeof id !== "string" || id.length > LIMITS.max_subid_length) throw new Error("bad subscription id");
    if (type === "NEG-CLOSE") return void this.reconciliations.delete(id);
    const problem = type === "NEG-OPEN" ? await this.openReconciliation(id, message[2]) : undefined;
    const negentropy = this.reconciliations.get(id);
    if (!negentropy) return this.refuse(message, problem ?? "closed: there is no such reconciliation");
    const body = message.at(-1);
    if (typeof body !== "string" || !/^[0-9a-f]+$/i.test(body)) throw new Error("the message is not hex");
    this.send(JSON.stringify(["NEG-MSG", id, answer(negentropy, body)]));
  }

  /** Returns the reason for a refusal. */
  private async openReconciliation(id: string, given: unknown): Promise<string | undefined> {
    const { rules, repository } = this.parts;
    this.reconciliations.delete(id);
    const filter = await validator.validateFilter(given ?? {});
    const problem = rules.problemOfClient(this) ?? problemOfFilter(filter);
    if (problem) return problem;
    if (this.reconciliations.size >= LIMITS.max_subscriptions) return "blocked: too many reconciliations are open";

    const limit = Math.min(filter.limit ?? Infinity, MAX_RECONCILED_EVENTS + 1);
    const items = await repository.list({ ...filter, limit });
    if (items.length > MAX_RECONCILED_EVENTS) return `blocked: it matches over ${MAX_RECONCILED_EVENTS} events`;
    this.reconciliations.set(id, negentropyOf(items));
    return undefined;
  }
}
