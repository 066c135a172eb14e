// Decides who may do what on the relay. It is a plugin of @nostr-relay/core.
import {
  type BroadcastPlugin,
  type Client,
  type ClientContext,
  type Event,
  EventUtils,
  type Filter,
  type HandleMessagePlugin,
  type HandleMessageResult,
  type IncomingMessage,
} from "@nostr-relay/common";
import { type LevelRepository, listsFor, matches } from "./relay-store.ts";
import { DELETION_KIND, KIND } from "./wire.ts";

/** As NIP-11 names them. */
export const LIMITS = {
  max_message_length: 65_536,
  max_event_tags: 32,
  max_subscriptions: 20,
  max_subid_length: 64,
  max_filters: 4,
  max_limit: 250,
  default_limit: 250,
  created_at_upper_limit: 900,
};

export interface Reader extends Client {
  hasRoom(): Promise<boolean>;
}

/** Authors times tag values in one filter. */
const MAX_LISTS = 64;

const REFUSALS: Record<string, string> = { REQ: "CLOSED", "NEG-OPEN": "NEG-ERR", "NEG-MSG": "NEG-ERR" };

/** The answer that refuses a message, whose shape may be anything. */
export function refusalOf([type, subject]: unknown[], reason: string): unknown[] {
  const eventId = (subject as { id?: unknown } | null | undefined)?.id;
  if ((type === "EVENT" || type === "AUTH") && typeof eventId === "string") return ["OK", eventId, false, reason];
  const verb = typeof type === "string" && Object.hasOwn(REFUSALS, type) && REFUSALS[type];
  return verb && typeof subject === "string" ? [verb, subject, reason] : ["NOTICE", reason];
}

/** Every query is answered from an index, and nobody can list sessions whose link they lack. */
export function problemOfFilter(filter: Filter): string | undefined {
  if (!filter.ids && !filter.authors) return "blocked: a filter must name authors or ids";
  if (listsFor(filter).length > MAX_LISTS) return `blocked: a filter may name ${MAX_LISTS} pairs of author and tag`;
  return undefined;
}

function problemOfEvent({ kind, created_at }: Event): string | undefined {
  if (kind !== KIND && kind !== DELETION_KIND) return `blocked: this relay keeps only Annal's packs, of kind ${KIND}`;
  const isAhead = created_at > Date.now() / 1000 + LIMITS.created_at_upper_limit;
  return isAhead ? "invalid: created_at is in the future; check both clocks" : undefined;
}

export class Rules implements HandleMessagePlugin, BroadcastPlugin {
  /** Each connection that has sent a message that the library handles. */
  readonly contexts = new Map<unknown, ClientContext>();

  /** Without `allowed`, anyone may read and write. */
  constructor(
    private readonly allowed: Set<string> | undefined,
    private readonly isOwnName: (host: string) => boolean,
    private readonly repository: LevelRepository,
  ) {}

  problemOfClient(client: unknown): string | undefined {
    if (!this.allowed || this.contexts.get(client)?.pubkey) return undefined;
    return "auth-required: this relay serves only the keys that it was started with";
  }

  async handleMessage(
    context: ClientContext,
    message: IncomingMessage,
    next: () => Promise<HandleMessageResult>,
  ): Promise<HandleMessageResult> {
    if (context.isOpen) this.contexts.set(context.client, context);
    const problem = this.problemOf(context, message);
    if (problem) return context.client.send(JSON.stringify(refusalOf(message, problem)));
    if (message[0] === "AUTH") {
      context.pubkey = message[1].pubkey;
      return context.sendMessage(["OK", message[1].id, true, ""]);
    }
    if (message[0] === "REQ") {
      const [, id, ...filters] = message;
      for (const filter of filters) filter.limit = Math.min(filter.limit ?? Infinity, LIMITS.max_limit);
      // Subscribing first catches what is stored during the query.
      context.subscriptions.set(id, filters);
      return this.sendStored(context, id, filters);
    }
    if (message[0] === "EVENT" && (await this.repository.isDeleted(message[1]))) {
      return context.client.send(JSON.stringify(refusalOf(message, "blocked: its author has deleted this event")));
    }
    return next();
  }

  /** Replaces the library's broadcast, which ignores tag filters. */
  async broadcast(event: Event): Promise<void> {
    for (const context of this.contexts.values()) {
      for (const [id, filters] of context.subscriptions) {
        if (filters.some((filter) => matches(filter, event))) context.sendMessage(["EVENT", id, event]);
      }
    }
  }

  /** Replaces the library's reply, which holds all of its events in memory however slowly the client reads. */
  private async sendStored(context: ClientContext, id: string, filters: Filter[]): Promise<void> {
    for await (const event of this.repository.read(filters)) {
      if (!(await (context.client as Reader).hasRoom())) return;
      context.sendMessage(["EVENT", id, event]);
    }
    context.sendMessage(["EOSE", id]);
  }

  private problemOf(context: ClientContext, message: IncomingMessage): string | undefined {
    if (message[0] === "CLOSE") return undefined;
    if (message[0] === "AUTH") return this.problemOfLogin(message[1], context.id);
    const barred = this.problemOfClient(context.client);
    if (barred) return barred;
    if (message[0] === "EVENT") return problemOfEvent(message[1]);

    const [, id, ...filters] = message;
    // A refused query also ends an earlier one of its id.
    context.subscriptions.delete(id);
    // At its own limit, the library would drop the oldest without a word.
    if (context.subscriptions.size >= LIMITS.max_subscriptions) return "blocked: too many subscriptions are open";
    if (filters.length > LIMITS.max_filters) return `blocked: a query may have ${LIMITS.max_filters} filters`;
    return filters.map(problemOfFilter).find(Boolean);
  }

  /** Checks the host name too. Otherwise any relay that a user logs in to could replay that login here. */
  private problemOfLogin(event: Event, challenge: string): string | undefined {
    const url = event.tags.findLast(([name]) => name === "relay")?.[1] ?? "";
    const host = URL.canParse(url) ? new URL(url).hostname : "";
    const invalid = EventUtils.isSignedEventValid(event, challenge, host);
    if (invalid) return invalid;
    if (!this.allowed) return undefined;
    if (!this.isOwnName(host)) return `invalid: this relay does not go by that name; start it with --name ${host}`;
    if (this.allowed.has(event.pubkey)) return undefined;
    return `restricted: this key is not allowed; start the relay with --allow ${event.pubkey}`;
  }
}
