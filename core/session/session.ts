// A session: a journal, with the state that its events fold to.

import { digestOfBody, type JournalEvent } from "../journal/event.ts";
import { type Journal, READ_ONLY } from "../journal/journal.ts";
import { sealJson } from "../journal/seal.ts";
import type { Signed } from "../journal/verify.ts";
import { AnnalError } from "../util/errors.ts";
import { copyJson } from "../util/json.ts";
import { type Choices, readOwnChoices, recordAdoption, withLimitsOf, writeOwnChoices } from "./adoption.ts";
import {
  type Bodies,
  type EventType,
  isTooDeep,
  type LeftOut,
  MAX_BODY_DEPTH,
  type Message,
  type MessageBody,
  type Parent,
  type SessionEvent,
  toMessage,
} from "./events.ts";
import { INITIAL_STATE, type State } from "./fold.ts";
import { changeFreeText, keepsSecrets, type Masker, maskSpans, NO_SECRETS } from "./masking.ts";
import { hasOrigin, indexOrigin, originKey } from "./origins.ts";
import { indexKeys, loadState, lookUp, originOf, project, writeCheckpoint } from "./projection.ts";
import { UnmarkedDemo } from "./unmarked-demo.ts";

/** The parts of a listing that are sealed. */
export interface Names {
  title?: string;
  project?: string;
  /** Tells the project from another at the same path. Without it, the path does. */
  projectKey?: string;
  parent?: Parent;
  side?: boolean;
  /** The host's figures for the list of sessions. */
  overview?: object;
}

export type ProjectNames = Pick<Names, "project" | "projectKey">;

/** This key exists while LevelDB's files may hold an event that has been replaced. */
export const PURGE_KEY = "purge due";
const ERASURE_CHARACTERS = 50_000;

type EventOf<Type extends EventType> = Extract<SessionEvent, { type: Type }>;

/**
 * Appending changes the state at once, so nothing can come between a decision and its event. Events appended in one
 * synchronous run are one atomic batch. Wait for `durable` before any effect.
 */
export class Session {
  /** Called as each event is appended or received, and again once it is on disk. */
  readonly onAppend = new Set<(event: SessionEvent) => void>();
  readonly onDurable = new Set<(event: SessionEvent, received: boolean) => void>();

  /** Called when a stand-in has replaced an event, so that whatever was read from it is dropped. */
  readonly onReplace = new Set<() => void>();

  /** Whether a turn is running here, during which nothing can be received. */
  isBusy: () => boolean = () => false;
  readonly unmarkedDemo: UnmarkedDemo;
  /** Finds the secrets to mask. The free text of every body passes through it. */
  masker: () => Masker = () => NO_SECRETS;
  overview: Names["overview"];
  private unannounced: { event: SessionEvent; received: boolean }[] = [];
  private lastAnnouncement: Promise<void> = Promise.resolve();
  private appended = false;
  /** The last message that was appended is imported. */
  private isImporting = false;
  private recentMasker: Masker | undefined;
  /** While the journal's end came from outside: what this installation had chosen before. */
  private ownChoices: Choices | undefined;

  private constructor(
    readonly journal: Journal,
    public state: State,
    public projectRoot: string | undefined,
    public projectKey: string | undefined,
  ) {
    this.ownChoices = readOwnChoices(journal);
    this.unmarkedDemo = new UnmarkedDemo(journal, () => this.state);
  }

  /** A session that has no events yet. */
  static empty(journal: Journal, names: ProjectNames): Session {
    return new Session(journal, INITIAL_STATE, names.project, names.projectKey);
  }

  static async create(journal: Journal, body: Bodies["session.created"], names: ProjectNames): Promise<Session> {
    const session = Session.empty(journal, names);
    session.unmarkedDemo.ranges = [];
    session.append("session.created", body);
    await session.durable();
    await session.recordHead();
    return session;
  }

  static async open(journal: Journal, names: Names): Promise<Session> {
    try {
      const session = new Session(journal, await loadState(journal), names.project, names.projectKey);
      session.overview = names.overview;
      if (journal.headAtOpening?.checked !== journal.length) session.recordHead().catch(() => {});
      return session;
    } catch (error) {
      await journal.close();
      throw error;
    }
  }

