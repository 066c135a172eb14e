// Keeps what lets the next turn go on in the last context, in this process or in another on this machine.
import { type Context, type Preamble, reopenContext } from "../memory/context.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Entry } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { quietly } from "../util/errors.ts";
import type { Runtime } from "./runtime.ts";

const RECORD_KEY = "warm context";
const replayKey = (entry: number): string => `warm replay ${entry}`;

/** A context that is further back than this is not worth building again. */
const MOST_EVENTS_BACK = 5000;

/** What the journal does not hold. It stays in this machine's database, sealed. */
interface WarmRecord {
  /** The event that opened the context. */
  seq: number;
  /** A digest of all that the provider's cache and the replays depend on, such as the model, key and tools. */
  basis: string;
  /** The facts of the plugins' last briefing. */
  facts: string[];
  /** The entries that have a replay. */
  replays: number[];
}

type WarmHost = Pick<Runtime, "session" | "tree" | "home">;

const inMemory = new WeakMap<Session, WarmContext>();

/** It is loaded on first use, since a launch has no need of it. */
const v8 = (): typeof import("node:v8") => process.getBuiltinModule("node:v8");

function read<Value>({ session, home }: WarmHost, key: string): Value | undefined {
  const sealed = session.journal.store.get(key);
  return sealed && quietly(() => v8().deserialize(home.writerSealerOf(session.id).open(sealed)) as Value);
}

function write({ session, home }: WarmHost, key: string, value: unknown): void {
  const clear = value === undefined ? undefined : quietly(() => v8().serialize(value));
  session.journal.store.put(key, clear && home.writerSealerOf(session.id).seal(clear));
}

/** Whether an event means that the chat has gone on elsewhere, or has gained history that only the view can show. */
const endsContext = ({ type, body }: SessionEvent): boolean =>
  type === "context" ||
  type === "session.adopted" ||
  type === "erasure" ||
  (type === "message" && body.imported === true);

export class WarmContext {
  /** The last request met a passing fault, which says nothing against the context. */
  private metPassingFault = false;
  private isOver = false;
  private nextEvent: number;

  private constructor(
    private readonly host: WarmHost,
    readonly context: Context,
    private readonly record: WarmRecord,
  ) {
    this.nextEvent = record.seq + 1;
    inMemory.set(host.session, this);
  }

  /** Takes the place of the last one. Call it in the same batch as the `context` event. */
  static begin(host: WarmHost, context: Context, about: Omit<WarmRecord, "replays">): WarmContext {
    WarmContext.forget(host);
    const warm = new WarmContext(host, context, { ...about, replays: [] });
    write(host, RECORD_KEY, warm.record);
    return warm;
  }

  /**
   * The last context, with every event so far, if it was built on `basis` and a new turn can be added to it. It takes
   * `preamble` from the caller, since the journal sorts the keys of the tools' schemas and a provider's cache would notice.
   */
  static find(host: WarmHost, basis: string, preamble: Preamble): WarmContext | undefined {
    const known = inMemory.get(host.session);
    const record = known?.record ?? read<WarmRecord>(host, RECORD_KEY);
    if (record?.basis !== basis || host.session.state.events - record.seq > MOST_EVENTS_BACK) return undefined;
    const warm = known ?? new WarmContext(host, reopenContext(host.session, host.tree, record.seq, preamble), record);
    warm.catchUp();
    if (!known) warm.restoreReplays();
    return warm.canGoOn ? warm : undefined;
  }

  /** Deletes the reasoning, so the next turn opens a fresh context. */
  static forget(host: WarmHost): void {
    const record = inMemory.get(host.session)?.record ?? read<WarmRecord>(host, RECORD_KEY);
    if (record) for (const key of [RECORD_KEY, ...record.replays.map(replayKey)]) write(host, key, undefined);
    inMemory.delete(host.session);
  }

  get seq(): number {
    return this.record.seq;
  }

  /** Those of `facts` that the last briefing did not have. */
  newAmong(facts: string[]): string[] {
    return facts.filter((fact) => !this.record.facts.includes(fact));
  }

  noteFacts(facts: string[]): void {
    this.record.facts = facts;
    this.save();
  }

  /** Takes an event as it is appended, which saves reading it again. */
  follow(event: SessionEvent): void {
    this.nextEvent = event.seq + 1;
    this.isOver ||= endsContext(event);
    this.context.add(event);
    if (event.type === "response") this.metPassingFault = event.body.fault === "passing";
  }

  /** Holds the latest reply's reasoning. Call it in the same batch as the response. */
  keepReplay(replay: unknown): void {
    const at = this.context.entries.length - 1;
    const entry = this.context.entries[at];
    if (replay === undefined || entry?.role !== "assistant") return;
    entry.replay = replay;
    this.record.replays.push(at);
    if (this.save()) write(this.host, replayKey(at), replay);
  }

  /** Takes the events that came while nothing followed them. */
  catchUp(): void {
    const { journal, state } = this.host.session;
    while (this.nextEvent < state.events) this.follow(journal.readCached(this.nextEvent) as SessionEvent);
  }

  get canGoOn(): boolean {
    const outcome = this.context.ended?.body.outcome;
    return !this.isOver && outcome !== undefined && (outcome !== "failed" || this.metPassingFault);
  }

  restoreReplays(): void {
    for (const at of this.record.replays) {
      const entry = this.context.entries[at] as Extract<Entry, { role: "assistant" }>;
      entry.replay = read(this.host, replayKey(at));
      this.isOver ||= entry.replay === undefined;
    }
  }

  /** Writes nothing once it has been forgotten, as by `/compact` in the middle of a turn. */
  private save(): boolean {
    const isKept = inMemory.get(this.host.session) === this;
    if (isKept) write(this.host, RECORD_KEY, this.record);
    return isKept;
  }
}
