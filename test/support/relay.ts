// A small strict Nostr relay on loopback, with strfry's default limits and faults to switch on.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Filter, matchFilter, matchFilters } from "nostr-tools/filter";
import { type WebSocket, WebSocketServer } from "ws";
import { answer, type Negentropy, negentropyOf } from "../../plugins/sync/nostr/negentropy.ts";
import { isEvent, isSigned, type NostrEvent } from "../../plugins/sync/nostr/signing.ts";
import { afterTest } from "./scratch.ts";

export type { NostrEvent };

const STRFRY = {
  messageBytes: 131_072,
  eventBytes: 65_536,
  results: 500,
  subscriptions: 20,
  tagValueBytes: 1024,
  /** Whether it has a NIP-11 document, which states the limits on messages, results and subscriptions. */
  describesItself: true,
  negentropy: true,
  /** Whether it honours NIP-09. */
  deletes: true,
  /** The keys that may log in. With a list, nothing is served before NIP-42. */
  allowed: undefined as string[] | undefined,
};

export interface Faults {
  /** Connections are refused. */
  down?: boolean;
  /** Nothing is answered, from the moment that this says so. */
  silent?: (message: any[]) => boolean;
  /** Every message to a client is late by this much. */
  delayMs?: number;
  /** The connection is cut instead of an answer. */
  hangUp?: (message: any[]) => boolean;
  /** A reason, such as `rate-limited: slow down`, refuses the event or query. */
  refuse?: (message: any[]) => string | false | undefined;
  /** The event gets its OK, and is not stored. */
  drop?: (event: NostrEvent) => boolean;
  /** The event is stored, and never served. */
  withhold?: (event: NostrEvent) => boolean;
  reorder?: boolean;
  repeat?: boolean;
  /** What is served in place of an event: see `altered`. */
  forge?: (event: NostrEvent) => unknown[];
  /** Queries get their events and no EOSE. */
  neverEnds?: boolean;
}

/** The event with other content, under its old id and signature. */
export const altered = (event: NostrEvent) => ({ ...event, content: `AAAA${event.content.slice(4)}AAAA` });

/** The seq of the first journal event in the pack that this event leads, if it leads one. */
export const firstSeqOf = (event: NostrEvent) => Number(event.tags.find(([name]) => name === "pack")?.[2]);

export class TestRelay {
  url = "";
  faults: Faults = {};
  readonly events = new Map<string, NostrEvent>();
  /** How many messages of each type came in, and how many events went out. */
  readonly counts: Record<string, number> = { EVENT: 0, REQ: 0, AUTH: 0, "NEG-OPEN": 0, served: 0 };
  readonly settings: typeof STRFRY;
  private readonly peers = new Map<WebSocket, Map<string, Filter[]>>();
  private readonly http = createServer((request, response) => {
    const { describesItself, messageBytes, results, subscriptions, negentropy } = this.settings;
    if (this.faults.down) return void request.destroy();
    if (!describesItself || request.headers.accept !== "application/nostr+json") return void response.end("A relay.");
    const limitation = { max_message_length: messageBytes, max_limit: results, max_subscriptions: subscriptions };
    response.end(JSON.stringify({ supported_nips: [1, 11, ...(negentropy ? [77] : [])], limitation }));
  });

  private constructor(settings: Partial<typeof STRFRY>) {
    this.settings = { ...STRFRY, ...settings };
    const verifyClient = () => !this.faults.down;
    const sockets = new WebSocketServer({ server: this.http, maxPayload: this.settings.messageBytes, verifyClient });
    sockets.on("connection", (socket) => this.serve(socket));
  }

  /** It stops after the test. Outside mocha, call `close`. */
  static async start(settings: Partial<typeof STRFRY> = {}) {
    const relay = new TestRelay(settings);
    await new Promise<void>((listening) => relay.http.listen(0, "127.0.0.1", listening));
    relay.url = `ws://127.0.0.1:${(relay.http.address() as AddressInfo).port}`;
    afterTest(() => relay.close());
    return relay;
  }

  /** All that it holds, as sent and with the content decoded, to search for what it should not know. */
  everything() {
    const events = [...this.events.values()];
    return events.map((event) => JSON.stringify(event) + Buffer.from(event.content, "base64").toString()).join("\n");
  }

  disconnect() {
    for (const socket of this.peers.keys()) socket.terminate();
  }

  async close() {
    this.disconnect();
    this.http.closeAllConnections();
    await new Promise((closed) => this.http.close(closed));
  }

  private send(socket: WebSocket, ...message: unknown[]) {
    const deliver = () => socket.send(JSON.stringify(message));
    if (this.faults.delayMs) setTimeout(deliver, this.faults.delayMs);
    else deliver();
  }

  private sendEvent(socket: WebSocket, id: string, event: NostrEvent) {
    for (const served of this.faults.forge?.(event) ?? [event]) {
      this.counts.served!++;
      this.send(socket, "EVENT", id, served);
      if (this.faults.repeat) this.send(socket, "EVENT", id, served);
    }
  }

