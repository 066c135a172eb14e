// Keeps a session's erasures and stand-ins outside its database and its mirror, so that losing both brings no text back.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import {
  digestOfBody,
  freeTextOf,
  hashOf,
  type Home,
  isErasure,
  isStandInFor,
  type Journal,
  type JournalEvent,
  noteReplacement,
  openJson,
  quietly,
  sealerOf,
  sealJson,
  type Session,
  type SessionKeys,
  sha256,
  writeAtomically,
} from "../../../core/index.ts";
import { recordFolderOf } from "./due.ts";
import { KnownErasures } from "./known-erasures.ts";

interface Entry {
  event: JournalEvent;
  /** On an erasure from outside the chain: the seqs at which the chain has something else than its stand-ins. */
  elsewhere?: number[];
}

/** Each line stands alone and has a checksum, so damage to one costs no other. */
function* entriesIn(home: Home, keys: SessionKeys): Generator<Entry> {
  const folder = recordFolderOf(home, keys.session);
  const sealers = [keys.local, keys.reader].map((key) => sealerOf(key, home.world));
  for (const name of quietly(() => readdirSync(folder)) ?? []) {
    for (const line of quietly(() => readFileSync(join(folder, name), "utf8").split("\n")) ?? []) {
      const entry = sealers.flatMap(
        (sealer) =>
          quietly(() => {
            const [check, sealed] = JSON.parse(line) as [string, string];
            return check === checkOf(sealed) ? openJson<Entry>(sealer, Buffer.from(sealed, "base64")) : undefined;
          }) ?? [],
      );
      yield* entry.slice(0, 1);
    }
  }
}

const checkOf = (sealed: string): string => sha256(sealed).slice(0, 16);

export function readRecord(home: Home, keys: SessionKeys): KnownErasures {
  const known = new KnownErasures(keys);
  for (const { event, elsewhere } of entriesIn(home, keys)) known.add(event, { elsewhere });
  return known;
}

/** The record's name while it says more than the chain does. It changes when more of the erased events arrive. */
const nameWhileAhead = ({ erasures }: Journal): string => `${erasures.count}-${erasures.seqs().length}`;

/**
 * Writes the journal's erasures and stand-ins, and keeps those of the old record that the chain lacks. Of those, it drops
 * the ones whose text `holds` what is being erased now.
 */
export async function writeRecord(home: Home, journal: Journal, holds?: (text: string) => boolean): Promise<void> {
  const { erasures, length } = journal;
  const old = [...entriesIn(home, journal.keys)].map(({ event }) => event);
  const all = new Map([...old.filter(isErasure), ...erasures.all()].map((erasure) => [hashOf(erasure), erasure]));
  if (all.size === 0) return;
  const heldAt = (seq: number): JournalEvent | undefined => (seq < length ? journal.read(seq) : undefined);
  const others = old.filter((event) => {
    const held = event.erased && heldAt(event.seq);
    if (!event.erased || (held && held.erased && held.sig === event.sig && isStandInFor(event, held.body)))
      return false;
    return !holds || !freeTextOf(event.type, event.body).some(holds);
  });

  let isAhead = others.length > 0 || all.size > erasures.count;
  const entries: Entry[] = [...all.values()].map((event) => {
    if (erasures.isInChain(event)) return { event };
    isAhead = true;
    const named = event.body.events.filter(({ seq, digest }) => seq < length && digestOfBody(heldAt(seq)!) !== digest);
    return { event, elsewhere: named.map(({ seq }) => seq) };
  });
  const standIns = erasures.seqs().flatMap((seq) => (heldAt(seq)!.erased ? heldAt(seq)! : []));
  const lines = [...entries, ...[...standIns, ...others].map((event) => ({ event }))].map((entry) => {
    const sealed = sealJson(journal.sealer, entry).toString("base64");
    return `${JSON.stringify([checkOf(sealed), sealed])}\n`;
  });

  const folder = recordFolderOf(home, journal.id);
  const name = isAhead ? nameWhileAhead(journal) : String(erasures.count);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeAtomically(join(folder, name), lines.join(""), { mode: 0o600 });
  for (const other of readdirSync(folder)) if (other !== name) await rm(join(folder, other), { force: true });
}

/** Writes the record unless it has all that the journal has. */
export async function updateRecord(home: Home, journal: Journal): Promise<void> {
  const has = (name: string): boolean => existsSync(join(recordFolderOf(home, journal.id), name));
  if (!has(String(journal.erasures.count)) && !has(nameWhileAhead(journal))) await writeRecord(home, journal);
}

/**
 * Erases again the events that have come back with their text, as from a disk's backup or a remote with old packs.
 * The rest of the erasure is then due.
 */
export async function applyRecord(home: Home, session: Session): Promise<void> {
  const { journal } = session;
  const known = readRecord(home, journal.keys);
  let hasReplaced = false;
  for (const seq of known.seqs().filter((each) => each < journal.length)) {
    const before = journal.read(seq);
    const standIn = known.leastOf(before);
    if (standIn === before) continue;
    for (const erasure of known.signing(standIn)) journal.erasures.add(erasure);
    noteReplacement(session, { before, after: standIn.body, everywhere: true });
    session.replace(standIn);
    hasReplaced = true;
  }
  if (hasReplaced && !session.foreign) session.signErasure(journal.erasures.unsigned());
  await journal.synced();
}
