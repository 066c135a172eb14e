// Builds a damaged session anew from what is intact in its database, its mirror, a file and its remotes.
import { join } from "node:path";
import {
  AnnalError,
  FileDamage,
  hashOf,
  type Head,
  type Home,
  Inspection,
  KeyFiles,
  messageOf,
  NO_CHOICES,
  noteReplacement,
  type Pack,
  PURGE_KEY,
  readHead,
  type Session,
  type SessionEvent,
  type Setup,
  shortId,
  Store,
  unpack,
  verifyProjection,
} from "../../../core/index.ts";
import { readPacks } from "../../../plugins/lib/pack-files.ts";
import { learnFrom } from "../erase/compare.ts";
import { removeOldStores } from "../erase/files.ts";
import { addJob, copyJobs, jobsOf, sessionsWithJobs } from "../erase/jobs.ts";
import { bar, type Show, showNothing } from "../progress.ts";
import { remoteCopiesOf } from "../sync/copies.ts";
import { mirrorClosed, mirrorOf, setMirrorAside } from "../sync/mirror.ts";
import type { Extent } from "../sync/remotes.ts";
import { setAside } from "./aside.ts";
import { type SessionContents, skipEvents } from "./bundle.ts";
import { salvagePluginStores } from "./plugin-stores.ts";
import { withReadProgress, withSessionFile } from "./read-bundle.ts";
import { DATABASE, RecoveredEvents } from "./recovered-events.ts";
import { rescueSession } from "./rescue.ts";
import { holdsEveryWrite, salvage } from "./salvage.ts";
import { StagedSession } from "./staged-session.ts";

/** A range that includes both ends. */
export type Span = [number, number];

export interface Repair {
  session: string;
  /** False if the database needed no repair. */
  repaired: boolean;
  /** The session's key file was restored from its spare copy. */
  keysRestored: boolean;
  /** How many events the session has now, and its head. It has none if event 0 is lost. */
  events: number;
  head?: string;
  /** How many of the events that were found each source gave: `database`, `mirror`, a path or a URL. */
  sources: Record<string, number>;
  lost: { events: Span[]; messages: Span[] };
  /** With no head file, nothing says where the chain ended, so more may be lost. */
  endUnknown: boolean;
  /** The new session that goes on past a gap. */
  rescued?: string;
  /** Plugins' values, such as the edits that can be undone, may not all have been recovered. */
  valuesIncomplete?: boolean;
  /** The erased events that lost all their free text, since no source had their stand-ins. */
  blanked?: Span[];
  /** Where the damaged files now are. Those of a session with an erasure are deleted, since they may hold its text. */
  aside?: string;
}

export interface RepairOptions {
  /** A bundle or events file of the session, and how to get a bundle's password. */
  file?: string;
  askPassword(): Promise<string>;
  /** Called when all or part of a source could not be read. */
  onProblem: (problem: string) => void;
  /** Asks the user before giving up events that an unreadable source may have. */
  acceptLoss(events: Span[]): Promise<boolean>;
  show?: Show;
}

function extend(spans: Span[], from: number, to = from): void {
  const last = spans.at(-1);
  if (last?.[1] === from - 1) last[1] = to;
  else if (from <= to) spans.push([from, to]);
}

