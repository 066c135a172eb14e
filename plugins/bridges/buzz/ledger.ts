// Records the mentions received and the replies still to send. It runs in the host, and writes each change as an event
// and a store entry in one batch. Forks, imports and pulled copies lack the store, so they never send.
import type { Command, Json, JsonObject, PluginContext } from "annal/plugin";
import pLimit from "p-limit";

export const LEDGER = "buzz-ledger";

const HOUR_MS = 3_600_000;
const STATE_KEY = "book";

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
  /** Marks an author's first mention over the hourly limit. Its reply only states the limit. */
  overLimit?: true;
  /** What the relay has not confirmed yet, once there is a reply. */
  outbox?: Draft[];
};

type LedgerState = {
  /** When this installation first listened, in seconds. */
  since: number;
  open: string[];
  /** For each author, when their mentions of the last hour were taken, and when they were last told of the limit. */
  authors: Record<string, { taken: number[]; told?: number }>;
};

export class Ledger {
  constructor(
    private readonly context: PluginContext,
    private readonly state: LedgerState,
  ) {}

  async begin(): Promise<{ since: number; open: string[] }> {
    await this.context.store.set(STATE_KEY, this.state);
    return { since: this.state.since, open: this.state.open };
  }

  async next(): Promise<Entry | null> {
    const [id] = this.state.open;
    return (id && (await this.entry(id))) || null;
  }

  /** Stores a mention. One that is `limited` is never answered. */
  async take({ mention, perHour }: { mention: Mention; perHour: number }): Promise<"taken" | "seen" | "limited"> {
    const { id, author } = mention;
    if ((await this.context.store.get(id)) !== undefined) return "seen";
    const now = Date.now();
    const record = (this.state.authors[author] ??= { taken: [] });
    // These are wall-clock times, since they outlast the process. Future ones mean that the clock was set back.
    record.taken = record.taken.map((time) => Math.min(time, now)).filter((time) => time > now - HOUR_MS);
    record.told &&= Math.min(record.told, now);
    const isOver = record.taken.length >= perHour;
    if (isOver && (record.told ?? 0) > now - HOUR_MS) {
      await this.context.store.batch([
        [id, false],
        [STATE_KEY, this.state],
      ]);
      return "limited";
    }
    if (isOver) record.told = now;
    else record.taken.push(now);
    this.state.open.push(id);
    await this.record("mention", id, { author }, isOver ? { ...mention, overLimit: true } : mention);
    return "taken";
  }

  /** Sets the outbox only if its first draft is still `replacing`, so that two bridges cannot both reply. */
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

  /** The store holds `false` for a mention that has been answered or dropped. */
  private entry(id: string): Promise<Entry | undefined> {
    return this.context.store.get<Entry | false>(id).then((entry) => entry || undefined);
  }

  private async record(type: string, mention: string, body: JsonObject, entry: Entry | false): Promise<void> {
    const { events, store } = this.context;
    if (!entry) this.state.open = this.state.open.filter((id) => id !== mention);
    const changes: [string, Json][] = [
      [mention, entry],
      [STATE_KEY, this.state],
    ];
    await Promise.all([events.append(type, { mention, ...body }), store.batch(changes)]);
  }
}

/** The hidden command that runs ledger methods, one at a time. */
export function ledgerCommand(): Command {
  const oneAtATime = pLimit(1);
  async function run(args: string, context: PluginContext): Promise<string> {
    const [method, input] = JSON.parse(args) as [keyof Ledger, never];
    const state = (await context.store.get<LedgerState>(STATE_KEY)) ?? {
      since: Math.floor(Date.now() / 1000),
      open: [],
      authors: {},
    };
    return JSON.stringify((await new Ledger(context, state)[method](input)) ?? null);
  }
  return {
    name: LEDGER,
    description: "The Buzz bridge's mentions and outbox",
    hidden: true,
    run: (args, context) => oneAtATime(run, args, context),
  };
}
