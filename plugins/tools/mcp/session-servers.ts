// The servers of one session, which its children share.
import { setTimeout as sleep } from "node:timers/promises";
import { abortable, AnnalError, formatCount, type PluginContext } from "annal/plugin";
import { shortList } from "../../lib/format.ts";
import { type Definition, MOST_SERVERS } from "./definition.ts";
import { MOST_OFFERS, type Offer, offersOf } from "./offers.ts";
import { Server, type Surroundings } from "./server.ts";
import { type Defined, NOT_TRUSTED, type Sources } from "./sources.ts";
import { nameFor } from "./tool-list.ts";

const SWITCHES = "switches";
const MOST_NAMED = 10;

/** The servers that an editor supplied, by session. They are kept in the module, so that /reload does not lose them. */
export const SUPPLIED = new Map<string, Definition[]>();

/** In the other modes, no call could reach a server. */
export const mayUseServers = ({ mode }: PluginContext): boolean => mode !== "chat" && mode !== "plan";

const listOf = (names: string[]): string => shortList(names, MOST_NAMED);

export class SessionServers {
  readonly byName = new Map<string, Server>();
  offers: Offer[] = [];
  /** Which tools are not offered, and why. */
  omissions: string[] = [];
  private readonly told = new Set<string>();
  private readonly stopping = new Set<Promise<void>>();
  private readonly wereStarted = new Set<string>();
  private knownPrompts = "[]";
  private closed = false;

  /** `onOffers` hears when `offers` may have changed. */
  constructor(
    private readonly around: Surroundings,
    private readonly sources: Sources,
    private readonly onOffers: () => void,
  ) {}

  /** The server definitions, with this session's /mcp switches applied. */
  async defined(): Promise<Defined> {
    const { definitions, problems } = this.sources.read(SUPPLIED.get(this.around.context.session));
    const switches = await this.switches(definitions);
    for (const definition of definitions)
      definition.enabled = !definition.untrusted && (switches.get(definition.name) ?? definition.enabled);
    const excess = definitions.filter(({ enabled }) => enabled).slice(MOST_SERVERS);
    for (const definition of excess) definition.enabled = false;
    if (excess.length > 0) {
      const names = listOf(excess.map(({ name }) => name));
      problems.push(`A session has ${MOST_SERVERS} MCP servers at most, so it goes without ${names}; see /mcp.`);
    }
    return { definitions, problems };
  }

  /** A switch is kept on this machine, and no copy of the session has it. */
  async setSwitch(name: string, enabled: boolean): Promise<void> {
    const switches = await this.switches((await this.defined()).definitions);
    await this.around.context.store.setBackedUp(SWITCHES, [...switches.set(name, enabled)]);
  }

  /**
   * Stops and starts servers to match what is defined now. `starts` may name the only one to start. One that failed stays
   * so, unless its launch changes or it is due for another try.
   */
  async reconcile(cwd: string, starts: boolean | string = true): Promise<void> {
    const { definitions, problems } = await this.defined();
    if (this.closed) return;
    for (const problem of problems) this.tellOnce(problem);
    const wanted = new Map(definitions.filter(({ enabled }) => enabled).map((each) => [each.name, each]));
    for (const [name, server] of this.byName) {
      const isRedefined = JSON.stringify(server.definition) !== JSON.stringify(wanted.get(name));
      if (isRedefined || !server.matchesLaunch(cwd)) this.stop(name);
    }
    for (const { name, untrusted } of definitions) {
      if (untrusted && this.wereStarted.delete(name)) this.tell(`The MCP server ${name} is ${NOT_TRUSTED}.`);
    }
    for (const [name, definition] of wanted) {
      const known = this.byName.get(name);
      if ((starts === true || starts === name) && (!known || known.retryAt <= performance.now()))
        this.start(definition, cwd, known);
    }
  }

  /** The running server of this name, for something that the user has asked of it. It is started if need be. */
  async require(name: string, cwd: string, signal: AbortSignal): Promise<Server> {
    if (this.byName.get(name)?.state === "failed") this.stop(name);
    await this.reconcile(cwd, name);
    const server = this.byName.get(name);
    if (!server) throw new AnnalError("usage", `The MCP server ${name} is off; /mcp shows why.`);
    const { waitSeconds } = this.around.limits;
    await abortable(Promise.race([server.started, sleep(waitSeconds * 1000, null, { ref: false })]), signal);
    if (server.state === "running") return server;
    throw new AnnalError("input", server.failure ?? `The MCP server ${name} is still starting; try again soon.`);
  }