export async function repairSession(setup: Setup, id: string, options: RepairOptions): Promise<Repair> {
  const { home } = setup;
  const { show = showNothing } = options;
  const keyFiles = new KeyFiles(home.path);
  const keys = keyFiles.get(id);
  const keysRestored = keyFiles.isDamaged(keys);
  if (keysRestored) await keyFiles.save(keys);
  const head = headIfIntact(home, id);
  const report = { session: id, keysRestored, sources: {}, lost: { events: [], messages: [] } };
  const intact = await verifyIfIntact(home, id, show);
  if (intact) return { ...report, repaired: false, ...intact, endUnknown: false };

  await using recovered = await RecoveredEvents.open(home, keys);
  const { end: endHere, unread } = await gather(setup, recovered, head, options);
  // A read-only chain stops at a lost stand-in, and what was found beyond it must be rescued.
  const stopsEarly = !head && !keys.writer && recovered.known.lost().length > 0;
  const end = stopsEarly ? recovered.highest : endHere;
  const repair: Repair = { ...report, repaired: true, events: 0, endUnknown: !head };
  for (let seq = 0; seq <= end; seq++) {
    show(() => bar("Looking for gaps", seq, end + 1));
    if (!recovered.find(seq)) extend(repair.lost.events, seq);
  }
  show(undefined);
  if (recovered.highest < 0) {
    const cause = `No event of session ${shortId(id)} was found in its database, its mirror or its remotes`;
    const way = unread ? "try again when every copy can be read, or give" : "give";
    throw new AnnalError("damaged", `${cause}; ${way} a backup with --from FILE.`);
  }
  const lacking = [...repair.lost.events];
  for (const seq of recovered.known.lost()) if (recovered.find(seq)) extend(lacking, seq);
  if (unread && lacking.length > 0 && !(await options.acceptLoss(lacking))) {
    throw new AnnalError("damaged", "Nothing was changed; try again when every copy can be read, or add --yes.");
  }
  await rebuild(home, recovered, head, repair, end, show);
  show("Writing the mirror");
  try {
    repair.aside = await setMirrorAside(home, id, repair.aside);
  } catch (error) {
    options.onProblem(messageOf(error));
  }
  if (!recovered.known.isEmpty || (await jobsOf(home, id)).length > 0) {
    await removeOldStores(home, id);
    repair.aside = undefined;
  }
  if (!home.has(id)) for (const job of await jobsOf(home, id)) await job.remove();
  for (const each of [id, repair.rescued]) {
    if (!each || !home.has(each)) continue;
    await mirrorClosed(home, each, options.onProblem);
    await finishErasure(setup, each).catch((error: unknown) =>
      options.onProblem(`An erasure is unfinished, and the session's next opening tries again. ${messageOf(error)}`),
    );
  }
  return repair;
}

async function finishErasure(setup: Setup, session: string): Promise<void> {
  if (!sessionsWithJobs(setup.home).includes(session)) return;
  const launch = { cwd: process.cwd(), flags: {}, attended: false, leaves: true };
  const { signal } = new AbortController();
  await setup.visit({ session, launch, writes: false, erases: true, signal }, (client) => client.finishErasure());
}

function headIfIntact(home: Home, id: string): Head | undefined {
  try {
    return readHead(home.directoryOf(id));
  } catch (error) {
    if (error instanceof AnnalError && error.code === "newer-format") throw error;
    return undefined;
  }
}

/** LevelDB opens the files only after all of them have passed their checksums. */
async function verifyIfIntact(home: Home, id: string, show: Show): Promise<Extent | undefined> {
  show("Checking the files");
  try {
    await Store.whileLocked(join(home.directoryOf(id), "journal"), async () => {
      const inspection = new Inspection(home.directoryOf(id));
      inspection.check(inspection.due("all"));
    });
    const session = await home.open(id);
    const { journal, state } = session;
    const report = (done: number): void => show(() => bar("Verifying", done, state.events));
    const { events, head } = await verifyProjection(journal, state, undefined, report).finally(() => session.close());
    return { events, head };
  } catch (error) {
    if (error instanceof AnnalError ? ["damaged", "storage"].includes(error.code) : error instanceof FileDamage)
      return undefined;
    throw error;
  }
}

