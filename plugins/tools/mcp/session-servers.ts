// The servers of one session, which its children share.
import { setTimeout as sleep } from "node:timers/promises";
import { byteLength, formatCount, type PluginContext } from "annal/plugin";
import { shortList } from "../../lib/format.ts";
import { type Definition, MOST_SERVERS } from "./definition.ts";
import type { Limits } from "./limits.ts";
import { Server } from "./server.ts";
import type { Defined, Sources } from "./sources.ts";
import type { ServerTool } from "./tool-list.ts";

const SWITCHES = "switches";
const MAX_TOOL_BYTES = 200_000;
const MOST_NAMED = 10;

/** The servers that an editor supplied, by session. They are kept in the module, so that /reload does not lose them. */
export const SUPPLIED = new Map<string, Definition[]>();

export interface Offer {
  server: Server;
  tool: ServerTool;
}

const listOf = (names: string[]): string => shortList(names, MOST_NAMED);

export class SessionServers {
  readonly byName = new Map<string, Server>();
  offers: Offer[] = [];
  /** Which tools are not offered, and why. */
  omissions: string[] = [];
  private readonly told = new Set<string>();
  private readonly stopping = new Set<Promise<void>>();
  private closed = false;

  /** `onOffers` hears when `offers` may have changed. */
  constructor(
    private readonly context: PluginContext,
    private readonly sources: Sources,
    private readonly limits: Limits,
    private readonly onOffers: () => void,
  ) {}

  /** The server definitions, with this session's /mcp switches applied. */
  async defined(): Promise<Defined> {
    const { definitions, problems } = this.sources.read(SUPPLIED.get(this.context.session));
    const switches = await this.switches(definitions);
    for (const definition of definitions) definition.enabled = switches.get(definition.name) ?? definition.enabled;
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
    await this.context.store.setBackedUp(SWITCHES, [...switches.set(name, enabled)]);
  }

  /** Stops and starts servers to match what is defined now. One that failed stays so, unless its launch changes. */
  async reconcile(cwd: string, starts = true): Promise<void> {
    const { definitions, problems } = await this.defined();
    if (this.closed) return;
    for (const problem of problems) this.tellOnce(problem);
    const wanted = new Map(definitions.filter(({ enabled }) => enabled).map((each) => [each.name, each]));
    for (const [name, server] of this.byName) {
      const isRedefined = JSON.stringify(server.definition) !== JSON.stringify(wanted.get(name));
      if (isRedefined || !server.matchesLaunch(cwd)) this.stop(name);
    }
    for (const [name, definition] of wanted) {
      if (!starts || this.byName.has(name)) continue;
      const server: Server = new Server(definition, cwd, this.limits, this.context, () => {
        if (server.failure) this.context.notify(server.failure);
        this.gatherOffers();
      });
      this.byName.set(name, server);
    }
  }

  /** Waits for the servers that have only just begun to start, and for changed lists of tools. */
  async waitUntilReady(notify: (text: string) => void): Promise<void> {
    const starting = (): Server[] => [...this.byName.values()].filter(({ state }) => state === "starting");
    const namesOf = (servers: Server[]): string => listOf(servers.map(({ definition }) => definition.name));
    const awaited = starting().filter(({ awaitedUntil }) => awaitedUntil > performance.now());
    if (awaited.length > 0) {
      notify(`Waiting for MCP servers to start, ${this.limits.waitSeconds} s at most: ${namesOf(awaited)}…`);
      const left = Math.max(...awaited.map(({ awaitedUntil }) => awaitedUntil)) - performance.now();
      await Promise.race([Promise.all(awaited.map(({ started }) => started)), sleep(left + 1, null, { ref: false })]);
    }
    for (const server of starting()) {
      this.tellOnce(`The MCP server ${server.definition.name} is still starting; its tools join when it is ready.`);
    }
    await Promise.all([...this.byName.values()].map((server) => server.relist()));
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
    const { store, notify } = this.context;
    if (definitions.length === 0 && !store.incomplete) return new Map();
    const allOff = (): [string, boolean][] => {
      const lost = "The repair could not recover this session's /mcp switches, so its servers are off";
      if (definitions.length > 0) notify(`${lost}; \`/mcp enable NAME\` starts one.`);
      return definitions.map(({ name }) => [name, false]);
    };
    return new Map(await store.getBackedUp(SWITCHES, allOff));
  }

  /** The order does not depend on which server started first, so that the provider's cache holds between launches. */
  private gatherOffers(): void {
    const servers = [...this.byName.keys()].sort().map((name) => this.byName.get(name)!);
    const running = servers.filter(({ state }) => state === "running");
    // The smallest servers come first, so that a huge one crowds out only its own tools.
    running.sort((a, b) => a.list.tools.length - b.list.tools.length);
    const room = { tools: this.limits.maxTools, bytes: MAX_TOOL_BYTES };
    this.offers = [];
    this.omissions = [];
    for (const server of running) {
      const overLimit: string[] = [];
      for (const tool of server.list.tools) {
        const bytes = byteLength(JSON.stringify(tool));
        if (room.tools < 1 || room.bytes < bytes) overLimit.push(tool.name.slice(0, 64));
        else {
          this.offers.push({ server, tool });
          room.tools -= 1;
          room.bytes -= bytes;
        }
      }
      const lead = `The model is not offered these tools of the MCP server ${server.definition.name}`;
      const limit = `a session has room for ${this.limits.maxTools} (maxTools), in ${formatCount(MAX_TOOL_BYTES)} bytes`;
      if (server.list.leftOut.length > 0) this.omissions.push(`${lead}: ${listOf(server.list.leftOut)}.`);
      if (overLimit.length > 0) this.omissions.push(`${lead}, since ${limit}: ${listOf(overLimit)}.`);
    }
    for (const omission of this.omissions) this.tellOnce(omission);
    this.onOffers();
  }

  private tellOnce(text: string): void {
    if (!this.told.has(text) && !this.closed) this.context.notify(text);
    this.told.add(text);
  }
}
