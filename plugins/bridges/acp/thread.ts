// Connects one of the editor's threads to a session, which other threads and terminals may share.
import type { ContentBlock, McpServer, StopReason } from "@agentclientprotocol/sdk";
import {
  abortable,
  AnnalError,
  type BridgeContext,
  type Client,
  formatCount,
  type Input,
  messageOf,
  parseSlashLine,
  type Mode,
  newInputId,
  type Notification,
  type Question,
  type SessionEvent,
  type SlashContext,
} from "annal/plugin";
import { type ListedCommand, sendPrompt, takesArguments, textOf, withHostCommands } from "../../lib/commands.ts";
import { fenced } from "../../lib/format.ts";
import { escaped } from "./content.ts";
import type { Editor } from "./editor.ts";
import { supplyOf } from "./mcp.ts";
import { messageOfPrompt } from "./prompt.ts";
import { Questions } from "./questions.ts";
import { endOfChat } from "./replay.ts";
import { Transcript } from "./transcript.ts";

const REPLACED =
  "An erasure or another branch has changed this session, so this thread may show text that it no longer has. Open the thread again.";

interface Prompt {
  controller: AbortController;
  /** The inputs that this prompt has queued, each with the reason that its turn stopped. */
  inputs: Map<string, StopReason>;
  /** True while the prompt's slash command runs, which may queue inputs and show panes. */
  inCommand?: boolean;
  /** Whether the host counts on this thread to answer. Unset until the prompt is ready for questions. */
  attends?: boolean;
}

export class Thread {
  private transcript!: Transcript;
  private questions!: Questions;
  private following: Promise<void> | undefined;
  private running: Prompt | undefined;
  private settled: Promise<unknown> = Promise.resolve();
  /** The first input of the session's open turn. */
  private turn: string | undefined;
  /** The first input of a suspended turn that a prompt of this thread resumed. */
  private resumed: string | undefined;
  private stopReason: StopReason = "end_turn";
  private showsTurn = true;
  private open: Question[] = [];
  private mode: Mode | undefined;
  private serverProblems: string | undefined;

  /** `all` holds the editor's threads, with the most recently used last. */
  constructor(
    private readonly client: Client,
    readonly editor: Editor,
    private readonly all: Set<Thread>,
    private readonly servers: McpServer[],
    private readonly context: BridgeContext,
  ) {
    all.add(this);
  }

  /** Shows the chat from message `first` on, or else from now. Only the first call counts. */
  follow(first?: number): Promise<void> {
    this.following ??= this.catchUp(first);
    return this.following;
  }

  async prompt(blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    if (this.running && messageOfPrompt(blocks, "/").text.trim() === "/cancel") {
      this.cancel();
      return this.settled.then(() => "end_turn");
    }
    if (this.running) throw new AnnalError("usage", "This thread is still answering; wait for that, or cancel it.");
    const prompt: Prompt = { controller: new AbortController(), inputs: new Map() };
    this.running = prompt;
    this.all.delete(this);
    this.all.add(this);
    // The signal also aborts when the editor disconnects, which must not cancel the turn.
    signal.addEventListener("abort", () => setImmediate(() => this.editor.gone || prompt.controller.abort()));
    const answering = this.answer(blocks, prompt).finally(async () => {
      this.running = undefined;
      this.questions?.show([]);
      await this.client.attend({ attended: false }).catch(() => {});
    });
    this.settled = answering.catch(() => {});
    return answering;
  }

  cancel(): void {
    this.running?.controller.abort();
  }

  async setMode(mode: string): Promise<object> {
    await this.client.set({ mode: mode as Mode });
    await this.showStatus();
    return {};
  }

  async close(): Promise<void> {
    this.cancel();
    await this.settled;
    await this.leave();
  }

  async leave(): Promise<void> {
    this.all.delete(this);
    // The host may outlive this thread, so the thread's MCP servers are removed from it.
    const holdsServers = this.serverProblems !== undefined && !this.siblings.some(({ running }) => running);
    if (holdsServers) await this.client.command({ name: "mcp-supply", args: supplyOf([]) }).catch(() => {});
    await this.client.close();
  }

  private get siblings(): Thread[] {
    return [...this.all].filter((other) => other !== this && other.client.session === this.client.session);
  }

  private get isSiblingsTurn(): boolean {
    return this.siblings.some(({ running }) => running?.inputs.has(this.turn!));
  }

