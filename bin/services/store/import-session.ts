// Brings a session from a file into the home, whether or not the home has it already.
import { rm } from "node:fs/promises";
import {
  AnnalError,
  type Carried,
  type Client,
  examine,
  hashOf,
  type Home,
  isCarried,
  type JournalEvent,
  mergeKeys,
  messageOf,
  type Offered,
  quietly,
  readHead,
  type Replacement,
  type Session,
  type SessionKeys,
  shortId,
  unpack,
  withCarried,
} from "../../../core/index.ts";
import { readPacks } from "../../../plugins/lib/pack-files.ts";
import { learnFrom } from "../erase/compare.ts";
import { addJob } from "../erase/jobs.ts";
import type { KnownErasures } from "../erase/known-erasures.ts";
import { readRecord } from "../erase/record.ts";
import { mirrorOf, setMirrorAside } from "../sync/mirror.ts";
import { type SessionContents, skipEvents } from "./bundle.ts";
import { forkSession } from "./fork.ts";
import { StagedSession } from "./staged-session.ts";

export interface ImportedSession {
  session: string;
  /** `forked`: the file's history is now a fork, and `session` is that fork. */
  outcome: "new" | "extended" | "known" | "forked";
  /** How many events were new here. */
  added: number;
  /** The file brought the writer key, which was not here. */
  gainedWriter: boolean;
  readOnly: boolean;
  /** The folder that now holds the remains of an earlier copy. */
  aside?: string;
  /** The child sessions of a backup that were new here. */
  children?: string[];
}

export interface ImportOptions {
  project: string;
  /** Makes a fork of the file's history, and adds nothing to whatever is here under its id. */
  asFork?: boolean;
  /** Opens a session that this home already has, which another process may be hosting. */
  open(session: string): Promise<Client>;
  /** Called for a child session that could not be imported, and for an erasure that could not be passed on. */
  onProblem?(this: void, problem: string): void;
}

const PAGE_CHARACTERS = 1_000_000;

/** Each session is verified in a staging folder before the local copy changes. */
export async function importContents(
  home: Home,
  contents: SessionContents,
  options: ImportOptions,
): Promise<ImportedSession> {
  /** What the file still holds of the text that was erased here. Its children may repeat it. */
  const stale: Replacement[] = [];
  async function importClean(each: SessionContents, how: ImportOptions): Promise<ImportedSession> {
    const known = await erasuresHere(home, each.keys);
    const imported = await importOne(home, each, known, how);
    stale.push(...known.replaced.values());
    if (imported.outcome !== "known" && stale.length > 0) await eraseAgain(home, imported.session, stale, options);
    return imported;
  }
  const imported = await importClean(contents, options);
  // Children belong to the file's own session, and not to a fork of it.
  if (!home.has(contents.keys.session)) return imported;
  for await (const child of contents.children ?? []) {
    if (isHereAlready(home, child)) {
      await skipEvents(child);
      continue;
    }
    try {
      const { session, outcome } = await importClean(child, { ...options, asFork: false });
      if (outcome === "new") (imported.children ??= []).push(session);
    } catch (error) {
      if (!(error instanceof AnnalError) || !["diverged", "damaged"].includes(error.code)) throw error;
      options.onProblem?.(`A child session was left as it is here. ${error.message}`);
    }
  }
  return imported;
}

/** The mirror is read too if the session's folder is lost, in case its record was. */
async function erasuresHere(home: Home, given: SessionKeys): Promise<KnownErasures> {
  const { session } = given;
  const keys = mergeKeys(home.findKeys(session), given);
  const known = readRecord(home, keys);
  if (!/^[0-9a-f]{64}$/.test(session) || (home.has(session) && (!known.isEmpty || !hasErasures(home, session))))
    return known;
  for await (const { bytes } of readPacks(mirrorOf(home, session), 0)) {
    const values = quietly(() => [...unpack(bytes, keys)]) ?? [];
    const events = values.map((value) => (isCarried(value) ? value.carried : (value as JournalEvent | null)));
    const wanted = events.filter((event) => event?.erased || event?.type === "erasure");
    for (const examined of await Promise.all(examine(wanted, session)))
      if ("event" in examined) known.add(examined.event);
  }
  return known;
}

const hasErasures = (home: Home, id: string): boolean => quietly(() => readHead(home.directoryOf(id)))?.format !== 1;

/** No stand-in covers the events that only the file has, so the text is looked for in them. */
async function eraseAgain(home: Home, id: string, stale: Replacement[], { open }: ImportOptions): Promise<void> {
  await addJob(home, id, learnFrom(stale, [id]));
  const client = await open(id);
  await client.finishErasure().finally(() => client.close());
}

/** This check saves opening each child of a backup that is imported again. */
function isHereAlready(home: Home, { keys, expected }: SessionContents): boolean {
  const latest = quietly(() => readHead(home.directoryOf(keys.session)))?.latest;
  return latest !== undefined && hashOf(latest) === expected.head && home.findKeys(keys.session)?.writer !== undefined;
}

