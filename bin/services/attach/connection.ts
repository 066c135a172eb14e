// One attached client, as its host sees it: JSON-RPC 2.0, a message a line.
import { realpathSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createJSONRPCErrorResponse, createJSONRPCNotification, JSONRPCServer } from "json-rpc-2.0";
import {
  AnnalError,
  applySettings,
  checkChoices,
  checkSettings,
  CLOSED,
  codeOf,
  isObject,
  linesOf,
  messageOf,
  quietly,
} from "../../../core/index.ts";
import type { Launch, TurnResult } from "../../../core/index.ts";
import type { Door } from "./socket-server.ts";
import { forgetTickets, ONCE, runOnce } from "../../../core/host/send-once.ts";
import { checkParameters } from "../../../core/api/methods.ts";
import {
  FAILED,
  type Hello,
  type HostClient,
  type Method,
  methodsOf,
  mismatch,
  PROTOCOL,
  type Role,
  type Welcome,
} from "./protocol.ts";

/** A client that lets this much pile up is dropped. It catches up from the journal when it comes back. */
const MAX_UNREAD_BYTES = 32_000_000;
/** How long a leaving host waits for commands under way, and for its last answers to be read. */
const FAREWELL_MS = 2000;

const NEVER = new Promise<never>(() => {});

function launchOf({ cwd, flags = {}, env, role }: Hello): Launch {
  const isDirectory = typeof cwd === "string" && isAbsolute(cwd) && quietly(() => statSync(cwd).isDirectory());
  if (!isDirectory) throw new AnnalError("usage", "`cwd` must be the absolute path of a directory.");
  const isEnvironment =
    env === undefined || (isObject(env) && Object.values(env).every((value) => typeof value === "string"));
  if (!isEnvironment) throw new AnnalError("usage", "`env` must be an object of strings.");
  return {
    cwd: realpathSync(cwd),
    env,
    flags: applySettings({}, checkSettings(flags)),
    attended: false,
    leaves: role === "brief",
  };
}

export class Guest {
  role: Role | undefined;
  private readonly rpc = new JSONRPCServer({ errorListener: () => {} });
  private readonly commands = new Set<Promise<unknown>>();
  private client: HostClient | undefined;
  private dismissed = false;

  constructor(
    private readonly door: Door,
    private readonly socket: Socket,
  ) {
    this.rpc.mapErrorToJSONRPCErrorResponse = (id, error) =>
      createJSONRPCErrorResponse(id, FAILED, messageOf(error), { code: codeOf(error) });
    this.rpc.addMethod("hello", (hello: Hello) => this.welcome(hello));
  }

  /** Resolves when the client has gone, however that was. */
  async serve(): Promise<void> {
    try {
      for await (const { text } of linesOf(this.socket, "the socket")) {
        if (!this.dismissed) void this.answer(text);
      }
    } catch {
      // A broken connection, or bytes that are no line of text, end this guest alone.
    }
    this.socket.destroy();
    await this.leave();
  }

  notify(method: string, params?: object): void {
    this.send(createJSONRPCNotification(method, params));
  }

  async sendAway(): Promise<void> {
    this.dismissed = true;
    const patience = sleep(FAREWELL_MS, undefined, { ref: false });
    await Promise.race([Promise.allSettled(this.commands).then(() => sleep(0)), patience]);
    await Promise.race([new Promise<void>((resolve) => this.socket.end(resolve)), patience]);
    this.socket.destroy();
    await this.leave();
  }

  private async answer(text: string): Promise<void> {
    try {
      const response = await this.rpc.receiveJSON(text);
      if (response) this.send(response);
    } catch {
      this.socket.destroy();
    }
  }

  private send(message: unknown): void {
    if (this.socket.writableLength > MAX_UNREAD_BYTES) this.socket.destroy();
    if (this.socket.writable) this.socket.write(`${JSON.stringify(message)}\n`);
  }

  private async welcome(hello: Hello): Promise<Welcome> {
    const { house } = this.door;
    if (hello?.protocol !== PROTOCOL) throw new AnnalError("usage", mismatch(PROTOCOL, hello?.protocol, process.pid));
    const launch = launchOf(hello);
    this.rpc.removeMethod("hello");
    const { host } = house;
    await host
      .runAs(launch, async () => {
        // A client that only reads can do without. Any other meets the fault again with its first message.
        await host.refresh(launch).catch(() => {});
        checkChoices(host, launch.flags);
      })
      .catch((error: unknown) => {
        this.rpc.addMethod("hello", (again: Hello) => this.welcome(again));
        throw error;
      });
    if (this.dismissed || this.socket.destroyed) throw CLOSED;
    this.role = hello.role;
    this.client = house.connect(launch);
    this.client.subscribe((notification) => this.notify("notification", notification));

    const methods = methodsOf(this.client);
    for (const [name, method] of methods) this.rpc.addMethod(name, (params) => this.call(name, method, params ?? {}));
    this.rpc.addMethod("stop", () => this.stopServing());
    this.rpc.addMethod(
      "goodbye",
      (params) => isObject(params) && forgetTickets(house.host.session, String(params.client)),
    );
    const { id: session, state } = house.host.session;
    return {
      protocol: PROTOCOL,
      session,
      pid: process.pid,
      role: house.role,
      events: state.events,
      methods: [...methods.keys()],
      env: launch.env && true,
    };
  }

  private async call(name: string, method: Method, params: unknown): Promise<unknown> {
    checkParameters(name, params);
    const work = (async () => runOnce(() => this.door.house.host.session, name, method, params))();
    if (ONCE.includes(name)) this.commands.add(work);
    const result = await work.finally(() => this.commands.delete(work));
    // A host that is leaving stops its queue. That is no answer for those who wait on it.
    const isCutShort = name === "idle" || (name === "result" && (result as TurnResult).outcome === "suspended");
    return isCutShort && (this.door.leaving || this.door.house.host.inbox.paused) ? NEVER : result;
  }

  /** Ends `annal serve`, whether it is the host or stands by. */
  private stopServing(): { stopped: number } {
    const { house, guests } = this.door;
    const standingBy = [...guests].filter(({ role }) => role === "serve");
    for (const guest of standingBy) guest.notify("stop");
    if (house.role === "serve") setImmediate(() => house.stop());
    return { stopped: standingBy.length + Number(house.role === "serve") };
  }

  private async leave(): Promise<void> {
    const { client } = this;
    this.client = undefined;
    // While the host leaves, an open question is suspended with its turn, and not refused.
    if (!this.door.leaving) await client?.attend({ attended: false });
    await client?.close();
  }
}
