// An editor, played by the client of the Agent Client Protocol's own SDK.
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { localCommandsOf } from "../../bin/services/local-commands.ts";
import { connect, type BridgeContext, type Client } from "../../core/index.ts";
import { serve } from "../../plugins/bridges/acp/server.ts";
import type { Chat } from "./chat.ts";
import type { Annal } from "./cli.ts";
import { afterTest, until } from "./scratch.ts";

interface Asked {
  toolCall: any;
  options: any[];
  /** Aborts when Annal withdraws the request. */
  signal: AbortSignal;
  /** With no option, the request is cancelled. */
  choose(optionId?: string): void;
}

export class TestEditor {
  readonly updates: any[] = [];
  readonly asked: Asked[] = [];
  private readonly connection;
  private taken = 0;

  constructor(
    output: WritableStream<Uint8Array>,
    input: ReadableStream<Uint8Array>,
    readonly cwd: string,
  ) {
    this.connection = client()
      .onNotification(
        "session/update",
        ({ params }) => void this.updates.push({ of: params.sessionId, ...params.update }),
      )
      .onRequest("session/request_permission", async ({ params, signal }) => {
        const optionId = await new Promise<string | undefined>((choose) =>
          this.asked.push({ ...params, signal, choose }),
        );
        return { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
      })
      .connect(ndJsonStream(output, input));
  }

  /** The bridge in this process, with clients of the chat's host. */
  static async of(chat: Chat, clientCapabilities = {}) {
    const [up, down] = [new TransformStream(), new TransformStream()];
    const stopping = new AbortController();
    const open = async (): Promise<Client> => connect(chat.host, { cwd: chat.cwd, flags: {}, attended: false });
    const commands = async () => localCommandsOf(chat.setup);
    const context = {
      open,
      commands,
      signal: stopping.signal,
      peer: { readable: up.readable, writable: down.writable },
    };
    const served = serve([], context as unknown as BridgeContext).catch(() => {});
    afterTest(() => (stopping.abort(), served));
    const editor = new TestEditor(up.writable, down.readable, chat.cwd);
    await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
    return editor;
  }

  static async start(annal: Annal, ...flags: string[]) {
    const running = annal.start("acp", ...flags);
    const { stdin, stdout } = running.child;
    const input = (Readable.toWeb(stdout) as ReadableStream).pipeThrough(new TextEncoderStream());
    const editor = new TestEditor(Writable.toWeb(stdin), input, annal.cwd);
    await editor.request("initialize", { protocolVersion: 1 });
    afterTest(() => (stdin.end(), running.finished));
    return Object.assign(editor, running);
  }

  async request(method: string, params: object): Promise<any> {
    try {
      return await this.connection.agent.request(method, params);
    } finally {
      // The SDK hands on a notification some ticks after a response that followed it.
      await new Promise(setImmediate);
    }
  }

  async open(more: object = {}): Promise<string> {
    return (await this.request("session/new", { cwd: this.cwd, mcpServers: [], ...more })).sessionId;
  }

  load(sessionId: string) {
    return this.request("session/load", { sessionId, cwd: this.cwd, mcpServers: [] });
  }

  async prompt(sessionId: string, words: string | object[]): Promise<string> {
    const prompt = typeof words === "string" ? [{ type: "text", text: words }] : words;
    return (await this.request("session/prompt", { sessionId, prompt })).stopReason;
  }

  cancel(sessionId: string) {
    return this.connection.agent.notify("session/cancel", { sessionId });
  }

  async nextRequest() {
    await until(() => this.asked[this.taken], "a permission request");
    return this.asked[this.taken++]!;
  }

  all(kind: string, thread?: string) {
    return this.updates.filter(({ sessionUpdate, of }) => sessionUpdate === kind && (!thread || of === thread));
  }

  text(kind = "agent_message_chunk", thread?: string) {
    return this.all(kind, thread)
      .map(({ content }) => content.text)
      .join("");
  }

  /** Each call as the editor would show it now. */
  calls() {
    const calls = new Map<string, any>();
    for (const each of this.updates.filter(({ toolCallId }) => toolCallId)) {
      if (each.sessionUpdate !== "tool_call" && !calls.has(each.toolCallId))
        throw new Error("An unknown call changed.");
      calls.set(each.toolCallId, { ...calls.get(each.toolCallId), ...each });
    }
    return [...calls.values()];
  }
}
