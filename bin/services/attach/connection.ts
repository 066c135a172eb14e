// The host's side of one attached client. They speak JSON-RPC 2.0, one message to a line.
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
  type ClientTransport,
  CLOSED,
  codeOf,
  folderAt,
  forgetTickets,
  Host,
  isObject,
  type Launch,
  linesOf,
  localTransport,
  messageOf,
  METHODS,
  quietly,
  rowOf,
  type TurnResult,
} from "../../../core/index.ts";
import { FAILED, type Hello, mismatch, PROTOCOL, type Role, type Welcome } from "./protocol.ts";
import * as z from "zod/mini";

/** A client that leaves this much unread is dropped. It catches up from the journal when it reconnects. */
const MAX_UNREAD_BYTES = 32_000_000;
/** The longest line that a client reads. */
const MAX_ANSWER_BYTES = 64_000_000;
/** How long a closing host waits for running commands, and for its last answers to be read. */
const CLOSING_MS = 2000;

const NEVER = new Promise<never>(() => {});

/** What a connection needs of the server that accepted it. */
export interface ServerSide {
  readonly host: Host;
  readonly role: Role;
  readonly connections: Set<Connection>;
  readonly leaving: boolean;
  stop(): void;
}

function checkParameters(method: string, params: unknown): void {
  const schema = (rowOf(method).params?.(z) ?? z.object({})) as z.ZodMiniType;
  const [issue] = schema.safeParse(params).error?.issues ?? [];
  if (!issue) return;
  const what =
    issue.path.length > 0 ? `\`${issue.path.join(".")}\` is missing or wrong` : "The parameters are no object";
  throw new AnnalError("usage", `${what} in this call of \`${method}\`; docs/reference/methods.md says what it takes.`);
}

function launchOf({ cwd, folders = [], flags = {}, env, role }: Hello): Launch {
  const isDirectory = typeof cwd === "string" && isAbsolute(cwd) && quietly(() => statSync(cwd).isDirectory());
  if (!isDirectory) throw new AnnalError("usage", "`cwd` must be the absolute path of a directory.");
  const isEnvironment =
    env === undefined || (isObject(env) && Object.values(env).every((value) => typeof value === "string"));
  if (!isEnvironment) throw new AnnalError("usage", "`env` must be an object of strings.");
  if (!Array.isArray(folders)) throw new AnnalError("usage", "`folders` must be a list of absolute paths.");
  return {
    cwd: realpathSync(cwd),
    // A client that reconnects may name a folder that has been removed since, or replaced by a link.
    folders: folders.filter((path) => quietly(() => folderAt(path)) === path),
    env,
    flags: applySettings({}, checkSettings(flags)),
    attended: false,
    leaves: role === "brief",
  };
}

export class Connection {
  role: Role | undefined;
  private readonly rpc = new JSONRPCServer({ errorListener: () => {} });
  private readonly commands = new Set<Promise<unknown>>();
  private transport: ClientTransport | undefined;
  private closing = false;

  constructor(
    private readonly server: ServerSide,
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
        if (!this.closing) void this.answer(text);
      }
    } catch {
      // A broken connection, or bytes that are no line of text, end this connection alone.
    }
    this.socket.destroy();
    await this.leave();
  }

  notify(method: string, params?: object): void {
    this.send(createJSONRPCNotification(method, params));
  }

  async close(): Promise<void> {
    this.closing = true;
    const timeout = sleep(CLOSING_MS, undefined, { ref: false });
    await Promise.race([Promise.allSettled(this.commands).then(() => sleep(0)), timeout]);
    await Promise.race([new Promise<void>((resolve) => this.socket.end(resolve)), timeout]);
    this.socket.destroy();
    await this.leave();
  }

  private async answer(text: string): Promise<void> {
    try {
      const response = await this.rpc.receiveJSON(text);
      if (!response) return;
      const line = JSON.stringify(response);
      if (Buffer.byteLength(line) <= MAX_ANSWER_BYTES) return this.write(line);
      // The client would drop the connection at such a line, and ask again without end.
      const problem = `The call was carried out, but its answer is over ${MAX_ANSWER_BYTES / 1e6} MB, too large to pass on.`;
      this.send(createJSONRPCErrorResponse("id" in response ? response.id : null, FAILED, problem, { code: "input" }));
    } catch {
      this.socket.destroy();
    }
  }

  private send(message: unknown): void {
    this.write(JSON.stringify(message));
  }

  private write(line: string): void {
    if (this.socket.writableLength > MAX_UNREAD_BYTES) this.socket.destroy();
    if (this.socket.writable) this.socket.write(`${line}\n`);
  }

  private async welcome(hello: Hello): Promise<Welcome> {
    const { host, role } = this.server;
    if (hello?.protocol !== PROTOCOL) throw new AnnalError("usage", mismatch(PROTOCOL, hello?.protocol, process.pid));
    const launch = launchOf(hello);
    this.rpc.removeMethod("hello");

    await host
      .runAs(launch, async () => {
        // A client that only reads works despite a bad configuration. Others get the error at their first message.
        await host.refresh(launch).catch(() => {});
        checkChoices(host, launch.flags);
      })
      .catch((error: unknown) => {
        this.rpc.addMethod("hello", (again: Hello) => this.welcome(again));
        throw error;
      });
    if (this.closing || this.socket.destroyed) throw CLOSED;
    this.role = hello.role;
    const transport = (this.transport = localTransport(host, launch));
    transport.listen({ notification: (notification) => this.notify("notification", notification), lost() {} });
    const methods = Object.keys(METHODS);
    for (const name of methods) this.rpc.addMethod(name, (params) => this.call(transport, name, params ?? {}));
    this.rpc.addMethod("stop", () => this.stopServing());
    this.rpc.addMethod("goodbye", (params) => isObject(params) && forgetTickets(host.session, String(params.client)));
    const { id: session, state } = host.session;
    return {
      protocol: PROTOCOL,
      session,
      pid: process.pid,
      role,
      events: state.events,
      methods,
      env: launch.env && true,
    };
  }

  private async call(transport: ClientTransport, name: string, params: unknown): Promise<unknown> {
    checkParameters(name, params);
    const { once, waits } = rowOf(name);
    const work = transport.call(name, params);
    if (once) this.commands.add(work);
    const result = await work.finally(() => this.commands.delete(work));
    // A closing host stops its queue. Those who wait on it get no answer here, and ask the next host.
    const isCutShort = waits && (result === undefined || (result as TurnResult).outcome === "suspended");
    return isCutShort && (this.server.leaving || (this.server.host.inbox.paused && !this.server.host.swapping))
      ? NEVER
      : result;
  }

  /** Ends `annal serve`, whether it is the host or stands by. */
  private stopServing(): { stopped: number } {
    const { server } = this;
    const standingBy = [...server.connections].filter(({ role }) => role === "serve");
    for (const connection of standingBy) connection.notify("stop");
    if (server.role === "serve") setImmediate(() => server.stop());
    return { stopped: standingBy.length + Number(server.role === "serve") };
  }

  private async leave(): Promise<void> {
    const { transport } = this;
    this.transport = undefined;
    // While the host leaves, an open question is suspended with its turn, and not refused.
    if (!this.server.leaving) await transport?.call("attend", { attended: false });
    await transport?.close();
  }
}
