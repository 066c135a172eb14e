// Runs a turn's tool calls, and gives each exactly one result.
import type { ToolContext, ToolResult } from "../api/plugin-context.ts";
import type { CheckedCall, Tool } from "../api/tool.ts";
import type { Attachment } from "../session/attachments.ts";
import type { CallOutcome, Message } from "../session/events.ts";
import type { PendingCall } from "../session/fold.ts";
import { recordResult, RESULT_CHARACTERS } from "../session/results.ts";
import type { Session } from "../session/session.ts";
import { abortable } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import type { JsonObject } from "../util/json.ts";
import { sha256 } from "../util/text.ts";
import { Approvals, offeredTools, type Proposal } from "./approval.ts";
import { parseInput } from "./arguments.ts";
import { withStoredFiles } from "./attachments.ts";
import { settingsOf } from "./chat-settings.ts";
import { argumentsToRun, keepIfMasked } from "./masked-calls.ts";
import { effectOf, permissionOf } from "./permission.ts";
import { processWrappingOf } from "./processes.ts";
import { blame, type Registered } from "./registry.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { NO_SANDBOX } from "./sandbox.ts";
import { throughWrappers, toolContextOf, toResult } from "./tool-context.ts";

/** How long a tool may take to stop after a cancel, and say what it had done. */
const GRACE_MS = 2000;
const MOST_AT_ONCE = 8;

const directoryDigestOf = ({ cwd }: Launch): string => sha256(cwd).slice(0, 12);

/**
 * The facts that are journaled with a call, so that it can run later as it was meant. Pass `input` for the user's own
 * call. A model's call must be the next message to be added.
 */
export function callOriginOf(
  session: Session,
  launch: Launch,
  written: string,
  input?: { id: string; keepSecrets?: boolean },
): { place: string; masked?: true } {
  const masked = keepIfMasked(session, input?.id ?? session.state.messages, written, input?.keepSecrets);
  return { place: directoryDigestOf(launch), masked: masked || undefined };
}

interface Ending extends ToolResult {
  outcome: CallOutcome;
  attachments?: Attachment[];
  kind?: "echo" | "work";
  /** After a cancel, an error does not say how far the call came. */
  thrown?: true;
}

interface Running {
  message: Message;
  ending: Ending | Promise<Ending>;
}

const failed = (error: unknown): Ending => ({ outcome: "failed", text: messageOf(error), thrown: true });