/** Asks the nearest sources first, and the remotes only if it must. Returns the last seq that this machine had. */
async function gather(
  setup: Setup,
  recovered: RecoveredEvents,
  head: Head | undefined,
  options: RepairOptions,
): Promise<{ end: number; unread: boolean }> {
  const { home } = setup;
  const { keys } = recovered;
  const { session } = keys;
  const { show = showNothing } = options;
  const total = head && head.latest.seq + 1;
  let unread = false;
  function onProblem(problem: string): void {
    unread = true;
    options.onProblem(problem);
  }
  const addPack = (pack: Pack, source: string): Promise<void> => {
    show(() => bar(`Reading ${source === "mirror" ? "the mirror" : source}`, pack.first, total));
    return recovered.addCopies(unpack(pack.bytes, keys), source).catch((error: unknown) => {
      if (!(error instanceof AnnalError) || error.code !== "unverified") throw error;
      options.onProblem(`The pack from event ${pack.first} (${source}) is passed over. ${error.message}`);
    });
  };
  const endOfOurs = (): { seq: number; hash?: string } =>
    head && head.latest.seq >= recovered.highest
      ? { seq: head.latest.seq, hash: hashOf(head.latest) }
      : { seq: recovered.highest };

  const database = join(home.directoryOf(session), "journal");
  await Store.whileLocked(database, async () => {
    let done = 0;
    for (const candidate of salvage(database, onProblem)) {
      show(() => bar("Salvaging", done, total));
      await recovered.addRecord(candidate);
      done += 1;
    }
  });
  const endBeforeMirror = endOfOurs();
  const firstMissing = (await recovered.choose(endBeforeMirror, show)) ?? recovered.highest + 1;
  // The database may hold an event whose stand-in it has lost.
  const from = Math.min(firstMissing, recovered.known.lost()[0] ?? Infinity);
  try {
    for await (const pack of readPacks(mirrorOf(home, session), from)) await addPack(pack, "mirror");
  } catch (error) {
    onProblem(`The mirror cannot be read (${messageOf(error)}).`);
  }
  // The head file says which branch was ours. Without it, the mirror's end is the best evidence.
  const end = head ? endBeforeMirror : endOfOurs();

  const { file } = options;
  if (file !== undefined) {
    // The progress line is cleared, since a bundle asks for its password.
    show(undefined);
    await withSessionFile(file, options.askPassword, async (contents) =>
      recovered.addCopies(withReadProgress(await partOf(contents, session, file), show).events, file),
    );
  }
  const gap = (await recovered.choose(end, show)) ?? (head ? Infinity : end.seq + 1);
  const missing = Math.min(gap, recovered.known.lost().find((seq) => seq <= end.seq) ?? Infinity);
  if (missing === Infinity) return { end: end.seq, unread };
  show("Asking the remotes");
  for await (const { pack, url } of remoteCopiesOf(setup, session, missing, onProblem)) await addPack(pack, url);
  await recovered.choose(end, show);
  return { end: end.seq, unread };
}

/** Finds `session` in the file: it may be the main session or one of its children. */
async function partOf(contents: SessionContents, session: string, file: string): Promise<SessionContents> {
  if (contents.keys.session === session) return contents;
  if (contents.children) await skipEvents(contents);
  for await (const child of contents.children ?? []) {
    if (child.keys.session === session) return child;
    await skipEvents(child);
  }
  throw new AnnalError("input", `${file} holds another session, ${contents.keys.session.slice(0, 8)}.`);
}

