// Finds a session's packs on a relay by walking its buckets. Paging by time would lose events that share a second.
import { type Filter, matchFilter } from "nostr-tools/filter";
import { AnnalError, type Pack } from "annal/plugin";
import type { RelayClient } from "./client.ts";
import { relayFault } from "./faults.ts";
import { isSigned, type NostrEvent } from "./signing.ts";
import { Assembly, bucketName, bucketOf, FAN_OUT, isNewer, KIND, lastOf, type Lead, leadOf, LEVELS } from "./wire.ts";

/** Neighbouring buckets of one level and one parent: what one query asks for. */
interface Run {
  level: number;
  first: number;
  count: number;
}

/** Replies shorter than this are assumed to be complete. */
const SMALLEST_CAP = 10;
/** How many bytes of packs are put together ahead of the one that is due. */
const AHEAD_BYTES = 2 * 1024 * 1024;

const bucketsOf = ({ first, count }: Run): number[] => Array.from({ length: count }, (_, index) => first + index);
const spanOf = ({ level, count }: Run): number => count * FAN_OUT ** level;

/** The runs that cover every seq from `from` on, in order. */
function runsFrom(from: number): Run[] {
  const runs = Array.from({ length: LEVELS }, (_, level) => {
    const own = bucketOf(from, level);
    const first = level === 0 ? own : own + 1;
    return { level, first, count: (bucketOf(from, level + 1) + 1) * FAN_OUT - first };
  });
  return runs.filter(({ count }) => count > 0);
}

function narrow(run: Run): Run[] {
  return bucketsOf(run).map((bucket) =>
    run.level === 0
      ? { level: 0, first: bucket, count: 1 }
      : { level: run.level - 1, first: bucket * FAN_OUT, count: FAN_OUT },
  );
}

export function inGroups<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

/** Reads one session. It holds one reply in memory at a time, however long the session is. */
export class PackReader {
  /** Every seq from the start up to this one has been delivered. */
  next: number;
  /** The furthest pack that the relay listed but did not deliver intact. Another copy may replace it. */
  private damaged: Pick<Pack, "first" | "count"> | undefined;
  /** The most events that the relay was seen to return in one reply. */
  private measuredCap: number | undefined;
  private leadsPerSeq = 0;

  constructor(
    private readonly client: RelayClient,
    private readonly author: string,
    from: number,
    /** Told of each whole pack, and the ids of its events. */
    private readonly onPack?: (lead: Lead, ids: string[]) => void,
  ) {
    this.next = from;
  }

  /** Matches the first event of every pack. */
  get allLeads(): Filter {
    return this.filterOf({ level: LEVELS - 1, first: 0, count: FAN_OUT });
  }

  /** Every pack that reaches `next`, in the order of their last events. */
  async *catchUp(): AsyncGenerator<Pack> {
    this.damaged = undefined;
    this.leadsPerSeq = 0;
    this.measuredCap = undefined;
    const runs = runsFrom(this.next);
    // Most runs are empty, and asking them all at once shows which.
    const samples = await Promise.all(runs.map((run) => this.client.query({ ...this.filterOf(run), limit: 1 })));
    for (const run of runs.filter((_, index) => samples[index]!.length > 0)) yield* this.walk(run);
    this.checkNothingDamaged();
  }

  /** Assembles the packs of events that came through a subscription. */
  async *take(events: NostrEvent[]): AsyncGenerator<Pack> {
    yield* this.assembleAll(this.authentic(events, this.allLeads));
  }

  private checkNothingDamaged(): void {
    if (!this.damaged || lastOf(this.damaged) < this.next) return;
    const events = `events ${this.damaged.first} to ${lastOf(this.damaged)}`;
    const { message } = this.fault(`sent a forged, altered or incomplete copy of ${events}, which was not used`);
    throw new AnnalError("unverified", message);
  }

  private fault(what: string): Error {
    return relayFault(
      this.client.url,
      `${what}; run \`annal sync push --check\` on the machine that wrote there, or use another relay`,
    );
  }

  private filterOf(run: Run): Filter {
    return { kinds: [KIND], authors: [this.author], "#b": bucketsOf(run).map((n) => bucketName(run.level, n)) };
  }

