// Holds one open session for its clients, and wires its parts together. Its store can be swapped under them.
import { displayOf } from "../agent/call-display.ts";
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenCompactor } from "../agent/choice.ts";
import { CompactorLineWriter } from "../agent/line-writer.ts";
import { createPluginContext } from "../agent/plugin-context.ts";
import { type Listener, Registry } from "../agent/registry.ts";
import { StopgapRewriter } from "../agent/stopgaps.ts";
import type { AgentSetup, HostConfig, Launch } from "../agent/runtime.ts";
import type { Client } from "../api/client.ts";
import { Live } from "../api/live.ts";
import type { MainChat } from "../api/main-chat.ts";
import type { OtherSession } from "../api/other-sessions.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import type { Sync, SyncRequest, SyncResult } from "../api/sync.ts";
import type { BundleRequest, BundleResult, ForkOptions, Input } from "../api/types.ts";
import { readViewInSlices, storeViewSize } from "../api/view-size.ts";
import { Planner } from "../agent/layout.ts";
import { LiveView } from "../memory/live-view.ts";
import { SummaryQueue } from "../memory/summary-queue.ts";
import { Tree, treeOf } from "../memory/tree.ts";
import type { SessionEvent } from "../session/events.ts";
import { Session } from "../session/session.ts";
import { sharedController } from "../util/abort.ts";
import { CLOSED, quietly } from "../util/errors.ts";
import { type World } from "../util/world.ts";
import { Home } from "./home.ts";
import { Inbox, type InboxHost } from "./inbox.ts";
import { Listeners } from "./listeners.ts";
import { mainChatFor, type Visitor } from "./main-chat-access.ts";
import { borrowsView } from "./main-chat.ts";
import { otherSessionsFor } from "./other-sessions.ts";
import { closeOverview, keepOverview } from "./overview.ts";
import { SideReports } from "./side-reports.ts";
import type { Eraser, Erasing, RemoteErased } from "../api/erasure.ts";

/** The sync service, with the methods that only the host calls. */
export interface HostSync extends Sync {
  /** Calls `start` once the first pull has ended. */
  start(start: () => void): void;
  /** Calls `queue` with the input, at once or after a pull. */
  submit(input: Input & { id: string }, launch: Launch, queue: () => Promise<void>): Promise<void>;
  request(request: SyncRequest, launch: Launch): Promise<SyncResult>;
  /** Resolves once what a leaving client sent is in the queue, or cannot be yet. */
  delivered(): Promise<void>;
  /** Runs `work` while no exchange with a remote is under way. */
  betweenSyncs<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Takes an erased text out of what sync keeps, and notes that the remotes have it still. */
  erase(erasing: Erasing): Promise<void>;
  /** Pushes at once, and says what became of each remote's old packs. Undefined if none can have had erased text. */
  pushErasure(): Promise<RemoteErased[] | undefined>;
  stop(): Promise<void>;
}

export interface Setup extends AgentSetup {
  home: Home;
  /** The sessions that this process has open, by id. A further client joins the host that is there. */
  hosts: Map<string, Host>;
  /** The work on whole stores, which lies outside core. */
  services: {
    fork(host: Host, options: ForkOptions, signal: AbortSignal): Promise<string>;
    bundle(host: Host, request: BundleRequest): Promise<BundleResult>;
    sync(host: Host): Promise<HostSync>;
    eraser(host: Host): Promise<Eraser>;
  };
  /** Makes a client in this process. */
  connect(this: void, host: Host, launch: Launch): Client;
  /** Runs `work` with a client of a session, wherever that is hosted, and also if it is closed. */
  visit: Visitor;
  /** Called with each new host, including a child's. */
  onHost?: (host: Host) => void;
}

/** Called with each store that the host opens. It may return a function to run before that store closes. */
type StoreListener = (session: Session) => (() => Promise<void>) | void;