/** Fills in the rest of `repair`. */
async function rebuild(
  home: Home,
  recovered: RecoveredEvents,
  head: Head | undefined,
  repair: Repair,
  end: number,
  show: Show,
): Promise<void> {
  const { keys, known } = recovered;
  const id = keys.session;
  const projects = home.projectsOf(id);
  const { title, project = projects[0]?.path, choices = NO_CHOICES } = home.namesIn(head, keys);
  await using staged = await StagedSession.begin(home, keys, { project, choices, known });
  function* found(from: number, until: number): Generator<SessionEvent> {
    for (let seq = from; seq <= until; seq++) {
      show(() => bar("Rebuilding", seq, until + 1));
      const event = recovered.find(seq)?.event;
      if (event) yield known.apply(event) as SessionEvent;
    }
  }
  /** Without the writer key, the chain cannot go past a stand-in that would have to be signed. */
  function* chain(): Generator<SessionEvent> {
    for (const event of found(0, recovered.highest)) {
      if (event.erased && !keys.writer && known.signing(event).length === 0) return;
      yield event;
    }
  }
  // Receiving stops at the first event that does not continue the chain.
  await staged.receive(known.withErasures(chain())).catch((error: unknown) => {
    if (!(error instanceof AnnalError) || !["unverified", "diverged"].includes(error.code)) throw error;
  });
  const kept = staged.session?.state;
  Object.assign(repair, { events: staged.length, head: kept?.head ?? undefined });
  let hasLaterMessages = false;
  for (let seq = 0; seq < Math.max(end + 1, staged.length); seq++) {
    show(() => bar("Counting", seq, end + 1));
    const { event, source } = recovered.find(seq) ?? {};
    if (source) repair.sources[source] = (repair.sources[source] ?? 0) + 1;
    hasLaterMessages ||= seq >= staged.length && event?.type === "message";
  }

  const messages = Number.isSafeInteger(head?.listing.messages) ? Math.min(head!.listing.messages, end) : 0;
  const valuesIntact = repair.sources.database === end + 1 && holdsEveryWrite(join(home.directoryOf(id), "journal"));
  repair.valuesIncomplete = !valuesIntact;
  const copyPluginStores = (to: Session): Promise<void> => {
    const lostMessages = !head || to.state.messages < messages;
    return salvagePluginStores(home, keys, to, { valuesIntact, lostMessages });
  };
  if (staged.session) await copyPluginStores(staged.session);
  if (hasLaterMessages || !kept) {
    const visibility = kept?.visibility ?? ((keys.reader ?? keys.local) ? "private" : "public");
    const parent = kept && { session: id, hash: kept.head!, relation: "fork" as const };
    const created = { visibility, title: `${title ?? kept?.title ?? id.slice(0, 8)} (rescued)`, parent };
    const onLostMessage = (lost: number): void => extend(repair.lost.messages, lost);
    repair.rescued = await rescueSession(home, {
      created,
      keys,
      project,
      choices,
      events: found(0, end),
      messages,
      onLostMessage,
      copyPluginStores,
    });
    await copyJobs(home, id, repair.rescued);
    for (const each of projects) await home.setCurrent(each, repair.rescued);
    for (const each of home.projects.all().filter(({ mainChat }) => mainChat === id))
      await home.projects.update(each, () => ({ mainChat: repair.rescued }));
  } else {
    // The events beyond the gap hold no message and cannot join the chain, so they count as lost.
    repair.lost.events = staged.length <= end ? [[staged.length, end]] : [];
    extend(repair.lost.messages, kept.messages, messages - 1);
  }

  for (const seq of [...known.blanked.keys()].sort((a, b) => a - b)) extend((repair.blanked ??= []), seq);
  await addJobsFor(home, recovered, staged.session, repair.rescued);
  if (staged.session) {
    staged.signOwnStandIns();
    Object.assign(repair, { events: staged.length, head: staged.session.state.head });
  }
  if (home.has(id)) repair.aside = await (kept ? staged.replace() : setAside(home, id));
  else if (kept) await staged.commit();
}

/** Where a source still had erased text, other events from it and plugins' values may have it too. */
async function addJobsFor(
  home: Home,
  recovered: RecoveredEvents,
  rebuilt: Session | undefined,
  rescued: string | undefined,
): Promise<void> {
  const { replaced, blanked } = recovered.known;
  if (replaced.size + blanked.size === 0) return;
  const sessions = [rebuilt?.id, rescued].filter((each) => each !== undefined);
  const target = learnFrom(replaced.values(), sessions);
  if (rescued) await addJob(home, rescued, target);
  if (!rebuilt) return;
  const { erasures, store } = rebuilt.journal;
  // What follows an erasure in the chain was written by someone who knew of it.
  const isWhole = erasures.count > 0 && erasures.all().every((erasure) => erasures.isInChain(erasure));
  await addJob(home, rebuilt.id, {
    ...target,
    until: isWhole ? Math.max(...erasures.all().map(({ seq }) => seq)) : undefined,
  });
  store.put(PURGE_KEY, Buffer.from("1"));
  // An original in the database shows that the erasure had not finished here, so it must reach the other sessions too.
  for (const [seq, replacement] of replaced) {
    if (recovered.find(seq)?.source === DATABASE) noteReplacement(rebuilt, replacement);
  }
}