  private async *walk(run: Run): AsyncGenerator<Pack> {
    // Where the packs before were dense, a wide query would only be cut and wasted.
    const cap = this.measuredCap ?? this.client.limits.results;
    const looksTooWide = run.level > 0 && this.leadsPerSeq * spanOf(run) >= cap;
    const leads = looksTooWide ? undefined : await this.leadsIn(run);
    if (leads) {
      this.leadsPerSeq = leads.length / spanOf(run);
      yield* this.assembleAll(leads);
    } else if (spanOf(run) > 1) {
      for (const narrower of narrow(run)) yield* this.walk(narrower);
    } else {
      throw relayFault(this.client.url, `holds more packs that end at event ${run.first} than it lists; use another`);
    }
  }

  /** Returns the lead events of a run's packs, or undefined if they may not fit in one reply. */
  private async leadsIn(run: Run): Promise<NostrEvent[] | undefined> {
    const filter = this.filterOf(run);
    const limit = this.client.limits.results;
    const ids = await this.client.listIds(filter, limit);
    if (ids && ids.length > limit) return undefined;
    // A relay that lists an event and then keeps it back gets the plain query, which shows what it does give.
    const listed = ids && (await this.fetchByIds(ids, filter));
    if (listed) return listed;

    const reply = await this.client.query({ ...filter, limit });
    const leads = this.authentic(reply, filter);
    const isFull = reply.length >= limit;
    if (!isFull && (reply.length < SMALLEST_CAP || reply.length < (await this.cap()))) return leads;
    if (leads.length === 0) throw this.fault("answers with other events than the session's that were asked for");
    return isFull || spanOf(run) > 1 ? undefined : leads;
  }

  /** A relay may cut replies at a size that it does not state, so only a reply shorter than another is surely whole. */
  private async cap(): Promise<number> {
    this.measuredCap ??= (await this.client.query({ ...this.allLeads, limit: this.client.limits.results })).length;
    return this.measuredCap;
  }

  private async fetchByIds(ids: string[], filter: Filter): Promise<NostrEvent[] | undefined> {
    const missing = new Set(ids);
    const events: NostrEvent[] = [];
    while (missing.size > 0) {
      const wanted = { ids: [...missing], authors: [this.author] };
      const reply = await this.client.query({ ...wanted, limit: this.client.limits.results });
      const found = this.authentic(reply, { ...filter, ...wanted }).filter(({ id }) => missing.delete(id));
      if (found.length === 0) return undefined;
      events.push(...found);
    }
    return events;
  }

  /** Keeps the events that match the filter and are signed by the session's writer. */
  private authentic(events: NostrEvent[], filter: Filter): NostrEvent[] {
    return events.filter((event) => {
      if (!matchFilter(filter, event)) return false;
      if (isSigned(event)) return true;
      this.markDamaged(leadOf(event));
      return false;
    });
  }

  private markDamaged(lead: Lead | undefined): void {
    if (lead && (!this.damaged || lastOf(lead) > lastOf(this.damaged))) this.damaged = lead;
  }

  private async *assembleAll(events: NostrEvent[]): AsyncGenerator<Pack> {
    if (events.some(isNewer)) {
      throw new AnnalError("newer-format", `A newer Annal wrote this session to ${this.client.url}; update Annal.`);
    }
    const leads = events.flatMap((event) => leadOf(event) ?? []);
    leads.sort((a, b) => lastOf(a) - lastOf(b) || a.first - b.first);
    while (leads.length > 0) {
      let bytes = 0;
      const tooMany = leads.findIndex(({ size }) => (bytes += size) > AHEAD_BYTES);
      const due = leads.splice(0, tooMany < 0 ? leads.length : Math.max(1, tooMany));
      for (const pack of await Promise.all(due.map((lead) => this.assemble(lead)))) {
        if (!pack) continue;
        if (pack.first <= this.next) this.next = Math.max(this.next, lastOf(pack) + 1);
        yield pack;
      }
    }
  }

  /** Parts are asked for by name, so a cut reply is no harm: those still missing are asked for again. */
  private async assemble(lead: Lead): Promise<Pack | undefined> {
    const assembly = new Assembly(lead);
    const ids = [lead.id];
    const fetchParts = async (names: string[]): Promise<void> => {
      const filter = { kinds: [KIND], authors: [this.author], "#c": names, limit: this.client.limits.results };
      for (const part of this.authentic(await this.client.query(filter), filter)) {
        assembly.add(part);
        ids.push(part.id);
      }
    };
    let missing = assembly.missing();
    for (let before = Infinity; missing.length > 0 && missing.length < before; missing = assembly.missing()) {
      before = missing.length;
      await Promise.all(inGroups(missing, FAN_OUT).map(fetchParts));
    }
    const pack = assembly.finish();
    if (pack) this.onPack?.(lead, ids);
    else this.markDamaged(lead);
    return pack;
  }
}
