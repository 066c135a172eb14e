// The protocol's methods, and the threads that one editor has open.
import { randomBytes } from "node:crypto";
import { isAbsolute } from "node:path";
import { agent, type AgentConnection, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";
import type {
  InitializeResponse,
  LoadSessionResponse,
  NewSessionRequest,
  NewSessionResponse,
  ResumeSessionRequest,
} from "@agentclientprotocol/sdk";
import { abortable, AnnalError, type BridgeContext, type Client, codeOf, messageOf } from "annal/plugin";
import { Editor } from "./editor.ts";
import { modesWith } from "./modes.ts";
import { Thread } from "./thread.ts";

declare const ANNAL_VERSION: string | undefined;

/** A session's id, and for a thread also its first message and a random word. */
const THREAD_ID = /^([0-9a-f]{8,64})(?:-(\d{1,15})-[0-9a-f]+)?$/;

const ERROR_CODES: Record<string, number> = { usage: -32602, input: -32602, "not-found": -32002 };
const INTERNAL_ERROR = -32603;

const ABOUT: InitializeResponse = {
  protocolVersion: 1,
  agentInfo: { name: "annal", title: "Annal", version: typeof ANNAL_VERSION === "string" ? ANNAL_VERSION : "0.0.0" },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { embeddedContext: true, image: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { resume: {}, close: {}, additionalDirectories: {} },
  },
  authMethods: [],
};

/** The SDK would show any other error as "Internal error". */
async function withErrorCode<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    throw new RequestError(ERROR_CODES[codeOf(error) ?? ""] ?? INTERNAL_ERROR, messageOf(error));
  }
}

function placementIn(cwd: string): { cwd: string } {
  if (!isAbsolute(cwd)) throw new AnnalError("usage", `cwd must be an absolute path, not "${cwd}".`);
  return { cwd };
}

/** The folders belong to the client, so each thread has only those that it was opened with. */
async function addFolders(client: Client, paths: string[] = []): Promise<void> {
  try {
    for (const path of paths) await client.addFolder({ path });
  } catch (error) {
    await client.close();
    throw error;
  }
}

class Server {
  readonly connection: AgentConnection;
  /** The threads, with the most recently used last. */
  private readonly threads = new Set<Thread>();
  private showsNotices = false;

  constructor(
    private readonly context: BridgeContext,
    private readonly separate: boolean,
  ) {
    this.connection = agent({ name: "annal" })
      .onRequest("initialize", ({ params }) => {
        this.showsNotices = Boolean(params.clientCapabilities?.session?.notices);
        return ABOUT;
      })
      .onRequest("session/new", ({ params }) => withErrorCode(() => this.begin(params)))
      .onRequest("session/load", ({ params }) => withErrorCode(() => this.reopen(params, true)))
      .onRequest("session/resume", ({ params }) => withErrorCode(() => this.reopen(params, false)))
      .onRequest("session/close", ({ params }) => withErrorCode(() => this.close(params.sessionId)))
      .onRequest("session/set_mode", ({ params }) =>
        withErrorCode(() => this.thread(params.sessionId).setMode(params.modeId)),
      )
      .onRequest("session/prompt", ({ params, signal }) =>
        withErrorCode(async () => ({ stopReason: await this.thread(params.sessionId).prompt(params.prompt, signal) })),
      )
      .onNotification("session/cancel", ({ params }) => this.find(params.sessionId)?.cancel())
      .connect(ndJsonStream(context.peer!.writable, context.peer!.readable));
  }

  private async begin({ cwd, mcpServers, additionalDirectories }: NewSessionRequest): Promise<NewSessionResponse> {
    const client = await (this.separate
      ? this.context.create(placementIn(cwd))
      : this.context.open(undefined, placementIn(cwd)));
    await addFolders(client, additionalDirectories);
    const { messages, settings } = await client.status();
    const sessionId = `${client.session}-${messages}-${randomBytes(4).toString("hex")}`;
    const thread = this.add(sessionId, client, mcpServers);
    // The editor must receive the thread's id before any update for it.
    setTimeout(() => void thread.follow().catch((error: unknown) => thread.editor.warn(messageOf(error))));
    return { sessionId, modes: modesWith(settings.mode) };
  }

  private async reopen(request: ResumeSessionRequest, replays: boolean): Promise<LoadSessionResponse> {
    const { sessionId, cwd, mcpServers = [] } = request;
    const [, session, first = "0"] = THREAD_ID.exec(sessionId) ?? [];
    if (!session) throw RequestError.sessionNotFound(sessionId);
    const client = await this.context.open(session, placementIn(cwd));
    await addFolders(client, request.additionalDirectories);
    const earlier = this.find(sessionId);
    const thread = this.add(sessionId, client, mcpServers);
    await earlier?.close();
    await thread.follow(replays ? Number(first) : undefined);
    return { modes: modesWith((await client.status()).settings.mode) };
  }

  private async close(id: string): Promise<object> {
    await this.thread(id).close();
    return {};
  }

  private add(id: string, client: Client, servers: NewSessionRequest["mcpServers"]): Thread {
    return new Thread(client, new Editor(this.connection, id, this.showsNotices), this.threads, servers, this.context);
  }

  private find(id: string): Thread | undefined {
    return [...this.threads].findLast(({ editor }) => editor.sessionId === id);
  }

  private thread(id: string): Thread {
    const thread = this.find(id);
    if (!thread) throw RequestError.sessionNotFound(id);
    return thread;
  }

  /** A running turn is not cancelled: a terminal carries it on, or the next opening does. */
  async leave(): Promise<void> {
    this.connection.close();
    await Promise.all([...this.threads].map((thread) => thread.leave()));
  }
}

export async function serve(args: string[], context: BridgeContext): Promise<void> {
  const unknown = args.find((arg) => arg !== "--separate");
  if (unknown !== undefined) throw new AnnalError("usage", `Unknown argument: ${unknown}; see \`annal acp --help\`.`);
  const server = new Server(context, args.length > 0);
  await abortable(server.connection.closed, context.signal).finally(() => server.leave());
}