/** Runs the calls of one turn. */
export class CallRunner {
  /** The bytes of a result that the model will be shown. */
  resultBytes = RESULT_CHARACTERS;
  private readonly approvals: Approvals;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.approvals = new Approvals(host, launch, signal);
  }

  /**
   * Runs the first of `pending`, and with it the reads that follow a read. Their results are journaled in order.
   * When the signal aborts, this may throw and leave calls without a result.
   */
  async run(pending: PendingCall[]): Promise<Message[]> {
    const { session } = this.host;
    const firstAlone = pending.findIndex((each, at) => at >= MOST_AT_ONCE || !this.canShare(each));
    const running: Running[] = [];
    for (const each of firstAlone < 0 ? pending : pending.slice(0, Math.max(1, firstAlone))) {
      const message = session.message(each.call);
      const started = await this.start(message, each.phase).catch(failed);
      running.push({ message, ending: typeof started === "function" ? started().catch(failed) : started });
    }
    const results: Message[] = [];
    for (const { message, ending } of running) {
      const { outcome, thrown, ...result } = await ending;
      if (thrown) this.signal.throwIfAborted();
      results.push(
        recordResult(session, message, outcome, {
          ...result,
          ...(result.text.length > RESULT_CHARACTERS && (await this.offerLong(result))),
        }),
      );
    }
    return results;
  }

  /** Asks the tool for the result of a call that a crash cut short, and returns whether it had one. */
  async recover(call: Message): Promise<boolean> {
    const { host, launch, signal } = this;
    const found = host.registry.find("tool", call.call!.name);
    if (!found?.item.recover) return false;
    const asking = async (): Promise<unknown> => found.item.recover!(host.contextFor(found.plugin, launch, signal));
    const returned = await abortable(asking(), signal).catch((error: unknown) => {
      signal.throwIfAborted();
      host.warnOnce(blame(found.plugin, `tool ${found.item.name}`, error).message);
    });
    if (returned === undefined) return false;
    const result = await withStoredFiles(host, toResult(returned), launch, signal);
    recordResult(host.session, call, result.failed ? "failed" : "done", result);
    return true;
  }

  /** Lets plugins keep a result that the chat has no room for, and say so at its start. */
  private async offerLong({ text: given, dropped = 0 }: ToolResult): Promise<Pick<ToolResult, "text" | "dropped">> {
    const { host, launch, signal } = this;
    const text = host.session.clean(given);
    if (text.length <= RESULT_CHARACTERS) return { text, dropped };
    const notes = (await host.tellPlugins("long-result", launch, signal, { text })).filter(
      (note) => typeof note === "string",
    );
    // The middle goes now, so that it is not masked a second time. The cut that is recorded takes this join with it.
    const excess = Math.max(0, text.length - 2 * RESULT_CHARACTERS);
    const ends = excess > 0 ? text.slice(0, RESULT_CHARACTERS) + text.slice(-RESULT_CHARACTERS) : text;
    return { text: [...notes, ends].join("\n"), dropped: dropped + excess };
  }

  private canShare({ call, phase }: PendingCall): boolean {
    const tool = this.host.registry.find("tool", this.host.session.message(call).call!.name)?.item;
    return phase !== "outcome-unknown" && tool?.effect === "read" && !tool.alone && !tool.forwards;
  }

  private async find(name: string): Promise<Registered<Tool>> {
    const { host, launch, signal } = this;
    const isNamed = ({ item }: Registered<Tool>): boolean => item.name === name;
    if (offeredTools(host, launch, name).length > 0) return host.registry.find("tool", name)!;
    await abortable(host.tellPlugins("missing-tool", launch, signal), signal);
    const offered = offeredTools(host, launch);
    if (offered.some(isNamed)) return host.registry.find("tool", name)!;
    const { mode } = settingsOf(host, launch);
    const usable = offered.filter(
      ({ item, isDeferred, bySandbox }) =>
        !isDeferred && permissionOf(item, mode, host.config, bySandbox).permission !== "off",
    );
    throw new Error(`There is no tool "${name}". Use ${usable.map(({ item }) => item.name).join(", ")}.`);
  }

  /** The tool that does the call's work, with its checked input. */
  private async targetOf(message: Message, named: Registered<Tool>): Promise<Registered<Tool> & { input: JsonObject }> {
    const { session } = this.host;
    const input = parseInput(named.item, argumentsToRun(session, message, named.item));
    const forwarded = named.item.forwards?.(input);
    if (!forwarded) return { ...named, input };
    const target = await this.find(forwarded.name);
    if (!target.item.deferred) throw new Error(`Call ${forwarded.name} itself.`);
    // The rules about secrets in a call depend on the tool that runs it.
    argumentsToRun(session, message, target.item);
    return { ...target, input: parseInput(target.item, JSON.stringify(forwarded.input)) };
  }

  /** Returns the call's ending if it does not run. Otherwise journals its start, and returns a function to run it. */
  private async start(message: Message, phase: PendingCall["phase"]): Promise<Ending | (() => Promise<Ending>)> {
    const { host, launch, signal } = this;
    const { session, live } = host;
    signal.throwIfAborted();
    const { place } = message.call!;
    const named = await this.find(message.call!.name);
    if (place !== undefined && place !== directoryDigestOf(launch)) {
      const text = `This ${named.item.name} call was made in another directory than Annal now works in, so it did not run here.`;
      live.notice("warning", text);
      return { outcome: "cancelled", text };
    }
    const { plugin, item: tool, input } = await this.targetOf(message, named);
    const { name } = tool;

    const call: CheckedCall = { name, input, effect: effectOf(tool) };
    if (tool.changes) call.changes = tool.changes(input);
    if (tool.command) call.command = tool.command(input, host.contextFor(plugin, launch, signal));
    const context = toolContextOf(host, launch, signal, {
      plugin,
      call,
      id: message.id,
      resultBytes: this.resultBytes,
    });
    const proposal: Proposal = { id: message.id, call, plugin, tool, context, phase };
    const refusal = await this.approvals.refusalOf(proposal);
    if (refusal) return { outcome: "denied", text: refusal };
    const sandbox = call.command && (proposal.plan?.confinement ?? NO_SANDBOX);
    if (sandbox) {
      const wrapProcess = processWrappingOf(
        host,
        launch,
        signal,
        { ...call, id: message.id, sandbox },
        proposal.plan?.wrap,
      );
      Object.assign(context, { sandbox, wrapProcess });
    }

    signal.throwIfAborted();
    session.append("call.started", { call: message.id, effect: call.effect, sandbox });
    await session.durable();
    live.setActivity({ doing: "tool", name, call: message.id });
    return async () => {
      const invoke = (): Promise<ToolResult> => this.invoke(plugin, tool, call.input, context);
      const returned = await throughWrappers(host, launch, { ...call, id: message.id }, context, invoke);
      const result = await withStoredFiles(host, returned, launch, signal);
      // A command may have made an env file, and printed it.
      if (call.effect === "execute") session.masker().refresh();
      return { ...result, outcome: this.outcomeOf(result), kind: call.effect === "delegate" ? "work" : "echo" };
    };
  }

  private outcomeOf(result: ToolResult): CallOutcome {
    if (!result.failed) return "done";
    return this.signal.aborted ? "cancelled" : "failed";
  }

  private async invoke(plugin: string, tool: Tool, input: JsonObject, context: ToolContext): Promise<ToolResult> {
    const { world, registry } = this.host;
    if (this.signal.aborted) return { text: "The call was stopped before it ran.", failed: true };
    const abandon = new AbortController();
    let stopTimer: (() => void) | undefined;
    const startGrace = (): void => void (stopTimer = world.after(GRACE_MS, () => abandon.abort(this.signal.reason)));
    this.signal.addEventListener("abort", startGrace);
    try {
      return toResult(await abortable(Promise.resolve(tool.run(input, context)), abandon.signal));
    } catch (error) {
      throw registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error);
    } finally {
      stopTimer?.();
      this.signal.removeEventListener("abort", startGrace);
    }
  }
}
