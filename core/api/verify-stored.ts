// Verifies a stored session: its chain, and that its indexes and checkpoint agree with its events.
import type { Journal } from "../journal/journal.ts";
import { batchesOf, ChainVerifier, type Verified } from "../journal/verify.ts";
import { messageOf } from "../util/errors.ts";
import type { SessionEvent } from "../session/events.ts";
import { fold, INITIAL_STATE, projectionHash, type State } from "../session/fold.ts";
import { originKey } from "../session/origins.ts";
import { indexKeyOf, lookUp, originOf } from "../session/projection.ts";

/** Only verified events were stored, so one that fails now is damage. */
function addStored(chain: ChainVerifier, journal: Journal, events: unknown[]): Promise<void> {
  return chain.add(events).catch((error: unknown) => {
    throw journal.damaged(messageOf(error).replace(/^V/, "v").replace(/\.$/, ""));
  });
}

export async function verifyFrom(
  journal: Journal,
  from: number,
  knownHead?: string,
  report?: (done: number) => void,
): Promise<Verified> {
  const chain = new ChainVerifier(knownHead, journal.erasures);
  chain.startAfter(journal.read(Math.min(Math.ceil(from), journal.length) - 1));
  for await (const batch of batchesOf(journal.scan(Math.ceil(from), journal.length))) {
    report?.(batch[0]!.seq);
    await addStored(chain, journal, batch);
  }
  return chain.finish();
}

/** Checks every signature and link, the index, LevelDB's tables, and that a fold from event 0 arrives at `state`. */
export async function verifyProjection(
  journal: Journal,
  state: State,
  knownHead?: string,
  report?: (done: number) => void,
): Promise<Verified & { projection: string }> {
  const chain = new ChainVerifier(knownHead, journal.erasures);
  let folded = INITIAL_STATE;
  for await (const batch of batchesOf(journal.scan(0, state.events))) {
    report?.(folded.events);
    await addStored(chain, journal, batch);
    for (const event of batch as SessionEvent[]) {
      folded = fold(folded, event);
      const key = indexKeyOf(event);
      const indexed = key === undefined ? event.seq : Number(journal.store.get(key)?.toString());
      const origin = originOf(event);
      const lacksOrigin = origin !== undefined && !journal.store.get(originKey(journal.sealer, origin));
      // A later summary of the same line takes the key over.
      if (lacksOrigin || (indexed !== event.seq && !(indexed > event.seq && lookUp(journal, key!)))) {
        throw journal.damaged(`event ${event.seq} is missing from its index`);
      }
    }
  }
  const projection = projectionHash(folded);
  if (projection !== projectionHash(state)) throw journal.damaged("its checkpoint differs from a fold from event 0");
  await journal.checkTables("all");
  return { ...chain.finish(), projection };
}
