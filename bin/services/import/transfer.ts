// Moves checked history into a session, through its client alone.
import { setImmediate } from "node:timers/promises";
import QuickLRU from "quick-lru";
import {
  abortable,
  AnnalError,
  byteLength,
  type Client,
  codeOf,
  formatCount,
  messageOf,
  paged,
  type Status,
} from "../../../core/index.ts";
import type { CheckOptions } from "./check.ts";
import { TreeEstimate } from "./estimate.ts";
import { newPartOf } from "./origin.ts";
import type { Outcome } from "./report.ts";
import type { StagedHistory, StagedMessage } from "./staged.ts";

/** A batch is summarised before the next is written, so an interruption leaves no more than this undone. */
const BATCH_MESSAGES = 256;
const BATCH_CHARACTERS = 1_000_000;
const POLL_MS = 1000;
const MOST_REMEMBERED = 250_000;

/** `free` uses the extractive compactor. `costless` uses the session's own compactor, which costs nothing. */
export type Billing = "paid" | "free" | "costless";

function* inBatches(messages: Iterable<StagedMessage>): Generator<StagedMessage[]> {
  let batch: StagedMessage[] = [];
  let characters = 0;
  for (const message of messages) {
    characters += message.text.length;
    if (batch.push(message) < BATCH_MESSAGES && characters < BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}

const areKnown = (client: Client, batch: StagedMessage[]): Promise<boolean[]> =>
  client.hasOrigins({ origins: batch.map(({ origin }) => origin) });

/** Whether the session is empty, or holds the start of this very chat and nothing else. */
async function canKeepIds(client: Client, staged: StagedHistory, messages: number): Promise<boolean> {
  if (!staged.isNumbered || messages > staged.count) return false;
  let left = messages;
  for (const batch of inBatches(staged.messages())) {
    if (left <= 0) break;
    const start = batch.slice(0, left);
    if (start.some(({ position }) => position === undefined) || (await areKnown(client, start)).includes(false))
      return false;
    left -= batch.length;
  }
  return true;
}

/** The origins of the messages that the session has under an alias. Another file may hold the same message without it. */
async function knownByAlias(client: Client, staged: StagedHistory): Promise<Set<string>> {
  const known = new Set<string>();
  for (const batch of inBatches(staged.messages()))
    for (const origin of await withKnownAlias(client, batch)) known.add(origin);
  return known;
}

async function withKnownAlias(client: Client, batch: StagedMessage[]): Promise<string[]> {
  const pairs = batch.flatMap(({ origin, otherOrigins = [] }) => otherOrigins.map((alias) => ({ origin, alias })));
  const known = pairs.length > 0 ? await client.hasOrigins({ origins: pairs.map(({ alias }) => alias) }) : [];
  return pairs.filter((_, at) => known[at]).map(({ origin }) => origin);
}

/** The id of the last erased message, or -1. */
async function lastErasedIn(client: Client, messages: number): Promise<number> {
  let last = -1;
  for await (const page of paged(client.messages, 0, messages))
    last = page.findLast(({ erased }) => erased)?.id ?? last;
  return last;
}

export class Transfer {
  private constructor(
    private readonly client: Client,
    private readonly staged: StagedHistory,
    private readonly options: CheckOptions,
    readonly before: Status,
    private readonly keepsIds: boolean,
    private readonly hadByAlias: Set<string>,
    /** A summary in the source that reaches back to this message may quote what was erased. */
    private readonly lastErased: number,
  ) {}

  static async plan(client: Client, staged: StagedHistory, options: CheckOptions): Promise<Transfer> {
    const status = await client.status();
    const hadByAlias =
      staged.hasAliases && status.messages > 0 ? await knownByAlias(client, staged) : new Set<string>();
    const keepsIds = await canKeepIds(client, staged, status.messages);
    const lastErased = keepsIds && staged.summaryCount > 0 ? await lastErasedIn(client, status.messages) : -1;
    return new Transfer(client, staged, options, status, keepsIds, hadByAlias, lastErased);
  }

  /** Counts the new messages, and the calls for them and for whatever the session has not summarised yet. */
  async estimate(): Promise<{ messages: number; work: TreeEstimate }> {
    const { messages: end, unsummarized, viewBytes } = this.before;
    const work = new TreeEstimate(end - unsummarized, viewBytes);
    for await (const page of paged(this.client.messages, end - unsummarized, end)) {
      for (const { kind, text, free } of page) work.add(kind, byteLength(text), () => free === true);
    }
    // Files of one folder may repeat each other.
    const seen = new QuickLRU<string, true>({ maxSize: MOST_REMEMBERED });
    let messages = 0;
    for await (const { fresh } of this.batches("Estimating the cost")) {
      for (const { origin, kind, text, summaries = [] } of fresh) {
        if (seen.has(origin)) continue;
        seen.set(origin, true);
        messages += 1;
        work.add(kind, byteLength(text), (n) => summaries.some((summary) => summary.n === n));
      }
    }
    return { messages, work };
  }

  /** `afterBatch` runs beside the summaries of each batch that added something. */
  async write(billing: Billing, afterBatch: () => Promise<void>): Promise<Outcome> {
    const { staged, keepsIds } = this;
    const outcome = { imported: 0, known: 0, toolsLeftOut: staged.toolsLeftOut, keptIds: keepsIds, partOfNote: false };
    for await (const { fresh, wanted, unwanted } of this.batches("Importing")) {
      const added = fresh.length > 0 ? await this.add(fresh, billing) : 0;
      outcome.imported += added;
      outcome.known += wanted.length - added;
      outcome.toolsLeftOut += unwanted;
      outcome.partOfNote = staged.isNote && added > 0 && fresh[0]!.text !== wanted[0]!.text;
      if (added > 0) await Promise.all([this.summarize(billing, outcome.imported), afterBatch()]);
    }
    await this.summarize(billing, outcome.imported);
    return outcome;
  }

  private async *batches(
    doing: string,
  ): AsyncGenerator<{ fresh: StagedMessage[]; wanted: StagedMessage[]; unwanted: number }> {
    const { staged, keepsIds, options } = this;
    let done = 0;
    for (const batch of inBatches(staged.messages())) {
      // This lets the terminal read keystrokes between batches, even when the host is in this process.
      await setImmediate();
      options.signal.throwIfAborted();
      options.progress(() => `${doing}: ${formatCount(done)} of ${formatCount(staged.count)} messages.`);
      const wanted = keepsIds ? batch : batch.filter(({ filler }) => !filler);
      yield { fresh: await this.freshAmong(wanted), wanted, unwanted: batch.length - wanted.length };
      done += batch.length;
    }
  }

  private async freshAmong(batch: StagedMessage[]): Promise<StagedMessage[]> {
    const { client, staged, keepsIds } = this;
    const known = this.before.messages > 0 ? await areKnown(client, batch) : [];
    const fresh: StagedMessage[] = [];
    // An alias may also have come earlier in this import, or in this very batch.
    const cameByAlias = new Set(await withKnownAlias(client, batch));
    const taken = new Set<string>();
    for (const { otherOrigins = [], ...message } of batch.filter((_, at) => !known[at])) {
      const { position, origin } = message;
      if (this.hadByAlias.has(origin) || cameByAlias.has(origin) || otherOrigins.some((alias) => taken.has(alias)))
        continue;
      taken.add(origin);
      if (await this.isAlreadyHere(message)) continue;
      const text = staged.isNote ? await newPartOf(client, [...staged.formats.keys()][0]!, message) : message.text;
      const summaries =
        keepsIds && position !== undefined
          ? staged.summariesEndingAt(position).filter(({ n }) => position - n >= this.lastErased)
          : undefined;
      if (!staged.isNote || text.trim()) fresh.push({ ...message, text, summaries });
    }
    return fresh;
  }

  /** Recognises a message of an export that is imported into its own session, or into a fork of it. */
  private async isAlreadyHere({ position, kind, text, date }: StagedMessage): Promise<boolean> {
    if (position === undefined || position < 0 || position >= this.before.messages) return false;
    const [here] = await this.client.messages({ from: position, limit: 1 });
    return (
      here?.kind === kind &&
      (here.text === text || here.erased === true) &&
      Date.parse(here.date) === Date.parse(date ?? "")
    );
  }

  /** History cannot be added during a turn, so this waits for a running one to end. */
  private async add(messages: StagedMessage[], billing: Billing): Promise<number> {
    for (let stuckAt: string | undefined; ;) {
      try {
        return (await this.client.addHistory({ messages, free: billing !== "paid" })).added;
      } catch (error) {
        if (codeOf(error) !== "locked") throw error;
        this.options.progress(() => "Importing: waiting for the turn to end.");
        await this.client.idle();
        const { turn } = await this.client.status();
        if (turn && turn.started === stuckAt) throw error;
        stuckAt = turn?.started;
      }
    }
  }

  private async summarize(billing: Billing, imported: number): Promise<void> {
    const show = ({ unsummarized }: Status): void => {
      const counts = `${formatCount(imported)} of ${formatCount(this.staged.count)} messages`;
      this.options.progress(() => `Importing: ${counts} added, ${formatCount(unsummarized)} waiting for summaries.`);
    };
    // A model takes minutes over one batch, so progress is polled.
    const timer = setInterval(() => void this.client.status().then(show, () => {}), POLL_MS);
    try {
      await abortable(this.client.summarize({ free: billing === "free" }), this.options.signal);
    } catch (error) {
      if (this.options.signal.aborted || ["closed", "storage", "damaged"].includes(codeOf(error) ?? "")) throw error;
      const state = `${formatCount(imported)} of the messages are imported, but not all summarised`;
      const way = "Import again to go on, also with --compactor extractive.";
      throw new AnnalError("turn-failed", `${state}: ${messageOf(error)} ${way}`);
    } finally {
      clearInterval(timer);
    }
  }
}