  private async catchUp(first: number | undefined): Promise<void> {
    let waiting: Notification[] | undefined = [];
    let nextEvent = 0;
    const take = (notification: Notification): void => {
      if (notification.type === "replaced") nextEvent = 0;
      if (waiting) waiting.push(notification);
      else if (notification.type !== "event" || notification.event.seq >= nextEvent) this.take(notification);
    };
    this.client.subscribe(take);
    const { cwd, events, messages, turn, streamed, questions, settings } = await this.client.status();
    waiting = waiting.filter(({ type }) => type === "event" || type === "notice");
    nextEvent = events;
    this.transcript = new Transcript(this.editor, cwd);
    this.questions = new Questions(this.client, this.editor, this.transcript, () => this.cancel());
    this.turn = turn?.inputs[0];
    this.showsTurn = !this.isSiblingsTurn;
    this.open = questions;
    this.mode = settings.mode;

    const from = first ?? (this.showsTurn ? turn?.calls[0]?.call : undefined) ?? messages;
    const end = await endOfChat(this.client, from, messages);
    const leftOut = (end[0]?.id ?? from) - from;
    const note = `_${formatCount(leftOut)} earlier messages are not shown. Annal still remembers them._\n\n`;
    if (leftOut > 0) this.editor.chunk("agent_message_chunk", note);
    for (const message of end) this.transcript.replay(message);
    if (this.showsTurn) this.transcript.take({ type: "delta", of: "text", text: streamed });
    const missed = waiting;
    waiting = undefined;
    for (const notification of missed) take(notification);
    await this.listCommands();
  }

  private async commands(wanted?: string): Promise<ListedCommand<SlashContext>[]> {
    return withHostCommands(await this.context.commands(this.client.session), this.client, { wanted });
  }

  private async listCommands(): Promise<void> {
    const availableCommands = (await this.commands()).map(({ name, description, usage }) => ({
      name,
      description,
      ...(usage && { input: { hint: usage } }),
    }));
    this.editor.update({ sessionUpdate: "available_commands_update", availableCommands });
  }

  private take(notification: Notification): void {
    const { running } = this;
    if (notification.type === "event") this.note(notification.event);
    if (notification.type === "replaced") this.editor.warn(REPLACED);
    if (notification.type === "commands") this.listCommands().catch(() => {});
    if (notification.type === "questions") this.showQuestions(notification.questions);
    if (notification.type === "notice" && (running || this.showsTurn)) this.editor.notice(notification);
    if (notification.type === "pane" && running?.inCommand) {
      const { text, format } = notification.detail;
      this.editor.chunk("agent_message_chunk", `${fenced(text, format === "diff" ? format : "")}\n`);
    }
    const event = notification.type === "event" ? notification.event : undefined;
    const isOwnMessage = event?.type === "message" && running?.inputs.has(event.body.input!);
    if (this.showsTurn && !isOwnMessage) this.transcript.take(notification);
  }

  private note({ type, body }: SessionEvent): void {
    const { running } = this;
    if (type === "input.queued" && running?.inCommand) running.inputs.set(body.input, "end_turn");
    if (type === "turn.started") {
      this.turn = body.input;
      const latest = [...this.all].findLast(({ client }) => client.session === this.client.session);
      this.showsTurn = running?.inputs.has(body.input) || (latest === this && !this.isSiblingsTurn);
    }
    if (type === "request") this.stopReason = body.noCalls ? "max_turn_requests" : "end_turn";
    if (type === "response" && body.outcome === "cut") this.stopReason = "max_tokens";
    if (type === "turn.ended") {
      this.turn = undefined;
      for (const input of body.inputs) if (running?.inputs.has(input)) running.inputs.set(input, this.stopReason);
    }
    if (type === "settings" || type === "turn.ended") this.showStatus().catch(() => {});
  }

  /** A thread gets questions only while its prompt runs, so that an editor cannot auto-approve a terminal's calls. */
  private showQuestions(open = this.open): void {
    this.open = open;
    const { running } = this;
    if (running?.attends === undefined || running.controller.signal.aborted) return this.questions.show([]);
    const own = open.filter((question) => this.isOwn(question, running));
    this.questions.show(own);
    // The host must not wait for this thread to answer a question that it is not shown.
    const attends = own.length > 0 || open.length === 0;
    if (attends === running.attends) return;
    running.attends = attends;
    this.client.attend({ attended: attends }).catch(() => {});
  }

  private isOwn({ kind }: Question, { inputs, inCommand }: Prompt): boolean {
    const { turn } = this;
    if (this.isSiblingsTurn) return false;
    if (turn === undefined || turn === this.resumed || inputs.has(turn)) return true;
    // A call that a crash cut short holds up every prompt, and a slash command may ask during any turn.
    return kind === "recovery" || (kind === "question" && inCommand === true);
  }

