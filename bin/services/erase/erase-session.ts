// Carries out the erasures that are due in one hosted session. Each step can run again after a crash.
import {
  closeTurn,
  copyJson,
  eraseInOverview,
  type EraseTarget,
  type Erasing,
  headerOf,
  type Host,
  PURGE_KEY,
  replacementsIn,
  type Session,
  type SessionErased,
  statOf,
  WarmContext,
} from "../../../core/index.ts";
import { eraseInMirror } from "../sync/mirror.ts";
import { BRANCH_ORIGIN } from "../sync/rank.ts";
import { syncFolderOf } from "../sync/remotes.ts";
import { learnFrom } from "./compare.ts";
import { isErasureDue } from "./due.ts";
import { eraseInFiles, eraseInRules, removeOldStores } from "./files.ts";
import { addJob, type Job, jobsOf } from "./jobs.ts";
import { type Plan, planErasure } from "./plan.ts";
import { purgeStore } from "./purge.ts";
import { writeRecord } from "./record.ts";
import { followersOf, isMainChat, withHolders } from "./sessions.ts";
import { rewriteErasedSummaries } from "./summaries.ts";
import { erasersOf, sparingFields } from "./target.ts";

/**
 * No turn may be running, and no exchange with a remote. Clients stay, and their calls wait. Other sessions only get their jobs.
 */
export async function eraseInSession(host: Host): Promise<SessionErased> {
  const { home, live } = host;
  const { id } = host.session;
  const result: SessionErased = { events: 0, kept: 0, providers: host.session.state.providers };
  if (!isErasureDue(home, host.session)) return result;
  let jobs: Awaited<ReturnType<typeof jobsOf>>;
  let erasing: Erasing;

  async function whileOpen(): Promise<void> {
    const { session } = host;
    await addJobFromOtherDevice(host);
    jobs = await jobsOf(home, id);
    for (const { others = [], texts, messages, wholeProject } of jobs.map(({ job }) => job)) {
      for (const other of others)
        if (home.findKeys(other)) await addJob(home, other, { texts, messages, wholeProject });
    }
    const target = joined(jobs.map(({ job }) => job));
    const until = Math.max(...jobs.map(({ job }) => job.until ?? Infinity));
    const report = live.reporter("Erasing", session.state.events);
    const plan = await planErasure(session, target, { until, theirs: theirBodies(session), report });
    if (session.journal.writable) result.events = replaceEvents(session, plan);
    else result.kept = plan.holders.length;

    const { signal } = new AbortController();
    if (session.journal.writable && !session.foreign) await rewriteErasedSummaries(host, signal);
    erasing = erasingOf(target, session.journal.store.get(PURGE_KEY) !== undefined);
    WarmContext.forget(host);
    eraseInOverview(session, erasing.erase);
    if (statOf(syncFolderOf(home, id)) && !host.opener.parent)
      await (await host.setup.services.sync(host)).erase(erasing);
    await host.tellPluginsOfErasure(erasing, signal);
    await headerOf(home.path, session.journal).changeText(sparingFields(erasing.erase));
    await session.durable();
    await session.recordHead();
  }

  async function whileClosed(): Promise<void> {
    await eraseInFiles(home, id, erasing);
    await eraseInRules(
      home,
      host.session,
      erasing,
      jobs.some(({ job }) => job.wholeProject),
    );
    const session = await home.open(id);
    try {
      await writeRecord(home, session.journal, erasing.holds);
      if (erasing.changed)
        await eraseInMirror(home, session, live.reporter("Writing the mirror", session.state.events));
      await purgeStore(home, session, erasing, live.reporter("Writing the store", session.state.events));
    } finally {
      await session.close();
    }
    await removeOldStores(home, id);
    for (const job of jobs) await job.remove();
  }

  await host.swapStore(whileClosed, whileOpen);
  return result;
}

const joined = (jobs: Job[]): EraseTarget => ({
  texts: jobs.flatMap(({ texts }) => texts),
  messages: jobs.flatMap(({ messages }) => messages),
});

/** Turns the stand-ins that came from another device into a job. The job also outlasts the store that it came from. */
async function addJobFromOtherDevice(host: Host): Promise<void> {
  const { home, session } = host;
  const { id, journal } = session;
  const learned = learnFrom(replacementsIn(session), []);
  learned.messages = await withHolders(host, learned.messages);
  const isEmpty = learned.texts.length + learned.messages.length === 0;
  if (isEmpty && (await jobsOf(home, id)).length > 0) return;
  const wholeProject = isMainChat(home, session);
  const others = journal.writable && !isEmpty ? followersOf(home, id, wholeProject) : [];
  await addJob(home, id, { ...learned, others, wholeProject, until: knownFrom(session) });
}

/** After a plain pull, whatever follows the erasure was written by someone who knew of it, unless it came from another branch. */
function knownFrom(session: Session): number | undefined {
  if (!session.foreign) return undefined;
  for (const { everywhere } of replacementsIn(session)) if (everywhere) return undefined;
  const last = session.journal.erasures.all().reduce((latest, { seq }) => Math.max(latest, seq), 0);
  for (let id = session.state.messages - 1; id >= 0; id--) {
    const { seq, origin } = session.message(id);
    if (seq < last) break;
    if (origin?.startsWith(BRANCH_ORIGIN)) return undefined;
  }
  return last;
}

function theirBodies(session: Session): Map<number, object[]> {
  const bodies = new Map<number, object[]>();
  for (const { before, after } of replacementsIn(session)) {
    // An event of a branch that lost is no part of this chain.
    const isOurs = before.seq < session.journal.length && session.event(before.seq).sig === before.sig;
    if (isOurs) bodies.set(before.seq, [...(bodies.get(before.seq) ?? []), after]);
  }
  return bodies;
}

/** The stand-ins and their erasures are one atomic batch. Returns how many there are. */
function replaceEvents(session: Session, { bodies }: Plan): number {
  if (bodies.size === 0) return 0;
  session.adopt();
  const standIns = [...bodies.keys()]
    .sort((a, b) => a - b)
    .map((seq) => {
      const salt = session.journal.world.random(16).toString("hex");
      return { ...session.event(seq), salt, body: copyJson(bodies.get(seq)!), erased: true as const };
    });
  for (const standIn of standIns) session.replace(standIn);
  session.signErasure(standIns);

  // A call with a mark among its arguments would do something that nobody asked for.
  const { turn, queue } = session.state;
  const pending = [...(turn?.calls.map(({ call }) => call) ?? []), ...(turn?.words ?? [])];
  if (pending.some((message) => bodies.has(session.message(message).seq))) {
    closeTurn(session, "Text was erased from this turn before the call had a result, so its outcome is unknown.");
  }
  for (const { input, seq } of queue) {
    if (bodies.has(seq) && session.event<"input.queued">(seq).body.call) session.append("input.withdrawn", { input });
  }
  return standIns.length;
}

function erasingOf(target: EraseTarget, changed: boolean): Erasing {
  const { sentences: erase, written } = erasersOf(target);
  function holds(data: string | Uint8Array): boolean {
    const text = typeof data === "string" ? data : new TextDecoder().decode(data);
    return erase(text) !== text || written(text) !== text;
  }
  return { erase, holds, messages: target.messages, changed };
}
