import { CLOSED } from "../util/errors.ts";
import type { Home } from "./home.ts";
import { Planner } from "../memory/layout.ts";
import { CompactorLineWriter } from "../agent/line-writer.ts";
import { LiveView } from "../memory/live-view.ts";
import { SummaryQueue } from "../memory/summary-queue.ts";
import type { Tree } from "../memory/tree.ts";
import type { PluginContext } from "../api/plugin.ts";
import { createPluginContext } from "../agent/plugin-context.ts";
import { blame, type Listener, type Registry } from "../agent/registry.ts";
import { sharedController, sleep, type World } from "../util/world.ts";
import type { SessionEvent } from "../session/events.ts";
import { Inbox } from "./inbox.ts";
import { Live } from "../api/live.ts";
import { type HostConfig, type Launch, type Runtime, type Setup, settingsOf } from "../agent/runtime.ts";
import type { Session } from "../session/session.ts";
import { chosenCompactor } from "../agent/choice.ts";

const CLOSE_LISTENERS_MS = 2000;
/** How much longer closing waits for a listener that is still working on an event. */
const EVENT_LISTENERS_MS = 30_000;

/** Holds one open session, and wires its parts together. Interfaces reach it only through a client. */
export class Host implements Runtime {
  readonly home: Home;
  readonly registry: Registry;
  readonly configuration: Setup["configuration"];
  readonly environment: Setup["environment"];
  readonly runAs: Setup["runAs"];
  readonly refresh: Setup["refresh"];
  readonly tell: Setup["tell"];
  readonly models: Setup["models"];

  readonly masker: Setup["masker"];
  readonly hosts: Setup["hosts"];
  readonly reload: Setup["reload"];
  readonly onHost: Setup["onHost"];
  readonly world: World;
  readonly live = new Live();
  readonly tree: Tree;
  readonly view: LiveView;
  readonly planner: Planner;
  readonly summaries: SummaryQueue;
  readonly inbox = new Inbox(this);
  /** Run once the last event is written, while the session is still open. They must not throw. */
  readonly beforeClosing = new Set<() => Promise<void>>();
  clients = 0;
  /** The latest client to work with a `--compactor` or `--model`, which hold for the summaries while it stays. */
  summariser: Launch | undefined;
  /** The latest client to work here. Unless a flag says otherwise, the summaries are written with its keys. */
  lastWorker: Launch | undefined;
  private readonly lifetime = sharedController();
  private readonly warnings = new Set<string>();
  /** The listeners that are still working on an event, with their plugins' names. */
  private readonly listening = new Map<Promise<unknown>, string>();
  private started = false;
  closing: Promise<void> | undefined;

  /** `launch` is that of the opener. It serves for work outside any turn. */
  constructor(
    readonly session: Session,
    setup: Setup,
    private readonly launch: Launch,
  ) {
    ({ home: this.home, registry: this.registry, configuration: this.configuration } = setup);
    ({ environment: this.environment, runAs: this.runAs, refresh: this.refresh, tell: this.tell } = setup);
    ({ models: this.models, masker: this.masker } = setup);
    ({ hosts: this.hosts, reload: this.reload, onHost: this.onHost } = setup);
    this.hosts.set(session.id, this);
    this.world = this.home.world;
    this.tree = session.tree;
    this.view = new LiveView(session, this.tree, () => this.config.view);
    this.planner = new Planner(session, this.tree, this.view);
    this.summaries = new SummaryQueue(this, new CompactorLineWriter(this, () => this.summaryLaunchFor(undefined)));

    session.masker = this.masker;
    session.isBusy = () => this.inbox.busy;
    session.journal.onFailure = ({ message }) => this.live.notice("error", message);
    session.onDurable.add((event, received) => {
      this.live.notify({ type: "event", event, ...(received && { received }) });
      if (received) this.summaries.refresh();
      if (event.type === "input.withdrawn") this.inbox.senders.remove(event.body.input);
      if (event.type === "turn.ended") for (const input of event.body.inputs) this.inbox.senders.remove(input);
      if (this.started && !received) void this.tellPlugins("event", this.inbox.current, this.signal, event);
    });
    this.onHost?.(this);
  }

  /** Aborts when the host closes. */
  get signal(): AbortSignal {
    return this.lifetime.signal;
  }