  private async showStatus(): Promise<void> {
    const { settings, contextTokens: used, contextWindow: size } = await this.client.status();
    if (settings.mode !== this.mode)
      this.editor.update({ sessionUpdate: "current_mode_update", currentModeId: settings.mode });
    this.mode = settings.mode;
    if (size && used) this.editor.update({ sessionUpdate: "usage_update", used, size });
  }

  private async answer(blocks: ContentBlock[], prompt: Prompt): Promise<StopReason> {
    const { signal } = prompt.controller;
    await this.follow();
    const message = messageOfPrompt(blocks, this.transcript.cwd);
    // Text that starts with a slash and names no command, such as a path, is a message.
    const { name, args = "" } = parseSlashLine(message.text.trim()) ?? {};
    const isNamed = (each: { name: string }): boolean => each.name === name || each.name === name?.toLowerCase();
    let command = name ? (await this.commands()).find(isNamed) : undefined;
    // Supplying the servers waits for a pull, which a local command need not.
    if (!command || command.inHost) await this.supplyServers();
    if (name) command ??= (await this.commands(name)).find(isNamed);
    const { turn, activity } = await this.client.status();
    if (turn && activity.doing === "nothing") this.resumed = turn.inputs[0];
    await this.client.attend({ attended: true });
    prompt.attends = true;
    if (signal.aborted) return "cancelled";
    this.showQuestions();
    if (command) await this.command(command, args.trim(), message, prompt);
    else await this.submit(message, prompt);

    let stopReason: StopReason = "end_turn";
    for (const id of prompt.inputs.keys()) stopReason = await this.resultOf(id, prompt);
    return signal.aborted ? "cancelled" : stopReason;
  }

  /** This runs before each prompt, since another thread may have supplied its own servers, and a new host has none. */
  private async supplyServers(): Promise<void> {
    if ([this, ...this.siblings].every(({ servers }) => servers.length === 0)) return;
    const supplied = this.client.command({ name: "mcp-supply", args: supplyOf(this.servers) });
    const problems = await supplied.then(({ text = "" }) => text, messageOf);
    if (problems && problems !== this.serverProblems) this.editor.warn(problems);
    this.serverProblems = problems;
  }

  private async submit(message: Input, prompt: Prompt): Promise<void> {
    const id = newInputId();
    prompt.inputs.set(id, "end_turn");
    await this.client.submit({ ...message, id });
    await this.client.start({ summaries: "eager" });
  }

  private async command(
    command: ListedCommand<SlashContext>,
    args: string,
    message: Input,
    prompt: Prompt,
  ): Promise<void> {
    const { signal } = prompt.controller;
    if (args && !takesArguments(command)) throw new AnnalError("usage", `/${command.name} takes nothing after it.`);
    prompt.inCommand = true;
    try {
      const note = (text: string): void => this.editor.notice({ level: "info", text });
      const output = command.prompt
        ? sendPrompt(this.client, command.name, message)
        : command.run(args, { client: this.client, cwd: this.transcript.cwd, note });
      const text = textOf(await abortable(Promise.resolve(output), signal));
      if (text) this.editor.chunk("agent_message_chunk", text.includes("\n") ? fenced(text) : escaped(text));
      if (command.name === "reload") await this.listCommands();
      await this.showStatus();
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      prompt.inCommand = false;
    }
  }

  /** Stopping this thread's turn also empties the queue. A prompt that is still queued is only withdrawn. */
  private async stopWork(id: string, inputs: Prompt["inputs"]): Promise<void> {
    if ((await this.client.withdraw({ id })).text !== undefined) return;
    if (!(await this.client.status()).turn?.inputs.includes(id)) return;
    const { withdrawn = [] } = await this.client.cancel({ input: id, queue: true });
    for (const { text } of withdrawn.filter((each) => !inputs.has(each.id)))
      this.editor.chunk("agent_message_chunk", `\n\nThis queued message was not sent:\n\n${fenced(text)}\n`);
  }

  private async resultOf(id: string, { controller: { signal }, inputs }: Prompt): Promise<StopReason> {
    const result = this.client.result({ id });
    await abortable(result, signal).catch(async () => {
      if (signal.aborted) await this.stopWork(id, inputs);
    });
    const { outcome, error } = await result;
    if (outcome === "answered") return inputs.get(id)!;
    if (signal.aborted || outcome === "cancelled" || outcome === "withdrawn") return "cancelled";
    throw new AnnalError("turn-failed", error ?? "The turn failed.");
  }
}