async function importOne(
  home: Home,
  contents: SessionContents,
  known: KnownErasures,
  { project, asFork, open, onProblem }: ImportOptions,
): Promise<ImportedSession> {
  const { session } = contents.keys;
  const held = home.findKeys(session);
  const gainedWriter = contents.keys.writer !== undefined && !(held?.writer && home.has(session));
  const about = { session, gainedWriter, readOnly: !contents.keys.writer && !held?.writer };
  await using staged = await StagedSession.begin(home, contents.keys, { project, known });
  const added = await staged.receive(known.isEmpty ? contents.events : known.applyTo(contents.events));
  // A stand-in may have changed the title, which is part of the projection.
  const isChanged = known.replaced.size + known.blanked.size > 0;
  const offered = staged.check(isChanged ? { head: contents.expected.head } : contents.expected);
  if (asFork) {
    const fork = await forkSession(home, offered);
    if (held && home.has(session) && offered.journal.hasErasures) {
      await eraseOurCopy(open, offered).catch((error: unknown) =>
        onProblem?.(`The file's erasures did not reach the copy that is here. ${messageOf(error)}`),
      );
    }
    return { session: fork, outcome: "forked", added, gainedWriter: false, readOnly: false };
  }
  if (home.has(session) && (held || (await restoreKeys(home, offered.journal.keys)))) {
    const extended = await extend(open, staged);
    await home.addKeys(contents.keys);
    if (!held?.writer) await announceKeys(await open(session));
    return { ...about, ...extended };
  }
  await extendFromMirror(home, staged, known);
  const { length } = staged;
  let aside: string | undefined;
  // No key opens the existing folder, so it cannot be compared, and is moved aside.
  if (home.has(session)) aside = await staged.replace();
  else await staged.commit();
  // The old mirror may hold erased text, and the new store has all that it could give.
  if (!known.isEmpty) await rm(mirrorOf(home, session), { recursive: true, force: true });
  return { ...about, outcome: "new", added: length, aside: await setMirrorAside(home, session, aside) };
}

/** Restores a lost key file if these keys open the local store, which may be far longer than the backup. */
async function restoreKeys(home: Home, keys: SessionKeys): Promise<boolean> {
  const head = quietly(() => readHead(home.directoryOf(keys.session)));
  if (Object.keys(home.namesIn(head, keys)).length === 0) return false;
  await home.saveKeys(keys);
  return true;
}

/** A mirror that has outlived its store may go on past the file's end. */
async function extendFromMirror(home: Home, staged: StagedSession, known: KnownErasures): Promise<void> {
  const { keys } = staged.session!.journal;
  for await (const { bytes } of readPacks(mirrorOf(home, keys.session), staged.length)) {
    await staged.receive(known.applyTo(unpack(bytes, keys))).catch((error: unknown) => {
      if (!(error instanceof AnnalError) || !["unverified", "diverged"].includes(error.code)) throw error;
    });
  }
}

async function extend(
  open: ImportOptions["open"],
  staged: StagedSession,
): Promise<Pick<ImportedSession, "outcome" | "added">> {
  const offered = staged.session!;
  const ours = await open(offered.id).catch((error: unknown) => {
    if (!(error instanceof AnnalError) || error.code !== "damaged") throw error;
    throw new AnnalError("damaged", error.message.replace(/`\.$/, " --from FILE`."));
  });
  try {
    const { events: length } = await ours.status();
    const common = await commonLength(ours, offered);
    if (common < Math.min(length, offered.journal.length)) {
      await passOnErasures(ours, offered, common);
      const cause = `The file and session ${shortId(offered.id)} here went different ways at event ${common}`;
      throw new AnnalError(
        "diverged",
        `${cause}, so nothing was added; add --fork to keep the file's history beside it.`,
      );
    }
    if (common < offered.journal.length) staged.signOwnStandIns();
    let added = 0;
    for await (const events of pagesOf(withCarried(offered.journal, common, offered.journal.length), isCarried))
      added += (await ours.receive({ events })).added;
    await passOnErasures(ours, offered, common);
    return { outcome: added > 0 ? "extended" : "known", added };
  } finally {
    await ours.close();
  }
}

/** A running host looks for new keys at any sync request, and a status request contacts no remote. */
async function announceKeys(client: Client): Promise<void> {
  // A damaged list of remotes is left for `annal sync` to report.
  await client.sync({ action: "status" }).catch(() => {});
  await client.close();
}

async function eraseOurCopy(open: ImportOptions["open"], offered: Session): Promise<void> {
  const ours = await open(offered.id);
  try {
    await passOnErasures(ours, offered, await commonLength(ours, offered));
  } finally {
    await ours.close();
  }
}

/** The file's erasures hold for the `common` events that both copies have, even if the erasures themselves cannot be added. */
async function passOnErasures(ours: Client, { journal }: Session, common: number): Promise<void> {
  function* standIns(): Generator<Carried> {
    const sent = new Set<JournalEvent>();
    for (const seq of journal.erasures.seqs().filter((each) => each < common)) {
      const standIn = journal.read(seq);
      const erasure = standIn.erased && journal.erasures.signing(standIn);
      if (!erasure) continue;
      if (!sent.has(erasure)) yield { carried: erasure };
      sent.add(erasure);
      yield { carried: standIn };
    }
  }
  for await (const events of pagesOf(standIns())) await ours.receive({ events });
}

/** No page ends with a value that `needsNext`. */
async function* pagesOf(values: Offered, needsNext?: (value: unknown) => boolean): AsyncGenerator<unknown[]> {
  let [page, size] = [[] as unknown[], 0];
  for await (const value of values) {
    page.push(value);
    size += JSON.stringify(value).length;
    if (size < PAGE_CHARACTERS || needsNext?.(value)) continue;
    yield page;
    [page, size] = [[], 0];
  }
  if (page.length > 0) yield page;
}

/** Two chains that agree on one event agree on all before it. */
async function commonLength(ours: Client, offered: Session): Promise<number> {
  let [low, high] = [0, Math.min((await ours.status()).events, offered.journal.length)];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const [event] = await ours.events({ from: middle, limit: 1 });
    if (hashOf(event!) === hashOf(offered.event(middle))) low = middle + 1;
    else high = middle;
  }
  return low;
}