export class Host implements InboxHost {
  readonly home: Home;
  readonly world: World;
  readonly registry: Registry;
  readonly models: Setup["models"];
  readonly configuration: Setup["configuration"];
  readonly environment: Setup["environment"];
  readonly masker: Setup["masker"];
  readonly runAs: Setup["runAs"];
  readonly refresh: Setup["refresh"];
  readonly reload: Setup["reload"];
  readonly tell: Setup["tell"];
  readonly live = new Live();
  readonly inbox: Inbox = new Inbox(this);
  readonly reports: SideReports = new SideReports(this);
  /** These run after the last event is written, while the session is still open. They may swap the store, and must not throw. */
  readonly beforeClosing = new Set<() => Promise<void>>();

  session!: Session;
  tree!: Tree;
  view!: LiveView;
  planner!: Planner;
  summaries!: SummaryQueue;
  /** Missing while the session has no remote. */
  sync: HostSync | undefined;
  /** Set while the store is being swapped. */
  swapping: Promise<void> | undefined;
  closing: Promise<void> | undefined;
  /** Has other processes attach to this host, so that none takes the store while it is closed for a swap. */
  beforeSwap: () => Promise<void> = async () => {};

  /** The latest client to work with a `--compactor` or `--model`, which hold for the summaries while it stays. */
  private summaryLaunch: Launch | undefined;
  /** The latest client to work here. Unless a flag says otherwise, the summaries are written with its keys. */
  private lastWorker: Launch | undefined;
  private stopgaps!: StopgapRewriter;
  private lifetime!: AbortController;
  private started = false;
  private wantedSummaries: "eager" | "needed" = "needed";
  private readonly listeners = new Listeners(this);
  private readonly storeListeners = new Map<StoreListener, ReturnType<StoreListener>>();
  private readonly unfinished = new Set<Promise<unknown>>();
  private readonly warnings = new Set<string>();

  /** `opener` is the launch for work outside any turn, until a client works here. */
  constructor(
    session: Session,
    readonly setup: Setup,
    readonly opener: Launch,
  ) {
    ({ home: this.home, registry: this.registry, models: this.models, masker: this.masker } = setup);
    ({ configuration: this.configuration, environment: this.environment, runAs: this.runAs } = setup);
    ({ refresh: this.refresh, reload: this.reload, tell: this.tell } = setup);
    this.world = this.home.world;
    setup.hosts.set(session.id, this);
    this.attachStore(session);
    setup.onHost?.(this);
  }

  openChild(session: Session, launch: Launch): Client {
    return this.setup.connect(new Host(session, this.setup, launch), launch);
  }

  get signal(): AbortSignal {
    return this.lifetime.signal;
  }

  get config(): HostConfig {
    return this.configuration().config;
  }

  /** Until this is called, the host writes nothing of its own accord. */
  start(summaries: "eager" | "needed"): void {
    if (!this.session.journal.writable || this.closing || this.swapping) return;
    if (summaries === "eager") this.startEagerSummaries();
    else this.summaries.start(summaries);
    if (this.started) return;
    this.started = true;
    this.inbox.senders.sweep(this.inbox.pending);
    this.registry.hosts.add(this.notifyLifecycle);
    void this.notifyLifecycle("open");
    void this.collectReports(this.lastWorker ?? this.opener);
  }

  /** A client has called `start`, so work from earlier openings goes on too. */
  startFor(launch: Launch, summaries: "eager" | "needed"): void {
    this.noteWorker(launch);
    this.inbox.launches.starters.add(launch);
    if (summaries === "eager") this.wantedSummaries = summaries;
    this.resumeAfterPull();
  }

  /** Call it when a client asks for work, so that the summaries go by its flags and keys. */
  noteWorker(launch: Launch): void {
    this.lastWorker = launch;
    if (launch.flags.compactor || launch.flags.model) this.summaryLaunch = launch;
  }

