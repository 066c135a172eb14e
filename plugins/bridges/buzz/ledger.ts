// The host's side: which mentions were taken, and the outbox. Each change is an event, in one batch with its entry in
// the local store. Only the store says what is still to send, and no fork, import or pulled copy has it.
import type { Command, Json, JsonObject, PluginContext } from "annal/plugin";

export const LEDGER = "buzz-ledger";

const HOUR_MS = 3_600_000;
const BOOK = "book";

export type Mention = {
  id: string;
  author: string;
  /** The first message of its thread. */
  root: string;
  text: string;
};

/** A message of a reply, unsigned. Its id follows from these fields, so sending it again cannot double it. */
export type Draft = { id: string; created_at: number; tags: string[][]; content: string };

export type Entry = Mention & {
  /** It is the first over its author's limit, and is only told so. */
  overLimit?: true;
  /** What the relay has not confirmed yet, once there is a reply. */
  outbox?: Draft[];
};

type Book = {
  /** When this installation first listened, in seconds. */
  since: number;
  open: string[];
  /** For each author, when their mentions of the last hour were taken, and when they were last told of the limit. */
  authors: Record<string, { taken: number[]; told?: number }>;
};

class Ledger {
  constructor(
    private readonly context: PluginContext,
    private readonly book: Book,
  ) {}

  async begin(): Promise<{ since: number; open: string[] }> {
    await this.context.store.set(BOOK, this.book);
    return { since: this.book.since, open: this.book.open };
  }

  async next(): Promise<Entry | null> {
    const [id] = this.book.open;
    return (id && (await this.entry(id))) || null;
  }

  /** `limited`: it is passed over, for good. */
  async take({ mention, perHour }: { mention: Mention; perHour: number }): Promise<"taken" | "seen" | "limited"> {
    const { id, author } = mention;
    if ((await this.context.store.get(id)) !== undefined) return "seen";
    const now = Date.now();
    const record = (this.book.authors[author] ??= { taken: [] });
    // These times outlast the process, so they are dates. One that is ahead of a clock that was set back counts from now.
    record.taken = record.taken.map((time) => Math.min(time, now)).filter((time) => time > now - HOUR_MS);
    record.told &&= Math.min(record.told, now);
    const isOver = record.taken.length >= perHour;
    if (isOver && (record.told ?? 0) > now - HOUR_MS) {
      await this.context.store.batch([
        [id, false],
        [BOOK, this.book],
      ]);
      return "limited";
    }
    if (isOver) record.told = now;
    else record.taken.push(now);
    this.book.open.push(id);
    await this.record("mention", id, { author }, isOver ? { ...mention, overLimit: true } : mention);
    return "taken";
  }

  /** `replacing` is the id of the first draft that waits, if any does. Of two bridges at once, one has its way. */
  async queue({ id, drafts, replacing }: { id: string; drafts: Draft[]; replacing?: string }): Promise<void> {
    const entry = await this.entry(id);
    if (!entry || entry.outbox?.[0]?.id !== replacing) return;
    await this.record("reply", id, { drafts }, { ...entry, outbox: drafts });
  }

  async confirm({ id, draft }: { id: string; draft: string }): Promise<void> {
    const entry = await this.entry(id);
    if (entry?.outbox?.[0]?.id !== draft) return;
    const outbox = entry.outbox.slice(1);
    await this.record("sent", id, { draft }, outbox.length > 0 && { ...entry, outbox });
  }

  async drop({ id, reason }: { id: string; reason: string }): Promise<void> {
    if (await this.entry(id)) await this.record("dropped", id, { reason }, false);
  }

  /** A mention that is settled leaves `false`. */
  private entry(id: string): Promise<Entry | undefined> {
    return this.context.store.get<Entry | false>(id).then((entry) => entry || undefined);
  }

  private async record(type: string, mention: string, body: JsonObject, entry: Entry | false): Promise<void> {
    const { events, store } = this.context;
    if (!entry) this.book.open = this.book.open.filter((id) => id !== mention);
    const changes: [string, Json][] = [
      [mention, entry],
      [BOOK, this.book],
    ];
    await Promise.all([events.append(type, { mention, ...body }), store.batch(changes)]);
  }
}

export type LedgerMethods = Pick<Ledger, keyof Ledger>;

/** Every method may be run twice. */
export function ledgerCommand(): Command {
  let last: Promise<unknown> = Promise.resolve();
  async function run(args: string, context: PluginContext): Promise<string> {
    const [method, input] = JSON.parse(args) as [keyof LedgerMethods, never];
    const book = (await context.store.get<Book>(BOOK)) ?? {
      since: Math.floor(Date.now() / 1000),
      open: [],
      authors: {},
    };
    return JSON.stringify((await new Ledger(context, book)[method](input)) ?? null);
  }
  return {
    name: LEDGER,
    description: "The Buzz bridge's mentions and outbox",
    hidden: true,
    run(args, context) {
      const result = last.then(() => run(args, context));
      last = result.catch(() => {});
      return result;
    },
  };
}
