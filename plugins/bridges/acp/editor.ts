// Sends one thread's updates and requests to the editor.
import { randomUUID } from "node:crypto";
import type { AgentConnection, RequestPermissionRequest, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Notice } from "annal/plugin";
import { escaped } from "./content.ts";

export type ChunkKind = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

export class Editor {
  constructor(
    private readonly connection: AgentConnection,
    readonly sessionId: string,
    private readonly showsNotices: boolean,
  ) {}

  get gone(): boolean {
    return this.connection.signal.aborted;
  }

  /** Updates and responses are sent in order, so the caller need not wait for one. */
  update(update: SessionUpdate): void {
    this.connection.client.notify("session/update", { sessionId: this.sessionId, update }).catch(() => {});
  }

  chunk(sessionUpdate: ChunkKind, text: string, messageId: string = randomUUID()): void {
    if (text) this.update({ sessionUpdate, content: { type: "text", text }, messageId });
  }

  /** An editor that does not support notices gets only warnings and errors, among the replies. */
  notice({ level, text }: Notice): void {
    if (this.showsNotices) this.update({ sessionUpdate: "notice", severity: level, title: text });
    else if (level !== "info") this.chunk("agent_message_chunk", `\n\n> ${escaped(text).replaceAll("\n", "\n> ")}\n\n`);
  }

  warn(text: string): void {
    this.notice({ level: "warning", text });
  }

  /** Resolves to the chosen option, or to undefined if none was chosen. `signal` withdraws the request. */
  async ask(request: Omit<RequestPermissionRequest, "sessionId">, signal: AbortSignal): Promise<string | undefined> {
    const { outcome } = await this.connection.client.request(
      "session/request_permission",
      { sessionId: this.sessionId, ...request },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    return outcome.outcome === "selected" ? outcome.optionId : undefined;
  }
}