  get id(): string {
    return this.journal.id;
  }

  /** The journal's end came from outside. Nothing pending in it is run, and nothing is written unasked. */
  get foreign(): boolean {
    return this.ownChoices !== undefined;
  }

  /** The settings in force here, whatever another installation chose. Use it instead of `state.settings`. */
  get choices(): Choices {
    const { settings, providers, lastModel, modeLimit } = this.state;
    return this.ownChoices ? withLimitsOf(this.state, this.ownChoices) : { settings, providers, lastModel, modeLimit };
  }

  /** The messages that no model is shown. Use it, not `state.leftOut`. */
  get leftOut(): LeftOut[] {
    return [...(this.unmarkedDemo.ranges ?? []), ...(this.state.leftOut ?? [])];
  }

  markForeign(choices: Choices): void {
    writeOwnChoices(this.journal, choices);
    this.ownChoices = choices;
  }

  /** Makes a foreign journal this installation's own. Every append does so first, in the same atomic batch. */
  adopt(): void {
    if (!this.ownChoices) return;
    const { choices } = this;
    if (this.journal.failure) throw this.journal.failure;
    if (!this.journal.writable) throw READ_ONLY;
    writeOwnChoices(this.journal, undefined);
    this.ownChoices = undefined;
    recordAdoption(this, choices);
    this.signErasure(this.journal.erasures.unsigned());
  }

  /** Appends an event from outside. Only `receive` may call it, after verifying the event. */
  accept(signed: Signed): void {
    this.journal.stage(signed);
    if (!this.ownChoices) this.markForeign(this.choices);
    this.follow(signed.event as SessionEvent, true);
  }

  /** Puts a stand-in in the place of its event. An erasure must name it in the same atomic batch. */
  replace(standIn: JournalEvent): void {
    const held = this.event(standIn.seq);
    const { type, body } = held;
    this.journal.replace(standIn);
    const [before, after] = [originOf(held), originOf(standIn as SessionEvent)];
    if (before !== undefined) this.journal.store.put(originKey(this.journal.sealer, before), undefined);
    if (after !== undefined) indexOrigin(this.journal, after, standIn.seq);
    // The title is the only free text in the state. The checkpoint may have this one even if it is no longer the latest.
    if (type === "session.created" || type === "session.renamed") {
      if (body.title === this.state.title) this.state = { ...this.state, title: (standIn.body as typeof body).title };
      writeCheckpoint(this.journal, this.state);
    }
    this.journal.store.put(PURGE_KEY, Buffer.from("1"));
    for (const listener of this.onReplace) listener();
  }

  /** Appends the erasures that name these stand-ins. Each is small, since its pack carries them. */
  signErasure(standIns: JournalEvent[]): void {
    let events: Bodies["erasure"]["events"] = [];
    let size = 0;
    for (const [at, standIn] of standIns.entries()) {
      events.push({ seq: standIn.seq, digest: digestOfBody(standIn) });
      size += JSON.stringify(standIn).length;
      if (size < ERASURE_CHARACTERS && at < standIns.length - 1) continue;
      this.append("erasure", { events });
      [events, size] = [[], 0];
    }
  }

  append<Type extends EventType>(type: Type, body: Bodies[Type]): EventOf<Type> {
    return this.appendUntyped(type, body) as EventOf<Type>;
  }

  appendUntyped(type: string, body: object): SessionEvent {
    this.adopt();
    if (type === "message") this.isImporting = "imported" in body;
    const comesInBulk = type === "summary" || (type === "message" && this.isImporting);
    const clean = this.cleanBody(type, body, comesInBulk ? this.maskerOfThisTick() : this.masker());
    // `receive` refuses deeper events, so a session with one could never be copied.
    if (isTooDeep(clean)) throw new AnnalError("input", `A ${type} event may nest ${MAX_BODY_DEPTH} deep at most.`);
    return this.follow(this.journal.append(type, clean, comesInBulk && this.isImporting) as SessionEvent, false);
  }

  addMessage(body: Omit<MessageBody, "id">): Message {
    this.adopt();
    return toMessage(this.append("message", { id: this.state.messages, ...body }));
  }