  /** The launch that summaries would be written with if `asker` asked for them. */
  summaryLaunchFor(asker: Launch | undefined): Launch {
    const chooser = [asker, this.summaryLaunch, this.opener].find((each) => each?.flags.compactor || each?.flags.model);
    return {
      ...(chooser ?? asker ?? this.lastWorker ?? this.opener),
      flags: { ...this.opener.flags, ...chooser?.flags },
    };
  }

  /** The compactor that would write them. */
  compactorFor(asker: Launch | undefined): string {
    const launch = this.summaryLaunchFor(asker);
    return this.runAs(launch, () => chosenCompactor(this, settingsOf(this, launch)));
  }

  contextFor(plugin: string, launch: Launch, signal: AbortSignal): PluginContext {
    return createPluginContext(this, plugin, launch, signal);
  }

  mainChatFor(plugin: string, launch: Launch, signal: AbortSignal): MainChat | undefined {
    return mainChatFor(this, this.setup.visit, plugin, launch, signal);
  }

  otherSessionsFor(plugin: string, launch: Launch, signal: AbortSignal, forModel: boolean): OtherSession[] {
    return otherSessionsFor(this, this.setup.visit, { plugin, launch, signal }, forModel);
  }

  get borrowsView(): boolean {
    return borrowsView(this.home, this.session);
  }

  collectReports(launch: Launch): Promise<void> {
    return this.reports.collect(launch);
  }

  tellPlugins(when: Listener["when"], launch: Launch, signal: AbortSignal, more?: object): Promise<unknown[]> {
    return this.listeners.tell(when, launch, signal, { more });
  }

  tellPluginsOfErasure(erasing: Erasing, signal: AbortSignal): Promise<unknown> {
    return this.tellPlugins("erase", this.lastWorker ?? this.opener, signal, { erasing });
  }

  /** Keeps the host open until `work` has ended, though no turn goes on once it is closing. */
  finishBeforeClosing(work: Promise<unknown>): void {
    const ended: Promise<unknown> = work.catch(() => {}).finally(() => this.unfinished.delete(ended));
    this.unfinished.add(ended);
  }

  mayJoin(input: string, turn: Launch): boolean {
    return this.inbox.launches.mayJoin(input, turn);
  }

  warnOnce(text: string): void {
    if (!this.warnings.has(text)) this.live.notice("warning", text);
    this.warnings.add(text);
  }

  withEachStore(listener: StoreListener): void {
    this.storeListeners.set(listener, listener(this.session));
  }

  /** The last client to leave closes the host. */
  async release(launch: Launch): Promise<void> {
    this.live.launches.delete(launch);
    this.inbox.release(launch);
    if (this.summaryLaunch === launch) this.summaryLaunch = undefined;
    await (this.live.launches.size === 0 ? this.close() : this.sync?.delivered());
  }

