// Erases from a whole project: from the hosted session, and through a visit from each of the others.
import {
  AnnalError,
  type BySession,
  type Eraser,
  type EraseRequest,
  type EraseTarget,
  type Host,
  messageOf,
  type LikelySecret,
  type Methods,
  type Occurrences,
  READ_ONLY,
  type RemoteErased,
  type SecretsFound,
  type SessionErased,
} from "../../../core/index.ts";
import { BRANCH_ORIGIN } from "../sync/rank.ts";
import { listJobs } from "./due.ts";
import { eraseInSession } from "./erase-session.ts";
import { addJob, jobsOf, sessionsWithJobs } from "./jobs.ts";
import { occurrencesIn } from "./occurrences.ts";
import { joinSecrets, secretsInSession } from "./scan.ts";
import { followersOf, othersInProject, visitingLaunch, withHolders } from "./sessions.ts";
import { checkTexts, erasersOf } from "./target.ts";

export const TURN_IS_RUNNING = new AnnalError("locked", "A turn is running; wait for it or cancel it, and then erase.");

const erasers = new WeakMap<Host, ProjectEraser>();

export function eraserOf(host: Host): ProjectEraser {
  if (!erasers.has(host)) erasers.set(host, new ProjectEraser(host));
  return erasers.get(host)!;
}

/** A title may hold the text, before the erasure and where that did not reach. */
function withErasedTitles<Result>(entries: BySession<Result>, target: EraseTarget): BySession<Result> {
  const { sentences: erase } = erasersOf(target);
  return entries.map((entry) => ({ ...entry, title: entry.title && erase(entry.title) }));
}

export class ProjectEraser implements Eraser {
  private lastWork: Promise<unknown> = Promise.resolve();
  private isWaiting = false;

  constructor(private readonly host: Host) {}

  async find(request: EraseRequest): Promise<BySession<Occurrences>> {
    const target = await this.targetOf(request);
    const own = await this.findHere(target);
    const others = othersInProject(this.host.home, this.host.session.id);
    const elsewhere = await this.visitEach(others, "Searching", (client) => client.findErasableHere(target));
    return withErasedTitles([this.entryOf(own), ...elsewhere], target);
  }

  async findSecrets(): Promise<SecretsFound> {
    const own = await this.findSecretsHere();
    const others = othersInProject(this.host.home, this.host.session.id);
    const elsewhere = await this.visitEach(others, "Scanning", (client) => client.findSecretsHere());
    return joinSecrets([this.entryOf(own), ...elsewhere]);
  }

  async findSecretsHere(): Promise<{ secrets: LikelySecret[] }> {
    await this.lastWork;
    return { secrets: await secretsInSession(this.host) };
  }

  async findHere(target: EraseTarget): Promise<Occurrences> {
    await this.lastWork;
    return occurrencesIn(this.host, target);
  }

  async erase(request: EraseRequest): Promise<BySession<SessionErased>> {
    const { home, session, inbox } = this.host;
    if (!session.journal.writable) throw READ_ONLY;
    if (inbox.busy) throw TURN_IS_RUNNING;
    const target = await this.targetOf(request);
    await addJob(home, session.id, { ...target, others: othersInProject(home, session.id), wholeProject: true });
    const own = await this.finish();
    const others = await this.visitDue(async (client) => {
      const result = await client.finishErasure();
      return result.waiting ? result : { ...result, remotes: (await client.pushErasure()) ?? undefined };
    });
    if (!own.waiting) own.remotes = await this.push();
    return withErasedTitles([this.entryOf(own), ...others], target);
  }

  finish(): Promise<SessionErased> {
    const { host } = this;
    async function unlessBusy(): Promise<SessionErased | undefined> {
      return host.inbox.busy ? undefined : eraseInSession(host);
    }
    return this.inOrder(async () => {
      const result = await (host.sync ? host.sync.betweenSyncs(unlessBusy) : unlessBusy());
      if (result?.events) host.live.notice("info", "Text has been erased from this chat.");
      if (result) return result;
      this.finishAfterTurn();
      return { events: 0, kept: 0, providers: host.session.state.providers, waiting: true };
    });
  }