  /** Resolves when everything appended so far is on disk, and its listeners have heard of it. */
  durable(): Promise<void> {
    return this.lastAnnouncement;
  }

  event<Type extends EventType = EventType>(seq: number): EventOf<Type> {
    return this.journal.read(seq) as EventOf<Type>;
  }

  message(id: number): Message {
    if (!Number.isInteger(id) || id < 0 || id >= this.state.messages) {
      const range = this.state.messages === 0 ? "is empty" : `has messages 0 to ${this.state.messages - 1}`;
      throw new AnnalError("not-found", `There is no message ${id}; this chat ${range}.`);
    }
    const event = lookUp(this.journal, indexKeys.message(id));
    if (!event) throw this.journal.damaged(`message ${id} is missing`);
    return toMessage(event as EventOf<"message">);
  }

  /** The latest summary of a line. */
  summary(id: number, n: number): EventOf<"summary"> | undefined {
    return lookUp(this.journal, indexKeys.summary(id, n)) as EventOf<"summary"> | undefined;
  }

  hasSummary(id: number, n: number): boolean {
    return this.journal.store.get(indexKeys.summary(id, n)) !== undefined;
  }

  hasOrigin(origin: string): boolean {
    return hasOrigin(this.journal, origin);
  }

  hasInput(input: string): boolean {
    return this.journal.store.get(indexKeys.input(input)) !== undefined;
  }

  /** A plain copy with every string and key well-formed and free of secrets. It is for text, not for an event's body. */
  clean<Value extends object | string>(value: Value): Value {
    const masker = this.masker();
    return copyJson(value, (text) => maskSpans(text, masker.find(text)).toWellFormed());
  }

  /** A body, or some of its fields, as the journal would hold it. */
  cleanBody<Body extends object>(type: string, body: Body, masker = this.masker()): Body {
    const keeps = keepsSecrets(type, body);
    return changeFreeText(type, body, (text) => {
      const spans = masker.find(text).filter(({ own }) => own || !keeps);
      return spans.length > 0 ? maskSpans(text, spans).toWellFormed() : text;
    });
  }

  /** Changes the project that the listing shows. */
  async moveTo(names: ProjectNames): Promise<void> {
    this.projectRoot = names.project;
    this.projectKey = names.projectKey;
    await this.recordHead();
  }

  async close(): Promise<void> {
    if (this.appended && !this.journal.failure) writeCheckpoint(this.journal, this.state);
    this.appended = false;
    await this.journal.close(this.durable());
  }

  /** Reuses the masker within one tick, since gathering the credentials costs as much as a signature. */
  private maskerOfThisTick(): Masker {
    if (!this.recentMasker) setImmediate(() => (this.recentMasker = undefined));
    return (this.recentMasker ??= this.masker());
  }

  private follow(event: SessionEvent, received: boolean): SessionEvent {
    this.state = project(this.journal, this.state, event);
    this.appended = true;
    if (this.unannounced.push({ event, received }) === 1) {
      this.lastAnnouncement = this.lastAnnouncement.then(() => this.announce());
      this.lastAnnouncement.catch(() => {});
    }
    for (const listener of this.onAppend) listener(event);
    return event;
  }

  private async announce(): Promise<void> {
    const { unannounced: events, state } = this;
    this.unannounced = [];
    await this.journal.synced();
    this.recordHead(events.at(-1)!.event, state).catch(() => {});
    for (const { event, received } of events) for (const listener of this.onDurable) listener(event, received);
  }

  /** A failure also stops the journal, which reports it. */
  recordHead(event = this.event(this.state.events - 1), state = this.state): Promise<void> {
    // A repair reads the choices here, since it cannot tell whose the journal's settings are.
    const { projectRoot, projectKey, choices, overview } = this;
    const { title, parent, side } = state;
    const names = { title, parent, side, project: projectRoot, projectKey, choices, overview };
    const listing = {
      visibility: state.visibility,
      created: state.created,
      messages: state.messages,
      names: sealJson(this.journal.sealer, names).toString("base64"),
    };
    return this.journal.recordHead(event, listing, state.turn !== undefined && this.isBusy());
  }
}