  /**
   * Closes the store, lets `replace` change its files, and opens it again. Clients stay, and their calls wait. `erase` runs
   * before the store closes, once all other work on it has stopped.
   */
  async swapStore(replace: () => Promise<void>, erase?: () => Promise<void>): Promise<void> {
    const swapped = this.inbox.whileSuspended(async () => {
      await this.beforeSwap();
      await this.stopWork();
      const lastWork = Promise.resolve(erase?.());
      await lastWork.catch(() => {});
      await this.closeStore();
      await lastWork.then(replace).finally(async () => this.attachStore(await this.home.open(this.session.id)));
    });
    this.swapping = swapped.catch(() => {});
    try {
      await swapped;
    } finally {
      this.swapping = undefined;
      this.live.notify({ type: "replaced", messages: this.session.state.messages, ...(erase && { erased: true }) });
      if (this.inbox.launches.starters.size > 0 && !this.closing) this.resumeAfterPull();
    }
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  /** They begin by reading the whole view, which must not hold up the first key. */
  private startEagerSummaries(): void {
    const { session } = this;
    const start = (): void => {
      if (this.closing || this.swapping || this.session !== session) return;
      this.summaries.start("eager");
      this.stopgaps.start();
    };
    const reading = readViewInSlices(this);
    if (reading) void reading.then(start);
    else start();
  }

  /** Nothing may be written before the first pull has ended, or the session would fork. */
  private resumeAfterPull(): void {
    const resume = (): void => {
      this.start(this.wantedSummaries);
      if (this.session.journal.writable) this.inbox.resume();
    };
    if (this.sync) this.sync.start(resume);
    else resume();
  }

  private attachStore(session: Session): void {
    const { live, world, inbox } = this;
    const tree = treeOf(session);
    const view = new LiveView(session, tree, () => this.config.view);
    Object.assign(this, {
      session,
      tree,
      view,
      planner: new Planner(session, tree, view),
      lifetime: sharedController(),
    });
    const newWriter = (): CompactorLineWriter => new CompactorLineWriter(this, () => this.summaryLaunchFor(undefined));
    const summaries = (this.summaries = new SummaryQueue({ session, tree, view, live, world }, newWriter()));
    this.stopgaps = new StopgapRewriter({ session, view, summaries, world }, newWriter());
    session.masker = this.masker;
    this.reports.follow(session);
    keepOverview(session, () => inbox.current?.cwd);
    session.isBusy = () => inbox.busy;
    session.journal.onFailure = ({ message }) => live.notice("error", message);
    session.onDurable.add((event, received) => this.announce(event, received));
    for (const listener of this.storeListeners.keys()) this.withEachStore(listener);
  }

  private announce(whole: SessionEvent, received: boolean): void {
    // Megabytes would otherwise go to every client and plugin.
    const event = whole.type === "attachment" ? { ...whole, body: { type: whole.body.type, data: "" } } : whole;
    const display = event.type === "message" ? displayOf(this.registry, event.body) : undefined;
    this.live.notify({ type: "event", event, ...(received && { received }), ...(display && { display }) });
    if (received) this.summaries.refresh();
    if (event.type === "input.withdrawn") this.inbox.senders.remove(event.body.input);
    if (event.type === "turn.ended") for (const input of event.body.inputs) this.inbox.senders.remove(input);
    const launch = this.inbox.current ?? this.lastWorker ?? this.opener;
    if (this.started && !received) void this.listeners.tell("event", launch, this.signal, { event });
  }

  private async shutDown(): Promise<void> {
    while (this.unfinished.size > 0) await Promise.all([this.inbox.suspend(), ...this.unfinished]);
    if (this.sync) await this.sync.stop();
    await this.inbox.suspend();
    await this.stopWork()
      .then(() => this.reports.end(this.lastWorker ?? this.opener))
      .then(() => Promise.all([...this.beforeClosing].map((work) => work())))
      .then(() => this.closeStore())
      .finally(() => this.setup.hosts.delete(this.session.id));
  }

  private async stopWork(): Promise<void> {
    this.summaries.stop(CLOSED);
    this.stopgaps.stop();
    const { started } = this;
    if (started) {
      await this.session.durable().catch(() => {});
      this.registry.hosts.delete(this.notifyLifecycle);
      await this.listeners.finish();
      await this.notifyLifecycle("close");
    }
    this.started = false;
    this.lifetime.abort(CLOSED);
    if (started) quietly(() => storeViewSize(this));
  }

  private async closeStore(): Promise<void> {
    await Promise.all([...this.storeListeners.values()].map(async (work) => work?.()));
    await closeOverview(this.session);
    await this.session.close();
  }

  private readonly notifyLifecycle = async (when: "open" | "close"): Promise<void> => {
    const launch = this.lastWorker ?? this.opener;
    await (when === "open" ? this.listeners.tell(when, launch, this.signal) : this.listeners.tellOfClosing(launch));
  };
}