  /**
   * Waits for the servers that have only just begun to start, and for changed lists of tools. Returns the names of those
   * that are late. If a person typed the message, a server that its words do not name gets only a short wait.
   */
  async waitUntilReady(notify: (text: string) => void, typedWords?: () => string | undefined): Promise<string> {
    const starting = (): Server[] => [...this.byName.values()].filter(({ state }) => state === "starting");
    const namesOf = (servers: Server[]): string => listOf(servers.map(({ definition }) => definition.name));
    const now = performance.now();
    const awaited = starting().filter(({ awaitedUntil }) => awaitedUntil > now);
    if (awaited.length > 0) {
      const { waitSeconds, typedWaitSeconds } = this.around.limits;
      const words = typedWords?.()?.toLowerCase();
      const isPatient =
        words === undefined || awaited.some(({ definition }) => words.includes(definition.name.toLowerCase()));
      const seconds = isPatient ? waitSeconds : typedWaitSeconds;
      for (const server of awaited) server.awaitedUntil = Math.min(server.awaitedUntil, now + seconds * 1000);
      notify(`Waiting for MCP servers to start, ${seconds} s at most: ${namesOf(awaited)}…`);
      const left = Math.max(...awaited.map(({ awaitedUntil }) => awaitedUntil)) - now;
      await Promise.race([Promise.all(awaited.map(({ started }) => started)), sleep(left + 1, null, { ref: false })]);
    }
    const late = starting().filter(({ awaitedUntil }) => awaitedUntil > 0);
    for (const server of late) {
      this.tellOnce(`The MCP server ${server.definition.name} is still starting; its tools join when it is ready.`);
    }
    await Promise.all([...this.byName.values()].map((server) => server.relist()));
    return late.length > 0 ? namesOf(late) : "";
  }

  /** Resolves when every server that was stopped has gone. */
  async stopped(): Promise<void> {
    await Promise.all(this.stopping);
  }

  stop(name: string): void {
    const stopping = this.byName.get(name)?.stop();
    if (!stopping) return;
    this.stopping.add(stopping);
    void stopping.then(() => this.stopping.delete(stopping));
    this.byName.delete(name);
    this.gatherOffers();
  }

  close(): Promise<void> {
    this.closed = true;
    for (const name of this.byName.keys()) this.stop(name);
    return this.stopped();
  }

  /**
   * If a damaged store has lost the switches, every server is off, since the user may have switched any of them off.
   */
  private async switches(definitions: Definition[]): Promise<Map<string, boolean>> {
    const { store, notify } = this.around.context;
    if (definitions.length === 0 && !store.incomplete) return new Map();
    const allOff = (): [string, boolean][] => {
      const lost = "The repair could not recover this session's /mcp switches, so its servers are off";
      if (definitions.length > 0) notify(`${lost}; \`/mcp enable NAME\` starts one.`);
      return definitions.map(({ name }) => [name, false]);
    };
    return new Map(await store.getBackedUp(SWITCHES, allOff));
  }

  /** Another try at a server that has `failed` holds up no turn, and says nothing unless something new happens. */
  private start(definition: Definition, cwd: string, failed: Server | undefined): void {
    const server: Server = new Server(definition, cwd, this.around, () => {
      if (server.failure && server.failure !== failed?.failure) this.tell(server.failure);
      this.gatherOffers();
    });
    if (failed) server.awaitedUntil = 0;
    this.byName.set(definition.name, server);
    this.wereStarted.add(definition.name);
  }

  private gatherOffers(): void {
    const running = [...this.byName.values()].filter(({ state }) => state === "running");
    const offers = offersOf(running, this.around.limits);
    this.offers = offers.slice(0, MOST_OFFERS);
    this.omissions = running.flatMap(({ definition: { name }, list: { leftOut } }) =>
      leftOut.length > 0 ? [`The model is not offered these tools of the MCP server ${name}: ${listOf(leftOut)}.`] : [],
    );
    const excess = offers.slice(MOST_OFFERS).map(({ server, tool }) => nameFor(server.definition.name, tool.name));
    if (excess.length > 0)
      this.omissions.push(
        `A session has ${formatCount(MOST_OFFERS)} MCP tools at most, so it goes without ${listOf(excess)}.`,
      );
    for (const omission of this.omissions) this.tellOnce(omission);
    this.onOffers();
    const prompts = JSON.stringify(
      running.flatMap((server) => server.prompts.map((each) => [server.definition.name, each])),
    );
    if (prompts !== this.knownPrompts && !this.closed) this.around.context.commandsChanged();
    this.knownPrompts = prompts;
  }

  private tell(text: string): void {
    if (!this.closed) this.around.context.notify(text);
  }

  private tellOnce(text: string): void {
    if (!this.told.has(text)) this.tell(text);
    this.told.add(text);
  }
}
