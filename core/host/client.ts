// The one client. It calls a host in this process or over a socket, and reconnects when that host goes away.
import { randomBytes } from "node:crypto";
import { type Client, methodsOf, newInputId, paged } from "../api/client.ts";
import { rowOf } from "../api/methods.ts";
import type { Caller, Input, Notification, Status } from "../api/types.ts";
import type { Message, SessionEvent } from "../session/events.ts";
import type { Settings } from "../session/settings.ts";
import { AnnalError, CLOSED, messageOf } from "../util/errors.ts";
import { isObject } from "../util/json.ts";

/** After a longer gap the interface reads the chat afresh. */
const MAX_MISSED_EVENTS = 5000;
const MAX_CLAIMS = 200;
/** In base64, this still fits a line of the socket. A longer line would drop the connection, and be sent again. */
const MAX_SENT_FILE_BYTES = 40_000_000;

function checkFileSizes({ attachments = [] }: Input): void {
  if (attachments.reduce((sum, { data }) => sum + Buffer.byteLength(data, "base64"), 0) <= MAX_SENT_FILE_BYTES) return;
  throw new AnnalError("input", `A message can bring ${MAX_SENT_FILE_BYTES / 1e6} MB of files; send fewer at once.`);
}

/** Thrown by a call when the connection ends before its answer. */
export const LOST = new AnnalError("closed", "The connection to the session's host was lost.");

/** A connection to one host. */
export interface ClientTransport {
  call(method: string, params: unknown): Promise<unknown>;
  /** Returns the function that ends the listening. */
  listen(listener: {
    notification(this: void, notification: Notification): void;
    lost(this: void): void;
    /** Passes on a warning about the connection itself. Returns false if nobody is subscribed. */
    warn?(this: void, text: string): boolean;
  }): () => void;
  /** Pass the client's id when it leaves for good, so that the host forgets its calls. */
  close(client?: string): Promise<void>;
}

/** What a client needs if its host can go away. */
export interface Reconnection {
  /** The client keeps this up to date, for the next host. */
  launch: Caller;
  /** The seq of the first event that the client has not heard of. */
  nextEvent: number;
  reach(): Promise<ClientTransport>;
}

export function createClient(session: string, transport: ClientTransport, reconnection?: Reconnection): Client {
  const client = new SessionClient(transport, reconnection);
  return {
    ...methodsOf((name, params) => client.call(name, params)),
    session,
    subscribe: (listener) => client.subscribe(listener),
    close: () => client.close(),
  };
}