  get config(): HostConfig {
    return this.configuration().config;
  }

  get credentialsFile(): string {
    return this.configuration().credentialsFile;
  }

  /** What the summaries would be written with if that client asked for them. */
  summaryLaunchFor(asker: Launch | undefined): Launch {
    const chooser = [asker, this.summariser, this.launch].find((each) => each?.flags.compactor || each?.flags.model);
    return {
      ...(chooser ?? asker ?? this.lastWorker ?? this.launch),
      flags: { ...this.launch.flags, ...chooser?.flags },
    };
  }

  /** The compactor that would write them. */
  compactorFor(asker: Launch | undefined): string {
    const launch = this.summaryLaunchFor(asker);
    return this.runAs(launch, () => chosenCompactor(this, settingsOf(this, launch)));
  }

  /** Until this is called, the host writes nothing of its own accord. */
  start(summaries: "eager" | "needed"): void {
    if (!this.session.journal.writable || this.closing) return;
    this.summaries.start(summaries);
    if (this.started) return;
    this.started = true;
    this.inbox.senders.sweep(this.inbox.pending);
    this.registry.hosts.add(this.tellOfLifetime);
    void this.tellOfLifetime("open");
  }

  contextFor(plugin: string, launch: Launch, signal: AbortSignal): PluginContext {
    return createPluginContext(this, plugin, launch, signal);
  }

  warnOnce(text: string): void {
    if (!this.warnings.has(text)) this.live.notice("warning", text);
    this.warnings.add(text);
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    await this.inbox.suspend();
    this.summaries.stop(CLOSED);
    if (this.started) {
      await this.session.durable().catch(() => {});
      this.registry.hosts.delete(this.tellOfLifetime);
      await this.waitForListeners();
      await this.tellOfLifetime("close");
    }
    this.lifetime.abort(CLOSED);
    await Promise.all([...this.beforeClosing].map((work) => work()));
    await this.session.close().finally(() => this.hosts.delete(this.session.id));
  }

  /** On closing, the listeners get a little time to finish. */
  private readonly tellOfLifetime = async (when: "open" | "close"): Promise<void> => {
    if (when === "open") return this.tellPlugins(when).then(() => {});
    const timeLimit = sleep(this.world, CLOSE_LISTENERS_MS, this.signal).catch(() => {});
    await Promise.race([this.tellPlugins(when), timeLimit]);
  };

  /** A listener may be about to write what it made of the last turn. */
  private async waitForListeners(): Promise<void> {
    const areDoneWithin = (limit: number): Promise<boolean> =>
      Promise.race([
        Promise.all(this.listening.keys()).then(() => true),
        sleep(this.world, limit, this.signal).then(
          () => false,
          () => false,
        ),
      ]);
    const names = (): string => [...new Set(this.listening.values())].join(" and ");
    if (await areDoneWithin(CLOSE_LISTENERS_MS)) return;
    this.tell(`Waiting up to ${EVENT_LISTENERS_MS / 1000} seconds for the plugin ${names()}; Ctrl+C leaves now.`);
    if (!(await areDoneWithin(EVENT_LISTENERS_MS)))
      this.tell(`The plugin ${names()} did not finish its work on an event.`);
  }

  /** Returns what each listener returned. One that throws is reported once. */
  tellPlugins(
    when: Listener["when"],
    launch = this.lastWorker ?? this.launch,
    signal = this.signal,
    event?: SessionEvent,
  ): Promise<unknown[]> {
    const listeners = this.registry.all("listener").filter(({ item }) => item.when === when);
    const hear = async ({ plugin, item }: (typeof listeners)[number]): Promise<unknown> => {
      try {
        const context = this.contextFor(plugin, launch, signal);
        return await (event ? item.listener(structuredClone(event), context) : item.listener(context));
      } catch (error) {
        if (!signal.aborted) this.warnOnce(blame(plugin, `on("${when}")`, error).message);
        return undefined;
      }
    };
    const told = listeners.map((each) => {
      const heard: Promise<unknown> = this.runAs(launch, () => hear(each)).finally(() => this.listening.delete(heard));
      if (event) this.listening.set(heard, each.plugin);
      return heard;
    });
    return Promise.all(told);
  }
}
