// Answers one channel's mentions. Each is stored in the ledger first, and they are answered one at a time.
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable, type Client, codeOf, messageOf, shortId, type TurnResult } from "annal/plugin";
import type { Connection } from "./connection.ts";
import { deliver } from "./delivery.ts";
import { KINDS, mentionIn, nowInSeconds, replyTags } from "./events.ts";
import { type Draft, type Entry, LEDGER, type Ledger, type Mention } from "./ledger.ts";
import { partsOf } from "./parts.ts";
import type { Relay } from "./relay.ts";
import type { ChannelSettings, Settings } from "./settings.ts";

const SUSPENDED_POLL_MS = 2000;
/** The most mentions that wait in memory, to be sorted or to be stored. */
const MAX_WAITING = 200;

/** An error's own words may name paths, accounts or endpoints, so only the owner sees them. */
const FAILED = "I could not answer that. My owner can see why.";
const EMPTY = "I have nothing to say to that.";

const inputOf = (mention: string): string => `buzz-${mention}`;

type Result<Method extends keyof Ledger> = Awaited<ReturnType<Ledger[Method]>>;

export interface ChannelContext {
  settings: Settings;
  relay: Relay;
  signal: AbortSignal;
  log(text: string): void;
}

export class Channel {
  /** Emits `taken` when a mention has been stored, and `error` when one could not be. */
  private readonly changes = new EventEmitter().on("error", (error) => (this.failure = error));
  private failure: unknown;
  private began = 0;
  private taken = 0;
  private unstored = 0;
  private taking: Promise<void> = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly channel: ChannelSettings,
    private readonly context: ChannelContext,
  ) {}

  /** Runs until an error occurs or the signal aborts. */
  async run(): Promise<void> {
    const { since, open } = await this.ledger("begin");
    this.began = since;
    // A turn that a crash cut short goes on in this channel's mode only if it is claimed first.
    const entry = await this.ledger("next");
    if (entry && this.channel.authors.has(entry.author)) await this.client.claim({ inputs: open.map(inputOf) });
    await this.client.start({ summaries: "eager" });
    await Promise.all([this.context.relay.retry((connection) => this.listen(connection)), this.work()]);
  }

  /** Calls the ledger through a hidden command, so that it works whichever process hosts the session. */
  private async ledger<Method extends keyof Ledger>(
    method: Method,
    input?: Parameters<Ledger[Method]>[0],
  ): Promise<Result<Method>> {
    try {
      const { text } = await this.client.command({ name: LEDGER, args: JSON.stringify([method, input]) });
      return JSON.parse(text!) as Result<Method>;
    } catch (error) {
      // The host died during the call. Every ledger method is safe to repeat.
      if (codeOf(error) === "outcome-unknown") return this.ledger(method, input);
      throw error;
    }
  }

  private log(text: string): void {
    this.context.log(`#${this.channel.name}: ${text}`);
  }

  /** The date of the oldest mention that would be answered now. */
  private get since(): number {
    return Math.max(this.began, nowInSeconds() - this.context.settings.catchUpMinutes * 60);
  }

  private listen(connection: Connection): Promise<void> {
    const { id, authors, mode } = this.channel;
    const { key } = this.context.relay.identity;
    const filter = { kinds: [KINDS.chat], "#h": [id], "#p": [key], authors: [...authors.keys()], since: this.since };
    // The relay sends stored events newest first, so they are buffered and sorted, MAX_WAITING at a time.
    const waiting = new Map<string, { mention: Mention; date: number }>();
    let live = false;
    return connection.subscribe(filter, (event) => {
      const mention = event && mentionIn(event, this.channel, key, this.since);
      if (mention) waiting.set(mention.id, { mention, date: event.created_at });
      if (!event && !live) this.log(`listening in ${mode} mode, with session ${shortId(this.client.session)}.`);
      live ||= !event;
      if (!live && waiting.size < MAX_WAITING) return;
      for (const each of [...waiting.values()].reverse().sort((a, b) => a.date - b.date)) this.store(each.mention);
      waiting.clear();
      if (this.unstored >= MAX_WAITING) connection.pauseFor(this.taking);
    });
  }

  private store(mention: Mention): void {
    const { settings } = this.context;
    this.unstored += 1;
    const take = async (): Promise<void> => {
      const outcome = await this.ledger("take", { mention, perHour: settings.mentionsPerHour });
      if (outcome === "limited") this.log(`${this.channel.authors.get(mention.author)} is over mentionsPerHour.`);
      this.taken += 1;
      this.changes.emit("taken");
    };
    this.taking = this.taking
      .then(take)
      .catch((error: unknown) => void this.changes.emit("error", error))
      .finally(() => (this.unstored -= 1));
  }

  private async work(): Promise<never> {
    const { signal } = this.context;
    for (;;) {
      signal.throwIfAborted();
      const { taken } = this;
      const entry = await this.ledger("next");
      if (this.failure) throw this.failure;
      if (entry) await this.advance(entry);
      else if (taken === this.taken) await once(this.changes, "taken", { signal });
    }
  }

  private async advance(entry: Entry): Promise<void> {
    const { id, author, outbox } = entry;
    const name = this.channel.authors.get(author);
    if (name === undefined) {
      await this.client.withdraw({ id: inputOf(id) });
      await this.client.cancel({ input: inputOf(id) });
      return this.drop(id, "its author is no longer listed");
    }
    if (outbox) return this.send(id, outbox, name);
    const text = await this.replyTo(entry, name);
    if (text === undefined) return this.drop(id, "the owner cancelled it");
    const tags = replyTags(entry, this.channel.id);
    const drafts = this.context.relay.identity.draft(partsOf(text).map((content) => ({ tags, content })));
    await this.ledger("queue", { id, drafts });
  }

  private async drop(id: string, reason: string): Promise<void> {
    await this.ledger("drop", { id, reason });
    this.log(`a mention is left without its reply, since ${reason}.`);
  }

  private async send(id: string, outbox: Draft[], name: string): Promise<void> {
    const { relay } = this.context;
    const step = await relay.retry((connection) => deliver(connection, relay.identity, outbox));
    const first = outbox[0]!.id;
    if ("refused" in step) return this.drop(id, step.refused);
    if ("drafts" in step) return this.ledger("queue", { id, drafts: step.drafts, replacing: first });
    await this.ledger("confirm", { id, draft: first });
    if (outbox.length === 1) this.log(`answered ${name}.`);
  }

  private async replyTo(entry: Entry, name: string): Promise<string | undefined> {
    const { settings, signal } = this.context;
    if (entry.overLimit)
      return `I answer ${settings.mentionsPerHour} mentions an hour from each person. Please ask again later.`;
    for (let reported = false; ; reported = true) {
      const { outcome, text, error } = await abortable(this.turnFor(entry, name), signal);
      if (outcome === "answered") return text.trim() ? text : EMPTY;
      if (outcome === "cancelled" || outcome === "withdrawn") return undefined;
      if (!reported) this.log(error ?? outcome);
      if (outcome === "failed") return FAILED;
      await sleep(SUSPENDED_POLL_MS, undefined, { signal });
    }
  }

  /** The input's id prevents a second turn. Every line is quoted, so that none can pose as another speaker's. */
  private async turnFor({ id: mention, text }: Entry, name: string): Promise<TurnResult> {
    const quoted = text.split(/\r\n|[\n\r\v\f\u0085\u2028\u2029]/).map((line) => `> ${line}`);
    const lead = `${name} writes in the team channel #${this.channel.name}, where everyone reads your final reply:`;
    try {
      const input = { id: inputOf(mention), text: [lead, ...quoted].join("\n"), outsider: true };
      return await this.client.result(await this.client.submit(input));
    } catch (error) {
      if (codeOf(error) !== "outcome-unknown") throw error;
      return { outcome: "suspended", text: "", error: messageOf(error) };
    }
  }
}
