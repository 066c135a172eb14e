// Takes each tool call of a turn to exactly one result.
import { type Schema, Validator } from "@cfworker/json-schema";
import { messageOf } from "../errors.ts";
import type { JsonObject } from "../journal/event.ts";
import { RESULT_CHARACTERS } from "../memory/sizes.ts";
import type { Tool, ToolContext, ToolResult } from "../plugin/api.ts";
import { clipMiddle, sha256 } from "../text.ts";
import { abortable } from "../world.ts";
import { Approvals, effectOf } from "./approval.ts";
import { argumentsOf, type CallOutcome, type Message } from "./events.ts";
import type { PendingCall } from "./fold.ts";
import type { Host } from "./host.ts";
import type { Launch } from "./runtime.ts";
import type { Session } from "./session.ts";

/** How long a tool may take to stop after a cancel, and say what it had done. */
const GRACE_MS = 2000;
const MAX_DIFF_CHARACTERS = 60_000;

export function recordResult(session: Session, call: Message, outcome: CallOutcome, result: ToolResult): Message {
  // Masked before it is clipped, or half a credential could remain at the cut.
  const text = clipMiddle(session.clean(result.text), RESULT_CHARACTERS, result.dropped);
  const diff = result.diff && clipMiddle(session.clean(result.diff), MAX_DIFF_CHARACTERS);
  return session.addMessage({
    kind: "echo",
    text: text.trim() ? text : "(no output)",
    result: { call: call.id, name: call.call!.name, outcome, diff },
  });
}

const placeOf = ({ cwd }: Launch): string => sha256(cwd).slice(0, 12);

/** What the journal must know of a call to run it later as it was meant. */
export function originOf(session: Session, launch: Launch, written: string): { place: string; masked?: true } {
  return { place: placeOf(launch), masked: session.clean(written) !== written.toWellFormed() || undefined };
}

function refuseLoneSurrogates(key: string, value: unknown): unknown {
  if (key.isWellFormed() && (typeof value !== "string" || value.isWellFormed())) return value;
  throw new Error("a string holds half of a surrogate pair");
}

function parseInput(session: Session, tool: Tool, written: string): JsonObject {
  let input: JsonObject;
  try {
    input = JSON.parse(written.trim() || "{}", refuseLoneSurrogates) as JsonObject;
  } catch (error) {
    throw new Error(`The arguments of ${tool.name} are not valid JSON (${messageOf(error)}).`, { cause: error });
  }
  const schema = session.clean(tool.input) as Schema;
  const { valid, errors } = new Validator(schema, "2020-12", true).validate(input);
  if (valid) return input;
  // The last error is the innermost, unless it only says that an unknown property met `false`.
  const { instanceLocation, error } = errors.findLast(({ keyword }) => keyword !== "false") ?? errors[0]!;
  const place = instanceLocation === "#" ? "" : ` at "${decodeURI(instanceLocation.slice(2))}"`;
  throw new Error(`The arguments of ${tool.name} do not fit its schema${place}: ${error}`);
}

/** Plugins in JavaScript return all sorts of things. */
function toResult(returned: unknown): ToolResult {
  if (typeof returned === "string") return { text: returned };
  const { text, failed, dropped, diff } = (returned ?? {}) as Partial<ToolResult>;
  if (typeof text !== "string") return { text: JSON.stringify(returned) ?? "" };
  return { text, failed, dropped: Number(dropped) || 0, diff: typeof diff === "string" ? diff : undefined };
}

/** One for each turn. */
export class CallRunner {
  /** The bytes of a result that the model will be shown. */
  resultLimit = RESULT_CHARACTERS;
  private readonly approvals: Approvals;

  constructor(
    private readonly host: Host,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.approvals = new Approvals(host, launch, signal);
  }

  /** When the signal aborts, this may throw and leave the call without a result. */
  async run(pending: PendingCall): Promise<Message> {
    const { session, registry, live } = this.host;
    const message = session.message(pending.call);
    const { name, place, masked } = message.call!;
    const found = registry.find("tool", name);
    if (!found) {
      const names = registry.items("tool").map((tool) => tool.name);
      return recordResult(session, message, "failed", { text: `There is no tool "${name}". Use ${names.join(", ")}.` });
    }

    const { plugin, item: tool } = found;
    if (place !== undefined && place !== placeOf(this.launch)) {
      const text =
        "This call was made in another directory than the one that Annal now works in, so it did not run here.";
      live.notice("warning", `A ${name} call was made in another directory, so it did not run here.`);
      return recordResult(session, message, "cancelled", { text });
    }
    if (masked && effectOf(tool) !== "read") {
      const text =
        "This call holds a credential, which Annal never stores, so it did not run. Use its variable instead.";
      return recordResult(session, message, "failed", { text });
    }
    const context = { ...this.host.contextFor(plugin, this.launch, this.signal), resultLimit: this.resultLimit };
    try {
      const call = { name, input: parseInput(session, tool, argumentsOf(message)), effect: effectOf(tool) };
      const refusal = await this.approvals.refusalOf({
        id: message.id,
        call,
        plugin,
        tool,
        context,
        phase: pending.phase,
      });
      if (refusal) return recordResult(session, message, "denied", { text: refusal });

      this.signal.throwIfAborted();
      session.append("call.started", { call: message.id, effect: call.effect });
      await session.durable();
      live.setActivity({ doing: "tool", name, call: message.id });
      const result = await this.invoke(plugin, tool, call.input, context);
      return recordResult(session, message, this.outcomeOf(result), result);
    } catch (error) {
      this.signal.throwIfAborted();
      return recordResult(session, message, "failed", { text: messageOf(error) });
    }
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
      throw registry.blameTool(plugin, tool.name, error);
    } finally {
      stopTimer?.();
      this.signal.removeEventListener("abort", startGrace);
    }
  }
}