  /** The newest first, and the lowest id within a second, as NIP-01 has it. */
  private find(filter: Filter) {
    const found = [...this.events.values()].filter((event) => matchFilter(filter, event));
    return found
      .filter((event) => !this.faults.withhold?.(event))
      .sort((a, b) => b.created_at - a.created_at || (a.id < b.id ? -1 : 1));
  }

  private problemOf(event: NostrEvent) {
    const age = Date.now() / 1000 - event.created_at;
    if (!isEvent(event) || !isSigned(event)) return "invalid: bad event";
    if (Buffer.byteLength(JSON.stringify(event)) > this.settings.eventBytes) return "invalid: event too large";
    if (age < -900 || age > 3 * 365 * 86_400) return "invalid: created_at is too far off";
    if (event.tags.some(([, value = ""]) => value.length > this.settings.tagValueBytes))
      return "invalid: tag too large";
    return undefined;
  }

  private store(socket: WebSocket, event: NostrEvent) {
    const problem = this.problemOf(event);
    if (problem) return this.send(socket, "OK", event.id, false, problem);
    for (const [name, id] of event.kind === 5 && this.settings.deletes ? event.tags : [])
      if (name === "e" && this.events.get(id!)?.pubkey === event.pubkey) this.events.delete(id!);
    if (this.events.has(event.id)) return this.send(socket, "OK", event.id, true, "duplicate: have this event");
    this.send(socket, "OK", event.id, true, "");
    if (this.faults.drop?.(event)) return;
    this.events.set(event.id, event);
    if (this.faults.withhold?.(event)) return;
    for (const [peer, subscriptions] of this.peers) {
      for (const [id, filters] of subscriptions) if (matchFilters(filters, event)) this.sendEvent(peer, id, event);
    }
  }

  private subscribe(socket: WebSocket, id: string, filters: Filter[]) {
    const { results, subscriptions: most } = this.settings;
    const subscriptions = this.peers.get(socket)!;
    if (id.length > 64) return this.send(socket, "NOTICE", "ERROR: bad req: invalid subscription id length");
    if (subscriptions.size >= most) return this.send(socket, "NOTICE", "ERROR: too many concurrent REQs");
    const events = filters.flatMap((filter) => this.find(filter).slice(0, Math.min(filter.limit ?? results, results)));
    if (this.faults.reorder) events.sort((a, b) => (a.sig < b.sig ? -1 : 1));
    for (const event of events) this.sendEvent(socket, id, event);
    if (!this.faults.neverEnds) this.send(socket, "EOSE", id);
    subscriptions.set(id, filters);
  }

  private serve(socket: WebSocket) {
    const { allowed } = this.settings;
    const challenge = randomUUID();
    const reconciliations = new Map<string, Negentropy>();
    let key: string | undefined;
    this.peers.set(socket, new Map());
    socket.on("close", () => this.peers.delete(socket)).on("error", () => {});
    this.send(socket, "AUTH", challenge);

    socket.on("message", (data: Buffer) => {
      const message = JSON.parse(data.toString());
      const [type, subject, ...rest] = message;
      this.counts[type] = (this.counts[type] ?? 0) + 1;
      if (socket.readyState !== socket.OPEN || this.faults.silent?.(message)) return;
      if (this.faults.hangUp?.(message)) return socket.terminate();
      if (type === "NEG-CLOSE") return void reconciliations.delete(subject);
      if (type === "CLOSE") return void this.peers.get(socket)!.delete(subject);
      if (type === "AUTH") {
        const tags = Object.fromEntries(subject.tags);
        const isRight = subject.kind === 22242 && tags.challenge === challenge && tags.relay.startsWith(this.url);
        if (isRight && !this.problemOf(subject)) key = subject.pubkey;
        return this.send(socket, "OK", subject.id, key !== undefined, "");
      }

      const barred = allowed && !allowed.includes(key!) && (key ? "restricted: not a member" : "auth-required: log in");
      const refusal = barred || this.faults.refuse?.(message);
      if (refusal && type === "EVENT") this.send(socket, "OK", subject.id, false, refusal);
      else if (refusal) this.send(socket, type === "REQ" ? "CLOSED" : "NEG-ERR", subject, refusal);
      else if (type === "EVENT") this.store(socket, subject);
      else if (type === "REQ") this.subscribe(socket, subject, rest);
      else if (type === "NEG-OPEN" && this.settings.negentropy) {
        // Describing all that it holds is a valid answer too, and a large set then takes a second round.
        reconciliations.set(subject, negentropyOf(this.find(rest[0])));
        this.send(socket, "NEG-MSG", subject, reconciliations.get(subject)!.initiate());
      } else if (type === "NEG-MSG" && reconciliations.has(subject)) {
        this.send(socket, "NEG-MSG", subject, answer(reconciliations.get(subject)!, rest[0]));
      } else this.send(socket, "NOTICE", "ERROR: bad msg: unknown cmd");
    });
  }
}
