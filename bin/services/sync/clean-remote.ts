// Replaces a remote's packs from before an erasure. An old pack is removed only once its replacement has been read back.
import {
  codeOf,
  hashOf,
  hasMoreThan,
  noteReplacement,
  type Pack,
  type PackVersion,
  type RemoteErased,
  type Session,
  type SessionKeys,
  sha256,
} from "../../../core/index.ts";
import { checkSignatures, eventsIn, isOurs, isRefusal, openPack } from "./chain.ts";
import type { Connection } from "./connection.ts";
import { describeRange, type Range, Ranges } from "./ranges.ts";
import type { Cleaning, KnownRemote } from "./remotes.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";

const PUT_ROUNDS = 3;

/** What a remote holds. */
export interface Survey {
  /** The events that are in packs with no erased text. */
  current: Ranges;
  /** The packs of this chain that have erased text, or may have it. */
  outdated: PackVersion[];
  /** The packs that are not of this chain. */
  others: PackVersion[];
}

export interface SurveyOptions {
  from?: number;
  /** The outdated packs make the erasure due again, so that it covers events which came after it. */
  learns?: boolean;
  onOther?(pack: Pack): Promise<void>;
}

/** Whether whoever wrote on from `seq` did not know of one of the session's erasures. */
export const predatesErasure = ({ journal }: Session, seq: number): boolean =>
  journal.hasErasures && journal.erasures.all().some((erasure) => erasure.seq >= seq);

/** Whether this machine has yet to clean the remote after the session's latest erasure. */
export function isCleaningDue({ journal }: Session, { cleaned, pullOnly }: KnownRemote): boolean {
  return journal.hasErasures && journal.writable && !pullOnly && cleaned?.erasures !== journal.erasures.count;
}

/** What the remote has of a session and its children from before their erasures. `failure` is why the last push ended early. */
export function outcomeAt(session: Session, remote: KnownRemote, failure?: string): RemoteErased {
  const { url, pullOnly, cleaned, children } = remote;
  if (pullOnly) return { url, outcome: "cannot-remove" };
  const erased = children?.pending.filter(({ events, awaited, old }) => old ?? (events && !awaited)) ?? [];
  const isDue = isCleaningDue(session, remote) || children?.mayBeErased || erased.some(({ old }) => !old);
  const problem = remote.problem ?? failure ?? "A child session could not be sent yet.";
  if (isDue) return { url, outcome: "unreachable", problem };
  return { url, outcome: erased[0]?.old ?? cleaned?.outcome ?? "clean" };
}

export class RemoteCleaner {
  /** The seqs of the stand-ins and erasures. A pack that holds none of them has nothing to lose. */
  private readonly seqs: Set<number>;

  /** `keys` open the packs. A child's are sealed with its chat's. */
  constructor(
    private readonly session: Session,
    private readonly connection: Connection,
    private readonly standIns: SeenStandIns,
    private readonly send: (gaps: Range[]) => Promise<void>,
    private readonly keys: SessionKeys = session.journal.keys,
  ) {
    const { erasures } = session.journal;
    this.seqs = new Set([...erasures.seqs(), ...erasures.all().map(({ seq }) => seq)]);
  }

  /** Reads the remote. The stand-ins that this machine lacks go to `standIns`, and must be applied before `clean`. */
  async survey({ from = 0, learns = false, onOther }: SurveyOptions = {}): Promise<Survey> {
    const { session, connection } = this;
    const survey: Survey = { current: new Ranges(), outdated: [], others: [] };
    const [seen, reached] = [new Set<string>(), new Ranges()];
    survey.current.add(0, from);
    try {
      for await (const pack of connection.read(from)) {
        const { first, count, head, bytes } = pack;
        const version = { first, count, head, digest: sha256(bytes instanceof Uint8Array ? bytes : "") };
        if (seen.has(JSON.stringify(version))) continue;
        seen.add(JSON.stringify(version));
        if (!Number.isInteger(first) || first < 0 || count < 1 || !isOurs(session, { events: first + count, head })) {
          survey.others.push(version);
          await onOther?.(pack);
          continue;
        }
        if (!reached.has(first, first + count)) connection.progressed();
        reached.add(first, first + count);
        if (await this.isOutdated(pack, learns)) survey.outdated.push(version);
        else survey.current.add(first, first + count);
      }
    } catch (error) {
      // A damaged pack leaves a gap, which is filled like any other.
      if (codeOf(error) !== "unverified") throw error;
    } finally {
      connection.pauseTimer();
    }
    return survey;
  }

  /** Leaves the remote with current packs of the events before `until`, and without the outdated ones and `lost`. */
  async clean(survey: Survey, until: number, lost: PackVersion[] = []): Promise<Cleaning> {
    if (!(await this.connection.canRemove())) return "cannot-remove";
    await this.fill(survey.current, until);
    const unwanted = [...survey.outdated, ...lost];
    const isRemoved = await this.connection.remove(unwanted);
    if (unwanted.length === 0) return isRemoved ? "clean" : "kept";

    const from = unwanted.reduce((least, { first }) => Math.min(least, first), until);
    const { current, outdated, others } = await this.survey({ from });
    await this.fill(current, until);
    const digests = new Set(lost.map(({ digest }) => digest));
    return isRemoved && outdated.length === 0 && !others.some(({ digest }) => digests.has(digest)) ? "clean" : "kept";
  }

  private async fill(current: Ranges, until: number): Promise<void> {
    for (let round = 0, gaps; (gaps = current.gapsBelow(until)).length > 0; round++) {
      if (round === PUT_ROUNDS) throw new Error(`it accepts ${describeRange(gaps[0]!)}, but does not give that back`);
      await this.send(gaps);
      ({ current } = await this.survey({ from: gaps[0]!.from }));
    }
  }

  private async isOutdated(pack: Pack, learns: boolean): Promise<boolean> {
    const { session, seqs } = this;
    let holdsAny = false;
    for (let seq = pack.first; seq < pack.first + pack.count && !holdsAny; seq++) holdsAny = seqs.has(seq);
    if (!holdsAny) return false;
    try {
      const opened = openPack(pack, this.keys);
      const pairs = eventsIn(opened)
        .filter(
          (event) =>
            (event?.erased || seqs.has(event?.seq)) && isOurs(session, { events: event.seq + 1, head: hashOf(event) }),
        )
        .map((theirs) => ({ theirs, ours: session.event(theirs.seq) }));
      // An original is outdated by its mark alone, so its pack's signatures are checked only if it is to be believed.
      if (learns || pairs.some(({ theirs, ours }) => theirs.erased && theirs.salt !== ours.salt)) {
        await checkSignatures(opened, session.id);
        this.standIns.add(opened);
      }
      const fuller = pairs.filter(
        ({ theirs, ours }) =>
          ours.erased && (!theirs.erased || (theirs.salt !== ours.salt && hasMoreThan(theirs, ours))),
      );
      for (const { theirs, ours } of learns ? fuller : [])
        noteReplacement(session, { before: theirs, after: ours.body, everywhere: true });
      return fuller.length > 0;
    } catch (error) {
      // A pack that cannot be read may be half of an old one.
      if (isRefusal(error) && error.code === "unverified") return true;
      throw error;
    }
  }
}