  async push(): Promise<RemoteErased[] | undefined> {
    return this.host.sync?.pushErasure();
  }

  /** Finishes what a crash, a pull or a running turn has left, here and then elsewhere. Failures become warnings. */
  async finishAll(): Promise<void> {
    const before = new Set(listJobs(this.host.home));
    const finishEach = (): Promise<void> =>
      this.finish().then(
        () => this.finishElsewhere(),
        (error: unknown) => this.warn("this session", messageOf(error)),
      );
    await finishEach();
    // Another session's job may have handed on more, to this session too.
    if (listJobs(this.host.home).some((name) => !before.has(name))) await finishEach();
  }

  async finishElsewhere(): Promise<void> {
    try {
      for (const entry of await this.visitDue((client) => client.finishErasure())) {
        if ("problem" in entry) this.warn(`session ${entry.session.slice(0, 8)}`, entry.problem);
      }
    } catch (error) {
      this.warn("the project's other sessions", messageOf(error));
    }
  }

  /** Visits every other session that has a job. Children come first, since their chat's push sends them. */
  private visitDue(work: (client: Methods) => Promise<SessionErased>): Promise<BySession<SessionErased>> {
    const { home, session } = this.host;
    const due = new Set(sessionsWithJobs(home));
    const others = due.size > 0 ? othersInProject(home, session.id).filter((id) => due.has(id)) : [];
    const children = others.filter((id) => home.list([id])[0]?.parent?.relation === "child");
    return this.visitEach([...new Set([...children, ...others])], "Erasing", work, true);
  }

  private warn(where: string, problem: string): void {
    const text = `An erasure is unfinished in ${where}, and its next opening tries again. ${problem}`;
    if (this.host.live.listeners.size > 0) this.host.live.notice("warning", text);
    else this.host.tell(text);
  }

  /** The turn may copy the text to other sessions before it ends, so they get the job again. */
  private finishAfterTurn(): void {
    if (this.isWaiting) return;
    this.isWaiting = true;
    const { host } = this;
    const later = async (): Promise<void> => {
      await host.inbox.idle();
      this.isWaiting = false;
      const { home, session } = host;
      for (const { job } of await jobsOf(home, session.id)) {
        if (!job.others)
          await addJob(home, session.id, { ...job, others: followersOf(home, session.id, job.wholeProject) });
      }
      await this.finishAll();
    };
    host.finishBeforeClosing(later().catch((error: unknown) => this.warn("this session", messageOf(error))));
  }

  private async targetOf({ texts = [], message }: EraseRequest): Promise<EraseTarget> {
    if (texts.length === 0 && message === undefined)
      throw new AnnalError("usage", "Give a text or a message to erase.");
    const checked = checkTexts(texts);
    if (message === undefined) return { texts: checked, messages: [] };
    const { id, kind, date, text, origin } = this.host.session.message(message);
    const whole = { id, kind, date, text, copied: origin?.startsWith(BRANCH_ORIGIN) };
    return { texts: checked, messages: await withHolders(this.host, [whole]) };
  }

  private entryOf<Result>(result: Result): BySession<Result>[number] {
    const { id, state } = this.host.session;
    return { session: id, title: state.title, ...result };
  }

  private async visitEach<Result>(
    sessions: string[],
    doing: string,
    work: (client: Methods) => Promise<Result>,
    writes = false,
  ): Promise<BySession<Result>> {
    const { home, setup, live, opener } = this.host;
    const entries: BySession<Result> = [];
    for (const [done, session] of sessions.entries()) {
      live.notify({ type: "work", doing: `${doing} other sessions`, done, total: sessions.length });
      const launch = visitingLaunch(opener);
      const result = await setup
        .visit({ session, launch, writes, erases: true, signal: new AbortController().signal }, work)
        .catch((error: unknown) => ({ problem: messageOf(error) }));
      entries.push({ session, title: home.list([session])[0]?.title, ...result });
    }
    return entries;
  }

  private inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.lastWork.then(work);
    this.lastWork = result.catch(() => {});
    this.host.finishBeforeClosing(result);
    return result;
  }
}
