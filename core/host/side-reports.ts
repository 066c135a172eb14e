// Takes a side session's report to the main chat exactly once. docs/internals/side-sessions.md has the steps.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { withTimeLimit } from "../agent/borrowing.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import { type PluginStore, pluginStoreOf } from "../api/plugin-store.ts";
import type { Ending, Report } from "../api/side-sessions.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { messageOf, quietly } from "../util/errors.ts";
import { statOf } from "../util/files.ts";
import type { Home } from "./home.ts";
import { runInPlugin, type Visitor } from "./main-chat-access.ts";
import { ensureMainChat, mainChatOf, projectOf, reportsToMainChat } from "./main-chat.ts";
import { isRunning } from "./overview.ts";
import { composeReport, type Work } from "./report-text.ts";
import pLimit from "p-limit";

const KEY = "outbox";
const REMEMBERED_ENDINGS = 20;

type Outbox = {
  /** A fork copies the store, and has none of its parent's work to report. */
  session: string;
  /** Where and when the work that no report covers began. */
  unreported?: { from: number; time: number };
  unsent: Report[];
  /** The ids of the latest endings. */
  endings: string[];
};

const folderOf = (home: Home): string => join(home.path, "reports");

/** A marker says that a session may have something to report. It holds the id of the process that will do so, or 0. */
function writeMarker(home: Home, session: string, pid: number): void {
  mkdirSync(folderOf(home), { recursive: true, mode: 0o700 });
  writeFileSync(join(folderOf(home), session), String(pid), { mode: 0o600, flush: true });
}

/** A process id from before the machine started belongs to another program. */
function isAbandoned(home: Home, session: string): boolean {
  const path = join(folderOf(home), session);
  const pid = Number(quietly(() => readFileSync(path, "utf8")));
  return !(pid > 0 && isRunning(pid)) || (statOf(path)?.mtimeMs ?? 0) < Date.now() - uptime() * 1000;
}

interface ReportingHost extends Runtime {
  home: Home;
  setup: { visit: Visitor };
  inbox: { busy: boolean };
  closing: Promise<void> | undefined;
}

export class SideReports {
  /** Whether this host has seen work since the last report. */
  private hasWork = false;
  private isMarked = false;
  private readonly changesInOrder = pLimit(1);
  private lastReport: Promise<unknown> = Promise.resolve();
  private collecting: Promise<void> | undefined;

  constructor(private readonly host: ReportingHost) {}

  /** Call it with each store that the host opens. */
  follow(session: Session): void {
    session.onAppend.add((event) => this.noteWork(event));
  }

  /** Reports what is new, and sends whatever an earlier attempt left. Resolves to whether the main chat got anything. */
  report(launch: Launch, ending: Ending = {}): Promise<boolean> {
    const run = async (): Promise<boolean> => {
      if (reportsToMainChat(this.host.home, this.host.session)) await this.prepare(launch, ending);
      else await this.change((outbox) => ({ ...outbox, unreported: undefined }));
      return this.send(launch);
    };
    return (this.lastReport = this.lastReport.then(run, run));
  }

  /** Call it as the session closes. It does not throw. */
  async end(launch: Launch): Promise<void> {
    await this.lastReport.catch(() => {});
    if (this.isMarked) await this.host.runAs(launch, () => this.report(launch)).catch(() => this.abandon());
  }

  /** In a main chat, fetches the reports of side sessions whose process ended before they were sent. It does not throw. */
  collect(launch: Launch): Promise<void> {
    const { home, session, setup, signal } = this.host;
    const fetch = async (side: string): Promise<void> => {
      if (side === session.id || !home.has(side) || !isAbandoned(home, side)) return;
      const names = home.namesOf(side);
      const project = projectOf(home, home.projects.locator()(names), names.projectKey);
      if (project === undefined || mainChatOf(home, project) !== session.id) return;
      const visit = { session: side, launch: visitorFor(launch), writes: false };
      await withTimeLimit(signal, (limit) => setup.visit({ ...visit, signal: limit }, (client) => client.report()));
    };
    const markers = quietly(() => readdirSync(folderOf(home))) ?? [];
    this.collecting ??= Promise.allSettled(markers.map(fetch)).then(() => (this.collecting = undefined));
    return this.collecting;
  }

  private get store(): PluginStore {
    return pluginStoreOf(this.host.home.path, this.host.session.journal, "annal.side-reports");
  }

