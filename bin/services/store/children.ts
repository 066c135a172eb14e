// Finds and reads the sessions that a session's agent delegated to, at any depth.
import { join } from "node:path";
import {
  decodeRecord,
  fold,
  hashOf,
  type Home,
  INITIAL_STATE,
  type JournalEvent,
  type Parent,
  quietly,
  readHead,
  sealerOf,
  type SessionEvent,
  type SessionKeys,
} from "../../../core/index.ts";
import type { KnownErasures } from "../erase/known-erasures.ts";
import { readRecord } from "../erase/record.ts";
import type { Bundled } from "./bundle.ts";
import { salvage } from "./salvage.ts";

/** Every event from 0 up to the first that is missing. */
interface Chain {
  keys: SessionKeys;
  events: JournalEvent[];
  known: KnownErasures;
  /** Whether the chain reaches the event that the session's head file names. */
  whole: boolean;
}

/** Reads the files without LevelDB, so it also works on a session that is running or damaged. */
function readChainOnce(home: Home, keys: SessionKeys): Chain {
  const directory = home.directoryOf(keys.session);
  const latest = quietly(() => readHead(directory))?.latest;
  const sealer = sealerOf(keys.local ?? keys.reader, home.world);
  const known = readRecord(home, keys);
  const found = new Map<number, JournalEvent>();
  for (const { seq, record } of salvage(join(directory, "journal"), () => {})) {
    const event = quietly(() => decodeRecord(record, keys.session, seq, sealer));
    if (!event) continue;
    found.set(seq, event);
    known.add(event, { trusted: true });
  }
  const events: JournalEvent[] = [];
  for (let event = found.get(0); event; event = found.get(events.length)) {
    if (events.length > 0 && event.prev !== hashOf(events.at(-1)!)) break;
    // The files may still have the record that a stand-in replaced. A backup cannot hold a stand-in that lacks its erasure.
    const least = known.apply(event);
    if (least.erased && known.signing(least).length === 0) break;
    events.push(least);
  }
  return { keys, events, known, whole: events.length > (latest?.seq ?? Math.max(0, found.size - 1)) };
}

/** Reads all of a short session, such as a child, into memory. Returns undefined if its keys are lost. */
function readChain(home: Home, id: string): Chain | undefined {
  const keys = home.findKeys(id);
  const chain = keys && readChainOnce(home, keys);
  // A running session may have moved records to a new file meanwhile.
  return !chain || chain.whole ? chain : readChainOnce(home, chain.keys);
}

function parentInDatabase(home: Home, id: string): Parent | undefined {
  const keys = home.findKeys(id);
  if (!keys) return undefined;
  const sealer = sealerOf(keys.local ?? keys.reader, home.world);
  for (const { seq, record } of salvage(join(home.directoryOf(id), "journal"), () => {})) {
    const event = seq === 0 ? (quietly(() => decodeRecord(record, id, 0, sealer)) as SessionEvent) : undefined;
    if (event?.type === "session.created") return event.body.parent;
  }
  return undefined;
}

/** Lists each child after its own parent. Forks are not children. */
export function childrenOf(home: Home, id: string): string[] {
  const byParent = new Map<string, string[]>();
  for (const { session, parent: listed, project, problem } of home.list().reverse()) {
    const isUnlisted = session !== id && !listed && (problem !== undefined || project === undefined);
    const parent = isUnlisted ? parentInDatabase(home, session) : listed;
    if (parent?.relation !== "child") continue;
    if (!byParent.has(parent.session)) byParent.set(parent.session, []);
    byParent.get(parent.session)!.push(session);
  }
  const family = new Set([id]);
  for (const member of family) for (const child of byParent.get(member) ?? []) family.add(child);
  return [...family].slice(1);
}

/** Yields the children for a backup. A damaged child gives the events before the damage, if there are any. */
export function* childrenToBundle(home: Home, id: string, onDamaged: (child: string) => void): Generator<Bundled> {
  for (const child of childrenOf(home, id)) {
    const chain = readChain(home, child);
    if (!chain?.whole) onDamaged(child);
    if (!chain?.events.length) continue;
    const { keys, events, known } = chain;
    async function* scan(from: number, until: number): AsyncGenerator<JournalEvent> {
      yield* events.slice(from, until);
    }
    // A bundle is read from its start, so an erasure need not carry its stand-ins.
    const erasures = { carriedBy: (event: JournalEvent): JournalEvent[] => known.signing(event) };
    const journal = { keys, length: events.length, world: home.world, synced: async () => {}, scan, erasures };
    yield { journal, keys, state: events.reduce((state, event) => fold(state, event as SessionEvent), INITIAL_STATE) };
  }
}
