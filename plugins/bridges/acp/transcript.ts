// Shows the chat in a thread: messages, streamed text, and the status of each call.
import type { PlanEntry, ToolCall, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { clipMiddle, type Message, type Notification, toMessage } from "annal/plugin";
import { STAND_IN, standInNote } from "../../lib/stand-ins.ts";
import { callIdOf, describeCall, describeResult, planOf } from "./calls.ts";
import { textContent } from "./content.ts";
import type { Editor } from "./editor.ts";
import { StreamedText } from "./streamed-text.ts";

/** The most that is shown of a message that the editor neither sent nor saw streamed. */
const MAX_CHARACTERS = 100_000;

export class Transcript {
  /** The calls that the editor knows and that have no result yet, by their message. */
  readonly calls = new Map<number, ToolCall>();
  private readonly plans = new Map<number, PlanEntry[] | undefined>();
  private readonly reply: StreamedText;
  private readonly thought: StreamedText;

  constructor(
    private readonly editor: Editor,
    readonly cwd: string,
  ) {
    this.reply = new StreamedText(editor, "agent_message_chunk");
    this.thought = new StreamedText(editor, "agent_thought_chunk");
  }

  take(notification: Notification): void {
    if (notification.type === "delta") (notification.of === "text" ? this.reply : this.thought).add(notification.text);
    if (notification.type === "stream-ended") for (const text of [this.reply, this.thought]) text.endAttempt();
    if (notification.type === "progress")
      this.updateCall(notification.call, { content: [textContent(notification.text)] });
    if (notification.type !== "event") return;
    const { event } = notification;
    if (event.type === "message") this.show({ ...toMessage(event), display: notification.display });
    if (event.type === "call.started") this.updateCall(event.body.call, { status: "in_progress" });
    if (event.type === "turn.ended") this.resetStreams();
  }

  replay(message: Message): void {
    this.show(message.kind === "talk" ? { ...message, text: clipMiddle(message.text, MAX_CHARACTERS) } : message);
  }

  private updateCall(call: number, change: Omit<ToolCallUpdate, "toolCallId">): void {
    if (!this.calls.has(call)) return;
    this.editor.update({ sessionUpdate: "tool_call_update", toolCallId: callIdOf(call), ...change });
  }

  /** Imported calls, results and notes are not shown in a thread. */
  private show(message: Message): void {
    const { kind, text, call, result } = message;
    // A thread has no place for a label, so it comes in Annal's voice, where the user's text cannot.
    if (message.erased && (kind === "talk" || kind === "user"))
      this.editor.chunk(
        "agent_thought_chunk",
        `Message ${message.id}${text ? ", which follows," : ""} was ${STAND_IN}.\n\n`,
      );
    if (kind === "talk") this.reply.finish(text);
    if (kind === "user" && (text || !message.erased))
      this.editor.chunk("user_message_chunk", clipMiddle(text, MAX_CHARACTERS));
    if (call) {
      const described = describeCall(message, this.cwd);
      described.title += standInNote(message);
      this.calls.set(message.id, described);
      this.plans.set(message.id, planOf(message));
      this.editor.update({ sessionUpdate: "tool_call", ...described });
    }
    if (result && this.calls.has(result.call)) {
      const entries = result.outcome === "done" && this.plans.get(result.call);
      const { title } = this.calls.get(result.call)!;
      const marked = message.erased && !title.endsWith(standInNote(message)) && { title: title + standInNote(message) };
      this.updateCall(result.call, { ...describeResult(message, this.cwd), ...marked });
      this.calls.delete(result.call);
      this.plans.delete(result.call);
      if (entries) this.editor.update({ sessionUpdate: "plan", entries });
    }
    this.resetStreams();
  }

  private resetStreams(): void {
    this.reply.reset();
    this.thought.reset();
  }
}
