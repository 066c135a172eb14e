// A client of a host in another process. When that host goes, it finds the next one or becomes it, and carries on.
import { randomBytes } from "node:crypto";
import {
  CLOSED,
  type Input,
  isObject,
  type Launch,
  messageOf,
  newInputId,
  type Notification,
  paged,
} from "../index.ts";
import type { Commands, SessionEvent, Settings, Status } from "../index.ts";
import { LOST, type Listener } from "../../bin/services/attach/socket-client.ts";
import { ONCE } from "./send-once.ts";
import type { HostClient } from "../../bin/services/attach/protocol.ts";

/** After a longer gap the interface reads the chat afresh. */
const MAX_MISSED_EVENTS = 5000;
const MAX_CLAIMS = 200;

/** The way to the present host, over its socket or within this process. */
export interface Link {
  call(method: string, params: unknown): Promise<unknown>;
  listen(listener: Listener): void;
  /** With the client's id when it leaves for good, so that the host forgets its commands. */
  close(client?: string): Promise<void>;
}

export interface Surroundings {
  launch: Launch;
  reach(): Promise<Link>;
  stop(): void;
}

export class Attached {
  readonly boundary: HostClient;
  private readonly id = randomBytes(8).toString("hex");
  private readonly listeners = new Set<(notification: Notification) => void>();
  private link: Promise<Link>;
  private present: Link | undefined;
  private tickets = 0;
  /** What the next host must be told. */
  private inputs: string[] = [];
  private started: Parameters<Commands["start"]>[0] | undefined;
  /** Notifications that wait for the missed events to go first. */
  private backlog: Notification[] | undefined;
  private closing: Promise<void> | undefined;

  /** `nextEvent` is the seq of the first that the listeners have not heard of. */
  constructor(
    first: Link,
    { session, methods }: { session: string; methods: string[] },
    private nextEvent: number,
    private readonly around: Surroundings,
  ) {
    this.link = Promise.resolve(first);
    this.listenTo(first);
    const forwarded = methods.map((name) => [name, (params?: unknown) => this.call(name, params)]);
    this.boundary = {
      ...(Object.fromEntries(forwarded) as HostClient),
      session,
      submit: (input) => this.submit(input),
      subscribe: (listener) => {
        this.listeners.add(listener);
        return () => void this.listeners.delete(listener);
      },
      close: () => (this.closing ??= this.close()),
    };
  }

  private submit({ id = newInputId(), ...input }: Input): Promise<{ id: string }> {
    this.inputs = [...this.inputs, id].slice(-MAX_CLAIMS);
    return this.call("submit", { id, ...input }) as Promise<{ id: string }>;
  }

  private async call(name: string, params: unknown): Promise<unknown> {
    const once = { client: this.id, number: this.tickets };
    if (ONCE.includes(name)) this.tickets += 1;
    const sent = ONCE.includes(name) ? { ...(params as object), once } : params;
    for (;;) {
      if (this.closing) throw CLOSED;
      const link = await this.link;
      try {
        const result = await link.call(name, sent);
        this.remember(name, params);
        return result;
      } catch (error) {
        if (error !== LOST) throw error;
        this.replace(link);
      }
    }
  }

  private remember(name: string, params: unknown): void {
    const { launch } = this.around;
    if (!isObject(params)) return;
    if (name === "start") this.started = params as Attached["started"];
    if (name === "attend") launch.attended = params.attended === true;
    if (name === "set") for (const setting of Object.keys(params)) delete launch.flags[setting as keyof Settings];
  }

  private listenTo(link: Link): void {
    this.present = link;
    link.listen({
      notification: (notification) => (this.backlog ? this.backlog.push(notification) : this.tell(notification)),
      stop: () => this.around.stop(),
      lost: () => this.replace(link),
    });
  }

  private tell(notification: Notification): void {
    if (notification.type === "event") this.nextEvent = notification.event.seq + 1;
    // The seqs that were heard belong to another history, so there is no counting what is missed from here.
    if (notification.type === "replaced") this.nextEvent = Infinity;
    for (const listener of this.listeners) listener(notification);
  }

  private replace(lost: Link): void {
    if (lost !== this.present || this.closing || this.backlog) return;
    this.backlog = [];
    this.link = this.reconnect(lost);
    this.link.catch((error: unknown) => {
      if (!this.closing) this.tell({ type: "notice", level: "error", text: messageOf(error) });
    });
  }

  private async reconnect(lost: Link): Promise<Link> {
    for (let link = lost; ;) {
      await link.close();
      if (this.closing) throw CLOSED;
      link = await this.around.reach();
      this.backlog = [];
      this.listenTo(link);
      try {
        await this.restore(link);
        await this.catchUp(link);
        return link;
      } catch (error) {
        if (error !== LOST) throw error;
      }
    }
  }

  private async restore(link: Link): Promise<void> {
    await link.call("attend", { attended: this.around.launch.attended });
    const { pending } = (await link.call("claim", { inputs: this.inputs })) as { pending: string[] };
    const start = this.started ?? (pending.length > 0 ? { summaries: "needed" } : undefined);
    if (start && !this.closing) await link.call("start", start);
  }

  /** Tells the listeners what they missed, and how things stand. */
  private async catchUp(link: Link): Promise<void> {
    const { events, messages, activity, questions, streamed } = (await link.call("status", {})) as Status;
    // What came before the status is in it, but for events and notices.
    const before = this.backlog!.splice(0).filter(({ type }) => type === "notice" || type === "pane");
    const missed = events - this.nextEvent;
    this.tell({ type: "stream-ended" });
    if (missed < 0 || missed > MAX_MISSED_EVENTS) this.tell({ type: "replaced", messages });
    else {
      const readPage = (page: object): Promise<SessionEvent[]> => link.call("events", page) as Promise<SessionEvent[]>;
      for await (const page of paged(readPage, this.nextEvent, events))
        for (const event of page) this.tell({ type: "event", event });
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
    // A loss during the catching up was put off.
    link.call("status", {}).catch((error: unknown) => error === LOST && this.replace(link));
  }

  private async close(): Promise<void> {
    await this.link.catch(() => {});
    await this.present?.close(this.id);
  }
}
