import { CLOSED } from "../errors.ts";
import type { Home } from "../home.ts";
import { Planner } from "../memory/layout.ts";
import { CompactorLineWriter } from "../memory/line-writer.ts";
import { LiveView } from "../memory/live-view.ts";
import { SummaryQueue } from "../memory/summary-queue.ts";
import type { Tree } from "../memory/tree.ts";
import type { PluginContext } from "../plugin/api.ts";
import { createPluginContext } from "../plugin/context.ts";
import { blame, type Listener, type Registry } from "../plugin/registry.ts";
import { sharedController, sleep, type World } from "../world.ts";
import type { SessionEvent } from "./events.ts";
import { Inbox } from "./inbox.ts";
import { Live } from "./live.ts";
import { type Launch, type Runtime, type Setup, settingsOf } from "./runtime.ts";
import type { Session } from "./session.ts";
import type { Settings } from "./settings.ts";

const CLOSE_LISTENERS_MS = 2000;

/** Holds one open session, and wires its parts together. Interfaces reach it only through a client. */
export class Host implements Runtime {
  readonly home: Home;
  readonly registry: Registry;
  readonly config: Setup["config"];
  readonly models: Setup["models"];
  readonly credentialsFile: string;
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
  private readonly lifetime = sharedController();
  private readonly warnings = new Set<string>();
  /** Listeners that are still working on an event. */
  private readonly listening = new Set<Promise<unknown>>();
  private started = false;
  closing: Promise<void> | undefined;

  /** `launch` is that of the opener. It serves for work outside any turn. */
  constructor(
    readonly session: Session,
    setup: Setup,
    private readonly launch: Launch,
  ) {
    ({ home: this.home, registry: this.registry, config: this.config } = setup);
    ({ models: this.models, credentialsFile: this.credentialsFile, masker: this.masker } = setup);
    ({ hosts: this.hosts, reload: this.reload, onHost: this.onHost } = setup);
    this.hosts.set(session.id, this);
    this.world = this.home.world;
    this.tree = session.tree;
    this.view = new LiveView(session, this.tree, this.config.view);
    this.planner = new Planner(session, this.tree, this.view);
    this.summaries = new SummaryQueue(this, new CompactorLineWriter(this, () => this.summarySettings));

    session.masker = this.masker;
    session.isBusy = () => this.inbox.busy;
    session.journal.onFailure = ({ message }) => this.live.notice("error", message);
    session.onDurable.add((event, received) => {
      this.live.notify({ type: "event", event, ...(received && { received }) });
      if (received) this.summaries.refresh();
      if (!this.started || received) return;
      const told: Promise<unknown> = this.tellPlugins("event", this.launch, this.signal, event).then(() =>
        this.listening.delete(told),
      );
      this.listening.add(told);
    });
    this.onHost?.(this);
  }

  /** Aborts when the host closes. */
  get signal(): AbortSignal {
    return this.lifetime.signal;
  }

  get summarySettings(): Settings {
    return this.summarySettingsFor(undefined);
  }

  /** As they would be if that client asked for summaries. */
  summarySettingsFor(launch: Launch | undefined): Settings {
    const { flags } = (launch?.flags.compactor || launch?.flags.model ? launch : this.summariser) ?? {};
    return settingsOf(this, { ...this.launch, flags: { ...this.launch.flags, ...flags } });
  }

  /** Until this is called, the host writes nothing of its own accord. */
  start(summaries: "eager" | "needed"): void {
    if (!this.session.journal.writable || this.closing) return;
    this.summaries.start(summaries);
    if (this.started) return;
    this.started = true;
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
    await Promise.race([Promise.all([...this.listening, this.tellPlugins(when)]), timeLimit]);
  };

  /** Returns what each listener returned. One that throws is reported once. */
  tellPlugins(
    when: Listener["when"],
    launch = this.launch,
    signal = this.signal,
    event?: SessionEvent,
  ): Promise<unknown[]> {
    const listeners = this.registry.all("listener").filter(({ item }) => item.when === when);
    const told = listeners.map(async ({ plugin, item }) => {
      try {
        const context = this.contextFor(plugin, launch, signal);
        return await (event ? item.listener(structuredClone(event), context) : item.listener(context));
      } catch (error) {
        if (!signal.aborted) this.warnOnce(blame(plugin, `on("${when}")`, error).message);
        return undefined;
      }
    });
    return Promise.all(told);
  }
}
