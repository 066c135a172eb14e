// Calls plugins' listeners for one host, and gives them time to finish when it closes.
import { blame, type Listener, type Registered } from "../agent/registry.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { SessionEvent } from "../session/events.ts";
import { sleep } from "../util/world.ts";

const CLOSE_LISTENERS_MS = 2000;
/** How much longer closing waits for a listener that is still working on an event. */
const EVENT_LISTENERS_MS = 30_000;

export class Listeners {
  /** The listeners that are still working on an event, with their plugins' names. */
  private readonly working = new Map<Promise<unknown>, string>();

  constructor(private readonly host: Runtime) {}

  tell(
    when: Listener["when"],
    launch: Launch,
    signal: AbortSignal,
    { event, more }: { event?: SessionEvent; more?: object } = {},
  ): Promise<unknown[]> {
    const { host, working } = this;
    const call = async ({ plugin, item }: Registered<Listener>): Promise<unknown> => {
      try {
        const context = { ...host.contextFor(plugin, launch, signal), ...more };
        if (event) return await item.listener(structuredClone(event), context);
        const work = Promise.resolve(item.listener(context));
        if (when === "open" || when === "close") return await work;
        return await host.registry.watch(plugin, `on("${when}")`, work, signal, (text) =>
          host.live.notice("warning", text),
        );
      } catch (error) {
        if (!signal.aborted) host.warnOnce(blame(plugin, `on("${when}")`, error).message);
        return undefined;
      }
    };
    const listeners = host.registry
      .all("listener")
      .filter(({ item }) => item.when === when && (!event || !item.types || item.types.includes(event.type)));
    return Promise.all(
      listeners.map((each) => {
        const called: Promise<unknown> = host.runAs(launch, () => call(each)).finally(() => working.delete(called));
        if (event) working.set(called, each.plugin);
        return called;
      }),
    );
  }

  async tellOfClosing(launch: Launch): Promise<void> {
    await this.isDoneWithin(CLOSE_LISTENERS_MS, this.tell("close", launch, this.host.signal));
  }

  /** Waits for event listeners, which may be about to write something about the last turn. */
  async finish(): Promise<void> {
    const names = (): string => [...new Set(this.working.values())].join(" and ");
    const done = Promise.all(this.working.keys());
    if (await this.isDoneWithin(CLOSE_LISTENERS_MS, done)) return;
    this.host.tell(`Waiting up to ${EVENT_LISTENERS_MS / 1000} seconds for the plugin ${names()}; Ctrl+C leaves now.`);
    if (!(await this.isDoneWithin(EVENT_LISTENERS_MS, done)))
      this.host.tell(`The plugin ${names()} did not finish its work on an event.`);
  }

  private isDoneWithin(limit: number, work: Promise<unknown>): Promise<boolean> {
    const timeIsUp = sleep(this.host.world, limit, this.host.signal).catch(() => {});
    return Promise.race([work.then(() => true), timeIsUp.then(() => false)]);
  }
}