  private noteWork({ type, body, time }: SessionEvent): void {
    const { home, session } = this.host;
    const isWork = type === "call.started" || (type === "message" && !body.imported);
    if (this.hasWork || !isWork || !session.state.turn || session.foreign) return;
    this.hasWork = true;
    if (!reportsToMainChat(home, session)) return;
    // A disk that takes no marker fails the journal's write too, which is reported.
    quietly(() => this.mark());
    const unreported = { from: type === "message" ? body.id : session.state.messages, time: Date.parse(time) };
    this.change((outbox) => ({ unreported, ...outbox })).catch(() => {});
  }

  private mark(): void {
    this.isMarked = true;
    writeMarker(this.host.home, this.host.session.id, process.pid);
  }

  /** Leaves the report to the main chat's next turn. */
  private abandon(): void {
    quietly(() => writeMarker(this.host.home, this.host.session.id, 0));
  }

  private async read(): Promise<Outbox> {
    const { id } = this.host.session;
    const outbox = await this.store.get<Outbox>(KEY);
    return outbox?.session === id ? outbox : { session: id, unsent: [], endings: [] };
  }

  /** Changes run one at a time. Each is on disk when it resolves. */
  private change(change: (outbox: Outbox) => Outbox): Promise<Outbox> {
    const run = async (): Promise<Outbox> => {
      const before = await this.read();
      const after = change(before);
      if (JSON.stringify(after) !== JSON.stringify(before)) await this.store.set(KEY, after);
      return after;
    };
    return this.changesInOrder(run);
  }

  /** Turns the unreported work into a report, in one write. */
  private async prepare(launch: Launch, ending: Ending): Promise<void> {
    const { host } = this;
    const { unreported, endings } = await this.change((outbox) => outbox);
    const isRepeated = ending.id !== undefined && endings.includes(ending.id);
    const { id, outcome, files }: Ending = isRepeated ? {} : ending;
    if (!unreported && !outcome && !files?.length) return;
    const time = host.world.now();
    const changed = files ? { files } : await this.changedFiles(launch, unreported?.time ?? time);
    const events = unreported && (await this.eventsToReport(launch, unreported.from));
    await host.session.unmarkedDemo.find();
    this.mark();
    await this.change((outbox) => {
      const { messages, turn } = host.session.state;
      const report = composeReport(host, { from: outbox.unreported?.from ?? messages, outcome, ...changed });
      this.hasWork = turn !== undefined && host.inbox.busy;
      return {
        ...outbox,
        unreported: this.hasWork ? { from: messages, time } : undefined,
        unsent: report ? [...outbox.unsent, { ...report, ...(events && { events }) }] : outbox.unsent,
        endings: id === undefined ? endings : [...endings, id].slice(-REMEMBERED_ENDINGS),
      };
    });
  }

  private async changedFiles(launch: Launch, since: number): Promise<Pick<Work, "files" | "isPartial">> {
    const query = { name: "changed-files", input: { since } };
    if (!this.host.registry.find("query", query.name)) return { files: [] };
    return (await runInPlugin(this.host, launch, "query", query)) as Pick<Work, "files" | "isPartial">;
  }

  /** A report goes without them if the query fails. */
  private async eventsToReport(launch: Launch, from: number): Promise<Report["events"]> {
    // With a model named, the messages that no model may see are marked.
    const forModel = this.host.session.choices.lastModel?.name ?? "";
    const query = { name: "events-to-report", input: { from }, forModel };
    return (await runInPlugin(this.host, launch, "query", query).catch(() => undefined)) as Report["events"];
  }

  private async send(launch: Launch): Promise<boolean> {
    const { home, session, setup, live } = this.host;
    const { unsent } = await this.change((outbox) => outbox);
    const project = projectOf(home, session.projectRoot, session.projectKey);
    try {
      const main = unsent.length > 0 && project !== undefined ? await ensureMainChat(home, project) : session.id;
      for (const report of main === session.id ? [] : unsent) {
        const visit = { session: main, launch: visitorFor(launch), writes: true };
        await withTimeLimit(new AbortController().signal, (signal) =>
          setup.visit({ ...visit, signal }, (client) => client.addReport(report)),
        );
      }
    } catch (error) {
      this.abandon();
      const text = `The main chat cannot be written now (${messageOf(error)}), and takes this session's report at its next turn.`;
      if (this.host.closing) this.host.tell(text);
      else live.notice("warning", text);
      return false;
    }
    const { unreported } = await this.change((outbox) => ({ ...outbox, unsent: [] }));
    if (!unreported && !this.hasWork) {
      rmSync(join(folderOf(home), session.id), { force: true });
      this.isMarked = false;
    }
    return unsent.length > 0;
  }
}

/** A worktree's folder may be gone by the time that it reports. */
export function visitorFor({ cwd, env }: Launch): Launch {
  return { cwd: statOf(cwd) ? cwd : "/", env, flags: {}, attended: false, leaves: true };
}