class SessionClient {
  private readonly id = randomBytes(8).toString("hex");
  private readonly listeners = new Set<(notification: Notification) => void>();
  private stopListening: (() => void) | undefined;
  /** Set from the first loss on. It resolves once the present host has been told what it must know. */
  private reconnected: Promise<unknown> | undefined;
  private nextEvent: number;
  private callCount = 0;
  /** What the next host must be told. */
  private inputs: string[] = [];
  private started: unknown;
  /** Notifications that wait for the missed events to go first. */
  private backlog: Notification[] | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private transport: ClientTransport,
    private readonly reconnection?: Reconnection,
  ) {
    this.nextEvent = reconnection?.nextEvent ?? 0;
    if (reconnection) this.listenTo(transport);
  }

  async call(name: string, params: unknown): Promise<unknown> {
    if (name === "submit" || name === "command") checkFileSizes(params as Input);
    if (!this.reconnection) return this.transport.call(name, params);
    const sent = this.repeatable(name, params);
    for (;;) {
      if (this.closing) throw CLOSED;
      await this.reconnected;
      const transport = this.transport;
      try {
        const result = await transport.call(name, sent);
        this.remember(name, params);
        return result;
      } catch (error) {
        if (error !== LOST) throw error;
        this.replace(transport);
      }
    }
  }

  /** A host tells the user directly while no client listens, so a client listens only when it has to. */
  subscribe(listener: (notification: Notification) => void): () => void {
    if (!this.reconnection && this.listeners.size === 0) this.listenTo(this.transport);
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
      if (!this.reconnection && this.listeners.size === 0) this.stopListening?.();
    };
  }

  close(): Promise<void> {
    const close = (): Promise<void> => this.transport.close(this.reconnection && this.id);
    this.closing ??= this.reconnected ? this.reconnected.then(close, close) : close();
    return this.closing;
  }

  /** Gives the call an id, by which a host knows it if it is sent again. */
  private repeatable(name: string, params: unknown): unknown {
    if (rowOf(name).once) return { ...(params as object), once: { client: this.id, number: this.callCount++ } };
    if (name !== "submit") return params;
    const { id = newInputId(), ...input } = params as Input;
    this.inputs = [...this.inputs, id].slice(-MAX_CLAIMS);
    return { id, ...input };
  }

  private remember(name: string, params: unknown): void {
    const { launch } = this.reconnection!;
    if (!isObject(params)) return;
    if (name === "start") this.started = params;
    if (name === "attend") launch.attended = params.attended === true;
    if (name === "addFolder") (launch.folders ??= []).push(params.path as string);
    if (name === "set") for (const setting of Object.keys(params)) delete launch.flags[setting as keyof Settings];
  }

  private listenTo(transport: ClientTransport): void {
    this.transport = transport;
    this.stopListening = transport.listen({
      notification: (notification) => (this.backlog ? this.backlog.push(notification) : this.tell(notification)),
      lost: () => this.replace(transport),
      warn: (text) => {
        this.tell({ type: "notice", level: "warning", text });
        return this.listeners.size > 0;
      },
    });
  }

  private tell(notification: Notification): void {
    if (notification.type === "event") this.nextEvent = notification.event.seq + 1;
    // The seqs that were heard belong to another history, so there is no counting what is missed from here.
    if (notification.type === "replaced") this.nextEvent = Infinity;
    for (const listener of this.listeners) listener(notification);
  }

  private replace(lost: ClientTransport): void {
    if (lost !== this.transport || this.closing || this.backlog) return;
    this.backlog = [];
    this.reconnected = this.reconnect(lost);
    this.reconnected.catch((error: unknown) => {
      if (!this.closing) this.tell({ type: "notice", level: "error", text: messageOf(error) });
    });
  }

  private async reconnect(lost: ClientTransport): Promise<void> {
    for (let transport = lost; ;) {
      await transport.close();
      if (this.closing) throw CLOSED;
      transport = await this.reconnection!.reach();
      this.backlog = [];
      this.listenTo(transport);
      try {
        await this.restore(transport);
        await this.catchUp(transport);
        return;
      } catch (error) {
        if (error !== LOST) throw error;
      }
    }
  }

  private async restore(transport: ClientTransport): Promise<void> {
    await transport.call("attend", { attended: this.reconnection!.launch.attended });
    const { pending } = (await transport.call("claim", { inputs: this.inputs })) as { pending: string[] };
    const start = this.started ?? (pending.length > 0 ? { summaries: "needed" } : undefined);
    if (start && !this.closing) await transport.call("start", start);
  }

  /** Tells the listeners what they missed, and how things stand. */
  private async catchUp(transport: ClientTransport): Promise<void> {
    const { events, messages, activity, questions, streamed } = (await transport.call("status", {})) as Status;
    // What came before the status is in it, but for events and notices.
    const before = this.backlog!.splice(0).filter(({ type }) => type === "notice" || type === "pane");
    const missed = events - this.nextEvent;
    this.tell({ type: "stream-ended" });
    if (missed < 0 || missed > MAX_MISSED_EVENTS) this.tell({ type: "replaced", messages });
    else {
      const readPage = (page: object): Promise<SessionEvent[]> =>
        transport.call("events", page) as Promise<SessionEvent[]>;
      for await (const page of paged(readPage, this.nextEvent, events))
        for (const event of page) this.tell({ type: "event", event, ...(await displayOfMissed(transport, event)) });
    }
    this.nextEvent = events;
    if (streamed) this.tell({ type: "delta", of: "text", text: streamed });
    const after = this.backlog!.filter((each) => each.type !== "event" || each.event.seq >= events);
    this.backlog = undefined;
    const standing: Notification[] = [
      { type: "activity", activity },
      { type: "questions", questions },
    ];
    for (const notification of [...before, ...standing, ...after]) this.tell(notification);
    // A connection lost while catching up was ignored, so check it now.
    transport.call("status", {}).catch((error: unknown) => error === LOST && this.replace(transport));
  }
}

/** A page of events has no displays, which come with the messages. */
async function displayOfMissed(transport: ClientTransport, { type, body }: SessionEvent): Promise<object> {
  if (type !== "message" || !(body.call ?? body.result)) return {};
  const [message] = (await transport.call("messages", { from: body.id, limit: 1 })) as Message[];
  return { display: message?.display };
}
