// One server through the official client. Answers are read loosely, so that one odd tool or block spoils no other.
import { Client, SdkError } from "@modelcontextprotocol/client";
import { afterRunningFor, isObject, type JsonObject, messageOf, type ProcessSpec } from "annal/plugin";
import * as z from "zod/mini";
import type { Endpoint } from "./definition.ts";
import { NoAnswer, NotTaken } from "./failures.ts";
import type { StoredLogin } from "./logins.ts";
import { RemoteTransport } from "./remote-transport.ts";
import { describeProgress } from "./results.ts";
import { ServerProcess } from "./stdio-transport.ts";

declare const ANNAL_VERSION: string | undefined;

const MOST_PAGES = 100;
const MOST_LISTED = 2000;
const LONGEST_CALL_MS = 3_600_000;

const ANY_RESULT = z.looseObject({});

/** The client's own timer counts the time in which Annal is suspended, and would drop an answer that came in time. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

/** For each list that a server may have, its method and the capability that announces it. */
const LISTS = {
  tools: ["tools/list", "tools"],
  prompts: ["prompts/list", "prompts"],
  resources: ["resources/list", "resources"],
  resourceTemplates: ["resources/templates/list", "resources"],
} as const;

export type Capability = "tools" | "prompts" | "resources";
const CAPABILITIES: Capability[] = ["tools", "prompts", "resources"];

export interface Watcher {
  signal: AbortSignal;
  progress?(this: void, text: string): void;
}

interface Listener {
  /** The server has gone by itself. */
  onFault(fault: string): void;
  /** A list may differ from what was last read. */
  onListChanged(capability: Capability): void;
}

export class Connection {
  readonly transport: ServerProcess | RemoteTransport;
  private readonly client = new Client({
    name: "annal",
    version: typeof ANNAL_VERSION === "string" ? ANNAL_VERSION : "0.0.0",
  });

  constructor(target: ProcessSpec | (Endpoint & { login: StoredLogin }), listener: Listener) {
    const onRenewal = (): void => CAPABILITIES.forEach((capability) => listener.onListChanged(capability));
    this.transport = "url" in target ? new RemoteTransport(target, target.login, onRenewal) : new ServerProcess(target);
    this.client.onclose = () => this.transport.fault && listener.onFault(this.transport.fault);
    for (const capability of CAPABILITIES) {
      const method = `notifications/${capability}/list_changed` as const;
      this.client.setNotificationHandler(method, () => listener.onListChanged(capability));
    }
  }

  connect(): Promise<void> {
    return this.client.connect(this.transport, NO_TIMEOUT);
  }

  has(capability: Capability): boolean {
    return Boolean(this.client.getServerCapabilities()?.[capability]);
  }

  /** Reads every page of a list, within the time that `signal` gives. Past the limit, only a list of tools is an error. */
  async list(name: keyof typeof LISTS, signal?: AbortSignal): Promise<JsonObject[]> {
    const [method, capability] = LISTS[name];
    if (!this.has(capability)) return [];
    let items: JsonObject[] = [];
    let params = {};
    for (let pages = 0; pages < MOST_PAGES && items.length <= MOST_LISTED; pages++) {
      const page = await this.client.request({ method, params }, ANY_RESULT, { ...NO_TIMEOUT, signal });
      if (!Array.isArray(page[name])) throw new Error(`its answer to ${method} holds no list`);
      items = items.concat(page[name].filter(isObject) as JsonObject[]);
      if (!page.nextCursor && items.length <= MOST_LISTED) return items;
      params = { cursor: page.nextCursor };
    }
    if (name !== "tools") return items.slice(0, MOST_LISTED);
    throw new Error(`it lists over ${MOST_LISTED} tools or ${MOST_PAGES} pages`);
  }

  /**
   * Gives up after `seconds` with neither an answer nor progress. The server is told of that, and of a cancel.
   * What it throws is a sentence for the model or the user.
   */
  async request(method: string, params: JsonObject, seconds: number, watcher: Watcher): Promise<JsonObject> {
    const { signal, progress } = watcher;
    const ending = new AbortController();
    const end = (): void => ending.abort(signal.reason);
    if (signal.aborted) end();
    signal.addEventListener("abort", end);
    const stopTotal = afterRunningFor(LONGEST_CALL_MS, end);
    let stopSilence = afterRunningFor(seconds * 1000, end);
    try {
      const result = await this.client.request({ method, params }, ANY_RESULT, {
        ...NO_TIMEOUT,
        signal: ending.signal,
        onprogress(update) {
          stopSilence();
          stopSilence = afterRunningFor(seconds * 1000, end);
          progress?.(describeProgress(update));
        },
      });
      return result as JsonObject;
    } catch (error) {
      const unsure = (cause: string): Error =>
        new Error(method === "tools/call" ? `${cause}; the call may have taken effect.` : `${cause}.`);
      if (signal.aborted) throw unsure("The turn was interrupted, and the server was told to stop");
      if (ending.signal.aborted)
        throw unsure(`The server gave no answer in time (${seconds} s of silence, or an hour in all)`);
      if (this.transport.fault) throw unsure(`The server stopped, as ${this.transport.fault}`);
      if (error instanceof NoAnswer) throw unsure(`The server failed, as ${error.message}`);
      if (error instanceof NotTaken)
        throw new Error(`The server did not take the request, as ${error.message}.`, { cause: error });
      throw error instanceof SdkError ? unsure(messageOf(error)) : error;
    } finally {
      stopTotal();
      stopSilence();
      signal.removeEventListener("abort", end);
    }
  }
}
